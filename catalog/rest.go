package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/restclient"
	"github.com/flightd/flightd/internal/storage"
)

// REST is a Paimon REST catalog. It alone writes its tables' schemas, snapshots, tags and
// branches, while flightd reads and writes their other files in storage.
type REST struct {
	name   string
	client *restclient.Client
	cache  *cache.Cache
	places *places
	// blobTables holds the names of the tables with BLOBs that were opened, by their directories' URIs.
	blobTables sync.Map
}

var _ Store = (*REST)(nil)

// NewREST returns the catalog that Paimon's options describe. It need not be up yet.
func NewREST(ctx context.Context, name string, options map[string]string, c *cache.Cache) (*REST, error) {
	calls, err := restclient.New(options)
	if err != nil {
		return nil, err
	}
	places, err := newPlaces(ctx, options, calls)
	if err != nil {
		return nil, err
	}
	return &REST{name: name, client: calls, cache: c.Within(name), places: places}, nil
}

// Name implements Store.
func (c *REST) Name() string { return c.name }

// list returns the sorted names at a path that SQL can use.
func (c *REST) list(ctx context.Context, path ...string) ([]string, error) {
	names, err := c.client.List(ctx, path...)
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return checkName("listed", name) != nil }), err
}

// Databases implements Store. The default database is made when it is first needed.
func (c *REST) Databases(ctx context.Context) ([]string, error) {
	return withDefault(c.list(ctx, "databases"))
}

// Database implements Store.
func (c *REST) Database(ctx context.Context, name string) (string, error) {
	return findDatabase(ctx, name, c.Databases)
}

// Tables implements Store.
func (c *REST) Tables(ctx context.Context, db string) ([]string, error) {
	db, err := c.Database(ctx, db)
	if err != nil {
		return nil, err
	}
	names, err := c.tables(ctx, db)
	return slices.DeleteFunc(names, isDraftName), err
}

// tables lists a database whose name is exact, with its drafts.
func (c *REST) tables(ctx context.Context, db string) ([]string, error) {
	names, err := c.list(ctx, "databases", db, "tables")
	if db == DefaultDatabase && fault.KindOf(err) == fault.NotFound {
		return nil, nil
	}
	return names, err
}

func tablePath(id rest.Identifier, more ...string) []string {
	return append([]string{"databases", id.Database, "tables", id.Object}, more...)
}

func (c *REST) describe(ctx context.Context, id rest.Identifier) (*rest.Table, error) {
	d := new(rest.Table)
	return d, c.client.Get(ctx, d, tablePath(id)...)
}

// Table implements Store.
func (c *REST) Table(ctx context.Context, db, name string) (*paimon.Table, error) {
	object, err := parseObjectName(name)
	if err != nil {
		return nil, err
	}
	t, d, err := c.find(ctx, db, object.table)
	if err == nil {
		t, err = loadDescribed(ctx, t, d)
	}
	if err != nil {
		return nil, err
	}
	return object.within(ctx, t)
}

// Locate implements Store.
func (c *REST) Locate(ctx context.Context, db, name string) (*paimon.Table, error) {
	t, _, err := c.find(ctx, db, name)
	return t, err
}

// find returns a table that is not loaded. An exact name costs one request.
func (c *REST) find(ctx context.Context, db, name string) (*paimon.Table, *rest.Table, error) {
	if err := errors.Join(checkName("database", db), checkName("table", name)); err != nil {
		return nil, nil, err
	}
	id := rest.Identifier{Database: db, Object: name}
	d, err := c.describe(ctx, id)
	if fault.KindOf(err) == fault.NotFound || isDraftName(name) {
		if id, err = c.spell(ctx, db, name); err == nil {
			d, err = c.describe(ctx, id)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	// A catalog may ignore case itself, and grants go by the stored spelling.
	if strings.EqualFold(d.Database, id.Database) {
		id.Database = d.Database
	}
	if strings.EqualFold(d.Name, id.Object) {
		id.Object = d.Name
	}
	t, err := c.handle(ctx, id, d)
	return t, d, err
}

// spell finds a table's names in the listings.
func (c *REST) spell(ctx context.Context, db, name string) (id rest.Identifier, err error) {
	if id.Database, err = c.Database(ctx, db); err != nil {
		return id, err
	}
	tables, views, err := c.names(ctx, id.Database)
	if err != nil {
		return id, err
	}
	if len(matches(name, tables)) == 0 {
		if found := matches(name, views); len(found) > 0 {
			return id, errIsView(id.Database, found[0])
		}
		tables = append(tables, views...) // to be suggested
	}
	id.Object, err = pick(describe("table", id.Database, name), name, tables)
	return id, err
}

// names lists a database whose name is exact.
func (c *REST) names(ctx context.Context, db string) (tables, views []string, err error) {
	if tables, err = c.tables(ctx, db); err == nil {
		views, err = c.views(ctx, db)
	}
	return slices.DeleteFunc(tables, isDraftName), views, err
}

func (c *REST) handle(ctx context.Context, id rest.Identifier, d *rest.Table) (*paimon.Table, error) {
	k := &keeper{store: c, name: id, path: d.Path, ids: map[string]string{"": d.ID}}
	t := &paimon.Table{Database: id.Database, Name: id.Object, Definer: k, Catalog: auth.Qualifier(c.name)}
	var err error
	if t.FS, t.Dir, err = c.places.open(ctx, id, d); err != nil {
		return nil, fmt.Errorf("table %s: %w", t, err)
	}
	t.Cache = c.cache.Within(c.name + " " + t.FS.URI(".")) // tables in other file systems may have the same Dir
	if paimon.Options(d.Schema.Options).HoldsPlainFiles() {
		t.Home = t.Dir
		return t, nil
	}
	if !storage.IsObjectStore(t.FS) {
		t.FS = standing{t.FS, t.Dir}
	}
	if !d.IsExternal { // else its files are the arbiter, as in Java
		t.Keeper, t.FS = k, keptFiles{t.FS, t.Dir}
	}
	if bytes.Contains(d.Schema.Fields, []byte("BLOB")) {
		c.blobTables.Store(t.FS.URI(t.Dir), id)
	}
	return t, nil
}

// loadDescribed loads a table without asking the catalog for it again.
func loadDescribed(ctx context.Context, t *paimon.Table, d *rest.Table) (*paimon.Table, error) {
	return t.Load(context.WithValue(ctx, describedKey{}, d))
}
