package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/mergeread"
)

// Filesystem is Paimon's filesystem catalog: a table is the directory
// <database>.db/<table>, if that holds a schema.
type Filesystem struct {
	name      string
	fs        storage.FS
	cache     *cache.Cache
	blobPaths []string
	// naming is held from finding a name free to taking it, and shared by new tables,
	// among which the storage decides. Between processes, a table hides a view.
	naming sync.RWMutex
}

var _ Store = (*Filesystem)(nil)

// NewFilesystem returns the catalog of a warehouse. Any user's descriptors may name the
// files in blobPaths, which are directories of fs.
func NewFilesystem(fs storage.FS, c *cache.Cache, blobPaths ...string) *Filesystem {
	return &Filesystem{name: Main, fs: fs, cache: c, blobPaths: blobPaths}
}

// Name implements Store.
func (c *Filesystem) Name() string { return c.name }

// entries returns the sorted, valid names of the directories, or else the files,
// in dir that end in suffix, without it.
func (c *Filesystem) entries(ctx context.Context, dir, suffix string, directories bool) ([]string, error) {
	entries, err := c.fs.List(ctx, dir)
	var names []string
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name, suffix); ok && e.IsDir == directories && checkName("file", name) == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// Databases implements Store.
func (c *Filesystem) Databases(ctx context.Context) ([]string, error) {
	return withDefault(c.entries(ctx, ".", databaseSuffix, true))
}

// Database implements Store.
func (c *Filesystem) Database(ctx context.Context, name string) (string, error) {
	return findDatabase(ctx, name, c.Databases)
}

// handle returns a table that is not loaded and need not exist.
func (c *Filesystem) handle(db, name string) *paimon.Table {
	return &paimon.Table{
		Catalog: auth.Qualifier(c.name), Database: db, Name: name, FS: c.fs, Dir: path.Join(db+databaseSuffix, name), Cache: c.cache,
	}
}

// Tables implements Store.
func (c *Filesystem) Tables(ctx context.Context, db string) ([]string, error) {
	db, err := c.Database(ctx, db)
	if err != nil {
		return nil, err
	}
	return c.tables(ctx, db, func(string) bool { return true })
}

// tables lists the wanted tables of a database, whose name is exact.
func (c *Filesystem) tables(ctx context.Context, db string, wanted func(name string) bool) ([]string, error) {
	names, err := c.entries(ctx, db+databaseSuffix, "", true)
	plain, plainErr := c.entries(ctx, path.Join(db+databaseSuffix, plainTablesDir), "", true)
	if err = cmp.Or(err, plainErr); err != nil {
		return nil, fmt.Errorf("listing database %q: %w", db, err)
	}
	names = slices.Compact(slices.Sorted(slices.Values(append(names, plain...))))
	names = slices.DeleteFunc(names, func(name string) bool { return !wanted(name) })
	var checks errgroup.Group
	checks.SetLimit(16) // each is a request to an object store
	for i, name := range names {
		checks.Go(func() error {
			t, err := c.existing(ctx, db, name)
			if t == nil {
				names[i] = ""
			}
			if err != nil && ctx.Err() == nil && !storage.IsObjectStore(c.fs) { // whose failure says nothing of the table
				slog.Warn("leaving a directory out of a listing", "error", err)
				return nil
			}
			return err
		})
	}
	if err := cmp.Or(checks.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), nil
}

// Table implements Store.
func (c *Filesystem) Table(ctx context.Context, db, name string) (*paimon.Table, error) {
	object, err := parseObjectName(name)
	if err != nil {
		return nil, err
	}
	t, err := c.load(ctx, db, object.table)
	if err != nil {
		return nil, err
	}
	return object.within(ctx, t)
}

// load finds a table. An exact name costs one listing and one small read.
func (c *Filesystem) load(ctx context.Context, db, name string) (*paimon.Table, error) {
	if err := errors.Join(checkName("database", db), checkName("table", name)); err != nil {
		return nil, err
	}
	t, err := c.open(ctx, db, name)
	if fault.KindOf(err) != fault.NotFound {
		return t, err
	}
	if t, err = c.Locate(ctx, db, name); err != nil {
		return nil, err
	}
	return c.open(ctx, t.Database, t.Name)
}

// noSuchTable says that name is a view's, or suggests the nearest table or view.
func (c *Filesystem) noSuchTable(ctx context.Context, db, name string) error {
	views, err := c.viewFiles(ctx, db)
	if err != nil {
		return err
	}
	if found := matches(name, views); len(found) > 0 {
		return errIsView(db, found[0])
	}
	tables, err := c.Tables(ctx, db)
	if err != nil {
		return err
	}
	return notFound(describe("table", db, name), name, append(tables, views...))
}

func sameIgnoringCase(name string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(name, other) }
}

func checkNewDatabase(ctx context.Context, c Store, name string) error {
	if err := checkNewName("database", name); err != nil {
		return err
	}
	if strings.EqualFold(name, systemDatabase) {
		return fault.Invalidf("the database name %q is reserved by Paimon", name)
	}
	if strings.EqualFold(name, InformationSchema) {
		return fault.Invalidf("the database name %q is reserved by SQL", name)
	}
	names, err := c.Databases(ctx)
	if err != nil {
		return err
	}
	if found := matches(name, names); len(found) > 0 {
		return fault.New(fault.Exists, "database %q already exists", found[0])
	}
	return nil
}

// CreateDatabase implements Store.
func (c *Filesystem) CreateDatabase(ctx context.Context, name string) error {
	if err := checkNewDatabase(ctx, c, name); err != nil {
		return err
	}
	switch err := c.fs.MakeDir(ctx, name+databaseSuffix); {
	case errors.Is(err, fs.ErrExist):
		return fault.New(fault.Exists, "database %q already exists", name)
	case err != nil:
		return fmt.Errorf("creating database %q: %w", name, err)
	}
	return nil
}

// CreateTable implements Store.
func (c *Filesystem) CreateTable(ctx context.Context, db, name string, def paimon.Definition) error {
	if err := checkNewName("table", name); err != nil {
		return err
	}
	if storage.IsObjectStore(c.fs) {
		return c.withName(ctx, db, name, func(ctx context.Context, db string) error { return c.createTable(ctx, db, name, def) })
	}
	return c.createTable(ctx, db, name, def)
}

func (c *Filesystem) createTable(ctx context.Context, db, name string, def paimon.Definition) error {
	plain, lock := paimon.Options(def.Options).HoldsPlainFiles(), c.naming.RLocker()
	if plain { // it lies elsewhere than a Paimon table of its name, so the storage cannot decide
		lock = &c.naming
	}
	lock.Lock()
	defer lock.Unlock()
	db, err := c.Database(ctx, db)
	if err != nil {
		return err
	}
	switch owner, isView, err := c.ownerOf(ctx, db, name); {
	case err != nil:
		return err
	case owner != "":
		return taken(db, owner, isView)
	}
	if schema, err := def.Schema(); err == nil { // else Create reports it
		if err := schema.Tolerate(mergeread.CheckFunctions(schema)); err != nil {
			return fmt.Errorf("table %s.%s: %w", db, name, err)
		}
	}
	return c.newHandle(db, name, plain).Create(ctx, def)
}
