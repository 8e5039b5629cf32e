package flightsql

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/peer"

	"github.com/flightd/flightd/internal/metrics"
)

// A few connections beyond the limit are taken for a short time. On them a client is told
// why it is refused, and an admin can still list and cancel statements.
const (
	spareConnections = 64
	spareTime        = 10 * time.Second
)

// limitedListener bounds the number of connections.
type limitedListener struct {
	net.Listener
	limit        int // 0 is none
	metrics      *metrics.Metrics
	open, spares atomic.Int64
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		tcp, ok := accepted.(*net.TCPConn)
		if !ok {
			return accepted, err
		}
		c := &connection{TCPConn: tcp, isSpare: l.limit > 0 && l.open.Load() >= int64(l.limit), client: tcp.RemoteAddr().String()}
		count := &l.open
		if c.isSpare {
			if count = &l.spares; count.Load() >= spareConnections {
				_ = tcp.Close()
				continue
			}
		}
		count.Add(1)
		l.metrics.Connections.Inc()
		c.release = sync.OnceFunc(func() {
			count.Add(-1)
			l.metrics.Connections.Dec()
		})
		if c.isSpare {
			time.AfterFunc(spareTime, func() { _ = c.Close() })
		}
		return c, nil
	}
}

// connection is what the calls of one connection share.
type connection struct {
	*net.TCPConn
	client  string
	isSpare bool
	release func()
	sends   atomic.Int64 // of messages that the client had to make room for
}

func (c *connection) Close() error {
	c.release()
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
