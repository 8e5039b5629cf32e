package flightsql

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/flightd/flightd/internal/auth"
)

const (
	maxSessions     = 100_000
	sessionIdleTime = 24 * time.Hour

	sessionCookie   = "arrow_flight_session_id"
	handshakeMethod = "/arrow.flight.protocol.FlightService/Handshake"
)

var errSessionExpired = status.Error(codes.Unauthenticated, "the session has expired; connect again")

// session is what a client keeps between calls.
type session struct {
	mu     sync.Mutex
	chosen settings // by USE, SET and session options; replaced, never changed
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

var tokenShape = regexp.MustCompile(`^flightd-[0-9a-f]{16}-[A-Z2-7]{26,64}$`)

func newToken() string { return fmt.Sprintf("flightd-%016x-%s", time.Now().UnixNano(), rand.Text()) }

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
	token     string
	session   *session // nil if the call brought no token, and was offered one
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

// attach adds a call's caller to its context.
func (s *sessions) attach(ctx context.Context) (context.Context, error) {
	c := &caller{principal: auth.Everyone, token: sentToken(ctx)}
	var err error
	if c.token == "" {
		c.token, err = offerToken(ctx)
	} else {
		c.session, err = s.find(c.token)
	}
	return context.WithValue(ctx, callerKey{}, c), err
}

// sentToken ignores credentials that are not ours: the server checks none.
func sentToken(ctx context.Context) string {
	for _, value := range metadata.ValueFromIncomingContext(ctx, "authorization") {
		scheme, token, _ := strings.Cut(value, " ")
		if strings.EqualFold(scheme, "Bearer") && tokenShape.MatchString(token) {
			return token
		}
	}
	request := http.Request{Header: http.Header{"Cookie": metadata.ValueFromIncomingContext(ctx, "cookie")}}
	if cookie, err := request.Cookie(sessionCookie); err == nil && tokenShape.MatchString(cookie.Value) {
		return cookie.Value
	}
	return ""
}

// offerToken sends a new token both ways: ADBC adopts the authorization header,
// and JDBC keeps the cookie.
func offerToken(ctx context.Context) (string, error) {
	token := newToken()
	header := metadata.Pairs("authorization", "Bearer "+token, "set-cookie", sessionCookie+"="+token)
	return token, grpc.SetHeader(ctx, header)
}

// Handshake gives any credentials a new session.
func (s *service) Handshake(stream flight.FlightService_HandshakeServer) error {
	if _, err := offerToken(stream.Context()); err != nil {
		return err
	}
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
	s.sessions.live.remove(callerOf(ctx).token)
	err := grpc.SetHeader(ctx, metadata.Pairs("set-cookie", sessionCookie+"=; Max-Age=0"))
	return &flight.CloseSessionResult{Status: flight.CloseSessionResultClosed}, err
}
