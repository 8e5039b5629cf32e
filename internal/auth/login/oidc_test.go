package login

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/flightd/flightd/internal/auth/logintest"
	"github.com/flightd/flightd/internal/auth/users"
)

type claims = map[string]any

type mockIssuer struct {
	url      string
	key      atomic.Pointer[rsa.PrivateKey]
	down     atomic.Bool
	requests atomic.Int32
}

func newMockIssuer(t *testing.T) *mockIssuer {
	m := &mockIssuer{}
	m.rotate()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		var answer any = claims{"issuer": m.url, "jwks_uri": m.url + "/keys"}
		if r.URL.Path == "/keys" {
			answer = jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: m.key.Load().Public()}}}
		}
		if m.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *mockIssuer) rotate() { m.key.Store(must(rsa.GenerateKey(rand.Reader, 2048))) }

func (m *mockIssuer) signed(algorithm jose.SignatureAlgorithm, key any, changes claims) Credentials {
	all := claims{"iss": m.url, "aud": "flightd", "sub": "ada", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil))
	return header("Bearer " + must(must(signer.Sign(must(json.Marshal(all)))).CompactSerialize()))
}

func (m *mockIssuer) jwt(changes claims) Credentials {
	return m.signed(jose.RS256, m.key.Load(), changes)
}

func (m *mockIssuer) authenticator(t *testing.T, userClaim, groupsClaim string) *Authenticator {
	file := logintest.NewUsers(t)
	file.Add("root", "")
	file.Edit(func(f *users.File) { f.Users["root"].Admin = true })
	file.Add("oidc:ada", "", "read:own.*")
	file.Add("group:sales", "", "read:shop.*")
	return must(New(Config{file.Path, OIDC{m.url, "flightd", userClaim, groupsClaim}}))
}

// age makes what the authenticator has from its issuer older.
func age(a *Authenticator, by time.Duration) {
	if keys := a.issuer.keys; keys != nil {
		keys.fetched = keys.fetched.Add(-by)
	}
	for _, answer := range a.issuer.client.Transport.(*issuerTransport).answers {
		answer.fetched, answer.tried = answer.fetched.Add(-by), answer.tried.Add(-by)
	}
}

const oidcAda = "oidc:ada [read:own.*]"

func TestJWTs(t *testing.T) {
	m := newMockIssuer(t)
	a := m.authenticator(t, "sub", "groups")
	for _, c := range []struct {
		changes claims
		want    string
	}{
		{nil, oidcAda},
		{claims{"aud": []string{"other", "flightd"}}, oidcAda},
		{claims{"groups": []any{"sales", 1, "root"}}, "oidc:ada [read:own.* read:shop.*]"},
		{claims{"sub": "root", "groups": "sales"}, "oidc:root [read:shop.*]"},
		{claims{"sub": "root", "groups": "root"}, "is in the users file"},
		{claims{"sub": "group:sales"}, "is in the users file"},
		{claims{"sub": nil}, "no user name"},
		{claims{"sub": "a\nb"}, "no user name"},
		{claims{"aud": "other"}, "audience"},
		{claims{"aud": nil}, "audience"},
		{claims{"iss": m.url + "/other"}, "different provider"},
		{claims{"exp": time.Now().Unix() - 1}, "expired"},
		{claims{"exp": nil}, "expired"},
		{claims{"nbf": time.Now().Add(time.Hour).Unix()}, "nbf"},
	} {
		expect(t, a, m.jwt(c.changes), c.want)
	}
	expect(t, a, m.signed(jose.RS256, must(rsa.GenerateKey(rand.Reader, 2048)), nil), "signature")
	expect(t, a, m.signed(jose.HS256, must(x509.MarshalPKIXPublicKey(m.key.Load().Public())), nil), "algorithm")
	payload := strings.Split(m.jwt(nil).Authorization, ".")[1]
	expect(t, a, header("Bearer "+base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))+"."+payload+"."), "algorithm")
	if _, p, err := a.Authenticate(t.Context(), m.jwt(claims{"sub": "root", "groups": "sales", "admin": true})); err != nil || p.Admin {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestChosenClaims(t *testing.T) {
	m := newMockIssuer(t)
	a := m.authenticator(t, "email", "realm.roles")
	expect(t, a, m.jwt(claims{"email": "bob", "realm": claims{"roles": []string{"sales"}}}), "oidc:bob [read:shop.*]")
	expect(t, a, m.jwt(claims{"email": "ada", "email_verified": true}), oidcAda)
	expect(t, a, m.jwt(claims{"email": "ada", "email_verified": false}), "not verified")
}

func TestALoginEndsWithItsJWT(t *testing.T) {
	m := newMockIssuer(t)
	a := m.authenticator(t, "sub", "groups")
	expires := time.Now().Add(2 * time.Second).Truncate(time.Second)
	jwt := m.jwt(claims{"exp": expires.Unix()})
	login := expect(t, a, jwt, oidcAda)
	time.Sleep(time.Until(expires))
	expect(t, a, jwt, "expired")
	if _, err := a.Resume(login, nil); err == nil {
		t.Error("the session outlives its JWT")
	}
}

func TestKeysRotateAndOutlastAnOutage(t *testing.T) {
	m := newMockIssuer(t)
	m.down.Store(true)
	a := m.authenticator(t, "sub", "groups")
	old := m.jwt(nil)
	expect(t, a, old, "cannot reach")
	m.down.Store(false)
	age(a, refetchInterval)
	expect(t, a, old, oidcAda)

	m.rotate()
	age(a, refetchInterval)
	expect(t, a, m.jwt(nil), oidcAda)
	age(a, keyLifetime)
	before, start := m.requests.Load(), time.Now()
	for range 50 {
		expect(t, a, old, "signature")
	}
	if asked := m.requests.Load() - before; asked > 2+int32(time.Since(start)/refetchInterval) {
		t.Errorf("the issuer was asked %d times", asked)
	}

	m.down.Store(true)
	age(a, keyLifetime)
	expect(t, a, m.jwt(nil), oidcAda)
	age(a, outageTime)
	expect(t, a, m.jwt(nil), "cannot reach")
}

func TestAnIssuerNeedsHTTPS(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://issuer.invalid": true, "http://127.0.0.1:1": true, "http://issuer.invalid": false, "issuer.invalid": false,
	} {
		if err := checkIssuerURL(must(http.NewRequest(http.MethodGet, address, nil)).URL); (err == nil) != allowed {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
