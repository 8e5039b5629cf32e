// Package web is the HTTP listener: one guard in front of the routes that features add.
//
// The guard refuses a Host that is not the server's own, which is how DNS rebinding
// shows, and whatever a browser sends for a page of another origin, blobs and links to
// the home page apart. It then asks for the login that the route needs. No response allows CORS.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/flightd/flightd/internal/auth"
)

const (
	maxIdle        = 1024 // connections whose request, if any, has not reached the guard
	maxRequests    = 1024
	maxHeaderBytes = 32 << 10
	headerTime     = 10 * time.Second
	// transferTime bounds a request and a response. A handler that streams moves
	// its deadlines with http.ResponseController.
	transferTime = time.Minute
	idleTime     = 2 * time.Minute
	shutdownTime = time.Second
)

// Config is what a server needs.
type Config struct {
	// Authenticate returns who makes a request. Without it there are no logins.
	Authenticate func(*http.Request) (*auth.Principal, error)
	TLS          *tls.Config // may be nil
	// Hosts are the names that reach the server, besides loopback's and those of its certificate.
	Hosts []string
}

// Server holds the routes.
type Server struct {
	config  Config
	routes  *http.ServeMux
	origins *http.CrossOriginProtection
}

// New returns a server without routes.
func New(config Config) *Server {
	return &Server{config: config, routes: http.NewServeMux(), origins: http.NewCrossOriginProtection()}
}

// Handle adds a route, in http.ServeMux's notation, for the users who are allowed.
func (s *Server) Handle(pattern string, allowed func(*auth.Principal) bool, handler http.Handler) {
	s.routes.Handle(pattern, s.requireLogin(allowed, handler))
}

// HandleWithoutLogin adds a route that tells nothing, or that checks a proof of its own.
func (s *Server) HandleWithoutLogin(pattern string, handler http.Handler) {
	s.routes.Handle(pattern, handler)
}

// HandleHome adds the page at /. Any site may link to it, so it must be the same for everyone.
func (s *Server) HandleHome(page http.HandlerFunc) { s.routes.Handle("GET /{$}", page) }

// Serve answers requests on listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	room := newRoom(maxIdle, maxRequests)
	server := &http.Server{
		Handler:           room.around(s),
		ConnState:         room.watch,
		ConnContext:       withConn,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTime,
		ReadTimeout:       transferTime,
		WriteTimeout:      transferTime,
		IdleTimeout:       idleTime,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug), // strangers cause these
	}
	if s.config.TLS != nil {
		listener = tls.NewListener(listener, s.config.TLS)
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}
