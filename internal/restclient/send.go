package restclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/version"
)

const (
	attempts   = 7
	firstPause = 25 * time.Millisecond // doubled after each attempt

	maxReplySize   = 64 << 20
	maxMessageSize = 1000
)

type request struct {
	method, path string
	query        url.Values
	body         []byte
	options      map[string]string // those that begin with header. are sent
}

func (r *request) setBody(body any) (err error) {
	if body != nil {
		r.body, err = json.Marshal(body)
	}
	return err
}

// outcome is what became of one attempt.
type outcome int

const (
	final     outcome = iota // it succeeded, or would fail again
	notServed                // the catalog did nothing
	unknown                  // the catalog may have acted
)

// retry repeats try while it says so, but starts no attempt after twice the timeout.
func (c *Client) retry(ctx context.Context, try func() (again bool, err error)) error {
	for n, start := 1, time.Now(); ; n++ {
		again, err := try()
		if err == nil || !again {
			return err
		}
		if n == attempts || time.Since(start) >= 2*c.http.Timeout {
			return fmt.Errorf("%w (%d attempts)", err, n)
		}
		pause := firstPause << (n - 1)
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Client) read(ctx context.Context, r request, reply any) error {
	return c.retry(ctx, func() (bool, error) {
		result, err := c.send(ctx, r, reply)
		return result != final, err
	})
}

func (c *Client) send(ctx context.Context, r request, reply any) (outcome, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	out, secrets, err := c.prepare(httptrace.WithClientTrace(ctx, trace), r)
	if err != nil {
		return final, err
	}
	var data []byte
	in, err := c.http.Do(out)
	if err == nil {
		defer in.Body.Close()
		data, err = io.ReadAll(io.LimitReader(in.Body, maxReplySize+1))
	}
	switch {
	case err != nil && connected.Load():
		return unknown, cmp.Or(ctx.Err(), fault.New(fault.Unavailable, "%s did not answer: %s", c, censor(cause(err), secrets)))
	case err != nil:
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return final, fault.New(fault.Unavailable, "%s is not trusted: %s; the option '%s' names its authority", c, cause(err), caOption)
		}
		return notServed, cmp.Or(ctx.Err(), fault.New(fault.Unavailable, "%s is unreachable: %s", c, cause(err)))
	case in.StatusCode/100 != 2:
		return c.refusal(in.StatusCode, data, secrets)
	case len(data) > maxReplySize:
		return unknown, fault.New(fault.Limit, "%s answered %s with more than %d bytes", c, r.path, maxReplySize)
	case reply != nil && json.Unmarshal(data, reply) != nil: // the decoder's words could quote a table's token
		return unknown, fault.New(fault.Unavailable, "%s answered %s with something other than the protocol's JSON", c, r.path)
	}
	return final, nil
}

// prepare also returns the secrets that the request holds.
func (c *Client) prepare(ctx context.Context, r request) (*http.Request, []string, error) {
	target := c.uri + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	out, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c, err)
	}
	out.Header.Set("User-Agent", "flightd/"+version.String())
	var secrets []string
	for key, value := range r.options {
		if name, ok := strings.CutPrefix(key, "header."); ok {
			out.Header.Set(name, value)
			secrets = append(secrets, value)
		}
	}
	if r.body != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	keys, err := c.login.prove(out, r.body)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c, err)
	}
	return out, append(keys, secrets...), nil
}

// cause leaves out the URL.
func cause(err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return err.Error()
}

// censor makes a catalog's words fit to show: it may echo what it was sent.
func censor(text string, secrets []string) string {
	const shortestSecret = 4
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), maxMessageSize)], "")), " ")
}

var refusalKinds = map[int]fault.Kind{
	http.StatusBadRequest: fault.Invalid, http.StatusForbidden: fault.Denied, http.StatusNotFound: fault.NotFound,
	http.StatusConflict: fault.Exists, http.StatusNotImplemented: fault.Unsupported, http.StatusRequestEntityTooLarge: fault.Limit,
}

// refusal words an error's reply, and keeps its rest.Error in the chain.
func (c *Client) refusal(status int, body []byte, secrets []string) (outcome, error) {
	e := new(rest.Error)
	if json.Unmarshal(body, e) != nil || e.Code == 0 {
		e.Code = status
	}
	e.Message = cmp.Or(censor(e.Message, secrets), http.StatusText(e.Code))
	switch kind, known := refusalKinds[e.Code]; {
	case known:
		return final, fault.New(kind, "%s says: %w", c, e)
	case e.Code == http.StatusUnauthorized: // Denied, since the user's own login is sound
		return final, fault.New(fault.Denied, "%s does not accept flightd's %s, which is wrong or has expired: %w", c, c.login, e)
	case e.Code/100 == 3:
		return final, fault.New(fault.Unavailable, "%s redirects, and flightd sends its login nowhere else; give the final address as 'uri'", c)
	}
	result := final
	if e.Code >= 500 {
		result = unknown
	} else if e.Code == http.StatusTooManyRequests || e.Code == http.StatusRequestTimeout {
		result = notServed
	}
	return result, fault.New(fault.Unavailable, "%s failed with status %d: %w", c, e.Code, e)
}

// IsMissing reports whether the catalog said that it has no such resource.
func IsMissing(err error, resource string) bool {
	e, ok := errors.AsType[*rest.Error](err)
	return ok && e.Code == http.StatusNotFound && strings.EqualFold(e.ResourceType, resource)
}
