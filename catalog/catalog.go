package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// Catalog is a Store as one user sees it. Its methods are the store's, but names are
// resolved among what the user may read, so that all else is missing in every respect.
// Those in changes.go also need a grant to write.
type Catalog struct {
	store Store
	user  *auth.Principal // for questions about this catalog
	set   *Set
}

// For returns what a user sees of a store that stands alone.
func For(store Store, user *auth.Principal) Catalog { return NewSet(store).For(user) }

// Principal returns the user, for questions about this catalog.
func (c Catalog) Principal() *auth.Principal { return c.user }

// Name is the catalog's name in SQL.
func (c Catalog) Name() string { return c.store.Name() }

// Databases returns the default database, and those in which the user has a grant.
func (c Catalog) Databases(ctx context.Context) ([]string, error) {
	names, err := c.store.Databases(ctx)
	return slices.DeleteFunc(names, func(db string) bool { return db != DefaultDatabase && !c.user.MaySeeDatabase(db) }), err
}

// Database returns a database's own spelling of name.
func (c Catalog) Database(ctx context.Context, name string) (string, error) {
	return findDatabase(ctx, name, c.Databases)
}

// Tables returns the names of a database's tables, sorted.
func (c Catalog) Tables(ctx context.Context, db string) ([]string, error) {
	return c.list(ctx, db, c.store.Tables)
}

// Views returns the names of a database's views, sorted.
func (c Catalog) Views(ctx context.Context, db string) ([]string, error) {
	return c.list(ctx, db, c.store.Views)
}

func (c Catalog) list(ctx context.Context, db string, all func(context.Context, string) ([]string, error)) ([]string, error) {
	if c.user.MayReadAll() {
		return all(ctx, db)
	}
	db, err := c.Database(ctx, db)
	if err != nil {
		return nil, err
	}
	names, err := all(ctx, db)
	return slices.DeleteFunc(names, func(name string) bool { return !c.user.MayRead(db, name) }), c.censor(err)
}

// Table loads a table to read.
func (c Catalog) Table(ctx context.Context, db, name string) (*paimon.Table, error) {
	return c.own(c.table(ctx, db, name))
}

func (c Catalog) table(ctx context.Context, db, name string) (*paimon.Table, error) {
	if c.user.MayReadAll() {
		return c.store.Table(ctx, db, name)
	}
	object, err := parseObjectName(name)
	if err != nil {
		return nil, err
	}
	if c.user.MayRead(db, object.table) { // an exact name needs no listing
		switch t, err := c.store.Table(ctx, db, name); {
		case err == nil && t.Database == db && baseName(t.Name) == object.table:
			return t, nil
		case errors.Is(err, ErrView) && c.exactView(ctx, db, object.table) != nil:
			return nil, errIsView(db, object.table)
		}
	}
	db, table, err := c.resolve(ctx, db, object.table, false)
	if err != nil {
		return nil, err
	}
	t, err := c.store.Table(ctx, db, table+name[len(object.table):])
	if err == nil && !c.user.MayRead(t.Database, baseName(t.Name)) { // it was replaced meanwhile
		return nil, notFound(describe("table", db, table), table, nil)
	}
	return t, c.censor(err)
}

// baseName strips the branch and the system table from a table's name.
func baseName(name string) string {
	name, _, _ = strings.Cut(name, "$")
	return name
}

// View loads a view. Its text may name what is hidden from the user, so it is shown
// only through the planner's StoredView.
func (c Catalog) View(ctx context.Context, db, name string) (*paimon.View, error) {
	v, err := c.view(ctx, db, name)
	if err != nil {
		return nil, err
	}
	v.Catalog = c.Qualifier()
	return v, nil
}

func (c Catalog) view(ctx context.Context, db, name string) (*paimon.View, error) {
	if v := c.exactView(ctx, db, name); v != nil {
		return v, nil
	}
	db, name, err := c.resolve(ctx, db, name, true)
	if err != nil {
		return nil, err
	}
	v, err := c.store.View(ctx, db, name)
	if err == nil && !c.user.MayRead(v.Database, v.Name) { // it was replaced meanwhile
		return nil, notFound(describe("view", db, name), name, nil)
	}
	return v, c.censor(err)
}

// exactView returns the readable view that is spelled just so, or nil. It looks into no table.
func (c Catalog) exactView(ctx context.Context, db, name string) *paimon.View {
	if c.user.MayRead(db, name) {
		if v, err := c.store.View(ctx, db, name); err == nil && v.Database == db && v.Name == name {
			return v
		}
	}
	return nil
}

// resolve returns names for a table or a view that cannot lead the store to a hidden one.
func (c Catalog) resolve(ctx context.Context, db, name string, isView bool) (_, _ string, err error) {
	if c.user.MayReadAll() {
		return db, name, nil
	}
	return c.spell(ctx, db, name, isView)
}

// spell returns the stored spellings of a table's or a view's names.
func (c Catalog) spell(ctx context.Context, db, name string, isView bool) (_, _ string, err error) {
	kind, listWanted, listOthers, errOtherKind := "table", c.Tables, c.Views, errIsView
	if isView {
		kind, listWanted, listOthers, errOtherKind = "view", c.Views, c.Tables, errIsTable
	}
	if err := checkName(kind, name); err != nil {
		return "", "", err
	}
	if db, err = c.Database(ctx, db); err != nil {
		return "", "", err
	}
	wanted, err := listWanted(ctx, db)
	if err != nil {
		return "", "", err
	}
	if len(matches(name, wanted)) > 0 {
		name, err = pick(describe(kind, db, name), name, wanted)
		return db, name, err
	}
	others, err := listOthers(ctx, db)
	if err != nil {
		return "", "", err
	}
	if found := matches(name, others); len(found) > 0 {
		return "", "", errOtherKind(db, found[0])
	}
	return "", "", notFound(describe(kind, db, name), name, append(wanted, others...))
}

// censor drops the names that the store suggests for something that vanished after it was resolved.
func (c Catalog) censor(err error) error {
	if u, ok := errors.AsType[unresolved](err); ok && !c.user.MayReadAll() {
		return fault.New(fault.NotFound, "%s not found", u.what)
	}
	return err
}
