package console

import (
	"net/http"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/version"
)

// about tells the page what it needs to start.
func (c *console) about(_ *http.Request, who caller) (any, error) {
	session := c.Engine.NewSession(who.user)
	return map[string]any{
		"user": who.user.Name, "admin": who.user.Admin, "logins": c.Logins != nil, "version": version.String(),
		"readOnly": c.Engine.ReadOnly(), "mayWrite": !c.Engine.ReadOnly() && who.user.MayWriteSomething(),
		"catalogs": session.Catalog().Names(), "state": stateOf(session), "keywords": sql.Keywords(),
		"maxRows": maxRows, "maxBytes": maxResultBytes,
	}, nil
}

// names lists a catalog's databases or, given one, its tables and views.
func (c *console) names(r *http.Request, who caller) (any, error) {
	var request struct{ Catalog, Database string }
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	in, err := c.Engine.NewSession(who.user).Catalog().In(request.Catalog)
	if err != nil {
		return nil, err
	}
	type name struct {
		Name   string `json:"name"`
		IsView bool   `json:"isView,omitempty"`
	}
	names := []name{}
	if request.Database == "" {
		databases, err := in.Databases(r.Context())
		for _, database := range databases {
			names = append(names, name{Name: database})
		}
		return names, err
	}
	objects, err := catalog.Objects(r.Context(), in, request.Database)
	for _, object := range objects {
		names = append(names, name(object))
	}
	return names, err
}

// split cuts a script where the parser would, so that the page's idea of a string decides only colours.
func split(r *http.Request, _ caller) (any, error) {
	var request struct{ SQL string }
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	statements, err := sql.Split(request.SQL)
	return append([]string{}, statements...), err
}
