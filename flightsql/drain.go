package flightsql

import (
	"context"
	"log/slog"
	"time"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
)

const (
	// cancelGrace is how long cancelled calls get to clean up and to tell their clients.
	cancelGrace  = 2 * time.Second
	drainingPoll = 5 * time.Millisecond
)

// serveHealth adds gRPC's health service, which needs no login. A Watch has no end of its
// own, so endWatches must come before a graceful stop.
func serveHealth(server *grpc.Server) (checks *health.Server, endWatches func()) {
	ended, endWatches := context.WithCancel(context.Background())
	checks = health.NewServer()
	checks.SetServingStatus(pb.FlightService_ServiceDesc.ServiceName, healthpb.HealthCheckResponse_SERVING)
	around := func(ctx context.Context, method string, handle func(context.Context) error) (err error) {
		defer func() { err = toStatus(method, err) }()
		defer fault.Recover(&err)
		from := connectionOf(ctx)
		if !from.countChecks(1) {
			return fault.New(fault.Limit, "a connection may have %d health checks at once", maxChecks)
		}
		defer from.countChecks(-1)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(ended, cancel)()
		return handle(ctx)
	}
	healthpb.RegisterHealthServer(gate{server: server, around: around, open: true}, checks)
	return checks, endWatches
}

// drain refuses new statements, and gives running calls their time. The listener stays open
// meanwhile, for health checks and for results that have yet to be fetched.
func (s *service) drain(server *grpc.Server, checks *health.Server, endWatches func()) {
	s.draining.Store(true)
	close(s.stopping)
	s.Engine.Activity().EndFollowers()
	checks.Shutdown()
	if calls := s.calls.Load(); calls > 0 {
		slog.Info("draining", "calls", calls, "drain_time", s.Drain.String())
	}
	deadline := time.Now().Add(s.Drain)
	isBusy := func() bool { return s.calls.Load() > 0 || s.Engine.Activity().Counts() != activity.Counts{} } // HTTP has statements too
	for isBusy() && time.Now().Before(deadline) {
		time.Sleep(drainingPoll)
	}
	// Closing connections instead would hide the success of a commit that is landing.
	s.Engine.Activity().CancelAll()
	endWatches()
	stopped := make(chan struct{})
	go func() {
		server.GracefulStop()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(time.Until(deadline) + cancelGrace):
		go server.Stop() // it may wait for handlers
	}
}
