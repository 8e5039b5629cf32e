package goclients

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-adbc/go/adbc/driver/flightsql"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// connection works in a database named after its test, which has a table of items.
type connection struct {
	adbc.Connection
	t   *testing.T
	ctx context.Context
}

func connect(t *testing.T) connection {
	db := must(flightsql.NewDriver(memory.DefaultAllocator).NewDatabase(map[string]string{adbc.OptionKeyURI: "grpc://" + serve(t)}))
	c := connection{must(db.Open(t.Context())), t, t.Context()}
	t.Cleanup(func() { check(errors.Join(c.Close(), db.Close())) })
	c.update("CREATE DATABASE " + t.Name())
	check(c.Connection.(adbc.PostInitOptions).SetOption(adbc.OptionKeyCurrentDbSchema, t.Name()))
	c.update("CREATE TABLE items (id INT, name STRING, PRIMARY KEY (id) NOT ENFORCED)")
	expect(t, c.update("INSERT INTO items VALUES (1, 'one'), (2, 'two'), (3, NULL)"), "3")
	return c
}

func (c connection) statement(text string) adbc.Statement {
	st := must(c.NewStatement())
	c.t.Cleanup(func() { check(st.Close()) })
	check(st.SetSqlQuery(text))
	return st
}

func (c connection) update(text string) int64 { return must(c.statement(text).ExecuteUpdate(c.ctx)) }

func (c connection) query(st adbc.Statement) ([]string, error) {
	reader, _, err := st.ExecuteQuery(c.ctx)
	if err != nil {
		return nil, err
	}
	return readRows(reader)
}

func readRows(reader array.RecordReader) (rows []string, _ error) {
	defer reader.Release()
	for reader.Next() {
		for i := range int(reader.RecordBatch().NumRows()) {
			var cells []string
			for _, column := range reader.RecordBatch().Columns() {
				cells = append(cells, strings.Clone(column.ValueStr(i)))
			}
			rows = append(rows, strings.Join(cells, ":"))
		}
	}
	return rows, reader.Err()
}

var (
	idField   = arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	nameField = arrow.Field{Name: "name", Type: arrow.BinaryTypes.String, Nullable: true}
)

func batch(rows string, fields ...arrow.Field) arrow.RecordBatch {
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	return must(record, err)
}

func stream(batches ...arrow.RecordBatch) array.RecordReader {
	return must(array.NewRecordReader(batches[0].Schema(), batches))
}

func TestQueryAndItsSchema(t *testing.T) {
	c := connect(t)
	st := c.statement("SELECT id, name FROM items ORDER BY id DESC")
	expect(t, must(c.query(st)), "[3:(null) 2:two 1:one]")
	id := must(st.(adbc.StatementExecuteSchema).ExecuteSchema(c.ctx)).Field(0)
	expect(t, []any{id.Name, id.Type, id.Nullable}, "[id int32 false]")
}

func TestBoundRows(t *testing.T) {
	c := connect(t)
	insert := c.statement("INSERT INTO items VALUES (?, ?)")
	check(insert.Prepare(c.ctx))
	parameters := must(insert.GetParameterSchema())
	expect(t, []any{parameters.Field(0).Type, parameters.Field(1).Type}, "[int64 utf8]")
	check(insert.Bind(c.ctx, batch(`[{"id": 3, "name": "three"}, {"id": 4}]`, idField, nameField)))
	expect(t, must(insert.ExecuteUpdate(c.ctx)), "2")

	lookup := c.statement("SELECT * FROM items WHERE id = ?")
	check(lookup.Prepare(c.ctx))
	check(lookup.Bind(c.ctx, batch(`[{"id": 4}, {"id": 9}, {"id": 1}]`, idField)))
	expect(t, must(c.query(lookup)), "[4:(null) 1:one]")
	check(lookup.BindStream(c.ctx, stream(batch(`[{"id": 3}]`, idField), batch(`[{"id": 2}, {"id": 3}]`, idField))))
	expect(t, must(c.query(lookup)), "[3:three 2:two 3:three]")
	check(lookup.Bind(c.ctx, batch(`[{"id": 2}]`, idField)))
	expect(t, must(c.query(lookup)), "[2:two]")
}

func TestIngest(t *testing.T) {
	c := connect(t)
	rows := batch(`[{"id": 1, "name": "a"}, {"id": 2}]`, idField, nameField)
	expect(t, must(adbc.IngestStream(c.ctx, c.Connection, stream(rows, rows), "loaded", adbc.OptionValueIngestModeCreate, adbc.IngestStreamOptions{})), "4")
	expect(t, must(c.query(c.statement("SELECT * FROM loaded ORDER BY id"))), "[1:a 1:a 2:(null) 2:(null)]")
}

func TestIncrementalPartitions(t *testing.T) {
	c := connect(t)
	st := c.statement("SELECT id FROM items ORDER BY id")
	check(st.SetOption(adbc.OptionKeyIncremental, adbc.OptionValueEnabled))
	var rows []string
	for range 2 {
		_, partitions, _, err := st.ExecutePartitions(c.ctx)
		check(err)
		for _, id := range partitions.PartitionIDs {
			rows = append(rows, must(readRows(must(c.ReadPartition(c.ctx, id))))...)
		}
	}
	expect(t, rows, "[1 2 3]")
}

func TestMetadata(t *testing.T) {
	c := connect(t)
	expect(t, must(readRows(must(c.GetTableTypes(c.ctx)))), "[TABLE VIEW]")
	expect(t, must(c.GetTableSchema(c.ctx, nil, new(t.Name()), "items")).NumFields(), "2")
	info := must(readRows(must(c.GetInfo(c.ctx, nil))))
	objects := must(readRows(must(c.GetObjects(c.ctx, adbc.ObjectDepthAll, nil, new(t.Name()), nil, nil, nil))))
	if !strings.Contains(strings.Join(info, " "), `"flightd"`) || !strings.Contains(objects[0], `"column_name":"name"`) {
		t.Errorf("info %s, objects %s", info, objects)
	}
}

func TestStatuses(t *testing.T) {
	c := connect(t)
	statusOf := func(err error) adbc.Status {
		failure, _ := errors.AsType[adbc.Error](err)
		return failure.Code
	}
	for text, want := range map[string]adbc.Status{
		"SELEC 1":                     adbc.StatusInvalidArgument,
		"SELECT * FROM missing":       adbc.StatusNotFound,
		"CREATE TABLE items (id INT)": adbc.StatusAlreadyExists,
		"SELECT CAST(1 AS UUID)":      adbc.StatusNotImplemented,
	} {
		if _, err := c.query(c.statement(text)); statusOf(err) != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	err := c.Connection.(adbc.PostInitOptions).SetOption(adbc.OptionKeyAutoCommit, adbc.OptionValueDisabled)
	expect(t, statusOf(err), adbc.StatusNotImplemented.String())

	hurried := c
	ctx, cancel := context.WithTimeout(c.ctx, 50*time.Millisecond)
	defer cancel()
	hurried.ctx = ctx
	if _, err := hurried.query(c.statement("SELECT sum(range % 7) FROM range(100000000000)")); err == nil {
		t.Error("the query outran its deadline")
	}
	expect(t, must(c.query(c.statement("SELECT count(*) FROM items"))), "[3]")
}
