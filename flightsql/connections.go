package flightsql

import (
	"context"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/peer"

	"github.com/flightd/flightd/internal/lobby"
	"github.com/flightd/flightd/internal/metrics"
)

const (
	// A connection is a stranger until a call on it has logged in. Strangers have room of their
	// own, as much as the others, since all clients may connect at once.
	minStrangers     = 256
	defaultLoginTime = 30 * time.Second

	// A few connections beyond the limit are taken for a short time. On them a client is told
	// why it is refused, and an admin can still list and cancel statements.
	spareConnections = 64
	spareTime        = 10 * time.Second
)

// standing is which limit a connection counts against.
type standing int32

const (
	stranger standing = iota
	seated
	spare
	closed
)

// limitedListener bounds the number of connections.
type limitedListener struct {
	net.Listener
	limit     int
	loginTime time.Duration
	metrics   *metrics.Metrics
	strangers *lobby.Lobby

	mu     sync.Mutex
	counts [closed + 1]int
}

func limitConnections(listener net.Listener, config Config) *limitedListener {
	limit := config.MaxConnections
	if limit == 0 {
		limit = math.MaxInt
	}
	return &limitedListener{
		Listener: listener, limit: limit, loginTime: config.loginTime, metrics: config.Metrics,
		strangers: lobby.New(max(limit, minStrangers)),
	}
}

func (l *limitedListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	tcp, ok := accepted.(*net.TCPConn)
	if !ok {
		return accepted, err
	}
	c := &connection{TCPConn: tcp, client: tcp.RemoteAddr().String(), listener: l}
	l.metrics.Connections.Inc()
	l.strangers.Enter(c)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[stranger]++
	c.end = time.AfterFunc(l.loginTime, func() { _ = c.Close() })
	return c, nil
}

// connection is what the calls of one connection share.
type connection struct {
	*net.TCPConn
	client   string
	listener *limitedListener // nil unless it is TCP
	standing atomic.Int32     // changed under listener.mu
	end      *time.Timer      // closes a stranger or a spare
	checks   int              // of health, under way; under listener.mu
	sends    atomic.Int64     // of messages that the client had to make room for
}

func (c *connection) is(s standing) bool { return standing(c.standing.Load()) == s }

// become needs listener.mu.
func (c *connection) become(s standing) {
	c.end.Stop()
	c.listener.strangers.Leave(c)
	c.listener.counts[c.standing.Swap(int32(s))]--
	c.listener.counts[s]++
}

// seat follows each login, and reports whether the connection is within the limit.
func (c *connection) seat() bool {
	l := c.listener
	if l == nil || c.is(seated) {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case c.is(closed), c.is(seated):
	case l.counts[seated] < l.limit:
		c.become(seated)
	case c.is(stranger) && l.counts[spare] < spareConnections:
		c.become(spare)
		c.end.Reset(spareTime)
	case c.is(stranger):
		_ = c.TCPConn.Close() // gRPC then calls Close
	}
	return c.is(seated)
}

// maxChecks bounds the health checks of a connection, which need no login and may never end.
const maxChecks = 32

// countChecks adds to the health checks under way, unless there would be too many. A prober's
// time runs only while it has none.
func (c *connection) countChecks(change int) bool {
	l := c.listener
	if l == nil {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.checks+change > maxChecks {
		return false
	}
	if c.checks += change; c.is(stranger) {
		if c.end.Stop(); c.checks == 0 {
			c.end.Reset(l.loginTime)
		}
	}
	return true
}

func (c *connection) Close() error {
	l := c.listener
	l.mu.Lock()
	if !c.is(closed) {
		c.become(closed)
		l.metrics.Connections.Dec()
	}
	l.mu.Unlock()
	return c.TCPConn.Close()
}

// localAddress is the one thing of a connection's that gRPC hands to its calls, through TLS too.
type localAddress struct {
	net.Addr
	connection *connection
}

func (c *connection) LocalAddr() net.Addr { return localAddress{c.TCPConn.LocalAddr(), c} }

func connectionOf(ctx context.Context) *connection {
	if p, ok := peer.FromContext(ctx); ok {
		if address, ok := p.LocalAddr.(localAddress); ok {
			return address.connection
		}
	}
	return &connection{}
}
