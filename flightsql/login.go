package flightsql

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/seal"
)

const (
	maxSessionsPerUser   = 10_000
	maxUsersWithSessions = 100_000
)

// userSessions are the sessions of a server with logins. A token there is a session's id and the
// login that opened it, sealed together, so that it too costs nothing until it comes back. Each
// user's sessions are kept apart, and no user's push out another's.
type userSessions struct {
	logins *login.Authenticator
	key    *seal.Key // of this process alone, like its sessions

	mu     sync.Mutex
	byUser *registry[*sessions]
}

func newUserSessions(logins *login.Authenticator) *userSessions {
	return &userSessions{
		logins: logins,
		key:    seal.RandomKey(),
		byUser: newRegistry[*sessions](maxUsersWithSessions, 0, sessionIdleTime),
	}
}

func (u *userSessions) of(user string) *sessions {
	u.mu.Lock()
	defer u.mu.Unlock()
	found, ok := u.byUser.get(user)
	if !ok {
		found = newSessions(maxSessionsPerUser)
		u.byUser.put(strings.Clone(user), found, 0)
	}
	return found
}

func (u *userSessions) sealToken(id string, opener login.Login) (string, error) {
	content, err := json.Marshal(opener)
	never := time.Now().AddDate(100, 0, 0) // the login and the session each have their own end
	return id + "." + base64.RawURLEncoding.EncodeToString(u.key.Seal(id, content, never)), err
}

func (u *userSessions) openToken(token string) (id string, opener login.Login, err error) {
	id, encoded, _ := strings.Cut(token, ".")
	sealed, _ := base64.RawURLEncoding.Strict().DecodeString(encoded)
	content, err := u.key.Open(id, sealed, time.Now())
	if err != nil || base64.RawURLEncoding.EncodedLen(len(sealed)) != len(encoded) {
		return "", opener, errSessionExpired // an earlier server's looks the same as a forged one
	}
	return id, opener, json.Unmarshal(content, &opener)
}

// presented sorts a call's headers. ADBC sends a session's token beside the JWTs that it renews,
// and JDBC sends a cookie beside its token.
func presented(ctx context.Context) (given login.Credentials, token string, err error) {
	if from, ok := peer.FromContext(ctx); ok {
		given.Peer, given.TLS = from.Addr.String(), tlsState(from)
	}
	for _, value := range metadata.ValueFromIncomingContext(ctx, "authorization") {
		if bearer := bearerToken(value); strings.HasPrefix(bearer, tokenPrefix) {
			token = bearer
		} else if given.Authorization != "" && given.Authorization != value {
			return given, "", fault.New(fault.Unauthenticated, "the call has two different credentials; send one")
		} else {
			given.Authorization = value
		}
	}
	if token == "" && !isHandshake(ctx) {
		token = cookieToken(ctx)
	}
	return given, token, nil
}

func tlsState(from *peer.Peer) *tls.ConnectionState {
	if info, ok := from.AuthInfo.(credentials.TLSInfo); ok {
		return &info.State
	}
	return nil
}

// identify finds who makes a call: the user of its credentials, or else of its session, or else of
// its certificate.
func (u *userSessions) identify(ctx context.Context) (*caller, error) {
	given, token, err := presented(ctx)
	if err != nil {
		return nil, err
	}
	if token != "" && given.Authorization == "" {
		return u.resume(ctx, token, given.TLS)
	}
	proved, principal, err := u.logins.Authenticate(ctx, given)
	if errors.Is(err, login.ErrThrottled) && token != "" {
		// A stranger's guesses must not stop a session whose client repeats its password.
		if c, ended := u.resume(ctx, token, given.TLS); ended == nil && c.principal.Is(proved.Name) {
			return c, nil
		}
	}
	if err != nil {
		return nil, err
	}
	c := &caller{principal: principal, login: proved, sessions: u.of(proved.Name)}
	if token != "" && !isHandshake(ctx) {
		id, opener, err := u.openToken(token)
		if err != nil {
			return nil, err
		}
		// The token keeps the login that opened it: these credentials do not renew a stolen one.
		if principal.Is(opener.Name) {
			if err := c.join(id); err != nil || !c.session.closed.Load() {
				return c, err
			}
		}
	}
	return c, u.offer(ctx, c, proved)
}

// resume admits a call whose only credential is its session's token.
func (u *userSessions) resume(ctx context.Context, token string, connection *tls.ConnectionState) (*caller, error) {
	id, opener, err := u.openToken(token)
	if err != nil {
		return nil, err
	}
	principal, err := u.logins.Resume(opener, connection)
	if err != nil {
		return nil, err
	}
	c := &caller{principal: principal, login: opener, sessions: u.of(opener.Name)}
	if err := c.join(id); err != nil {
		return nil, err
	}
	if c.session.closed.Load() {
		return nil, errSessionClosed
	}
	if isHandshake(ctx) {
		return c, u.offer(ctx, c, opener)
	}
	return c, nil
}

// renewed returns the context of a long call with the grants that its user has now. It fails if the
// login has ended.
func (s *service) renewed(ctx context.Context) (_ context.Context, err error) {
	if s.Logins == nil {
		return ctx, nil
	}
	c := *callerOf(ctx)
	from, _ := peer.FromContext(ctx)
	if c.principal, err = s.Logins.Resume(c.login, tlsState(from)); err != nil {
		return nil, err
	}
	return context.WithValue(ctx, callerKey{}, &c), nil
}

func (u *userSessions) offer(ctx context.Context, c *caller, opener login.Login) error {
	c.token, c.session = newToken(), nil
	token, err := u.sealToken(c.token, opener)
	if err != nil {
		return err
	}
	return offerToken(ctx, token)
}
