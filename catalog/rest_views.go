package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/restclient"
	"github.com/flightd/flightd/internal/types"
)

const (
	viewDialect = "flightd"
	// ownNamesOption marks a view whose columns are named by its query at each use, and not by its fields.
	ownNamesOption = "flightd.names-from-query"
)

// Views implements Store.
func (c *REST) Views(ctx context.Context, db string) ([]string, error) {
	db, err := c.Database(ctx, db)
	if err != nil {
		return nil, err
	}
	return c.views(ctx, db)
}

// views lists a database whose name is exact. Not every catalog has views.
func (c *REST) views(ctx context.Context, db string) ([]string, error) {
	names, err := c.list(ctx, "databases", db, "views")
	if kind := fault.KindOf(err); kind == fault.NotFound || kind == fault.Unsupported {
		return nil, nil
	}
	return names, err
}

func (c *REST) findView(ctx context.Context, db, name string) (id rest.Identifier, err error) {
	if id.Database, err = c.Database(ctx, db); err != nil {
		return id, err
	}
	views, err := c.views(ctx, id.Database)
	if err != nil {
		return id, err
	}
	if len(matches(name, views)) == 0 {
		tables, _ := c.tables(ctx, id.Database)
		if same := matches(name, tables); len(same) > 0 {
			return id, errIsTable(id.Database, same[0])
		}
	}
	id.Object, err = pick(describe("view", id.Database, name), name, views)
	return id, err
}

func (c *REST) describeView(ctx context.Context, id rest.Identifier) (*rest.View, error) {
	d := new(rest.View)
	return d, c.client.Get(ctx, d, "databases", id.Database, "views", id.Object)
}

// View implements Store.
func (c *REST) View(ctx context.Context, db, name string) (*paimon.View, error) {
	id, err := c.findView(ctx, db, name)
	if err != nil {
		return nil, err
	}
	d, err := c.describeView(ctx, id)
	if err != nil {
		return nil, err
	}
	s := d.Schema
	v := &paimon.View{
		Catalog: auth.Qualifier(c.name), Database: id.Database, Name: id.Object,
		Query: cmp.Or(s.Dialects[viewDialect], s.Query), Comment: *cmp.Or(s.Comment, new("")),
	}
	if s.Options[ownNamesOption] != "true" {
		var fields []struct{ Name string }
		if err := json.Unmarshal(s.Fields, &fields); err != nil {
			return nil, fault.Corruptf("the catalog's fields of view %s are damaged: %w", v, err)
		}
		for _, f := range fields {
			v.Columns = append(v.Columns, f.Name)
		}
	}
	return v, nil
}

// CreateView implements Store. The protocol cannot replace a view, so the old one is dropped
// first, and made again if the new one is refused.
func (c *REST) CreateView(ctx context.Context, view *paimon.View, fields []types.Field, replace bool) error {
	db, owner, err := c.claim(ctx, "view", view.Database, view.Name)
	if err != nil {
		return err
	}
	schema, err := viewSchema(view, fields)
	id := rest.Identifier{Database: db, Object: cmp.Or(owner.Name, view.Name)}
	switch {
	case err != nil:
		return viewError(db, view.Name, err)
	case owner.Name == "":
		return viewError(db, view.Name, c.createView(ctx, id, schema))
	case !owner.IsView || !replace:
		return taken(db, owner.Name, owner.IsView)
	}
	ctx = context.WithoutCancel(ctx)
	old, err := c.dropView(ctx, id)
	if err == nil {
		if err = c.createView(ctx, id, schema); err != nil {
			if lost := c.createView(ctx, id, old.Schema); lost != nil {
				err = errors.Join(err, fmt.Errorf("the old view may be lost; its query was %q: %w", old.Schema.Query, lost))
			}
		}
	}
	return viewError(db, view.Name, err)
}

func viewSchema(view *paimon.View, fields []types.Field) (schema rest.ViewSchema, err error) {
	data, err := view.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(data, &schema)
	}
	if err == nil && view.Columns == nil {
		schema.Options[ownNamesOption] = "true"
	}
	return schema, err
}

func (c *REST) createView(ctx context.Context, id rest.Identifier, schema rest.ViewSchema) error {
	return c.change(ctx, restclient.Change{
		Path: []string{"databases", id.Database, "views"}, Body: rest.CreateView{Identifier: id, Schema: schema},
		Made: func() (bool, error) {
			d, err := c.describeView(ctx, id)
			there, err := found(err)
			return there && d.Schema.Query == schema.Query, err
		},
	})
}

// DropView implements Store.
func (c *REST) DropView(ctx context.Context, db, name string) error {
	id, err := c.findView(ctx, db, name)
	if err != nil {
		return err
	}
	_, err = c.dropView(ctx, id)
	return viewError(id.Database, id.Object, err)
}

func (c *REST) dropView(ctx context.Context, id rest.Identifier) (*rest.View, error) {
	old, err := c.describeView(ctx, id)
	if err != nil {
		return nil, err
	}
	return old, c.change(ctx, restclient.Change{
		Method: http.MethodDelete, Path: []string{"databases", id.Database, "views", id.Object},
		Made: func() (bool, error) {
			d, err := c.describeView(ctx, id)
			if err == nil {
				return d.ID != old.ID && d.Schema.Query != old.Schema.Query, nil
			}
			return gone(err)
		},
	})
}
