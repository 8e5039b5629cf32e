// Package logintest makes what tests of logins need: users and certificates.
package logintest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/users"
)

// ReloadTime is enough for a server to notice a changed file.
const ReloadTime = 550 * time.Millisecond

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Users is a users file.
type Users struct {
	t    testing.TB
	Path string
}

// NewUsers makes a file with no users.
func NewUsers(t testing.TB) Users {
	u := Users{t, filepath.Join(t.TempDir(), "users.json")}
	u.Edit(func(*users.File) {})
	return u
}

// Edit changes the file.
func (u Users) Edit(change func(*users.File)) {
	u.t.Helper()
	if err := users.Edit(u.t.Context(), u.Path, func(file *users.File) error { change(file); return nil }); err != nil {
		u.t.Fatal(err)
	}
}

// Add adds a user, who has no password if it is empty.
func (u Users) Add(name, password string, grants ...string) {
	u.t.Helper()
	u.Edit(func(file *users.File) {
		user := must(file.Add(name))
		if password != "" {
			user.Password = must(users.HashPassword(password))
		}
		for _, text := range grants {
			user.Grant(must(auth.ParseGrant(text)))
		}
	})
}

// Token gives a user a token, and returns its secret.
func (u Users) Token(user string, lifetime time.Duration) (secret string) {
	u.t.Helper()
	u.Edit(func(file *users.File) { secret = must(file.Users[user].CreateToken(rand.Text(), lifetime)) })
	return secret
}

// Basic returns the value of an authorization header.
func Basic(name, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}

// Certificate is a key pair, in memory and in PEM files.
type Certificate struct {
	tls.Certificate
	CertFile, KeyFile string
}

// NewAuthority makes a certificate that can issue others.
func NewAuthority(t testing.TB) Certificate {
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	return newCertificate(t, rand.Text(), template, nil)
}

// Issue makes a certificate that serves both a client of that name and a server on loopback.
func (c Certificate) Issue(t testing.TB, name string) Certificate {
	return newCertificate(t, name, &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, &c)
}

// Pool returns the authorities of a peer that trusts only this one.
func (c Certificate) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.Leaf)
	return pool
}

func newCertificate(t testing.TB, name string, template *x509.Certificate, issuer *Certificate) Certificate {
	template.Subject = pkix.Name{CommonName: name}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Minute), time.Now().Add(time.Hour)
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	parent, signer := template, any(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	dir := t.TempDir()
	write := func(kind string, data []byte) string {
		path := filepath.Join(dir, kind+".pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	certFile := write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)))
	keyFile := write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
	return Certificate{must(tls.LoadX509KeyPair(certFile, keyFile)), certFile, keyFile}
}
