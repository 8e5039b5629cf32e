package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/iceberg"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

const (
	// draftsDir holds tables that are being filled. Its entries start with the time they were made.
	draftsDir = ".flightd-drafts"
	// A draft older than draftLifetime was left by a crash.
	draftLifetime = 7 * 24 * time.Hour
)

// DraftTable implements Store.
func (c *Filesystem) DraftTable(ctx context.Context, db, name string, def paimon.Definition, replace bool,
) (*paimon.Table, error) {
	if err := checkNewName("table", name); err != nil {
		return nil, err
	}
	db, err := c.Database(ctx, db)
	if err != nil {
		return nil, err
	}
	owner, isView, err := c.ownerOf(ctx, db, name)
	if err != nil {
		return nil, err
	}
	if owner != "" && (isView || !replace) {
		return nil, taken(db, owner, isView)
	}
	c.dropOldDrafts(ctx)
	t := c.handle(db, name)
	plain := paimon.Options(def.Options).HoldsPlainFiles()
	t.Destination = c.newHandle(db, cmp.Or(owner, name), plain).Dir
	t.Dir = path.Join(draftsDir, fmt.Sprint(time.Now().Unix(), "-", rand.Text()))
	if plain {
		setHome(t, t.Dir)
	}
	if err := t.Create(ctx, def); err != nil {
		return nil, err
	}
	return t.Load(ctx)
}

func (c *Filesystem) dropOldDrafts(ctx context.Context) {
	names, err := c.entries(ctx, draftsDir, "", true)
	for i := 0; i < len(names) && err == nil; i++ {
		digits, _, _ := strings.Cut(names[i], "-")
		if made, _ := strconv.ParseInt(digits, 10, 64); made > 0 && time.Since(time.Unix(made, 0)) > draftLifetime {
			err = c.discard(ctx, "an unfinished table", path.Join(draftsDir, names[i]))
			c.emptyTrash(ctx)
		}
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("unfinished tables stay behind", "error", err)
	}
}

// ReplaceTable implements Store. Between its two moves the old table has another
// name, under which a crash leaves it.
func (c *Filesystem) ReplaceTable(ctx context.Context, old, draft *paimon.Table) error {
	if storage.IsObjectStore(c.fs) {
		return c.copyOver(ctx, old, draft)
	}
	aside := c.newHandle(old.Database, "replaced_"+rand.Text(), old.Home != "")
	if err := c.swap(context.WithoutCancel(ctx), old, draft, aside); err != nil {
		return fmt.Errorf("replacing table %s: %w", old, err)
	}
	iceberg.Forget(ctx, old)
	iceberg.Refresh(ctx, c.newHandle(old.Database, old.Name, draft.Home != ""))
	if err := c.DropTable(context.WithoutCancel(ctx), aside); err != nil {
		slog.Warn("a replaced table stays", "table", old, "as", aside, "error", err)
	}
	return nil
}

func (c *Filesystem) swap(ctx context.Context, old, draft, aside *paimon.Table) error {
	c.naming.Lock()
	defer c.naming.Unlock()
	err := c.fs.MoveDir(ctx, old.Root(), aside.Root())
	if err == nil {
		err = c.fs.MoveDir(ctx, draft.Root(), c.newHandle(old.Database, old.Name, draft.Home != "").Root())
	}
	if err == nil {
		return nil
	}
	if moved, _ := aside.Exists(ctx); moved && c.fs.MoveDir(ctx, aside.Root(), old.Root()) != nil {
		return fmt.Errorf("the old table is left as %s: %w", aside, err)
	}
	return err
}
