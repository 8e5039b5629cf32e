package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

const (
	// MaxViewDepth is the most views that may lie one on another.
	MaxViewDepth = 64
	// MaxViewBytes is the most text of views in a statement, counting each use.
	MaxViewBytes = 16 << 20
)

// view is a stored query, parsed.
type view struct {
	*paimon.View
	home     catalog.Catalog
	tree     *sql.Query
	proposed bool // by the statement, whose author knows its text
}

// views is what a binder knows of a statement's views.
type views struct {
	loaded map[[3]string]*view // by catalog, database and name, as written
	open   []*view             // those being bound, outermost first
	bytes  int                 // of those bound so far
}

// named binds a name in FROM that is not a CTE's.
func (b *binder) named(ref *sql.Table) (plan.Node, *scope, error) {
	c, database, name, err := b.TableName(ref.Name)
	if err != nil {
		return nil, nil, err
	}
	if isInformationSchema(database) {
		return b.informationTable(ref, c, name)
	}
	if IsQueriesTable(database, name) {
		return b.queries(ref, c)
	}
	if b.views.loaded[[3]string{c.Name(), database, name}] == nil {
		if node, s, err := b.table(ref); !errors.Is(err, catalog.ErrView) {
			return node, s, err
		}
	}
	v, err := b.loadView(c, database, name)
	if err != nil {
		return nil, nil, err
	}
	if hasVersionOrOptions(ref) {
		return nil, nil, invalid(ref, "%s is a view, which has no versions or options", v)
	}
	root, err := b.expand(v)
	if err != nil {
		return nil, nil, err
	}
	s, err := newScope(root.Results, []string{c.Name(), v.Database, v.Name}, ref.Alias)
	return root.Input, s, err
}

func hasVersionOrOptions(ref *sql.Table) bool {
	return ref.Version != nil || ref.Timestamp != nil || ref.Options != nil
}

// loadView reads a view once for a statement.
func (b *binder) loadView(c catalog.Catalog, database, name string) (*view, error) {
	key := [3]string{c.Name(), database, name}
	if v := b.views.loaded[key]; v != nil {
		return v, nil
	}
	stored, err := c.View(b.ctx, database, name)
	if err != nil {
		return nil, err
	}
	statement, params, err := sql.Parse(stored.Query)
	switch {
	case err != nil && !b.Catalog.HidesNothing():
		return nil, errUnusable(stored)
	case err != nil:
		return nil, fmt.Errorf("view %s: %w", stored, err)
	}
	tree, isQuery := statement.(*sql.Query)
	if !isQuery || params > 0 {
		return nil, fault.Corruptf("view %s holds something other than a query without parameters", stored)
	}
	if b.views.loaded == nil {
		b.views.loaded = map[[3]string]*view{}
	}
	b.views.loaded[key] = &view{View: stored, home: c, tree: tree}
	return b.views.loaded[key], nil
}

// expand binds a view's query in the view's catalog and database, out of sight of the statement's names.
func (b *binder) expand(v *view) (*plan.Output, error) {
	b.views.bytes += len(v.Query)
	switch {
	case slices.ContainsFunc(b.views.open, func(o *view) bool {
		return o.Catalog == v.Catalog && o.Database == v.Database && o.Name == v.Name
	}):
		return nil, fault.Invalidf("view %s reads itself", v)
	case len(b.views.open) == MaxViewDepth:
		return nil, fault.New(fault.Limit, "views are nested more than %d deep", MaxViewDepth)
	case b.views.bytes > MaxViewBytes:
		return nil, fault.New(fault.Limit, "the statement's views expand to more than %d MiB", MaxViewBytes>>20)
	}
	outer, ctes, enclosure, open := b.Planner, b.ctes, b.enclosure, b.views.open
	defer func() { b.Planner, b.ctes, b.enclosure, b.views.open = outer, ctes, enclosure, open }()
	b.Catalog, b.Database, b.ctes, b.enclosure, b.views.open = v.home, v.Database, nil, nil, append(open, v)

	root, err := b.query(v.tree)
	if err == nil {
		err = v.claim(root.Results)
	}
	if err != nil && !b.Catalog.HidesNothing() && b.ctx.Err() == nil && !v.proposed {
		return nil, errUnusable(v.View) // the cause could quote the view's text, and so name hidden tables
	}
	if err != nil && (len(open) == 0 || fault.KindOf(err) != fault.Limit) { // a limit would name dozens
		err = fmt.Errorf("view %s: %w", v, err)
	}
	return root, err
}

func errUnusable(v *paimon.View) error {
	return fault.New(fault.Denied, "view %s reads something that you have no grant for, or is broken; "+
		"a user with read:* is told which", v)
}

// StoredView loads a view whose text is to be shown, which needs all that the text reads.
func (p Planner) StoredView(ctx context.Context, database, name string) (*paimon.View, error) {
	if p.Catalog.HidesNothing() {
		return p.Catalog.View(ctx, database, name)
	}
	b := Planner{Catalog: p.Catalog}.newDescriber(ctx)
	v, err := b.loadView(p.Catalog, database, name)
	if err != nil {
		return nil, err
	}
	if _, err := b.expand(v); err != nil {
		return nil, err
	}
	return v.View, nil
}

// claim makes the query's columns the view's.
func (v *view) claim(results []plan.Result) error {
	if v.Columns != nil && len(v.Columns) != len(results) {
		return fault.Invalidf("it names %d columns, but its query has %d", len(v.Columns), len(results))
	}
	seen := map[string]bool{}
	for i := range results {
		r := &results[i]
		if v.Columns != nil {
			r.Name = v.Columns[i]
		}
		if seen[r.Name] {
			return fault.Invalidf("two columns have the name %q; give one an alias", r.Name)
		}
		seen[r.Name], r.Catalog, r.Database, r.Table = true, v.home.Name(), v.Database, v.Name
	}
	return nil
}

// ViewFields binds a view, which need not be stored, and returns its columns.
func (p Planner) ViewFields(ctx context.Context, stored *paimon.View, tree *sql.Query) ([]types.Field, error) {
	return p.newDescriber(ctx).viewFields(&view{View: stored, home: p.Catalog, tree: tree, proposed: true})
}

func (b *binder) viewFields(v *view) ([]types.Field, error) {
	root, err := b.expand(v)
	if err != nil {
		return nil, err
	}
	return plan.Map(root.Results, func(r plan.Result) types.Field {
		return types.Field{Name: r.Name, Type: concrete(r.Column.Type())}
	}), nil
}

// newDescriber returns a binder for the types of a query that has no parameters.
func (p Planner) newDescriber(ctx context.Context) *binder {
	b := p.newBinder(ctx, nil)
	b.inferred = []*types.Type{}
	return b
}

// Schema returns the columns and keys that the session sees of a table or a view,
// whether or not a table's rows can be read.
func (p Planner) Schema(ctx context.Context, database, name string) (*paimon.Schema, error) {
	if isInformationSchema(database) {
		table, err := findInformationTable(name)
		if err != nil {
			return nil, err
		}
		return &paimon.Schema{Fields: table.fields}, nil
	}
	if IsQueriesTable(database, name) {
		return &paimon.Schema{Fields: queryFields}, nil
	}
	schema, err := p.tableSchema(ctx, sql.Name{{Name: database}, {Name: name}})
	if !errors.Is(err, catalog.ErrView) {
		return schema, err
	}
	b := p.newDescriber(ctx)
	v, err := b.loadView(p.Catalog, database, name)
	if err != nil {
		return nil, err
	}
	fields, err := b.viewFields(v)
	return &paimon.Schema{Fields: fields, Comment: v.Comment}, err
}
