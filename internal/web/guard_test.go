package web

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
)

func TestGuard(t *testing.T) {
	current := &tls.Config{Certificates: []tls.Certificate{{Leaf: &x509.Certificate{DNSNames: []string{"*.db.test"}}}}}
	s := New(Config{
		Hosts: []string{"proxy.test"},
		TLS:   &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current, nil }},
		Authenticate: func(r *http.Request) (*auth.Principal, error) {
			if name := r.Header.Get("Authorization"); name != "" {
				return &auth.Principal{Name: name, Admin: name == "root"}, nil
			}
			return nil, fault.New(fault.Unauthenticated, "no login")
		},
	})
	ok := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	s.HandleWithoutLogin("/open", ok)
	s.Handle("/admin", func(who *auth.Principal) bool { return who.Admin }, ok)
	for _, c := range []struct {
		url, header, value string
		want               int
	}{
		{"localhost:1/open", "", "", 200},
		{"127.0.0.1/open", "", "", 200},
		{"[::1]:1/open", "", "", 200},
		{"PROXY.test/open", "", "", 200},
		{"a.db.test/open", "", "", 200},
		{"other.test/open", "", "", 421},
		{"localhost.other.test/open", "", "", 421},
		{"127.0.0.1.other.test/admin", "Authorization", "root", 421},
		{"localhost:1/open", "Origin", "http://localhost:1", 200},
		{"localhost:1/open", "Origin", "http://localhost:2", 403},
		{"localhost:1/open", "Origin", "null", 403},
		{"localhost:1/open", "Sec-Fetch-Site", "none", 200},
		{"localhost:1/open", "Sec-Fetch-Site", "same-site", 403},
		{"localhost:1/open", "Sec-Fetch-Site", "cross-site", 403},
		{"localhost/admin", "", "", 401},
		{"localhost/admin", "Authorization", "ann", 403},
		{"localhost/admin", "Authorization", "root", 200},
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodOptions} {
			request, response := httptest.NewRequestWithContext(t.Context(), method, "http://"+c.url, nil), httptest.NewRecorder()
			request.Header.Set(c.header, c.value)
			s.ServeHTTP(response, request)
			if h := response.Header(); response.Code != c.want || h.Get("X-Frame-Options") == "" || h.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s %+v: got %d with %v", method, c, response.Code, h)
			}
		}
	}
}
