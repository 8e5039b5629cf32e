package flightsql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/codes"
)

var int64Type, stringType = arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String

func TestResultSchema(t *testing.T) {
	c := startServer(t).connect()
	c.update(`CREATE TABLE t (id INT NOT NULL, d DECIMAL(9, 2), b BYTES, img BLOB, tm TIME, ts TIMESTAMP(6),
		tz TIMESTAMP(3) WITH LOCAL TIME ZONE, l ARRAY<STRING>, m MAP<STRING, INT>, r ROW<x DATE>)`)
	info := must(c.Execute(c.ctx, "SELECT * FROM t"))
	c.expect(info)
	schema := schemaOf(info.Schema)
	var got []string
	for _, f := range schema.Fields() {
		got = append(got, f.Type.String())
	}
	want := []string{
		"int32", "decimal(9, 2)", "binary", "large_binary", "time32[ms]", "timestamp[us]", "timestamp[ms, tz=UTC]",
		"list<item: utf8, nullable>", "map<utf8, int32, items_nullable>", "struct<x: date32 nullable>",
	}
	if !slices.Equal(got, want) || info.TotalRecords != -1 {
		t.Errorf("types %q, %d records", got, info.TotalRecords)
	}
	for key, want := range map[string]string{
		arrowsql.TypeNameKey: "DECIMAL", arrowsql.PrecisionKey: "9", arrowsql.ScaleKey: "2", arrowsql.RemarksKey: "",
		arrowsql.CatalogNameKey: "paimon", arrowsql.SchemaNameKey: "default", arrowsql.TableNameKey: "t",
	} {
		if got, _ := schema.Field(1).Metadata.GetValue(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if !schemaOf(must(c.GetExecuteSchema(c.ctx, "SELECT * FROM t")).Schema).Equal(schema) ||
		!must(c.Prepare(c.ctx, "SELECT * FROM t")).DatasetSchema().Equal(schema) {
		t.Error("GetSchema or the prepared statement announces another schema")
	}
}

func TestWriteIsAppliedOnce(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id INT)")
	const insert = "INSERT INTO t VALUES (1), (2);"
	prepared := must(c.Prepare(c.ctx, insert))
	must(prepared.GetSchema(c.ctx))
	must(c.GetExecuteSchema(c.ctx, insert))
	_, _, err := c.read(&flight.Ticket{Ticket: []byte(insert)})
	expectStatus(t, err, codes.InvalidArgument, "may only read")
	c.expectQuery("SELECT count(*) FROM t", "0")

	info := must(prepared.Execute(c.ctx))
	c.expectQuery("SELECT count(*) FROM t", "2")
	c.expect(info)
	c.expect(info)
	c.expectQuery("SELECT count(*) FROM t", "2")
	if info.TotalRecords != 2 || prepared.DatasetSchema().NumFields() != 0 {
		t.Errorf("%d records, schema %s", info.TotalRecords, prepared.DatasetSchema())
	}
	if rows := must(prepared.ExecuteUpdate(c.ctx)); rows != 2 {
		t.Errorf("the update wrote %d rows", rows)
	}
	c.expectQuery("SELECT count(*) FROM t", "4")
}

func TestTicketPinsItsSnapshot(t *testing.T) {
	server := startServer(t)
	c := server.connect()
	c.update("CREATE TABLE t (id INT)", "INSERT INTO t VALUES (1)")
	info := must(c.Execute(c.ctx, "SELECT id FROM t"))
	c.update("INSERT INTO t VALUES (2)")
	c.expect(info, "1")
	server.connect().expect(info, "1")

	ticket := info.Endpoint[0].Ticket
	ticket.Ticket[len(ticket.Ticket)-1] ^= 1
	_, _, err := c.read(ticket)
	expectStatus(t, err, codes.NotFound, "ticket")
}

func TestParameters(t *testing.T) {
	server := startServer(t)
	c := server.connect()
	c.update("CREATE TABLE t (id INT NOT NULL, name STRING, seen TIMESTAMP(6))")
	insert := must(c.Prepare(c.ctx, "INSERT INTO t VALUES (?, ?, ?)"))
	for i, want := range []string{"int64", "utf8", "timestamp[ms]"} {
		if f := insert.ParameterSchema().Field(i); f.Type.String() != want || !f.Nullable {
			t.Errorf("parameter %d is %s", i, f)
		}
	}
	insert.SetParameters(parameters(`[{"a": 1, "b": "it's"}, {"a": 2, "b": "?"}]`, int64Type, stringType, arrow.Null))
	if rows := must(insert.ExecuteUpdate(c.ctx)); rows != 2 {
		t.Errorf("wrote %d rows", rows)
	}
	insert.SetParameters(parameters(`[{"a": 3}, {"a": 4294967296}]`, int64Type, stringType, arrow.Null))
	expectStatus(t, errorOf(insert.ExecuteUpdate(c.ctx)), codes.InvalidArgument, "4294967296")
	c.expectQuery("SELECT count(*) FROM t", "2")

	const lookup = "SELECT name FROM t WHERE id = ?"
	one, two := must(c.Prepare(c.ctx, lookup)), must(c.Prepare(c.ctx, lookup))
	expectStatus(t, errorOf(one.Execute(c.ctx)), codes.InvalidArgument, "parameter")
	one.SetParameters(parameters(`[{"a": 1}]`, int64Type))
	two.SetParameters(parameters(`[{"a": 2}]`, int64Type))
	first, second := must(one.Execute(c.ctx)), must(two.Execute(c.ctx))
	one.SetParameters(parameters(`[{"a": 3}]`, int64Type))
	c.expect(must(one.Execute(c.ctx)))
	c.expect(first, "it's")
	c.expect(second, "?")

	stale := arrowsql.NewPreparedStatement(c.Client, one.Handle())
	if err := one.Close(c.ctx); err != nil {
		t.Fatal(err)
	}
	expectStatus(t, errorOf(stale.Execute(c.ctx)), codes.NotFound, "prepare it again")
	if used := server.budget.Used(); used != 0 {
		t.Errorf("%d bytes are still reserved", used)
	}
}

func commandDescriptor(command []byte) *flight.FlightDescriptor {
	return &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: command}
}

func TestUploadThatFailsWritesNothing(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id INT)")
	handle := must(c.Prepare(c.ctx, "INSERT INTO t VALUES (?)")).Handle()
	record := parameters(`[{"a": 1}]`, int64Type)
	upload := func(end func(flight.FlightService_DoPutClient, context.CancelFunc) error) error {
		ctx, cancel := context.WithCancel(c.ctx)
		defer cancel()
		stream := must(c.Client.Client.DoPut(ctx))
		writer := flight.NewRecordWriter(stream, ipc.WithSchema(record.Schema()), ipc.WithZstd())
		command := &pb.CommandPreparedStatementUpdate{PreparedStatementHandle: handle}
		writer.SetFlightDescriptor(commandDescriptor(must(pack(command))))
		if err := errors.Join(writer.Write(record), writer.Write(record), end(stream, cancel)); err != nil {
			t.Fatal(err)
		}
		return errorOf(stream.Recv())
	}
	expectStatus(t, upload(func(stream flight.FlightService_DoPutClient, _ context.CancelFunc) error {
		return stream.Send(&flight.FlightData{DataHeader: []byte("damaged")})
	}), codes.InvalidArgument, "malformed Arrow data")
	expectStatus(t, upload(func(_ flight.FlightService_DoPutClient, cancel context.CancelFunc) error {
		cancel()
		return nil
	}), codes.Canceled, "")
	if err := upload(func(stream flight.FlightService_DoPutClient, _ context.CancelFunc) error {
		return stream.CloseSend()
	}); err != nil {
		t.Fatal(err)
	}
	c.expectQuery("SELECT count(*) FROM t", "2")
}

func TestPlainFlight(t *testing.T) {
	c := startServer(t).connect()
	info := func(d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
		return c.Client.Client.GetFlightInfo(c.ctx, d)
	}
	path := func(parts ...string) *flight.FlightDescriptor {
		return &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: parts}
	}
	must(info(commandDescriptor([]byte("CREATE TABLE t (id INT)"))))
	must(info(commandDescriptor([]byte("\nINSERT INTO t VALUES (7)"))))
	c.expect(must(info(commandDescriptor([]byte("SELECT id + 1 FROM t")))), "8")
	c.expect(must(info(path("default", "t"))), "7")
	c.expect(must(info(path("t"))), "7")
	if _, records, err := c.read(&flight.Ticket{Ticket: []byte("SELECT id FROM t")}); fmt.Sprint(spell(records)) != "[7]" {
		t.Errorf("a ticket of SQL gave %v, %v", spell(records), err)
	}
	expectStatus(t, errorOf(info(path("default", "t WHERE false"))), codes.NotFound, "t WHERE false")
	expectStatus(t, errorOf(info(path())), codes.InvalidArgument, "[database, table]")
	expectStatus(t, errorOf(info(&flight.FlightDescriptor{})), codes.InvalidArgument, "descriptor")
	expectStatus(t, errorOf(info(commandDescriptor([]byte{0xff}))), codes.InvalidArgument, "UTF-8")
}

func TestFailuresAreStatuses(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE orders (id INT)", "INSERT INTO orders VALUES (0)")
	expectStatus(t, errorOf(c.Execute(c.ctx, "SELEC 1")), codes.InvalidArgument, "line 1")
	expectStatus(t, errorOf(c.Execute(c.ctx, "SELECT * FROM order_")), codes.NotFound, `"orders"`)
	expectStatus(t, errorOf(c.Execute(c.ctx, "CREATE TABLE orders (id INT)")), codes.AlreadyExists, "orders")
	expectStatus(t, errorOf(c.ExecuteUpdate(c.ctx, "SELECT 1")), codes.InvalidArgument, "as a query")
	expectStatus(t, errorOf(c.BeginTransaction(c.ctx)), codes.Unimplemented, "BeginTransaction")
	expectStatus(t, errorOf(c.ExecuteSubstrait(c.ctx, arrowsql.SubstraitPlan{})), codes.Unimplemented, "Substrait")
	_, _, err := c.read(must(c.Execute(c.ctx, "SELECT 1 / id FROM orders")).Endpoint[0].Ticket)
	expectStatus(t, err, codes.InvalidArgument, "zero")
}

// anyone admits calls that come over no connection.
type anyone struct{}

func (anyone) identify(context.Context) (*caller, error) { return &caller{}, nil }

func TestPanicAndLongMessage(t *testing.T) {
	err := (&service{callers: anyone{}}).call(t.Context(), handshakeMethod, func(context.Context) error {
		panic(strings.Repeat("é", 2*maxStatusBytes) + " the cause")
	})
	expectStatus(t, err, codes.Internal, "the cause")
	if len(err.Error()) > 2*maxStatusBytes {
		t.Errorf("the message has %d bytes", len(err.Error()))
	}
}
