package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

	"github.com/flightd/flightd/internal/lobby"
)

// room bounds connections and requests apart, so that silent connections keep nobody out.
type room struct {
	idle     *lobby.Lobby
	requests chan struct{}
}

func newRoom(idle, requests int) room { return room{lobby.New(idle), make(chan struct{}, requests)} }

// underTLS returns a connection that closes at once. Closing a TLS connection writes to it.
func underTLS(conn net.Conn) net.Conn {
	if secured, ok := conn.(*tls.Conn); ok {
		return secured.NetConn()
	}
	return conn
}

type connKey struct{}

// connection may have several requests at once, in HTTP/2.
type connection struct {
	net.Conn
	mu       sync.Mutex
	requests int
}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, &connection{Conn: underTLS(conn)})
}

func (r room) count(c *connection, requests int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requests += requests; c.requests == 0 {
		r.idle.Enter(c.Conn)
	} else {
		r.idle.Leave(c.Conn)
	}
}

func (r room) watch(conn net.Conn, state http.ConnState) {
	switch state { //nolint:exhaustive // around sees the others
	case http.StateNew:
		r.idle.Enter(underTLS(conn))
	case http.StateClosed, http.StateHijacked:
		r.idle.Leave(underTLS(conn))
	}
}

// around keeps a connection from being closed for others while its request is handled.
func (r room) around(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		select {
		case r.requests <- struct{}{}:
			defer func() { <-r.requests }()
		default:
			http.Error(w, "the server has too many requests; try again later", http.StatusServiceUnavailable)
			return
		}
		c := request.Context().Value(connKey{}).(*connection)
		r.count(c, 1)
		defer r.count(c, -1)
		handler.ServeHTTP(w, request)
	})
}
