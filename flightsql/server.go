package flightsql

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/keepalive"

	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/metrics"
	"github.com/flightd/flightd/internal/seal"
)

const (
	// maxReceiveBytes bounds one message from a client: a statement's text or a
	// batch of rows.
	maxReceiveBytes  = 256 << 20
	writeBufferBytes = 512 << 10
	// windowBytes is how far an upload may run ahead, about what TCP itself allows. To
	// find a size, gRPC would ping the client in every call.
	windowBytes = 4 << 20
)

// Config is what a server needs.
type Config struct {
	Engine  *engine.Engine
	Budget  *memory.Budget // for uploads as they arrive
	Version string
	Logins  *login.Authenticator // nil lets everyone do everything
	TLS     *tls.Config          // nil serves in clear
	Metrics *metrics.Metrics     // may be nil
	Limits
	// Key seals tickets, which any server that has it serves. nil means a random one.
	Key *seal.Key
	// TicketLifetime is the longest that a ticket lasts. 0 means DefaultTicketLifetime.
	TicketLifetime time.Duration

	loginTime time.Duration // that a connection has for its first login; tests shorten it
}

// service answers Flight's calls.
type service struct {
	flight.BaseFlightServer
	Config
	callers  identifier
	tickets  *tickets
	prepared *registry[statement]
	calls    atomic.Int64 // under way
	draining atomic.Bool
	stopping chan struct{} // closed when draining starts, for calls that have no end of their own
}

// Serve answers calls on listener until ctx ends, and then drains them.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	config.StallTime = cmp.Or(config.StallTime, DefaultStallTime)
	config.loginTime = cmp.Or(config.loginTime, defaultLoginTime)
	if config.Metrics == nil {
		config.Metrics = metrics.New()
	}
	config.TicketLifetime = cmp.Or(config.TicketLifetime, DefaultTicketLifetime)
	if config.Key == nil {
		config.Key = seal.RandomKey()
	}
	s := &service{
		Config:   config,
		stopping: make(chan struct{}),
		callers:  newIdentifier(config.Logins),
		tickets:  newTickets(config.TicketLifetime),
		prepared: newRegistry[statement](maxPrepared, maxPreparedBytes, sessionIdleTime).sharedBy(statement.user),
	}
	server := grpc.NewServer(append(config.transportOptions(),
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(proto.Name)}),
		grpc.MaxRecvMsgSize(maxReceiveBytes),
		grpc.MaxConcurrentStreams(config.MaxStreams),
		grpc.WriteBufferSize(writeBufferBytes),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(4*windowBytes),
		grpc.NumStreamWorkers(uint32(16*runtime.GOMAXPROCS(0))), // their stacks are grown already, and a scan keeps one
		// Pings find vanished clients, whose streams would hold memory for ever.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 5 * time.Minute, Timeout: 5 * time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	)...)
	pb.RegisterFlightServiceServer(gate{server: server, around: s.watchCall, watch: s.watchStream}, s)
	checks, endWatches := serveHealth(server)
	defer endWatches()
	listener = limitConnections(listener, config)

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		server.Stop()
		return err
	case <-ctx.Done():
		s.drain(server, checks, endWatches)
		return nil
	}
}

// call surrounds every handler.
func (s *service) call(ctx context.Context, method string, handle func(context.Context) error) (err error) {
	defer func() { err = toStatus(method, err) }()
	defer fault.Recover(&err)
	c, err := s.callers.identify(ctx)
	if err != nil {
		return err
	}
	return handle(context.WithValue(ctx, callerKey{}, c))
}
