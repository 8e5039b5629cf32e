package login

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/flightd/flightd/internal/auth/users"
)

const (
	// keyLifetime is how long a key that the issuer has withdrawn may still be trusted.
	keyLifetime     = 5 * time.Minute
	issuerTimeout   = 10 * time.Second
	maxVerifiedJWTs = 4096
)

var errIssuerUnreachable = refusef("the server cannot reach its OIDC issuer; its log says why")

// OIDC says which JWTs are logins.
type OIDC struct {
	Issuer   string
	Audience string
	// The claims that hold the user's name and groups. Dots lead into objects.
	UserClaim, GroupsClaim string
}

// issuer verifies JWTs.
type issuer struct {
	OIDC
	client *http.Client

	mu         sync.Mutex
	keys       *issuerKeys
	complained time.Time
}

// issuerKeys is replaced when it is old, since the library keeps a withdrawn key until it meets an
// unknown one.
type issuerKeys struct {
	verifier *oidc.IDTokenVerifier
	verified *lru.Cache[[sha256.Size]byte, Login]
	fetched  time.Time
}

func newIssuer(config OIDC) (*issuer, error) {
	if config.Audience == "" {
		return nil, errors.New("OIDC needs an audience, or tokens meant for any other service would be logins here")
	}
	address, err := url.Parse(config.Issuer)
	if err == nil {
		err = checkIssuerURL(address)
	}
	if err != nil {
		return nil, fmt.Errorf("the OIDC issuer: %w", err)
	}
	i := &issuer{OIDC: config, client: &http.Client{Transport: newIssuerTransport(), Timeout: issuerTimeout}}
	_, _ = i.currentKeys() // logs a wrong address at once; local users can do without the issuer
	return i, nil
}

// isJWT tells a JWT from a password: it has three parts, of which the first is JSON in base64.
func isJWT(token string) bool {
	const shortest = 100 // a signature alone has 86 characters
	return len(token) >= shortest && strings.HasPrefix(token, "ey") && strings.Count(token, ".") == 2
}

func (i *issuer) currentKeys() (*issuerKeys, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.keys != nil && time.Since(i.keys.fetched) < keyLifetime {
		return i.keys, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), i.client), i.Issuer)
	if err != nil {
		if time.Since(i.complained) >= complaintInterval {
			i.complained = time.Now()
			slog.Error("cannot use the OIDC issuer", "issuer", i.Issuer, "error", err)
		}
		return nil, errIssuerUnreachable
	}
	verified, _ := lru.New[[sha256.Size]byte, Login](maxVerifiedJWTs) // only a size of 0 fails
	i.keys = &issuerKeys{provider.Verifier(&oidc.Config{ClientID: i.Audience}), verified, time.Now()}
	return i.keys, nil
}

// login verifies a JWT. The caller checks the expiry of one that was verified before.
func (i *issuer) login(ctx context.Context, jwt string) (Login, error) {
	keys, err := i.currentKeys()
	if err != nil {
		return Login{}, err
	}
	digest := sha256.Sum256([]byte(jwt))
	if login, ok := keys.verified.Get(digest); ok {
		return login, nil
	}
	token, err := keys.verifier.Verify(ctx, jwt)
	if expired := new(oidc.TokenExpiredError); errors.As(err, &expired) {
		return Login{}, errExpired
	} else if err != nil {
		return Login{}, refusef("the JWT is refused: %.200q", err.Error())
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return Login{}, refusef("the JWT's claims cannot be read")
	}
	login, err := i.loginOf(claims, token.Expiry)
	if err == nil {
		keys.verified.Add(digest, login)
	}
	return login, err
}

func (i *issuer) loginOf(claims map[string]any, expires time.Time) (Login, error) {
	name, _ := claim(claims, i.UserClaim).(string)
	if err := users.CheckName(users.OIDCPrefix + name); err != nil {
		return Login{}, refusef("the JWT's claim %q is no user name: %w", i.UserClaim, err)
	}
	if verified, ok := claims["email_verified"]; i.UserClaim == "email" && ok && verified != true && verified != "true" {
		return Login{}, refusef("the JWT's email address is not verified")
	}
	login := Login{Name: users.OIDCPrefix + name, Method: ByOIDC, Expires: expires}
	groups, isList := claim(claims, i.GroupsClaim).([]any)
	if !isList {
		groups = []any{claim(claims, i.GroupsClaim)}
	}
	for _, group := range groups {
		if text, ok := group.(string); ok {
			login.Groups = append(login.Groups, users.GroupPrefix+text)
		}
	}
	return login, nil
}

// claim prefers a claim of exactly that name, since some are URLs.
func claim(claims map[string]any, path string) any {
	if value, ok := claims[path]; ok {
		return value
	}
	first, rest, _ := strings.Cut(path, ".")
	if inner, ok := claims[first].(map[string]any); ok {
		return claim(inner, rest)
	}
	return nil
}
