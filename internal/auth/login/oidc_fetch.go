package login

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	// refetchInterval keeps forged tokens, each of which makes the library ask for new keys, from
	// flooding the issuer.
	refetchInterval = time.Second
	// outageTime is how long the issuer's last answers serve while it is down.
	outageTime     = time.Hour
	maxAnswerBytes = 1 << 20
)

// IsLoopback resolves no name, since a name can lead anywhere.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func checkIssuerURL(address *url.URL) error {
	if address.Scheme != "https" && (address.Scheme != "http" || !IsLoopback(address.Hostname())) {
		return fmt.Errorf("%s must be an https URL", address.Redacted())
	}
	return nil
}

// issuerTransport fetches the issuer's configuration and keys, and remembers them.
type issuerTransport struct {
	mu      sync.Mutex
	answers map[string]*answer // by URL
}

type answer struct {
	body           []byte
	err            error // of the last try
	fetched, tried time.Time
}

func newIssuerTransport() *issuerTransport { return &issuerTransport{answers: map[string]*answer{}} }

func (t *issuerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.answers[request.URL.String()]
	if a == nil {
		a = &answer{}
		t.answers[request.URL.String()] = a
	}
	if time.Since(a.tried) >= refetchInterval {
		body, err := fetch(request)
		if err == nil {
			a.body, a.fetched = body, time.Now()
		} else if a.err == nil {
			slog.Warn("the OIDC issuer does not answer", "url", request.URL.Redacted(), "error", err)
		}
		a.err, a.tried = err, time.Now()
	}
	if a.err != nil && time.Since(a.fetched) > outageTime {
		return nil, a.err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(a.body)), Request: request}, nil
}

// fetch follows no redirect.
func fetch(request *http.Request) ([]byte, error) {
	if err := checkIssuerURL(request.URL); err != nil {
		return nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", response.StatusCode)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
}
