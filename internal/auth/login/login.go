package login

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/users"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/lobby"
)

func refusef(format string, args ...any) error {
	return fault.New(fault.Unauthenticated, format, args...)
}

var (
	errNoCredentials = refusef("this server needs a login: give a user name and password, or a bearer token")
	errWrongPassword = refusef("wrong user name or password")
	errWrongToken    = refusef("the token is unknown or was revoked")
	errExpired       = refusef("the login has expired; connect again with current credentials")
	errEnded         = refusef("the login has ended, since its user or credentials changed; connect again")
)

// Config says who may log in.
type Config struct {
	UsersFile string
	OIDC      OIDC // off without an Issuer
}

// Authenticator checks credentials. It is safe for concurrent use.
type Authenticator struct {
	directory *watched[*directory]
	passwords *passwords
	issuer    *issuer // nil without OIDC
	failures  failureLog
}

// New reads the users file, and follows it from then on.
func New(config Config) (*Authenticator, error) {
	a := &Authenticator{passwords: newPasswords()}
	var err error
	a.directory, err = watch("users file", users.ReadBytes, parseDirectory, config.UsersFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; make it with `flightd user add`", err)
	} else if err != nil {
		return nil, err
	}
	if config.OIDC.Issuer != "" {
		if a.issuer, err = newIssuer(config.OIDC); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Credentials are what a call brings.
type Credentials struct {
	Authorization string               // the header's value, if there is one
	TLS           *tls.ConnectionState // nil without TLS
	Peer          string               // HOST:PORT
}

// Method is a way to log in.
type Method string

// The methods.
const (
	ByPassword    Method = "password"
	ByToken       Method = "token"
	ByCertificate Method = "certificate"
	ByOIDC        Method = "oidc"
)

// Login is a proof that was accepted. A session keeps it, where its client cannot change it.
type Login struct {
	Name       string    `json:"n"`
	Method     Method    `json:"m"`
	Credential string    `json:"c,omitempty"` // which password or token it was
	Groups     []string  `json:"g,omitempty"` // of an OIDC user
	Expires    time.Time `json:"e,omitzero"`
}

// Request returns who makes an HTTP request.
func (a *Authenticator) Request(r *http.Request) (*auth.Principal, error) {
	_, principal, err := a.Authenticate(r.Context(), Credentials{r.Header.Get("Authorization"), r.TLS, r.RemoteAddr})
	return principal, err
}

// Authenticate checks credentials. A header counts before a certificate, which may be a proxy's.
// The error is fault.Unauthenticated, or fault.Limit if too many logins are waiting.
func (a *Authenticator) Authenticate(ctx context.Context, c Credentials) (Login, *auth.Principal, error) {
	d := a.directory.current()
	login, err := a.prove(ctx, d, c)
	var principal *auth.Principal
	if err == nil {
		principal, err = d.principal(login, c.TLS)
	}
	if err != nil && !errors.Is(err, errNoCredentials) && ctx.Err() == nil {
		a.failures.note(c.Peer, login, err)
	}
	return login, principal, err
}

// Resume returns the present rights of an earlier login, or an error if it has ended.
func (a *Authenticator) Resume(login Login, connection *tls.ConnectionState) (*auth.Principal, error) {
	return a.directory.current().principal(login, connection)
}

// prove returns with an error as much of the login as is safe to log.
func (a *Authenticator) prove(ctx context.Context, d *directory, c Credentials) (Login, error) {
	scheme, value, _ := strings.Cut(c.Authorization, " ")
	value = strings.TrimSpace(value)
	switch {
	case c.Authorization == "":
		return d.certificateLogin(c.TLS)
	case strings.EqualFold(scheme, "Bearer"):
		return a.bearer(ctx, d, value)
	case strings.EqualFold(scheme, "Basic"):
		return a.basic(ctx, d, value, c)
	}
	return Login{}, refusef("the authorization header must start with Basic or Bearer")
}

func (a *Authenticator) bearer(ctx context.Context, d *directory, token string) (Login, error) {
	if a.issuer != nil && isJWT(token) {
		login, err := a.issuer.login(ctx, token)
		if err != nil {
			return Login{Method: ByOIDC}, err
		}
		return d.admitOIDC(login)
	}
	if login, ok := d.tokens[users.HashToken(token)]; ok {
		return login, nil
	}
	return Login{Method: ByToken}, errWrongToken
}

// basic also takes a token as the password, and no password for a certificate's login, since many
// clients have only those two fields.
func (a *Authenticator) basic(ctx context.Context, d *directory, encoded string, c Credentials) (Login, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	name, password, ok := strings.Cut(string(decoded), ":")
	switch {
	case err != nil || !ok:
		return Login{}, refusef("Basic credentials must be NAME:PASSWORD in base64")
	case users.IsToken(password) || a.issuer != nil && isJWT(password):
		return a.bearer(ctx, d, password)
	case password == "":
		if named, _ := certified(c.TLS); name == "" || name == named {
			return d.certificateLogin(c.TLS)
		}
	}
	if len(name) > users.MaxNameBytes || len(password) > users.MaxPasswordBytes {
		return Login{Method: ByPassword}, errWrongPassword
	}
	user, known := d.local(name)
	login := Login{Method: ByPassword, Credential: user.passwordID}
	if known { // an unknown name may be a password in the wrong field
		login.Name = name
	}
	return login, a.passwords.check(ctx, attempt{name, known, lobby.OriginOf(c.Peer)}, user.passwordHash, password)
}
