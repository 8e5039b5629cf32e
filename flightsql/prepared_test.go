package flightsql

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
)

func TestIdleHandlesExpire(t *testing.T) {
	var config Config
	first := startServer(t, func(c *Config) { config = *c }).connect()
	first.expect(must(first.GetSqlInfo(first.ctx, []arrowsql.SqlInfo{100})), "100 [3,86400000]")
	// A second server, in memory, runs on the test's clock.
	synctest.Test(t, func(t *testing.T) {
		listener := bufconn.Listen(1 << 16)
		go func() {
			if err := Serve(t.Context(), listener, config); err != nil {
				t.Error(err)
			}
		}()
		c := must(arrowsql.NewClient("passthrough:memory", nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) })))
		defer c.Close()
		idle, busy := must(c.Prepare(t.Context(), "SELECT 1")), must(c.Prepare(t.Context(), "SELECT 2"))
		for range 3 {
			time.Sleep(10 * time.Hour)
			must(busy.GetSchema(t.Context()))
		}
		expectStatus(t, errorOf(idle.GetSchema(t.Context())), codes.NotFound, "prepare it again")
	})
}

func TestParameterTypesAreLeftOutOnRequest(t *testing.T) {
	c := startServer(t).connect().withHeader("typed-parameters", "false")
	prepared := must(c.Prepare(c.ctx, "SELECT ? + 1"))
	if schema := prepared.ParameterSchema(); schema != nil {
		t.Errorf("declared %s", schema)
	}
	prepared.SetParameters(parameters(`[{"a": 1}]`, int64Type))
	c.expect(must(prepared.Execute(c.ctx)), "2")
}
