package flightsql

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/codes"

	"github.com/flightd/flightd/internal/memory"
)

type ingestMode = pb.CommandStatementIngest_TableDefinitionOptions

const (
	createMissing = pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE
	appendRows    = pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND
	replaceTable  = pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE
)

var ingestModes = map[string]*ingestMode{
	"create":        {IfNotExist: createMissing},
	"append":        {IfExists: appendRows},
	"create_append": {IfNotExist: createMissing, IfExists: appendRows},
	"replace":       {IfNotExist: createMissing, IfExists: replaceTable},
}

func ingestInto(table, mode string) *pb.CommandStatementIngest {
	return &pb.CommandStatementIngest{Table: table, TableDefinitionOptions: ingestModes[mode]}
}

// startIngest sends records, and leaves the stream open.
func (c client) startIngest(ctx context.Context, command *pb.CommandStatementIngest, records ...arrow.RecordBatch,
) flight.FlightService_DoPutClient {
	stream := must(c.Client.Client.DoPut(ctx))
	writer := flight.NewRecordWriter(stream, ipc.WithSchema(records[0].Schema()))
	writer.SetFlightDescriptor(commandDescriptor(must(pack(command))))
	for _, record := range records {
		if writer.Write(record) != nil {
			break // the server's reason comes from Recv
		}
	}
	return stream
}

func (c client) ingest(command *pb.CommandStatementIngest, records ...arrow.RecordBatch) error {
	stream := c.startIngest(c.ctx, command, records...)
	_ = stream.CloseSend()
	return errorOf(stream.Recv())
}

func (c client) mustIngest(command *pb.CommandStatementIngest, records ...arrow.RecordBatch) {
	c.t.Helper()
	if err := c.ingest(command, records...); err != nil {
		c.t.Fatal(err)
	}
}

func pairs(rows string) arrow.RecordBatch {
	return parameters(rows, arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String)
}

func TestIngestOptions(t *testing.T) {
	c := startServer(t).connect()
	command := ingestInto("t", "create_append")
	command.Options = map[string]string{"primary-key": "a", "bucket": "2"}
	c.mustIngest(command, pairs(`[{"a": 1, "b": "old"}, {"a": 2}]`), pairs(`[]`), pairs(`[{"a": 1, "b": "new"}]`))
	c.mustIngest(command, pairs(`[{"a": 2, "b": "later"}]`))
	c.expectQuery("SELECT * FROM t ORDER BY a", "1 new", "2 later")

	command.TableDefinitionOptions = ingestModes["append"]
	expectStatus(t, c.ingest(command, pairs(`[]`)), codes.InvalidArgument, "options describe a new table")
	command = ingestInto("t", "append")
	command.Catalog = new("other")
	expectStatus(t, c.ingest(command, pairs(`[]`)), codes.NotFound, "other")
}

func TestRacingLoadsBothCreateOrAppend(t *testing.T) {
	server := startServer(t)
	c := server.connect()
	slow := c.startIngest(c.ctx, ingestInto("t", "create_append"), pairs(`[{"a": 1, "b": "slow"}]`))
	await(t, "a draft", func() bool { return must(filepath.Glob(server.dir+"/.flightd-drafts/*")) != nil })
	c.mustIngest(ingestInto("t", "create_append"), pairs(`[{"a": 2, "b": "quick"}]`))
	_ = slow.CloseSend()
	must(slow.Recv())
	c.expectQuery("SELECT * FROM t ORDER BY a", "1 slow", "2 quick")
	if left := must(filepath.Glob(server.dir + "/.flightd-drafts/*")); left != nil {
		t.Errorf("%v is left", left)
	}
}

func TestUnfinishedIngestChangesNothing(t *testing.T) {
	server := startServer(t, func(config *Config) { config.StallTime = 200 * time.Millisecond })
	c := server.connect()
	c.mustIngest(ingestInto("t", "create"), pairs(`[{"a": 1, "b": "kept"}]`))
	rows := pairs(`[{"a": 2, "b": "lost"}]`)
	for _, command := range []*pb.CommandStatementIngest{
		ingestInto("t", "append"), ingestInto("t", "replace"), ingestInto("u", "create"), ingestInto("u", "create_append"),
	} {
		expectStatus(t, errorOf(c.startIngest(c.ctx, command, rows).Recv()), codes.DeadlineExceeded, "idle")

		for _, body := range [][]byte{nil, make([]byte, 9)} {
			var whole recordedStream
			if err := flight.NewRecordWriter(&whole, ipc.WithSchema(rows.Schema())).Write(rows); err != nil {
				t.Fatal(err)
			}
			stream := c.startIngest(c.ctx, command, rows)
			_ = stream.Send(&flight.FlightData{DataHeader: whole.lastHeader, DataBody: body})
			_ = stream.CloseSend()
			expectStatus(t, errorOf(stream.Recv()), codes.InvalidArgument, "malformed")
		}

		ctx, cancel := context.WithCancel(c.ctx)
		c.startIngest(ctx, command, rows)
		await(t, "the upload to start", func() bool { return server.budget.Used() > 0 })
		cancel()
		await(t, "the upload to end", func() bool { return server.budget.Used() == 0 })
	}
	c.expectQuery("SELECT * FROM t", "1 kept")
	c.expectQuery("SHOW TABLES", "t")
}

type recordedStream struct{ lastHeader []byte }

func (r *recordedStream) Send(data *flight.FlightData) error {
	r.lastHeader = append(r.lastHeader[:0], data.DataHeader...)
	return nil
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// Each batch brings its own dictionary, and together they are far above the budget.
func TestIngestHoldsFewBatches(t *testing.T) {
	c := startServer(t, func(config *Config) { config.Budget = memory.NewBudget(2 << 20) }).connect()
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	var records []arrow.RecordBatch
	for i := range 100 {
		text := fmt.Sprint(i, strings.Repeat("x", 100_000))
		records = append(records, parameters(fmt.Sprintf(`[{"a": %q, "b": %[1]q}]`, text), coded, arrow.BinaryTypes.String))
	}
	c.mustIngest(ingestInto("t", "create"), records...)
	c.expectQuery("SELECT count(DISTINCT a) FROM t WHERE a = b", "100")
}
