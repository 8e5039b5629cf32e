package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/iceberg"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

// In an object store tables are copied and deleted where a directory would be moved. That takes
// many requests, so all that gives or frees a name holds a lock in the store.

func isDraft(dir string) bool { return strings.HasPrefix(dir, draftsDir+"/") }

// withName runs a change to a table's name, after any that was interrupted. It resolves db.
func (c *Filesystem) withName(ctx context.Context, db, name string, change func(ctx context.Context, db string) error) error {
	return storage.Locked(ctx, c.fs, ".", []string{db, name}, func(ctx context.Context) error {
		db, err := c.Database(ctx, db)
		if err == nil {
			err = c.settle(ctx, db, name)
		}
		if err != nil {
			return err
		}
		return change(ctx, db)
	})
}

func (c *Filesystem) settle(ctx context.Context, db, name string) error {
	if err := c.newHandle(db, name, false).Settle(ctx); err != nil {
		return err
	}
	return c.newHandle(db, name, true).Settle(ctx)
}

func (c *Filesystem) eraseTable(ctx context.Context, t *paimon.Table) error {
	if isDraft(t.Root()) {
		return c.fs.RemoveDir(ctx, t.Root())
	}
	return c.withName(ctx, t.Database, t.Name, func(ctx context.Context, db string) error {
		t, err := c.Locate(ctx, db, t.Name)
		if err == nil {
			err = t.Erase(ctx)
		}
		if err == nil {
			iceberg.Forget(ctx, t)
		}
		return err
	})
}

// eraseDatabase takes a table at a time, so a failure leaves the others whole.
func (c *Filesystem) eraseDatabase(ctx context.Context, db string, cascade bool) error {
	return storage.Locked(ctx, c.fs, ".", []string{db}, func(ctx context.Context) error {
		if !cascade {
			if err := checkEmpty(ctx, c, db); err != nil {
				return err
			}
		}
		names, err := c.Tables(ctx, db)
		for i := 0; i < len(names) && err == nil; i++ {
			var t *paimon.Table
			if t, err = c.existing(ctx, db, names[i]); t != nil {
				err = t.Erase(ctx)
			}
		}
		if err == nil {
			err = c.fs.RemoveDir(ctx, db+databaseSuffix)
		}
		if err == nil {
			iceberg.ForgetDatabase(ctx, func(table string) *paimon.Table { return c.handle(db, table) })
		}
		return err
	})
}

// copyDraft is RenameTable in an object store. The draft stays for its maker to drop.
func (c *Filesystem) copyDraft(ctx context.Context, draft *paimon.Table, db, name string) error {
	if !isDraft(draft.Root()) {
		return fmt.Errorf("%w; copy %s with CREATE TABLE AS, and drop it",
			fault.Unsupportedf("renaming a table in an object store, which cannot move its files at once,"), draft)
	}
	return c.withName(ctx, db, name, func(ctx context.Context, db string) error {
		switch owner, isView, err := c.ownerOf(ctx, db, name); {
		case err != nil:
			return err
		case owner != "":
			return taken(db, owner, isView)
		}
		return install(ctx, c.newHandle(db, name, draft.Home != ""), draft, false)
	})
}

func install(ctx context.Context, target, draft *paimon.Table, replace bool) error {
	switch err := target.Install(ctx, draft, replace); {
	case errors.Is(err, fs.ErrExist):
		return fault.New(fault.Exists, "table %s cannot be made: %s already holds files", target, target.Root())
	case err != nil:
		return fmt.Errorf("making table %s: %w", target, err)
	}
	if replace {
		iceberg.Forget(ctx, target)
	}
	iceberg.Refresh(ctx, target)
	return nil
}

// copyOver is ReplaceTable in an object store.
func (c *Filesystem) copyOver(ctx context.Context, old, draft *paimon.Table) error {
	if old.Home != "" || draft.Home != "" { // their readers would see files as they arrive
		return fmt.Errorf("%w; drop %s first", fault.Unsupportedf("replacing with or of an object table or a format table in an object store"), old)
	}
	return c.withName(ctx, old.Database, old.Name, func(ctx context.Context, db string) error {
		return install(ctx, c.handle(db, old.Name), draft, true)
	})
}

// explainAbsence adds to an error about a missing table that its replacement is not finished.
func (c *Filesystem) explainAbsence(ctx context.Context, db, name string, missing error) error {
	if !storage.IsObjectStore(c.fs) || !c.handle(db, name).IsBeingReplaced(ctx) {
		return missing
	}
	return fault.New(fault.NotFound, "table %s.%s is being replaced; if that was interrupted, any CREATE TABLE IF NOT EXISTS of its name finishes it", db, name)
}
