// Package restserver serves a server's warehouses as Paimon REST catalogs.
//
// It carries metadata only: clients read and write files in the storage, with their own rights.
// A request reaches tables only through its user's catalog.Catalog, and changes them only through
// an engine.Steward, so grants, --read-only and the order of commits are those of SQL.
package restserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/web"
)

// Pattern is the route of a Server, which asks for logins itself.
const Pattern = "/v1/"

// maxBodyBytes holds the widest schema, and a commit to tens of thousands of partitions.
const maxBodyBytes = 16 << 20

// Server answers the catalog's calls.
type Server struct {
	Engine *engine.Engine
	// Authenticate returns who makes a request. Of a signed one it checks all but the body.
	// Without it there are no logins.
	Authenticate func(*http.Request) (*auth.Principal, error)
	Draining     <-chan struct{} // closed once the server takes no new changes
}

// call is one request of a user.
type call struct {
	*http.Request
	ctx     context.Context
	session *engine.Session
	catalog catalog.Catalog
	steward engine.Steward // only in a route that writes
	names   []string       // what stands for the route's asterisks
	body    []byte
}

func (s Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := s.answer(w, r)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		refusal := refusalOf(err)
		w.WriteHeader(refusal.Code)
		reply = refusal
	} else if reply == nil {
		reply = struct{}{}
	}
	_ = json.NewEncoder(w).Encode(reply) // the client has gone
}

func (s Server) answer(w http.ResponseWriter, r *http.Request) (reply any, err error) {
	defer fault.Recover(&err)
	who := auth.Everyone
	if s.Authenticate != nil {
		if who, err = s.Authenticate(r); err != nil {
			return nil, err
		}
	}
	c := &call{Request: r, session: s.Engine.NewSession(who)}
	if err := c.readBody(w, s.Authenticate != nil); err != nil {
		return nil, err
	}
	route, err := c.route()
	if err != nil {
		return nil, err
	}
	run := func(ctx context.Context) (err error) {
		c.ctx = ctx
		if reply, err = route.handle(c); fault.KindOf(err) == fault.Limit { // waiting would not help
			err = fault.Invalidf("%w", err)
		}
		return err
	}
	if !route.writes {
		err = c.session.Inspect(r.Context(), run)
		return reply, err
	}
	client := &activity.Client{Address: r.RemoteAddr}
	select {
	case <-s.Draining:
		client.Refusal = activity.ErrStopping
	default:
	}
	what := r.Method + " " + r.URL.EscapedPath()
	err = c.session.Steward(activity.WithClient(r.Context(), client), what, func(ctx context.Context, steward engine.Steward) error {
		c.steward = steward
		return run(ctx)
	})
	return reply, err
}

func (c *call) readBody(w http.ResponseWriter, hasLogins bool) (err error) {
	tooLarge := &rest.Error{Code: http.StatusRequestEntityTooLarge, Message: "a request's body may have at most 16 MiB"}
	if c.ContentLength > maxBodyBytes {
		return tooLarge
	}
	if c.body, err = io.ReadAll(http.MaxBytesReader(w, c.Body, maxBodyBytes)); err != nil {
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return tooLarge
		}
		return fault.Invalidf("the request broke off: %w", err)
	}
	if _, signed := rest.ParseSignature(c.Header.Get("Authorization")); signed && hasLogins {
		return rest.CheckBody(c.Request, c.body)
	}
	return nil
}

func (c *call) decode(into any) error {
	if err := json.Unmarshal(c.body, into); err != nil {
		return fault.Invalidf("the request's body is not the JSON that this call takes: %w", err)
	}
	return nil
}

func (c *call) query(key string) string { return c.URL.Query().Get(key) }

// resourceError says what an error of the kinds NotFound and Exists is about.
type resourceError struct {
	error
	kind, name string
}

func (e resourceError) Unwrap() error { return e.error }

// about names the resource of an error that has none yet.
func about(kind, name string, err error) error {
	if _, named := errors.AsType[resourceError](err); err == nil || named {
		return err
	}
	return resourceError{err, kind, name}
}

// missing is about for a look-up: a name that nothing can have, or that a thing of another kind
// has, is one that was not found. Engines try a name as a table, a view and a path in turn.
func missing(kind, name string, err error) error {
	if fault.KindOf(err) == fault.Invalid {
		err = fault.New(fault.NotFound, "%w", err)
	}
	return about(kind, name, err)
}

func refusalOf(err error) *rest.Error {
	if refusal, ok := errors.AsType[*rest.Error](err); ok {
		return refusal
	}
	refusal := &rest.Error{Message: err.Error(), Code: web.StatusOf(err)}
	switch resource, _ := errors.AsType[resourceError](err); fault.KindOf(err) {
	case fault.NotFound, fault.Exists:
		refusal.ResourceType, refusal.ResourceName = resource.kind, resource.name
	case fault.Conflict: // clients read 409 as "it exists already"
		refusal.Code = http.StatusInternalServerError
	default:
		if refusal.Code == http.StatusInternalServerError {
			slog.Error("request failed", "error", err)
		}
	}
	return refusal
}

// enter chooses the catalog that clients call a warehouse, and that is the prefix of their paths.
func (c *call) enter(name string) (err error) {
	if c.catalog, err = c.session.Catalog().In(name); err != nil {
		return fault.Invalidf("the option warehouse must name a catalog: %w", err) // a 404 would pass for a missing table
	}
	if !c.catalog.IsWarehouse() {
		return fault.Invalidf("catalog %q belongs to another server; connect to that one", name)
	}
	return nil
}

func (c *call) config() (any, error) {
	err := c.enter(cmp.Or(c.query("warehouse"), catalog.Main))
	return rest.Config{Defaults: map[string]string{}, Overrides: map[string]string{"prefix": c.catalog.Name()}}, err
}

// location spells a place as PVFS needs it.
func location(uri string) string {
	if strings.HasPrefix(uri, "/") {
		return "file://" + uri
	}
	return uri
}
