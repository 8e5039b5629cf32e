package flightsql

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type testServer struct {
	t       *testing.T
	dir     string
	address string
	budget  *memory.Budget
	stop    func() // returns when Serve has
}

func startServer(t *testing.T, changes ...func(*Config)) *testServer {
	return startLimited(t, activity.Config{}, changes...)
}

func startLimited(t *testing.T, limits activity.Config, changes ...func(*Config)) *testServer {
	dir := t.TempDir()
	fs, budget := must(storage.NewLocal(dir)), memory.NewBudget(256<<20)
	e := engine.New(engine.Config{Catalog: catalog.NewFilesystem(fs, nil), FS: fs, Budget: budget, Workers: 2, Activity: limits})
	t.Cleanup(e.Close)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		config := Config{Engine: e, Budget: budget, Version: "v1.2.3", Limits: Limits{Drain: 50 * time.Millisecond}}
		for _, change := range changes {
			change(&config)
		}
		if err := Serve(ctx, listener, config); err != nil {
			t.Error(err)
		}
	}()
	s := &testServer{t, dir, listener.Addr().String(), budget, func() { cancel(); <-stopped }}
	t.Cleanup(s.stop)
	return s
}

// client is arrow-go's, with its default limit of 4 MiB on a message.
type client struct {
	*arrowsql.Client
	t   *testing.T
	ctx context.Context
}

func (s *testServer) connect(middleware ...flight.ClientMiddleware) client {
	c := must(arrowsql.NewClient(s.address, nil, middleware, grpc.WithTransportCredentials(insecure.NewCredentials())))
	s.t.Cleanup(func() { c.Close() })
	return client{c, s.t, s.t.Context()}
}

func (c client) update(statements ...string) {
	c.t.Helper()
	for _, text := range statements {
		if _, err := c.ExecuteUpdate(c.ctx, text); err != nil {
			c.t.Fatalf("%.100s: %v", text, err)
		}
	}
}

// read returns the schema and the records of a ticket.
func (c client) read(ticket *flight.Ticket, options ...grpc.CallOption) (*arrow.Schema, []arrow.RecordBatch, error) {
	reader, err := c.DoGet(c.ctx, ticket, options...)
	if err != nil {
		return nil, nil, err
	}
	var records []arrow.RecordBatch
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return reader.Schema(), records, nil
		} else if err != nil {
			return nil, nil, err
		}
		record.Retain()
		records = append(records, record)
	}
}

// records fetches a result, and checks what holds for every one.
func (c client) records(info *flight.FlightInfo, options ...grpc.CallOption) []arrow.RecordBatch {
	c.t.Helper()
	if len(info.Endpoint) != 1 || len(info.Endpoint[0].Location) != 0 {
		c.t.Fatalf("endpoints: %v", info.Endpoint)
	}
	schema, records, err := c.read(info.Endpoint[0].Ticket, options...)
	if err != nil {
		c.t.Fatal(err)
	}
	if announced := schemaOf(info.Schema); !announced.Equal(schema) {
		c.t.Fatalf("announced %s, but sent %s", announced, schema)
	}
	for _, record := range records {
		if err := array.ValidateRecordFull(record); err != nil || record.NumRows() == 0 {
			c.t.Fatalf("a batch of %d rows: %v", record.NumRows(), err)
		}
	}
	return records
}

func schemaOf(data []byte) *arrow.Schema {
	return must(flight.DeserializeSchema(data, arrowmemory.DefaultAllocator))
}

func spell(records []arrow.RecordBatch) (rows []string) {
	for _, record := range records {
		for i := range int(record.NumRows()) {
			var cells []string
			for _, column := range record.Columns() {
				cells = append(cells, column.ValueStr(i))
			}
			rows = append(rows, strings.Join(cells, " "))
		}
	}
	return rows
}

func (c client) expect(info *flight.FlightInfo, want ...string) {
	c.t.Helper()
	if got := spell(c.records(info)); !slices.Equal(got, want) {
		c.t.Errorf("got %q, want %q", got, want)
	}
}

func (c client) expectQuery(text string, want ...string) {
	c.t.Helper()
	info, err := c.Execute(c.ctx, text)
	if err != nil {
		c.t.Fatalf("%s: %v", text, err)
	}
	c.expect(info, want...)
}

func errorOf[T any](_ T, err error) error { return err }

func expectStatus(t *testing.T, err error, code codes.Code, text string) {
	t.Helper()
	if status.Code(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

func parameters(rows string, dataTypes ...arrow.DataType) arrow.RecordBatch {
	fields := make([]arrow.Field, len(dataTypes))
	for i, dataType := range dataTypes {
		fields[i] = arrow.Field{Name: string(rune('a' + i)), Type: dataType, Nullable: true}
	}
	schema := arrow.NewSchema(fields, nil)
	record, _, err := array.RecordFromJSON(arrowmemory.DefaultAllocator, schema, strings.NewReader(rows))
	return must(record, err)
}
