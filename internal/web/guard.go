package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
)

// safeHeaders are the defaults of every response. A page loosens its own policy.
var safeHeaders = map[string]string{
	"Cache-Control":                "no-store",
	"Content-Security-Policy":      "default-src 'none'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// ServeHTTP is the guard.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range safeHeaders {
		w.Header().Set(name, value)
	}
	switch {
	case !s.isOwnHost((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "the server does not answer to this host name; add it with --http-host", http.StatusMisdirectedRequest)
	case s.isCrossOrigin(r) && !s.isEmbeddable(r) && !followsLinkHome(r):
		http.Error(w, "requests from pages of other origins are refused", http.StatusForbidden)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

// followsLinkHome tells a click on another site's link to the home page, which that site cannot read or frame.
func followsLinkHome(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
}

// isOwnHost takes any IP address, since only a name can be rebound.
func (s *Server) isOwnHost(host string) bool {
	isHost := func(name string) bool { return strings.EqualFold(name, host) }
	return net.ParseIP(host) != nil || isHost("localhost") || slices.ContainsFunc(s.config.Hosts, isHost) ||
		s.config.TLS != nil && certifies(s.config.TLS, host)
}

// certifies asks for the certificate each time, since it may have been renewed.
func certifies(config *tls.Config, host string) bool {
	hello := &tls.ClientHelloInfo{ServerName: host}
	if config.GetConfigForClient != nil {
		if current, err := config.GetConfigForClient(hello); err == nil && current != nil {
			config = current
		}
	}
	certificates := config.Certificates
	if config.GetCertificate != nil {
		if current, err := config.GetCertificate(hello); err == nil && current != nil {
			certificates = []tls.Certificate{*current}
		}
	}
	return slices.ContainsFunc(certificates, func(c tls.Certificate) bool {
		return c.Leaf != nil && c.Leaf.VerifyHostname(host) == nil
	})
}

// isCrossOrigin judges every request as a POST. Go's check lets any GET pass, but a GET
// that carries a user's login can read.
func (s *Server) isCrossOrigin(r *http.Request) bool {
	return s.origins.Check(&http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header, URL: r.URL}) != nil
}

func (s *Server) requireLogin(allowed func(*auth.Principal) bool, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := auth.Everyone, error(nil)
		if s.config.Authenticate != nil {
			who, err = s.config.Authenticate(r)
		}
		switch {
		case fault.KindOf(err) == fault.Limit:
			http.Error(w, err.Error(), http.StatusTooManyRequests)
		case err != nil:
			w.Header().Set("WWW-Authenticate", `Basic realm="flightd", charset="UTF-8"`)
			http.Error(w, err.Error(), http.StatusUnauthorized)
		case who == nil || !allowed(who):
			http.Error(w, "this login may not use this address", http.StatusForbidden)
		default:
			handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, who)))
		}
	})
}

type userKey struct{}

// userOf returns who makes a request to a route that needs a login, and otherwise nil.
func userOf(r *http.Request) *auth.Principal {
	who, _ := r.Context().Value(userKey{}).(*auth.Principal)
	return who
}
