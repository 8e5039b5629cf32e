package flightsql

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/flightd/flightd/internal/activity"
)

const (
	endlessRows = "SELECT * FROM range(1000000000000000)"
	endlessWork = "SELECT max(range % 7) FROM range(1000000000000000)"
)

// open starts to fetch a query, and reads only its schema.
func (c client) open(text string) (*flight.FlightInfo, *flight.Reader) {
	info := must(c.Execute(c.ctx, text))
	return info, must(c.DoGet(c.ctx, info.Endpoint[0].Ticket))
}

func readToEnd(r *flight.Reader) error {
	for r.Next() {
	}
	return r.Err()
}

// awaitListed returns the ids of the n statements that meet a condition.
func (c client) awaitListed(n int, condition string) (ids []string) {
	c.t.Helper()
	await(c.t, fmt.Sprint(n, " statements with ", condition), func() bool {
		ids = spell(c.records(must(c.Execute(c.ctx, "SELECT id FROM sys.queries WHERE state <> 'planning' AND "+condition))))
		return len(ids) == n
	})
	return ids
}

func TestStalledClientsHoldNoSlot(t *testing.T) {
	server := startLimited(t, activity.Config{MaxRunning: 1, MaxQueued: 9, QueueTime: time.Minute})
	slow, other := server.connect(), server.connect()
	other.mustIngest(ingestInto("t", "create"), pairs(`[{"a": 1, "b": "kept"}]`))
	info, cancelled := slow.open(endlessRows)
	_, killed := slow.open(endlessRows)
	upload := slow.startIngest(slow.ctx, ingestInto("t", "append"), pairs(`[{"a": 2, "b": "lost"}]`))
	other.awaitListed(3, "state = 'waiting for client' AND row_count > 0 AND client LIKE '127.0.0.1:%'")

	other.update("INSERT INTO t VALUES (3, 'added')")
	slow.expectQuery("SELECT b FROM t ORDER BY a", "kept", "added")

	other.update("CALL sys.cancel_query(" + other.awaitListed(1, "kind = 'ingest' AND memory_bytes > 0")[0] + ")")
	for _, want := range []flight.CancelStatus{flight.CancelStatusCancelled, flight.CancelStatusNotCancellable} {
		if got := must(other.CancelFlightInfo(other.ctx, &flight.CancelFlightInfoRequest{Info: info})); got.Status != want {
			t.Errorf("got %s, want %s", got.Status, want)
		}
		other.awaitListed(1, "text = '"+endlessRows+"'")
	}
	other.update("KILL QUERY " + other.awaitListed(1, "true")[0])
	other.awaitListed(0, "true") // before their client has read anything more
	for _, err := range []error{readToEnd(cancelled), readToEnd(killed), errorOf(upload.Recv())} {
		expectStatus(t, err, codes.Canceled, "on request")
	}
	other.expectQuery("SELECT count(*) FROM t", "2")
}

func TestStalledReaderIsEnded(t *testing.T) {
	server := startServer(t, func(config *Config) { config.StallTime = 200 * time.Millisecond })
	_, reader := server.connect().open("SELECT * FROM range(3000000) ORDER BY range % 1000")
	server.connect().awaitListed(0, "text LIKE '%3000000%'")
	await(t, "its memory", func() bool { return server.budget.Used() == 0 })
	expectStatus(t, readToEnd(reader), codes.DeadlineExceeded, "--stall-timeout")
}

func TestSaturatedServerCanBeOverseen(t *testing.T) {
	server := startLimited(t, activity.Config{MaxRunning: 1}, func(config *Config) { config.MaxConnections = 1 })
	busy := server.connect()
	_, reader := busy.open(endlessWork)
	id := busy.awaitListed(1, "state = 'running'")[0]
	expectStatus(t, errorOf(busy.Execute(busy.ctx, "SELECT 1")), codes.ResourceExhausted, "--max-running")
	admin := server.connect()
	expectStatus(t, errorOf(admin.Execute(admin.ctx, "SELECT 1")), codes.ResourceExhausted, "--max-connections")
	admin.expectQuery("SELECT id, text FROM sys.queries WHERE state = 'running'", id+" "+endlessWork)
	admin.update("KILL " + id)
	expectStatus(t, readToEnd(reader), codes.Canceled, "on request")
	busy.expectQuery("SELECT 1", "1")
	expectStatus(t, errorOf(admin.ExecuteUpdate(admin.ctx, "KILL "+id)), codes.NotFound, "sys.queries")
}

func TestTimedOutWriteIsWholeOrAbsent(t *testing.T) {
	c := startServer(t).connect(flight.NewClientCookieMiddleware())
	c.update("CREATE TABLE t (id INT, n BIGINT, PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '1')")
	c.expectQuery("SELECT count(*) FROM t", "0")
	var landed []string
	for ms := 1; ms <= 40; ms++ {
		c.update(fmt.Sprintf("SET 'statement-timeout' = '%d ms'", ms))
		if _, err := c.ExecuteUpdate(c.ctx, fmt.Sprintf("INSERT INTO t VALUES (%d, 0)", ms)); err == nil {
			landed = append(landed, fmt.Sprint(ms))
		} else {
			expectStatus(t, err, codes.DeadlineExceeded, "statement-timeout")
		}
	}
	err := errorOf(c.ExecuteUpdate(c.ctx, "INSERT INTO t SELECT 0, max(range % 7) FROM range(1000000000000000)"))
	expectStatus(t, err, codes.DeadlineExceeded, "statement-timeout")
	c.update("RESET 'statement-timeout'")
	c.expectQuery("SELECT id FROM t ORDER BY id", landed...)
}

func TestDrain(t *testing.T) {
	server := startServer(t, func(config *Config) { config.Drain = time.Minute })
	c := server.connect()
	connection := must(grpc.NewClient(server.address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer connection.Close()
	watch := must(healthpb.NewHealthClient(connection).Watch(c.ctx, &healthpb.HealthCheckRequest{}))
	if got := must(watch.Recv()).Status; got != healthpb.HealthCheckResponse_SERVING {
		t.Fatal(got)
	}
	promised := must(c.Execute(c.ctx, "SELECT 1"))
	upload := c.startIngest(context.WithoutCancel(c.ctx), ingestInto("t", "create"), pairs(`[{"a": 1, "b": "x"}]`))
	c.awaitListed(1, "kind = 'ingest'")

	go server.stop()
	checked := func() *healthpb.HealthCheckResponse {
		return must(healthpb.NewHealthClient(connection).Check(c.ctx, &healthpb.HealthCheckRequest{}))
	}
	if must(watch.Recv()).Status != healthpb.HealthCheckResponse_NOT_SERVING || checked().Status != healthpb.HealthCheckResponse_NOT_SERVING {
		t.Error("the server is still said to serve")
	}
	expectStatus(t, errorOf(c.Execute(c.ctx, "SELECT 2")), codes.Unavailable, "shutting down")
	c.expect(promised, "1")
	if _ = upload.CloseSend(); errorOf(upload.Recv()) != nil {
		t.Error("the upload did not finish")
	}
	if _, err := watch.Recv(); status.Code(err) != codes.Canceled {
		t.Errorf("the watch ended with %v", err)
	}
}
