package login

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flightd/flightd/internal/auth/logintest"
	"github.com/flightd/flightd/internal/auth/users"
	"github.com/flightd/flightd/internal/fault"
)

const password = "pass:wörd?"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect checks that credentials give a principal, written as "name [grants]", or a refusal with that text.
func expect(t *testing.T, a *Authenticator, c Credentials, want string) Login {
	t.Helper()
	login, principal, err := a.Authenticate(t.Context(), c)
	if err == nil && fmt.Sprint(principal.Name, " ", principal.Grants) != want {
		t.Errorf("%.60s: got %+v, want %q", c.Authorization, principal, want)
	}
	if err != nil && (principal != nil || fault.KindOf(err) != fault.Unauthenticated || !strings.Contains(err.Error(), want)) {
		t.Errorf("%.60s: got %v, want %q", c.Authorization, err, want)
	}
	return login
}

func header(value string) Credentials { return Credentials{Authorization: value} }

func verified(c logintest.Certificate) *tls.ConnectionState {
	return &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{c.Leaf}}}
}

func TestCredentials(t *testing.T) {
	file, ca := logintest.NewUsers(t), logintest.NewAuthority(t)
	file.Add("ada", password, "read:shop.*")
	file.Add("robot", "", "write:*")
	file.Add("group:staff", "", "read:*")
	token := file.Token("robot", 0)
	a := must(New(Config{UsersFile: file.Path}))
	const ada, robot, wrong = "ada [read:shop.*]", "robot [write:*]", "wrong user name or password"
	for value, want := range map[string]string{
		logintest.Basic("ada", password):                         ada,
		strings.TrimRight(logintest.Basic("ada", password), "="): ada,
		"bEARER " + token:                                        robot,
		logintest.Basic("ada", token):                            robot,
		logintest.Basic("ada", password+"x"):                     wrong,
		logintest.Basic("Ada", password):                         wrong,
		logintest.Basic("robot", ""):                             wrong,
		logintest.Basic("ada", strings.Repeat("x", 2000)):        wrong,
		logintest.Basic("", ""):                                  "needs a login",
		"":                                                       "needs a login",
		"Basic !":                                                "base64",
		"Bearer":                                                 "unknown",
		"Bearer " + users.HashToken(token):                       "unknown",
		token:                                                    "Basic or Bearer",
	} {
		expect(t, a, header(value), want)
	}
	adas := ca.Issue(t, "ada")
	expect(t, a, Credentials{TLS: verified(adas)}, ada)
	expect(t, a, Credentials{TLS: verified(adas), Authorization: logintest.Basic("ada", "")}, ada)
	expect(t, a, Credentials{TLS: verified(adas), Authorization: logintest.Basic("robot", "")}, wrong)
	expect(t, a, Credentials{TLS: verified(adas), Authorization: "Bearer " + token}, robot)
	expect(t, a, Credentials{TLS: verified(adas), Authorization: "Bearer wrong"}, "unknown")
	expect(t, a, Credentials{TLS: verified(ca.Issue(t, "group:staff"))}, "who is no user")
	expect(t, a, Credentials{TLS: &tls.ConnectionState{PeerCertificates: []*x509.Certificate{adas.Leaf}}}, "needs a login")
	if content := string(must(os.ReadFile(file.Path))); strings.Contains(content, token) || strings.Contains(content, password) {
		t.Errorf("the file holds a secret: %s", content)
	}
}

func TestLoginsFollowTheFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := logintest.NewUsers(t)
		file.Add("ada", password)
		connection := verified(logintest.NewAuthority(t).Issue(t, "ada")) // for an hour
		brief, lasting := file.Token("ada", time.Minute), file.Token("ada", 0)
		a := must(New(Config{UsersFile: file.Path}))
		logins := []Login{
			expect(t, a, header(logintest.Basic("ada", password)), "ada []"),
			expect(t, a, header("Bearer "+brief), "ada []"),
			expect(t, a, header("Bearer "+lasting), "ada []"),
			expect(t, a, Credentials{TLS: connection}, "ada []"),
		}
		after := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			got := ""
			for i, login := range logins {
				if _, err := a.Resume(login, connection); err == nil {
					got += "pblc"[i : i+1]
				}
			}
			if got != want {
				t.Errorf("logins %q hold, want %q", got, want)
			}
		}
		good := must(os.ReadFile(file.Path))
		check(t, os.WriteFile(file.Path, good[:len(good)/2], 0o600))
		after(watchInterval, "pblc")
		check(t, os.Remove(file.Path))
		after(watchInterval, "pblc")
		check(t, os.WriteFile(file.Path, good, 0o600))
		after(time.Minute, "plc")

		file.Edit(func(f *users.File) { f.Users["ada"].Password = must(users.HashPassword("another one")) })
		after(watchInterval, "lc")
		expect(t, a, header(logintest.Basic("ada", password)), "wrong")
		expect(t, a, header(logintest.Basic("ada", "another one")), "ada []")
		after(time.Hour, "l")

		file.Edit(func(f *users.File) { delete(f.Users, "ada") })
		file.Add("ada", password)
		after(watchInterval, "")
	})
}

func TestTLSFollowsItsFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ca, otherCA := logintest.NewAuthority(t), logintest.NewAuthority(t)
		first, second := ca.Issue(t, "first"), ca.Issue(t, "second")
		config := must(ServerTLS(first.CertFile, first.KeyFile, ca.CertFile))
		expectServer := func(client logintest.Certificate, want string) {
			t.Helper()
			time.Sleep(watchInterval)
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				if server := tls.Server(far, config); server.Handshake() == nil {
					_, _ = server.Write([]byte{1})
				}
			}()
			defer near.Close()
			check(t, near.SetDeadline(time.Now().Add(time.Second))) // on a pipe a refusal can block both ends
			connection := tls.Client(near, &tls.Config{
				RootCAs: ca.Pool(), ServerName: "127.0.0.1", Certificates: []tls.Certificate{client.Certificate},
			})
			got := "refused"
			if _, err := connection.Read([]byte{0}); err == nil {
				got = connection.ConnectionState().PeerCertificates[0].Subject.CommonName
			}
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		ada, stranger := ca.Issue(t, "ada"), otherCA.Issue(t, "ada")
		expectServer(ada, "first")
		expectServer(stranger, "refused")
		check(t, os.Rename(second.CertFile, first.CertFile))
		expectServer(ada, "first") // the key does not fit yet
		check(t, os.Rename(second.KeyFile, first.KeyFile))
		expectServer(ada, "second")
		check(t, os.Rename(otherCA.CertFile, ca.CertFile))
		expectServer(ada, "refused")
		expectServer(stranger, "second")
	})
}
