// Package console is the browser's front end: a page of plain ES modules, and the HTTP API behind it.
//
// A login is proved by two secrets together. The page sends a token in a header, which no other
// origin can read or have sent. The browser sends a cookie, which no script can read and which ends
// with the browser. Cookies reach every port of a host, so the cookie alone proves nothing. An
// <img> cannot send the header, so a blob's link stands in for the token, for that blob alone.
//
// The server keeps no SQL session: each statement brings its database and settings, and takes
// them back as it left them.
package console

import (
	"embed"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"

	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/seal"
	"github.com/flightd/flightd/internal/web"
)

//go:embed static
var static embed.FS

// policy lets the page load its own files and nothing else. Trusted types make the browser refuse
// every way from text to markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
	"img-src 'self' blob:; media-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// fileTypes does not depend on the machine's table of types, as package mime does.
var fileTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

const maxRequestBytes = 4 << 20

// Config is what a console needs.
type Config struct {
	Engine      *engine.Engine
	Logins      *login.Authenticator // nil if there are none
	FailedLogin func()
	Delivery    web.Delivery
}

type console struct {
	Config
	sessions sessions
	key      *seal.Key // of blobs' links
}

// Handle adds the console's routes.
func Handle(routes *web.Server, config Config) {
	c := &console{Config: config, key: seal.RandomKey()}
	routes.HandleHome(func(w http.ResponseWriter, r *http.Request) { sendFile(w, r, "index.html") })
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /console/{file}":          func(w http.ResponseWriter, r *http.Request) { sendFile(w, r, r.PathValue("file")) },
		"GET /console/blob/{link}":     c.sendBlob,
		"POST /console/api/login":      answering(c.logIn),
		"POST /console/api/logout":     c.loggedIn(c.logOut),
		"POST /console/api/about":      c.loggedIn(c.about),
		"POST /console/api/names":      c.loggedIn(c.names),
		"POST /console/api/statements": c.loggedIn(split),
		"POST /console/api/cancel":     c.loggedIn(c.cancel),
		"POST /console/api/query":      c.query,
	} {
		routes.HandleWithoutLogin(pattern, handler)
	}
}

func sendFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(static, "static/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Content-Type", fileTypes[path.Ext(name)])
	_, _ = w.Write(content) //nolint:gosec // the file is the binary's own
}

// answering sends what answer returns as JSON.
func answering(answer func(http.ResponseWriter, *http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := answer(w, r)
		if err != nil {
			web.Fail(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // it fails only if the client has gone
	}
}

func (c *console) loggedIn(answer func(*http.Request, caller) (any, error)) http.HandlerFunc {
	return answering(func(_ http.ResponseWriter, r *http.Request) (any, error) {
		who, err := c.callerOf(r)
		if err != nil {
			return nil, err
		}
		return answer(r, who)
	})
}

// decode takes only JSON, which no form can send, in case a browser does not name a request's origin.
func decode(r *http.Request, request any) error {
	if r.Header.Get("Content-Type") != "application/json" {
		return fault.Invalidf("the request's Content-Type must be application/json")
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxRequestBytes))
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		return fault.New(fault.Limit, "the console takes up to %d MiB of SQL at once; run more with flightd sql", maxRequestBytes>>20)
	}
	if err == nil {
		err = json.Unmarshal(body, request)
	}
	if err != nil {
		return fault.Invalidf("the request: %w", err)
	}
	return nil
}
