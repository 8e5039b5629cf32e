package flightsql

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/login"
)

const (
	maxSessions     = 100_000
	sessionIdleTime = 24 * time.Hour

	tokenPrefix     = "flightd-"
	sessionCookie   = "arrow_flight_session_id"
	handshakeMethod = "/arrow.flight.protocol.FlightService/Handshake"
)

var (
	errSessionExpired = status.Error(codes.Unauthenticated, "the session has expired; connect again")
	errSessionClosed  = status.Error(codes.Unauthenticated, "the session was closed; connect again")
)

// session is what a client keeps between calls.
type session struct {
	mu     sync.Mutex
	chosen settings // by USE, SET and session options; replaced, never changed
	// entered is the catalog and the database that the session's calls last found, perhaps by headers.
	entered [2]string
	// closed keeps a token that is a login from opening its session again.
	closed atomic.Bool
}

// sessions stores a session only once its token comes back, so that clients
// that keep no token cost nothing. A token carries its time of issue, which
// tells one that is back for the first time from one whose session was dropped.
type sessions struct {
	mu   sync.Mutex
	live *registry[*session]
	// horizon is the server's start or, if later, the issue of the newest token
	// that was dropped.
	horizon time.Time
}

func newSessions(limit int) *sessions {
	s := &sessions{live: newRegistry[*session](limit, 0, sessionIdleTime), horizon: time.Now().Add(-1)}
	s.live.onDrop = func(token string, _ *session) {
		// A time that is still to come is none of ours, and must not bar others.
		if issued := issueTime(token); issued.After(s.horizon) && !issued.After(time.Now()) {
			s.horizon = issued
		}
	}
	return s
}

// isToken checks the shape that newToken gives. Every call asks, so it does without a regexp.
func isToken(text string) bool {
	rest, isOurs := strings.CutPrefix(text, tokenPrefix)
	issued, random, _ := strings.Cut(rest, "-")
	return isOurs && len(issued) == 16 && strings.Trim(issued, "0123456789abcdef") == "" &&
		len(random) >= 26 && len(random) <= 64 && strings.Trim(random, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

func newToken() string {
	return fmt.Sprintf("%s%016x-%s", tokenPrefix, time.Now().UnixNano(), rand.Text())
}

func issueTime(token string) time.Time {
	nanos, _ := strconv.ParseInt(strings.Split(token, "-")[1], 16, 64) // the shape has been checked
	return time.Unix(0, nanos)
}

// find returns the session of a token that a client has sent.
func (s *sessions) find(token string) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.live.get(token); ok {
		return found, nil
	}
	if issued := issueTime(token); !issued.After(s.horizon) || time.Since(issued) > sessionIdleTime {
		return nil, errSessionExpired
	}
	fresh := &session{}
	s.live.put(strings.Clone(token), fresh, 0)
	return fresh, nil
}

// caller is who makes a call.
type caller struct {
	principal *auth.Principal
	login     login.Login // that proved it, on a server with logins
	sessions  *sessions   // where its session is, or would be
	token     string
	session   *session // nil if the call brought no token, and was offered one
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

func (c *caller) join(token string) (err error) {
	c.token = token
	c.session, err = c.sessions.find(token)
	return err
}

// identifier finds who makes a call, and offers a session to a call that has none.
type identifier interface {
	identify(ctx context.Context) (*caller, error)
}

func newIdentifier(logins *login.Authenticator) identifier {
	if logins == nil {
		return newSessions(maxSessions)
	}
	return newUserSessions(logins)
}

// identify serves a server without logins.
func (s *sessions) identify(ctx context.Context) (*caller, error) {
	c := &caller{principal: auth.Everyone, sessions: s}
	if token := sentToken(ctx); token != "" && !isHandshake(ctx) {
		return c, c.join(token)
	}
	c.token = newToken()
	return c, offerToken(ctx, c.token)
}

// isHandshake tells the call that always opens a new session.
func isHandshake(ctx context.Context) bool {
	method, _ := grpc.Method(ctx)
	return method == handshakeMethod
}

// sentToken ignores credentials that are not ours: the server checks none.
func sentToken(ctx context.Context) string {
	for _, value := range metadata.ValueFromIncomingContext(ctx, "authorization") {
		if token := bearerToken(value); isToken(token) {
			return token
		}
	}
	if token := cookieToken(ctx); isToken(token) {
		return token
	}
	return ""
}

func bearerToken(authorization string) string {
	if scheme, token, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

func cookieToken(ctx context.Context) string {
	request := http.Request{Header: http.Header{"Cookie": metadata.ValueFromIncomingContext(ctx, "cookie")}}
	if cookie, err := request.Cookie(sessionCookie); err == nil {
		return cookie.Value
	}
	return ""
}

// offerToken sends a token both ways: ADBC adopts the authorization header,
// and JDBC keeps the cookie.
func offerToken(ctx context.Context, token string) error {
	return grpc.SetHeader(ctx, metadata.Pairs("authorization", "Bearer "+token, "set-cookie", sessionCookie+"="+token))
}

// Handshake delivers the token that was offered when the call was admitted.
func (s *service) Handshake(stream flight.FlightService_HandshakeServer) error {
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	// C++ clients fail if the call ends before they have finished writing.
	for {
		if _, err := stream.Recv(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := stream.Send(&flight.HandshakeResponse{}); err != nil {
			return err
		}
	}
}

func (s *service) closeSession(ctx context.Context, _ *flight.CloseSessionRequest) (*flight.CloseSessionResult, error) {
	if c := callerOf(ctx); s.Logins == nil {
		c.sessions.live.remove(c.token)
	} else if c.session != nil {
		c.session.closed.Store(true)
	}
	err := grpc.SetHeader(ctx, metadata.Pairs("set-cookie", sessionCookie+"=; Max-Age=0"))
	return &flight.CloseSessionResult{Status: flight.CloseSessionResultClosed}, err
}
