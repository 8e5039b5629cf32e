package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/auth/login"
)

// securityFlags say who may connect, on every listener.
type securityFlags struct {
	logins              login.Config
	cert, key, clientCA string
	proxyProvides       []string
}

// security is what the flags make. Each part is nil when it is off.
type security struct {
	logins *login.Authenticator
	tls    *tls.Config
}

// register returns the flags' names.
func (f *securityFlags) register(cmd *cobra.Command) []string {
	flags, oidc := cmd.Flags(), &f.logins.OIDC
	flags.StringVar(&f.logins.UsersFile, "users", "", "require logins, from this `file`; see flightd user")
	flags.StringVar(&f.cert, "tls-cert", "", "serve TLS with the certificate chain in this PEM `file`")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `file` of the certificate's private key")
	flags.StringVar(&f.clientCA, "tls-client-ca", "", "require client certificates from an authority in this PEM `file`")
	flags.StringVar(&oidc.Issuer, "oidc-issuer", "", "accept JWTs from the OIDC issuer at this `URL`")
	flags.StringVar(&oidc.Audience, "oidc-audience", "", "the `audience` that a JWT must name")
	flags.StringVar(&oidc.UserClaim, "oidc-user-claim", "sub", "the `claim` that names a JWT's user")
	flags.StringVar(&oidc.GroupsClaim, "oidc-groups-claim", "groups", "the `claim` that lists a JWT's groups")
	flags.StringSliceVar(&f.proxyProvides, "proxy-provides", nil,
		"`what` a proxy in front provides, so that flightd need not: tls, login or tls,login")
	return []string{"users", "tls-cert", "tls-key", "tls-client-ca",
		"oidc-issuer", "oidc-audience", "oidc-user-claim", "oidc-groups-claim", "proxy-provides"}
}

func (f *securityFlags) check() error {
	oidc := f.logins.OIDC
	switch {
	case (f.cert == "") != (f.key == ""):
		return errors.New("give both --tls-cert and --tls-key")
	case f.clientCA != "" && f.cert == "":
		return errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	case (oidc.Issuer == "") != (oidc.Audience == ""):
		return errors.New("give both --oidc-issuer and --oidc-audience")
	case oidc.Issuer != "" && f.logins.UsersFile == "":
		return errors.New("--oidc-issuer needs --users, which holds the grants of its users and groups")
	}
	for _, what := range f.proxyProvides {
		if what != "tls" && what != "login" {
			return fmt.Errorf("--proxy-provides takes tls, login or tls,login, not %q", what)
		}
	}
	return nil
}

// open refuses secrets that lie in a directory whose files the server gives out.
func (f *securityFlags) open(served ...string) (s security, err error) {
	if err := f.check(); err != nil {
		return s, err
	}
	if err := errors.Join(keepOutside("users", f.logins.UsersFile, served), keepOutside("tls-key", f.key, served)); err != nil {
		return s, err
	}
	if f.cert != "" {
		if s.tls, err = login.ServerTLS(f.cert, f.key, f.clientCA); err != nil {
			return s, err
		}
	}
	if f.logins.UsersFile != "" {
		s.logins, err = login.New(f.logins)
	}
	return s, err
}

// scheme is that of the Flight listener's URL.
func (s security) scheme() string {
	if s.tls != nil {
		return "grpc+tls"
	}
	return "grpc"
}

// keepOutside refuses the file of a flag if it, or what it links to, is inside one of dirs.
func keepOutside(flag, file string, dirs []string) error {
	if file == "" {
		return nil
	}
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	for _, start := range []string{file, filepath.Dir(file)} {
		place, err := filepath.EvalSymlinks(start)
		for ; err == nil; place = filepath.Dir(place) {
			if at := slices.IndexFunc(dirs, func(dir string) bool { return sameFile(dir, place) }); at >= 0 {
				return fmt.Errorf("--%s %s is inside %s, whose files the server reads for its clients; move it out",
					flag, file, dirs[at])
			}
			if place == filepath.Dir(place) {
				break
			}
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// listen opens the address that a flag gives.
func (f *securityFlags) listen(flag, address string) (net.Listener, error) {
	address, err := f.safeAddress(flag, address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --%s", err, flag)
	}
	return listener, nil
}

// safeAddress refuses an address that other machines reach, unless it has logins and TLS.
func (f *securityFlags) safeAddress(flag, address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("--%s takes HOST:PORT: %w", flag, err)
	}
	var needs, missing []string
	if f.cert == "" && !slices.Contains(f.proxyProvides, "tls") {
		needs, missing = append(needs, "TLS (--tls-cert and --tls-key)"), append(missing, "tls")
	}
	if f.logins.UsersFile == "" && !slices.Contains(f.proxyProvides, "login") {
		needs, missing = append(needs, "logins (--users)"), append(missing, "login")
	}
	if len(missing) > 0 && !login.IsLoopback(host) {
		return "", fmt.Errorf("--%s %s is not a loopback address, so it needs %s; if a proxy that every client "+
			"must pass has that job, give --proxy-provides %s",
			flag, address, strings.Join(needs, " and "), strings.Join(slices.Concat(f.proxyProvides, missing), ","))
	}
	return net.JoinHostPort(pinLocalhost(host), port), nil
}

// pinLocalhost leaves no resolver a say in where localhost is.
func pinLocalhost(host string) string {
	if strings.EqualFold(host, "localhost") {
		return "127.0.0.1"
	}
	return host
}
