package engine

import (
	"context"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/planner"
)

func (s *Session) createView(ctx context.Context, tree *sql.CreateView) error {
	catalog, database, name, err := s.planner().TableName(tree.Name)
	if err != nil {
		return err
	}
	if database, err = catalog.Database(ctx, database); err != nil {
		return err
	}
	if old, err := catalog.View(ctx, database, name); err == nil {
		if !tree.OrReplace {
			return unlessExists(tree.IfNotExists, fault.New(fault.Exists, "view %s already exists", old))
		}
		name = old.Name // by which a cycle is found
	}
	view := &paimon.View{Catalog: catalog.Qualifier(), Database: database, Name: name, Query: tree.Text, Comment: tree.Comment}
	if tree.Columns != nil {
		view.Columns = sql.Name(tree.Columns).Parts()
	}
	// Without the session's options, since the view is for every session.
	fields, err := planner.Planner{Catalog: catalog}.ViewFields(ctx, view, tree.Query)
	if err != nil {
		return err
	}
	return unlessExists(tree.IfNotExists, catalog.CreateView(ctx, view, fields, tree.OrReplace))
}

func (s *Session) dropView(ctx context.Context, tree *sql.DropView) error {
	catalog, database, name, err := s.planner().TableName(tree.Name)
	if err != nil {
		return err
	}
	if err = catalog.DropView(ctx, database, name); tree.IfExists && fault.KindOf(err) == fault.NotFound {
		return nil
	}
	return err
}
