package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/catalog/pvfs"
	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/web"
)

const httpForms = "http://HOST:PORT or https://HOST:PORT"

// remoteTree is a server's tree, over HTTP.
type remoteTree struct {
	client *http.Client
	base   string
	login  authorization
}

func (f *remoteFlags) openTree(cmd *cobra.Command) (tree, error) {
	u, err := url.Parse(strings.TrimRight(f.url, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(f.url, "?#") {
		return nil, errors.New("--server takes the address of the server's --http, without credentials: " + httpForms)
	}
	header, err := f.authorization(cmd)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: connectTime}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, DisableCompression: true,
		TLSHandshakeTimeout: connectTime, ExpectContinueTimeout: time.Second,
	}
	switch {
	case u.Scheme == "https":
		if transport.TLSClientConfig, err = f.tlsConfig(); err != nil {
			return nil, err
		}
	case f.ca+f.cert+f.key != "":
		return nil, errors.New("--tls-ca and --tls-client-cert need a server at https://")
	case header != "" && !login.IsLoopback(u.Hostname()):
		return nil, fmt.Errorf("credentials would travel to %s in clear; use https://", u.Hostname())
	case header != "":
		u.Host, transport.Proxy = net.JoinHostPort(pinLocalhost(u.Hostname()), u.Port()), nil
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the login is this server's alone
	return remoteTree{&http.Client{Transport: transport, CheckRedirect: stay}, u.String(), header}, nil
}

// call returns a response of success, whose body the caller closes.
func (t remoteTree) call(ctx context.Context, method string, p pvfs.Path, query string, body io.Reader) (*http.Response, error) {
	names := p.Names()
	for i, name := range names {
		names[i] = url.PathEscape(name)
	}
	request, err := http.NewRequestWithContext(ctx, method, t.base+web.FilesRoute+strings.Join(names, "/")+query, body)
	if err != nil {
		return nil, err
	}
	if t.login != "" {
		request.Header.Set("Authorization", string(t.login))
	}
	if body != nil { // a refusal then comes before the bytes
		request.Header.Set("Expect", "100-continue")
	}
	response, err := t.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s at %s: %w", p, t.base, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNoContent {
		return response, nil
	}
	defer response.Body.Close()
	const longestMessage = 4 << 10
	text, _ := io.ReadAll(io.LimitReader(response.Body, longestMessage))
	message := strings.TrimSpace(string(text))
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, fmt.Errorf("cannot log in to %s: %s", t.base, message)
	case response.StatusCode < http.StatusBadRequest || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain"):
		return nil, fmt.Errorf("%s answered %s; is it flightd's --http?", t.base, response.Status)
	case response.StatusCode == http.StatusNotFound:
		return nil, fault.New(fault.NotFound, "%s", message)
	}
	return nil, errors.New(message)
}

func (t remoteTree) callForJSON(ctx context.Context, method string, p pvfs.Path, query string, body io.Reader, reply any) error {
	response, err := t.call(ctx, method, p, query, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
		return fmt.Errorf("the answer of %s about %s: %w", t.base, p, err)
	}
	return nil
}

func (t remoteTree) List(ctx context.Context, p pvfs.Path) (l pvfs.Listing, err error) {
	err = t.callForJSON(ctx, http.MethodGet, p, "?list", nil, &l)
	return l, err
}

func (t remoteTree) Read(ctx context.Context, p pvfs.Path) (io.ReadCloser, error) {
	response, err := t.call(ctx, http.MethodGet, p, "", nil)
	if err != nil {
		return nil, err
	}
	if response.Header.Get("Content-Type") == "application/json" { // which no file is served as
		response.Body.Close()
		return nil, fmt.Errorf("%s is %w", p, pvfs.ErrDirectory)
	}
	return response.Body, nil
}

func (t remoteTree) Write(ctx context.Context, p pvfs.Path, content io.Reader) (e pvfs.Entry, err error) {
	err = t.callForJSON(ctx, http.MethodPut, p, "", io.NopCloser(content), &e)
	return e, err
}

func (t remoteTree) Remove(ctx context.Context, p pvfs.Path, recursive bool) error {
	response, err := t.call(ctx, http.MethodDelete, p, fmt.Sprint("?recursive=", recursive), nil)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
