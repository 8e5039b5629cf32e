package restserver

import (
	"context"
	"errors"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/types"
)

func (c *call) listViews() (any, error) {
	names, err := c.inDatabase(c.catalog.Views, "viewNamePattern")
	if err != nil {
		return nil, err
	}
	names, next, err := page(c, names, itself, asItIs)
	return rest.Views{Views: names, Page: next}, err
}

func (c *call) listViewDetails() (any, error) {
	names, err := c.inDatabase(c.catalog.Views, "viewNamePattern")
	if err != nil {
		return nil, err
	}
	details, next, err := page(c, names, itself, func(name string) (*rest.View, error) {
		v, err := c.describeView(c.names[0], name)
		if fault.KindOf(err) == fault.Denied { // one that reads a hidden table must not hide the others
			err = nil
		}
		return v, err
	})
	return paged("viewDetails", details, next), err
}

func (c *call) listAllViews() (any, error) {
	all, err := c.everywhere(c.catalog.Views, "viewNamePattern")
	if err != nil {
		return nil, err
	}
	all, next, err := page(c, all, identifierKey, asItIs)
	return paged("views", all, next), err
}

func (c *call) view(db, name string) (*paimon.View, error) {
	v, err := c.session.StoredView(c.ctx, c.catalog, db, name)
	return v, missing(rest.ResourceView, name, err)
}

func (c *call) describeView(db, name string) (*rest.View, error) {
	v, err := c.view(db, name)
	if err != nil {
		return nil, err
	}
	return &rest.View{ID: v.String(), Name: v.Name, Schema: rest.ViewSchema{
		Fields: v.StoredFields, Query: v.Query, Dialects: v.Dialects, Comment: optional(v.Comment), Options: v.Options,
	}}, nil
}

func (c *call) getView() (any, error) { return c.describeView(c.names[0], c.names[1]) }

// createView does not bind the query, which may be in a dialect that flightd does not speak.
// A view gives no rights, so storing one is harmless.
func (c *call) createView() (any, error) {
	var in rest.CreateView
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	db, err := c.target(in.Identifier)
	if err != nil {
		return nil, err
	}
	s := in.Schema
	fields, _, err := paimon.ParseFields(s.Fields)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(s.Query) == "" || len(fields) == 0 {
		return nil, fault.Invalidf("a view needs a query and its fields")
	}
	v := &paimon.View{
		Database: db, Name: in.Identifier.Object, Query: s.Query, Columns: types.Names(fields), Comment: text(s.Comment),
		Dialects: s.Dialects, Options: s.Options,
	}
	return nil, about(rest.ResourceView, v.Name, c.catalog.CreateView(c.ctx, v, fields, false))
}

// store writes a view that was read, with the columns that it had.
func (c *call) store(v *paimon.View, replace bool) error {
	fields, _, err := paimon.ParseFields(v.StoredFields)
	if err != nil {
		return err
	}
	return about(rest.ResourceView, v.Name, c.catalog.CreateView(c.ctx, v, fields, replace))
}

func (c *call) dropView() (any, error) {
	return nil, missing(rest.ResourceView, c.names[1], c.catalog.DropView(c.ctx, c.names[0], c.names[1]))
}

// renameView copies and then drops, so a crash may leave both names.
func (c *call) renameView() (any, error) {
	var in rest.Rename
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	old, err := c.view(in.Source.Database, in.Source.Object)
	if err != nil {
		return nil, err
	}
	renamed := *old
	renamed.Database, renamed.Name = in.Destination.Database, in.Destination.Object
	if err := c.destination(in.Destination); err != nil {
		return nil, err
	}
	if err := c.store(&renamed, false); err != nil {
		return nil, err
	}
	ctx := context.WithoutCancel(c.ctx)
	if err := c.catalog.DropView(ctx, old.Database, old.Name); err != nil {
		return nil, about(rest.ResourceView, old.Name, errors.Join(err, c.catalog.DropView(ctx, renamed.Database, renamed.Name)))
	}
	return struct{}{}, nil
}

type viewChange struct {
	Action, Key, Value, Comment, Dialect, Query string
}

func (c *call) alterView() (any, error) {
	var in struct{ Changes []viewChange }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	v, err := c.view(c.names[0], c.names[1])
	if err != nil {
		return nil, err
	}
	for _, change := range in.Changes {
		if err := change.apply(v); err != nil {
			return nil, about(rest.ResourceDialect, change.Dialect, err)
		}
	}
	return nil, c.store(v, true)
}

func (change viewChange) apply(v *paimon.View) error {
	_, known := v.Dialects[change.Dialect]
	switch change.Action {
	case "setOption":
		v.Options[change.Key] = change.Value
	case "removeOption":
		delete(v.Options, change.Key)
	case "updateComment":
		v.Comment = change.Comment
	case "addDialect":
		if known {
			return fault.New(fault.Exists, "view %s has the dialect %q already", v, change.Dialect)
		}
		v.Dialects[change.Dialect] = change.Query
	case "updateDialect", "dropDialect":
		if !known {
			return fault.New(fault.NotFound, "view %s has no dialect %q", v, change.Dialect)
		}
		if v.Dialects[change.Dialect] = change.Query; change.Action == "dropDialect" {
			delete(v.Dialects, change.Dialect)
		}
	default:
		return fault.Unsupportedf("the view change %q", change.Action)
	}
	return nil
}
