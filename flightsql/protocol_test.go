package flightsql

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
)

func TestEveryListingHasTheProtocolsSchema(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id INT, PRIMARY KEY (id) NOT ENFORCED)")
	for command, want := range map[proto.Message]*arrow.Schema{
		&pb.CommandGetSqlInfo{}:                                  schema_ref.SqlInfo,
		&pb.CommandGetXdbcTypeInfo{}:                             schema_ref.XdbcTypeInfo,
		&pb.CommandGetCatalogs{}:                                 schema_ref.Catalogs,
		&pb.CommandGetDbSchemas{}:                                schema_ref.DBSchemas,
		&pb.CommandGetTableTypes{}:                               schema_ref.TableTypes,
		&pb.CommandGetTables{}:                                   schema_ref.Tables,
		&pb.CommandGetTables{IncludeSchema: true}:                schema_ref.TablesWithIncludedSchema,
		&pb.CommandGetPrimaryKeys{Table: "t"}:                    schema_ref.PrimaryKeys,
		&pb.CommandGetImportedKeys{Table: "t"}:                   schema_ref.ImportedKeys,
		&pb.CommandGetExportedKeys{Table: "t"}:                   schema_ref.ExportedKeys,
		&pb.CommandGetCrossReference{PkTable: "t", FkTable: "t"}: schema_ref.CrossReference,
	} {
		descriptor := commandDescriptor(must(pack(command)))
		info := must(c.Client.Client.GetFlightInfo(c.ctx, descriptor))
		c.records(info)
		described := must(c.Client.Client.GetSchema(c.ctx, descriptor))
		if !schemaOf(info.Schema).Equal(want) || !schemaOf(described.Schema).Equal(want) {
			t.Errorf("%T: announced %s, described %s", command, schemaOf(info.Schema), schemaOf(described.Schema))
		}
	}
}

func TestTypeInfo(t *testing.T) {
	c := startServer(t).connect()
	c.expect(must(c.GetXdbcTypeInfo(c.ctx, new(int32(3)))),
		`DECIMAL 3 38 (null) (null) ["precision","scale"] 1 false 2 false false false DECIMAL 0 38 3 (null) 10 (null)`)
	c.expect(must(c.GetXdbcTypeInfo(c.ctx, new(int32(91)))),
		`DATE 91 10 DATE ' ' (null) 1 false 2 (null) false (null) DATE (null) (null) 9 1 (null) (null)`)
	c.expect(must(c.GetXdbcTypeInfo(c.ctx, new(int32(12345)))))

	listed := c.records(must(c.GetXdbcTypeInfo(c.ctx, nil)))[0]
	if typeCodes := listed.Column(1).(*array.Int32).Values(); !slices.IsSorted(typeCodes) {
		t.Errorf("codes %v", typeCodes)
	}
	// A tool builds columns and literals from a row, and finds a column's row by its TYPE_NAME.
	samples := map[string]string{
		"'": "a", "X'": "61", "DATE '": "2024-01-02", "TIME '": "01:02:03",
		"TIMESTAMP '": "2024-01-02 01:02:03", "TIMESTAMPTZ '": "2024-01-02 01:02:03+01",
	}
	parts := map[string]string{"ARRAY": "<INT>", "MAP": "<INT, INT>", "ROW": "<a INT>"}
	for i := range int(listed.NumRows()) {
		name, prefix := listed.Column(0).ValueStr(i), listed.Column(3).ValueStr(i)
		if slices.Contains([]string{"GEOMETRY", "GEOGRAPHY", "MULTISET", "VARIANT", "VECTOR"}, name) {
			continue // only other engines create them
		}
		definition, literal := name+parts[name], "NULL"
		if !listed.Column(5).IsNull(i) {
			definition += "(3)"
		}
		if !listed.Column(3).IsNull(i) {
			literal = prefix + samples[prefix] + listed.Column(4).ValueStr(i)
		}
		c.update(fmt.Sprintf("CREATE TABLE t%d (id INT, v %s)", i, definition), fmt.Sprintf("INSERT INTO t%d VALUES (1, %s)", i, literal))
		column := schemaOf(must(c.GetExecuteSchema(c.ctx, fmt.Sprintf("SELECT v FROM t%d", i))).Schema).Field(0)
		if got, _ := column.Metadata.GetValue(arrowsql.TypeNameKey); got != name {
			t.Errorf("a column of %s has the TYPE_NAME %s", definition, got)
		}
	}
}

func TestKeywordsAreThoseToQuote(t *testing.T) {
	c := startServer(t).connect()
	info := c.records(must(c.GetSqlInfo(c.ctx, []arrowsql.SqlInfo{arrowsql.SqlInfoKeywords})))[0]
	words := info.Column(1).(*array.DenseUnion).Field(4).(*array.List).ListValues()
	if !strings.Contains(words.String(), `"QUALIFY"`) {
		t.Errorf("keywords: %s", words)
	}
	for i := range words.Len() {
		c.expectQuery(fmt.Sprintf(`SELECT "%s" FROM (SELECT 1 "%[1]s")`, words.ValueStr(i)), "1")
	}
}

func TestQueryWithSeveralRowsOfParameters(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id BIGINT, name STRING, image BLOB)", "INSERT INTO t VALUES (1, 'a', X'61'), (2, 'b', NULL), (3, 'c', X'63')")
	run := func(text, rows string, dataTypes ...arrow.DataType) (*flight.FlightInfo, error) {
		prepared := must(c.Prepare(c.ctx, text))
		prepared.SetParameters(parameters(rows, dataTypes...))
		return prepared.Execute(c.ctx)
	}
	c.expect(must(run("SELECT name, image FROM t WHERE id = ?", `[{"a": 3}, {"a": 9}, {"a": null}, {"a": 1}, {"a": 3}]`, int64Type)),
		"c Yw==", "a YQ==", "c Yw==")
	c.expect(must(run("SELECT id FROM t WHERE id <= (SELECT ?) ORDER BY name DESC", `[{"a": 2}, {"a": 3}]`, int64Type)),
		"2", "1", "3", "2", "1")
	c.expect(must(run("WITH n AS (SELECT ? AS day) SELECT a.day, b.day FROM n a, n b", `[{"a": null}, {"a": "2024-01-02"}]`, arrow.FixedWidthTypes.Date32)),
		"(null) (null)", "2024-01-02 2024-01-02")

	many := spell(c.records(must(run("SELECT ? FROM range(50000)", `[{"a": 1}, {"a": 2}, {"a": 3}]`, int64Type))))
	if len(many) != 150_000 || !slices.IsSorted(many) {
		t.Errorf("%d rows, in order: %t", len(many), slices.IsSorted(many))
	}
	tooMany := "[" + strings.Repeat(`{"a": 1}, `, 40_000) + `{"a": 1}]`
	expectStatus(t, errorOf(run("SELECT ?", tooMany, int64Type)), codes.ResourceExhausted, "rows of parameters at a time")
}

func TestPollIsCompleteAtOnce(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id INT)")
	must(c.ExecutePoll(c.ctx, "INSERT INTO t VALUES (7)", nil))
	poll := must(c.ExecutePoll(c.ctx, "SELECT id FROM t", nil))
	if poll.FlightDescriptor != nil || poll.GetProgress() != 1 {
		t.Errorf("%v", poll)
	}
	c.expect(poll.Info, "7")
	expectStatus(t, errorOf(c.ExecutePoll(c.ctx, "SELECT * FROM missing", nil)), codes.NotFound, "missing")
}

func TestTransactionsAndSubstraitAreRefusedByName(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id INT)")
	expectStatus(t, errorOf(c.BeginTransaction(c.ctx)), codes.Unimplemented, "keep autocommit on")
	insert := &pb.CommandStatementQuery{Query: "INSERT INTO t VALUES (1)", TransactionId: []byte("1")}
	expectStatus(t, errorOf(c.Client.Client.GetFlightInfo(c.ctx, commandDescriptor(must(pack(insert))))),
		codes.Unimplemented, "a transaction of several statements")
	c.expectQuery("SELECT count(*) FROM t", "0")

	plan := arrowsql.SubstraitPlan{Plan: []byte{1}}
	for _, err := range []error{
		errorOf(c.ExecuteSubstrait(c.ctx, plan)), errorOf(c.ExecuteSubstraitUpdate(c.ctx, plan)),
		errorOf(c.GetExecuteSubstraitSchema(c.ctx, plan)), errorOf(c.PrepareSubstrait(c.ctx, plan)),
	} {
		expectStatus(t, err, codes.Unimplemented, "a Substrait plan is not supported; send SQL")
	}
}

// receiveAll reads a stream to its end.
func receiveAll[T any](stream interface{ Recv() (T, error) }) (all []T, _ error) {
	for {
		next, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, next)
	}
}

func TestListedActionsAreDescribedAndAnswered(t *testing.T) {
	c := startServer(t).connect()
	do := func(name string) error {
		return errorOf(receiveAll(must(c.Client.Client.DoAction(c.ctx, &flight.Action{Type: name, Body: []byte{0xff}}))))
	}
	listed := must(receiveAll(must(c.Client.Client.ListActions(c.ctx, &flight.Empty{}))))
	if len(listed) < 5 {
		t.Errorf("actions: %v", listed)
	}
	for _, action := range listed {
		if action.Description == "" {
			t.Errorf("%s has no description", action.Type)
		}
		expectStatus(t, do(action.Type), codes.InvalidArgument, "malformed action")
	}
	expectStatus(t, do("Explode"), codes.Unimplemented, "list_actions")
}
