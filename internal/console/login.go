package console

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/fault"
)

const (
	tokenHeader     = "Flightd-Console"
	cookieName      = "flightd-console"
	sessionLifetime = 12 * time.Hour
	sessionsPerUser = 64 // one more ends that user's oldest
)

var errLoggedOut = fault.New(fault.Unauthenticated, "log in to use the console")

// sessionID is a token's hash.
type sessionID [sha256.Size]byte

type session struct {
	login   login.Login
	cookie  string
	expires time.Time
}

type sessions struct {
	mu   sync.Mutex
	live map[sessionID]session
}

func (s *sessions) start(proof login.Login, cookie string) (token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, own, oldest := time.Now(), 0, sessionID{}
	for id, other := range s.live {
		if now.After(other.expires) {
			delete(s.live, id)
		} else if other.login.Name == proof.Name {
			if own++; own == 1 || other.expires.Before(s.live[oldest].expires) {
				oldest = id
			}
		}
	}
	if own >= sessionsPerUser {
		delete(s.live, oldest)
	}
	if s.live == nil {
		s.live = map[sessionID]session{}
	}
	token = rand.Text()
	s.live[sha256.Sum256([]byte(token))] = session{proof, cookie, now.Add(sessionLifetime)}
	return token
}

func (s *sessions) find(id sessionID) (session, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.live[id]
	return found, ok && time.Now().Before(found.expires)
}

func (s *sessions) end(id sessionID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.live, id)
}

// caller is who makes a request.
type caller struct {
	user    *auth.Principal
	session sessionID
}

func (c *console) callerOf(r *http.Request) (caller, error) {
	id := sha256.Sum256([]byte(r.Header.Get(tokenHeader)))
	user, err := c.rights(r, id)
	return caller{user, id}, err
}

// rights returns what a session's user may do at this moment.
func (c *console) rights(r *http.Request, id sessionID) (*auth.Principal, error) {
	if c.Logins == nil {
		return auth.Everyone, nil
	}
	found, ok := c.sessions.find(id)
	if !ok || subtle.ConstantTimeCompare([]byte(cookieOf(r)), []byte(found.cookie)) != 1 {
		return nil, errLoggedOut
	}
	return c.Logins.Resume(found.login, r.TLS)
}

func cookieOf(r *http.Request) string {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// logIn takes a password or a token or, given neither, the connection's certificate.
func (c *console) logIn(w http.ResponseWriter, r *http.Request) (any, error) {
	var request struct{ Name, Password string }
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	if c.Logins == nil {
		return nil, fault.Invalidf("this server has no logins")
	}
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(request.Name+":"+request.Password))
	proof, _, err := c.Logins.Authenticate(r.Context(), login.Credentials{Authorization: basic, TLS: r.TLS, Peer: r.RemoteAddr})
	if err != nil {
		if fault.KindOf(err) == fault.Unauthenticated {
			c.FailedLogin()
		}
		return nil, err
	}
	// Servers on other ports of this host share the cookie, and a new one would end their logins.
	cookie := rand.Text()
	if given := cookieOf(r); len(given) == len(cookie) {
		cookie = given
	}
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // plain HTTP is for loopback, where Secure would lose the cookie
		Name: cookieName, Value: cookie, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
	return map[string]string{"token": c.sessions.start(proof, cookie)}, nil
}

func (c *console) logOut(_ *http.Request, who caller) (any, error) {
	c.sessions.end(who.session)
	return struct{}{}, nil
}
