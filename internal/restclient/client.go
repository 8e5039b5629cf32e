// Package restclient calls a Paimon REST catalog: it configures, signs, pages and retries.
//
// It talks to the configured host alone, and follows no redirect. Its errors hold no secret.
// A change is never repeated blindly: one whose reply was lost is looked for first.
package restclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
)

const (
	caOption      = "tls.ca-file"
	timeoutOption = "request-timeout"

	defaultTimeout = 30 * time.Second
	dialTimeout    = 5 * time.Second
	idleConns      = 64

	// A listing ends after maxPages or maxNames.
	maxPages = 10_000
	maxNames = 1_000_000
)

// OptionNames lists the options that New reads, besides warehouse and header.*.
func OptionNames() []string {
	return []string{
		"uri", "prefix", "token.provider", "token", "dlf.access-key-id", "dlf.access-key-secret", "dlf.security-token",
		"dlf.region", "dlf.signing-algorithm", "dlf.token-path", "dlf.token-loader", caOption, timeoutOption,
	}
}

// Client is safe for concurrent use.
type Client struct {
	uri     string // without a final slash
	options map[string]string
	http    *http.Client
	login   *login
	config  atomic.Pointer[config] // nil until the catalog has answered
}

// config is what the catalog's first answer settles.
type config struct {
	merged   map[string]string
	supplied map[string]string
}

// New checks Paimon's options for a REST catalog, and sends nothing.
func New(options map[string]string) (*Client, error) {
	uri := options["uri"]
	if !strings.Contains(uri, "://") {
		uri = "http://" + uri
	}
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, fault.Invalidf("a REST catalog needs the option 'uri', as http://host:port or https://host:port, without a login or a query")
	}
	timeout := defaultTimeout
	if text, ok := options[timeoutOption]; ok {
		if timeout, ok = paimon.ParseDuration(text); !ok || timeout <= 0 {
			return nil, fault.Invalidf("option '%s' must be a duration such as '30 s', not %q", timeoutOption, text)
		}
	}
	roots, err := readRoots(options[caOption])
	if err != nil {
		return nil, err
	}
	c := &Client{uri: strings.TrimRight(u.String(), "/"), options: maps.Clone(options), http: &http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			MaxIdleConnsPerHost: idleConns, IdleConnTimeout: 30 * time.Second,
		},
	}}
	c.login, err = newLogin(options, u.Host)
	return c, err
}

// readRoots returns nil, which means the system's, if there is no file.
func readRoots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fault.Invalidf("option '%s': %w", caOption, err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(data) {
		return nil, fault.Invalidf("option '%s': %s holds no PEM certificate", caOption, file)
	}
	return roots, nil
}

func (c *Client) String() string { return "the REST catalog at " + c.uri }

// Options returns the options with the catalog's defaults and overrides, and those two alone.
// Neither changes the address, the login or the trusted certificates.
func (c *Client) Options(ctx context.Context) (merged, supplied map[string]string, err error) {
	if known := c.config.Load(); known != nil {
		return known.merged, known.supplied, nil
	}
	var reply rest.Config
	first := request{method: http.MethodGet, path: rest.ConfigPath, options: c.options}
	if warehouse := c.options["warehouse"]; warehouse != "" {
		first.query = url.Values{"warehouse": {warehouse}}
	}
	if err := c.read(ctx, first, &reply); err != nil {
		if kind := fault.KindOf(err); kind == fault.NotFound || kind == fault.Invalid { // not to be taken for a missing table
			err = fault.New(fault.Unavailable, "%s has no warehouse %q; check 'uri' and 'warehouse': %s", c, c.options["warehouse"], err.Error())
		}
		return nil, nil, err
	}
	known := &config{overlay(reply.Defaults, c.options, reply.Overrides), overlay(reply.Defaults, reply.Overrides)}
	c.config.Store(known)
	return known.merged, known.supplied, nil
}

func overlay(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

func (c *Client) newRequest(ctx context.Context, method string, path []string) (request, error) {
	options, _, err := c.Options(ctx)
	return request{method: method, path: rest.Path(options["prefix"], path...), options: options}, err
}

// Get reads what lies at a path below the prefix.
func (c *Client) Get(ctx context.Context, reply any, path ...string) error {
	r, err := c.newRequest(ctx, http.MethodGet, path)
	if err != nil {
		return err
	}
	return c.read(ctx, r, reply)
}

// List returns the databases, tables or views of all pages at a path.
func (c *Client) List(ctx context.Context, path ...string) ([]string, error) {
	r, err := c.newRequest(ctx, http.MethodGet, path)
	if err != nil {
		return nil, err
	}
	var names []string
	for seen := map[string]bool{}; len(seen) < maxPages && len(names) <= maxNames; {
		var page struct {
			Databases, Tables, Views []string
			NextPageToken            string
		}
		if err := c.read(ctx, r, &page); err != nil {
			return nil, err
		}
		before := len(names)
		names = append(append(append(names, page.Databases...), page.Tables...), page.Views...)
		switch token := page.NextPageToken; {
		case token == "" || len(names) == before: // Java also stops at an empty page
			return names, nil
		case seen[token]:
			return nil, fault.New(fault.Unavailable, "%s lists %s in a loop: it gave the same page token twice", c, r.path)
		default:
			seen[token], r.query = true, url.Values{"pageToken": {token}}
		}
	}
	return nil, fault.New(fault.Limit, "%s lists more than %d names or %d pages at %s", c, maxNames, maxPages, r.path)
}

// Change is a request that changes something.
type Change struct {
	Method string // POST, if empty
	Path   []string
	Body   any // may be nil
	Reply  any // may be nil
	// Made is asked once a reply has been lost, before the request is sent again, and
	// reports whether the catalog has made the change. An error ends the attempts.
	Made func() (bool, error)
}

// Change makes a change. It reports whether an attempt went unanswered: if so, and Made
// has not found the change, the error holds paimon.ErrUnsure. After any other error
// nothing has changed. Reply is filled only by an answer.
func (c *Client) Change(ctx context.Context, change Change) (unanswered bool, err error) {
	r, err := c.newRequest(ctx, cmp.Or(change.Method, http.MethodPost), change.Path)
	if err == nil {
		err = r.setBody(change.Body)
	}
	if err != nil {
		return false, err
	}
	err = c.retry(ctx, func() (bool, error) {
		result, err := c.send(ctx, r, change.Reply)
		if unanswered = unanswered || result == unknown; err == nil || !unanswered {
			return result != final, err
		}
		made, failure := change.Made()
		if made {
			return false, nil
		}
		if failure != nil {
			return false, fmt.Errorf("%w, and then: %w", err, failure)
		}
		return result != final, err
	})
	if err != nil && unanswered { // without the cause's kind, which IF EXISTS would pass over
		err = fault.New(fault.Unavailable, "%w: %s", paimon.ErrUnsure, err.Error())
	}
	return unanswered, err
}
