package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/restclient"
	"github.com/flightd/flightd/mergeread"
)

// draftPrefix begins the name under which a table is filled, and goes on with the time.
// The protocol has no hidden tables, so only flightd's listings leave these out.
const draftPrefix = "flightd_draft_"

func isDraftName(name string) bool { return strings.HasPrefix(strings.ToLower(name), draftPrefix) }

func uniqueName(prefix string) string { return prefix + strings.ToLower(rand.Text()[:12]) }

func (c *REST) change(ctx context.Context, change restclient.Change) error {
	_, err := c.client.Change(ctx, change)
	return err
}

func (c *REST) lookUpDatabase(ctx context.Context, name string) error {
	return c.client.Get(ctx, nil, "databases", name)
}

// CreateDatabase implements Store.
func (c *REST) CreateDatabase(ctx context.Context, name string) error {
	if err := checkNewDatabase(ctx, c, name); err != nil {
		return err
	}
	return c.createDatabase(ctx, name)
}

func (c *REST) createDatabase(ctx context.Context, name string) error {
	return c.change(ctx, restclient.Change{
		Path: []string{"databases"}, Body: rest.CreateDatabase{Name: name, Options: map[string]string{}},
		Made: func() (bool, error) { return found(c.lookUpDatabase(ctx, name)) },
	})
}

// DropDatabase implements Store. A catalog drops whatever the database holds, so one
// that another engine fills at this moment goes too.
func (c *REST) DropDatabase(ctx context.Context, name string, cascade bool) error {
	name, err := c.Database(ctx, name)
	if err != nil {
		return err
	}
	if name == DefaultDatabase {
		return fault.Invalidf("the database %q cannot be dropped", name)
	}
	if !cascade {
		if err := checkEmpty(ctx, c, name); err != nil {
			return err
		}
	}
	return c.change(ctx, restclient.Change{
		Method: http.MethodDelete, Path: []string{"databases", name},
		Made: func() (bool, error) { return gone(c.lookUpDatabase(ctx, name)) },
	})
}

// claim prepares for a new table or view. It returns the database's own spelling, and
// what has the name, at most in another case.
func (c *REST) claim(ctx context.Context, kind, db, name string) (_ string, owner Object, err error) {
	if err := checkNewName(kind, name); err != nil {
		return "", owner, err
	}
	if isDraftName(name) {
		return "", owner, fault.Invalidf("names that begin with %s are reserved", draftPrefix)
	}
	if db, err = c.Database(ctx, db); err != nil {
		return "", owner, err
	}
	if db == DefaultDatabase && fault.KindOf(c.lookUpDatabase(ctx, db)) == fault.NotFound {
		if err := c.createDatabase(ctx, db); err != nil && fault.KindOf(err) != fault.Exists {
			return "", owner, err
		}
	}
	tables, views, err := c.names(ctx, db)
	if same := matches(name, tables); len(same) > 0 {
		owner = Object{same[0], false}
	} else if same := matches(name, views); len(same) > 0 {
		owner = Object{same[0], true}
	}
	return db, owner, err
}

// CreateTable implements Store.
func (c *REST) CreateTable(ctx context.Context, db, name string, def paimon.Definition) error {
	db, owner, err := c.claim(ctx, "table", db, name)
	if err != nil {
		return err
	}
	if owner.Name != "" {
		return taken(db, owner.Name, owner.IsView)
	}
	schema, err := c.firstSchema(ctx, def)
	if err == nil {
		err = c.create(ctx, rest.Identifier{Database: db, Object: name}, schema)
	}
	if err != nil {
		return fmt.Errorf("table %s.%s: %w", db, name, err)
	}
	return nil
}

// firstSchema applies the catalog's table-default.* options, and the checks of a new table.
func (c *REST) firstSchema(ctx context.Context, def paimon.Definition) (*paimon.Schema, error) {
	if _, ok := def.Options["path"]; ok { // it could lead to the files of a table that the user may not read
		return nil, fault.Unsupportedf("creating an external table (the option 'path')")
	}
	merged, _, err := c.client.Options(ctx)
	if err != nil {
		return nil, err
	}
	options := map[string]string{}
	for key, value := range merged {
		if key, ok := strings.CutPrefix(key, "table-default."); ok {
			options[key] = value
		}
	}
	maps.Copy(options, def.Options)
	def.Options = options
	schema, err := def.Schema()
	if err != nil {
		return nil, err
	}
	return schema, mergeread.CheckFunctions(schema)
}

func (c *REST) create(ctx context.Context, id rest.Identifier, s *paimon.Schema) error {
	fields, err := s.MarshalFields()
	if err != nil {
		return err
	}
	if s.Options.IsObjectTable() {
		fields = []byte("[]")
	}
	body := rest.CreateTable{Identifier: id, Schema: rest.Schema{
		Fields: fields, PartitionKeys: append([]string{}, s.PartitionKeys...), PrimaryKeys: append([]string{}, s.PrimaryKeys...),
		Options: s.Options,
	}}
	if s.Comment != "" {
		body.Schema.Comment = &s.Comment
	}
	return c.change(ctx, restclient.Change{Path: []string{"databases", id.Database, "tables"}, Body: body, Made: func() (bool, error) {
		t, err := c.load(ctx, id)
		there, err := found(err)
		return there && isLike(t.Schema, s), err
	}})
}

// load loads a table or a draft whose names are exact.
func (c *REST) load(ctx context.Context, id rest.Identifier) (*paimon.Table, error) {
	d, err := c.describe(ctx, id)
	if err != nil {
		return nil, err
	}
	t, err := c.handle(ctx, id, d)
	if err != nil {
		return nil, err
	}
	return loadDescribed(ctx, t, d)
}

// DraftTable implements Store.
func (c *REST) DraftTable(ctx context.Context, db, name string, def paimon.Definition, replace bool) (*paimon.Table, error) {
	db, owner, err := c.claim(ctx, "table", db, name)
	if err != nil {
		return nil, err
	}
	if owner.Name != "" && (owner.IsView || !replace) {
		return nil, taken(db, owner.Name, owner.IsView)
	}
	t, err := c.draft(ctx, db, def)
	if err != nil {
		return nil, fmt.Errorf("table %s.%s: %w", db, name, err)
	}
	t.Name = name
	return t, nil
}

func (c *REST) draft(ctx context.Context, db string, def paimon.Definition) (*paimon.Table, error) {
	schema, err := c.firstSchema(ctx, def)
	if err != nil {
		return nil, err
	}
	// Their files hold their own paths, and a catalog may move a table that it renames.
	if iceberg := schema.Options["metadata.iceberg.storage"]; schema.HasPacks() || iceberg != "" && iceberg != "disabled" {
		return nil, fault.New(fault.Unsupported, "creating and filling a table in one step is not supported in a REST catalog "+
			"if it has Iceberg metadata, or a primary key and BLOBs; create it and then insert")
	}
	c.dropOldDrafts(ctx, db)
	id := rest.Identifier{Database: db, Object: uniqueName(fmt.Sprint(draftPrefix, time.Now().Unix(), "_"))}
	if err := c.create(ctx, id, schema); err != nil {
		return nil, err
	}
	t, err := c.load(ctx, id)
	if err != nil {
		err = errors.Join(err, c.dropByName(context.WithoutCancel(ctx), id))
	}
	return t, err
}

// dropByName is for the unique names that flightd makes up.
func (c *REST) dropByName(ctx context.Context, id rest.Identifier) error {
	return c.change(ctx, restclient.Change{Method: http.MethodDelete, Path: tablePath(id), Made: func() (bool, error) {
		_, err := c.describe(ctx, id)
		return gone(err)
	}})
}

func (c *REST) dropOldDrafts(ctx context.Context, db string) {
	names, err := c.tables(ctx, db)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, draftPrefix) }) {
		digits, _, _ := strings.Cut(name[len(draftPrefix):], "_")
		if made, _ := strconv.ParseInt(digits, 10, 64); made > 0 && time.Since(time.Unix(made, 0)) > draftLifetime {
			err = errors.Join(err, c.dropByName(ctx, rest.Identifier{Database: db, Object: name}))
		}
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("unfinished tables stay behind", "error", err)
	}
}

// DropTable implements Store.
func (c *REST) DropTable(ctx context.Context, t *paimon.Table) error {
	k := keeperOf(t)
	err := k.change(ctx, restclient.Change{Method: http.MethodDelete, Path: tablePath(k.name), Made: func() (bool, error) {
		_, err := k.describe(ctx, "")
		return gone(err)
	}})
	if err != nil {
		return fmt.Errorf("dropping table %s: %w", t, err)
	}
	return nil
}

// RenameTable implements Store.
func (c *REST) RenameTable(ctx context.Context, t *paimon.Table, db, name string) error {
	db, owner, err := c.claim(ctx, "table", db, name)
	if err != nil {
		return err
	}
	k := keeperOf(t)
	if owner.Name != "" && (db != k.name.Database || owner.Name != k.name.Object || name == owner.Name) { // else only the case changes
		return taken(db, owner.Name, owner.IsView)
	}
	if _, err = k.describe(ctx, ""); err == nil {
		err = c.rename(ctx, k, k.name, rest.Identifier{Database: db, Object: name})
	}
	if err != nil {
		return fmt.Errorf("renaming table %s: %w", t, err)
	}
	return nil
}

// rename moves k's table, which is known by its id afterwards.
func (c *REST) rename(ctx context.Context, k *keeper, from, to rest.Identifier) error {
	return c.change(ctx, restclient.Change{
		Path: []string{"tables", "rename"}, Body: rest.Rename{Source: from, Destination: to},
		Made: func() (bool, error) {
			d, err := c.describe(ctx, to)
			there, err := found(err)
			return there && d.ID == k.idOf("", "") && (d.Name == to.Object || !strings.EqualFold(from.Object, to.Object)), err
		},
	})
}

// ReplaceTable implements Store. Between its two renames the old table has another name,
// under which a crash leaves it.
func (c *REST) ReplaceTable(ctx context.Context, old, draft *paimon.Table) error {
	ctx = context.WithoutCancel(ctx)
	was, next := keeperOf(old), keeperOf(draft)
	aside := rest.Identifier{Database: old.Database, Object: uniqueName("replaced_")}
	_, err := was.describe(ctx, "")
	if err == nil {
		err = c.rename(ctx, was, was.name, aside)
	}
	isAside := errors.Is(err, paimon.ErrUnsure)
	if err == nil {
		if err = c.rename(ctx, next, next.name, was.name); err != nil {
			isAside = c.rename(ctx, was, aside, was.name) != nil
		}
	}
	switch {
	case isAside:
		return fmt.Errorf("replacing table %s: the old table may be left as %s: %w", old, aside.Object, err)
	case err != nil:
		return fmt.Errorf("replacing table %s: %w", old, err)
	}
	if err := c.dropByName(ctx, aside); err != nil {
		slog.Warn("a replaced table stays", "table", old, "as", aside.Object, "error", err)
	}
	return nil
}
