package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

func (c Catalog) errNeeds(db, table string) error {
	grant := auth.Grant{Write: true, Catalog: c.Qualifier(), Database: db, Table: table}
	return fault.New(fault.Denied, "permission denied: this needs the grant %s", grant)
}

// checkWrite takes stored names, of something that the user sees or is about to make.
func (c Catalog) checkWrite(db, name string) error {
	if name = baseName(name); !c.user.MayWrite(db, name) {
		return c.errNeeds(db, name)
	}
	return nil
}

// toChange passes on a table that was found, if the user may write it.
func (c Catalog) toChange(t *paimon.Table, err error) (*paimon.Table, error) {
	if err == nil {
		err = c.checkWrite(t.Database, t.Name)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// TableToChange loads a table whose rows, schema or history are to change.
func (c Catalog) TableToChange(ctx context.Context, db, name string) (*paimon.Table, error) {
	return c.toChange(c.Table(ctx, db, name))
}

// Locate finds a table to drop, rename or replace, and does not load it: it may be damaged.
func (c Catalog) Locate(ctx context.Context, db, name string) (*paimon.Table, error) {
	db, name, err := c.resolve(ctx, db, name, false)
	if err != nil {
		return nil, err
	}
	t, err := c.store.Locate(ctx, db, name)
	return c.toChange(c.own(t, c.censor(err)))
}

// withNewName runs create, with the database's own spelling, if the user may give a table
// or a view this name. The grant is checked first, so a refusal tells nothing of what exists.
func (c Catalog) withNewName(ctx context.Context, db, name string, create func(db string) error) error {
	db, err := c.Database(ctx, db)
	if err != nil {
		return err
	}
	if !c.user.MayWrite(db, name) {
		return c.errNeeds(db, name)
	}
	if !c.user.MayWriteDatabase(db) {
		objects, err := Objects(ctx, c.store, db)
		if err != nil {
			return c.censor(err)
		}
		names := make([]string, len(objects))
		for i, o := range objects {
			names[i] = o.Name
		}
		// The store would name, or replace, another's table whose name differs only by case.
		if slices.ContainsFunc(matches(name, names), func(owner string) bool { return !c.user.MayWrite(db, owner) }) {
			return errReserved(name)
		}
	}
	return c.censor(create(db))
}

func errReserved(name string) error {
	return fault.New(fault.Denied, "permission denied: the name %q is not available", name)
}

// CreateTable is the store's.
func (c Catalog) CreateTable(ctx context.Context, db, name string, def paimon.Definition) error {
	return c.withNewName(ctx, db, name, func(db string) error { return c.store.CreateTable(ctx, db, name, def) })
}

// DraftTable is the store's.
func (c Catalog) DraftTable(ctx context.Context, db, name string, def paimon.Definition, replace bool,
) (draft *paimon.Table, err error) {
	err = c.withNewName(ctx, db, name, func(db string) (err error) {
		draft, err = c.own(c.store.DraftTable(ctx, db, name, def, replace))
		return err
	})
	return draft, err
}

// DropTable is the store's.
func (c Catalog) DropTable(ctx context.Context, t *paimon.Table) error {
	if err := c.checkWrite(t.Database, t.Name); err != nil {
		return err
	}
	return c.store.DropTable(ctx, t)
}

// RenameTable needs a grant for both names.
func (c Catalog) RenameTable(ctx context.Context, t *paimon.Table, db, name string) error {
	if t.Catalog != c.Qualifier() {
		return fault.Invalidf("table %s cannot be renamed into catalog %q; copy it with CREATE TABLE AS", t, c.Name())
	}
	if err := c.checkWrite(t.Database, t.Name); err != nil {
		return err
	}
	return c.withNewName(ctx, db, name, func(db string) error { return c.store.RenameTable(ctx, t, db, name) })
}

// ReplaceTable is the store's.
func (c Catalog) ReplaceTable(ctx context.Context, old, draft *paimon.Table) error {
	if err := cmp.Or(c.checkWrite(old.Database, old.Name), c.checkWrite(draft.Database, draft.Name)); err != nil {
		return err
	}
	return c.store.ReplaceTable(ctx, old, draft)
}

// CreateView is the store's.
func (c Catalog) CreateView(ctx context.Context, view *paimon.View, fields []types.Field, replace bool) error {
	return c.withNewName(ctx, view.Database, view.Name, func(db string) error {
		exact := *view
		exact.Database = db
		return c.store.CreateView(ctx, &exact, fields, replace)
	})
}

// DropView is the store's.
func (c Catalog) DropView(ctx context.Context, db, name string) error {
	db, name, err := c.spell(ctx, db, name, true)
	if err != nil {
		return err
	}
	if err := c.checkWrite(db, name); err != nil {
		return err
	}
	return c.censor(c.store.DropView(ctx, db, name))
}

// CreateDatabase needs a grant for all that the database will hold.
func (c Catalog) CreateDatabase(ctx context.Context, name string) error {
	if !c.user.MayWriteDatabase(name) {
		return c.errNeeds(name, "")
	}
	err := c.store.CreateDatabase(ctx, name)
	if fault.KindOf(err) == fault.Exists {
		if owner, _ := c.store.Database(ctx, name); !c.user.MaySeeDatabase(owner) {
			return errReserved(name)
		}
	}
	return err
}

// DropDatabase needs a grant for all that the database holds, so none of that is hidden.
func (c Catalog) DropDatabase(ctx context.Context, name string, cascade bool) error {
	name, err := c.Database(ctx, name)
	if err != nil {
		return err
	}
	if !c.user.MayWriteDatabase(name) {
		return c.errNeeds(name, "")
	}
	return c.censor(c.store.DropDatabase(ctx, name, cascade))
}
