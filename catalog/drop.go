package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/iceberg"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

// trashDir is where a table or a database moves, in one step, before its files are
// deleted. Without the suffix .db, no engine takes it for a database.
const trashDir = ".trash"

// Locate implements Store.
func (c *Filesystem) Locate(ctx context.Context, db, name string) (*paimon.Table, error) {
	if err := checkName("table", name); err != nil {
		return nil, err
	}
	db, err := c.Database(ctx, db)
	if err != nil {
		return nil, err
	}
	names, err := c.tables(ctx, db, sameIgnoringCase(name))
	switch {
	case err != nil:
		return nil, err
	case len(names) == 0:
		return nil, c.explainAbsence(ctx, db, name, c.noSuchTable(ctx, db, name))
	}
	if name, err = pick(describe("table", db, name), name, names); err != nil {
		return nil, err
	}
	t, err := c.existing(ctx, db, name)
	if t == nil && err == nil { // it was dropped meanwhile
		err = notFound(describe("table", db, name), name, nil)
	}
	return t, err
}

// DropTable implements Store.
func (c *Filesystem) DropTable(ctx context.Context, t *paimon.Table) error {
	if storage.IsObjectStore(c.fs) {
		return c.eraseTable(ctx, t)
	}
	err := c.discard(ctx, "table "+t.String(), t.Root())
	if err == nil {
		iceberg.Forget(ctx, t)
	}
	c.emptyTrash(ctx)
	return err
}

// DropDatabase implements Store.
func (c *Filesystem) DropDatabase(ctx context.Context, name string, cascade bool) error {
	name, err := c.Database(ctx, name)
	if err != nil {
		return err
	}
	if name == DefaultDatabase {
		return fault.Invalidf("the database %q cannot be dropped", name)
	}
	if storage.IsObjectStore(c.fs) {
		return c.eraseDatabase(ctx, name, cascade)
	}
	defer c.emptyTrash(ctx)
	c.naming.Lock()
	defer c.naming.Unlock()
	if !cascade {
		if err := checkEmpty(ctx, c, name); err != nil {
			return err
		}
	}
	if err := c.discard(ctx, fmt.Sprintf("database %q", name), name+databaseSuffix); err != nil {
		return err
	}
	iceberg.ForgetDatabase(ctx, func(table string) *paimon.Table { return c.handle(name, table) })
	return nil
}

func checkEmpty(ctx context.Context, c Store, db string) error {
	objects, err := Objects(ctx, c, db)
	if err == nil && len(objects) > 0 {
		return fault.Invalidf("database %q still holds %q; CASCADE drops its tables and views too", db, objects[0].Name)
	}
	return err
}

func (c *Filesystem) discard(ctx context.Context, what, dir string) error {
	if storage.IsObjectStore(c.fs) { // a draft, which no one sees
		return c.fs.RemoveDir(ctx, dir)
	}
	switch err := c.fs.MoveDir(ctx, dir, path.Join(trashDir, rand.Text())); {
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.NotFound, "%s not found", what)
	case err != nil:
		return fmt.Errorf("dropping %s: %w", what, err)
	}
	return nil
}

// emptyTrash also deletes what a crash left there.
func (c *Filesystem) emptyTrash(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	entries, err := c.fs.List(ctx, trashDir)
	for _, e := range entries {
		err = errors.Join(err, c.fs.RemoveDir(ctx, path.Join(trashDir, e.Name)))
	}
	if err != nil {
		slog.Warn("dropped files stay in "+trashDir+" until the next DROP", "error", err)
	}
}

// RenameTable implements Store.
func (c *Filesystem) RenameTable(ctx context.Context, t *paimon.Table, db, name string) error {
	if err := checkNewName("table", name); err != nil {
		return err
	}
	if storage.IsObjectStore(c.fs) {
		return c.copyDraft(ctx, t, db, name)
	}
	c.naming.Lock()
	defer c.naming.Unlock()
	db, err := c.Database(ctx, db)
	if err != nil {
		return err
	}
	switch owner, isView, err := c.ownerOf(ctx, db, name); {
	case err != nil:
		return err
	case owner != "" && (db != t.Database || owner != t.Name || name == t.Name): // else only the case changes
		return taken(db, owner, isView)
	}
	target := c.newHandle(db, name, t.Home != "")
	switch err := c.fs.MoveDir(ctx, t.Root(), target.Root()); {
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.NotFound, "table %s not found", t)
	case errors.Is(err, fs.ErrExist):
		return fault.New(fault.Exists, "table %s cannot be renamed: %s already holds files", t, target.Root())
	case err != nil:
		return fmt.Errorf("renaming table %s: %w", t, err)
	}
	iceberg.Forget(ctx, t)
	iceberg.Refresh(ctx, target)
	return nil
}
