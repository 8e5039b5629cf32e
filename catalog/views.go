package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
)

// Paimon's filesystem catalog has no views. Ours are <database>.db/.views/<view>.json:
// pypaimon passes over a directory with a leading dot, and Java over one without a schema.
const (
	viewDir           = ".views"
	viewSuffix        = ".json"
	maxViewNameLength = paimon.MaxNameLength - len(viewSuffix)
)

func viewPath(db, name string) string { return path.Join(db+databaseSuffix, viewDir, name+viewSuffix) }

// viewFiles returns the sorted names of the views that a database, whose name is exact, has files for.
func (c *Filesystem) viewFiles(ctx context.Context, db string) ([]string, error) {
	names, err := c.entries(ctx, path.Join(db+databaseSuffix, viewDir), viewSuffix, false)
	if err != nil {
		return nil, fmt.Errorf("listing the views of database %q: %w", db, err)
	}
	return names, nil
}

// Views implements Store.
func (c *Filesystem) Views(ctx context.Context, db string) ([]string, error) {
	db, err := c.Database(ctx, db)
	if err != nil {
		return nil, err
	}
	names, err := c.viewFiles(ctx, db)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	// Another engine, which sees no views, may have made a table of the same name.
	hiding, err := c.tables(ctx, db, func(name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found
	})
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(hiding, name) }), err
}

// findView returns the database's and the view's own spellings.
func (c *Filesystem) findView(ctx context.Context, db, name string) (string, string, error) {
	db, err := c.Database(ctx, db)
	if err != nil {
		return "", "", err
	}
	names, err := c.viewFiles(ctx, db)
	if err != nil {
		return "", "", err
	}
	if len(matches(name, names)) == 0 {
		if tables, _ := c.tables(ctx, db, sameIgnoringCase(name)); len(tables) > 0 {
			return "", "", errIsTable(db, tables[0])
		}
	}
	name, err = pick(describe("view", db, name), name, names)
	return db, name, err
}

// View implements Store.
func (c *Filesystem) View(ctx context.Context, db, name string) (*paimon.View, error) {
	db, name, err := c.findView(ctx, db, name)
	if err != nil {
		return nil, err
	}
	data, err := storage.ReadFile(ctx, c.fs, viewPath(db, name))
	if err != nil {
		return nil, viewError(db, name, err)
	}
	return paimon.ParseView(db, name, data)
}

// CreateView implements Store.
func (c *Filesystem) CreateView(ctx context.Context, view *paimon.View, fields []types.Field, replace bool) error {
	name := view.Name
	if len(name) > maxViewNameLength {
		return fault.Invalidf("a view name may have at most %d bytes, not %d", maxViewNameLength, len(name))
	}
	if err := checkNewName("view", name); err != nil {
		return err
	}
	db, err := c.Database(ctx, view.Database)
	if err != nil {
		return err
	}
	data, err := view.Marshal(fields)
	if err != nil {
		return viewError(db, name, err)
	}
	c.naming.Lock()
	defer c.naming.Unlock()
	switch owner, isView, err := c.ownerOf(ctx, db, name); {
	case err != nil:
		return err
	case owner != "" && (!isView || !replace):
		return taken(db, owner, isView)
	case owner != "":
		name = owner
	}
	if replace {
		return viewError(db, name, c.fs.Overwrite(ctx, viewPath(db, name), data))
	}
	return viewError(db, name, c.fs.Publish(ctx, viewPath(db, name), data))
}

// DropView implements Store.
func (c *Filesystem) DropView(ctx context.Context, db, name string) error {
	db, name, err := c.findView(ctx, db, name)
	if err != nil {
		return err
	}
	return viewError(db, name, c.fs.Retract(ctx, viewPath(db, name)))
}

// viewError words what storage says about a view's file.
func viewError(db, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrExist):
		return taken(db, name, true)
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.NotFound, "view %q not found", db+"."+name)
	}
	return fmt.Errorf("view %s.%s: %w", db, name, err)
}

// ownerOf returns the table or view whose name differs from name at most by case, or "".
func (c *Filesystem) ownerOf(ctx context.Context, db, name string) (owner string, isView bool, err error) {
	tables, err := c.tables(ctx, db, sameIgnoringCase(name))
	if found := matches(name, tables); len(found) > 0 {
		return found[0], false, nil
	}
	if err != nil {
		return "", false, err
	}
	views, err := c.viewFiles(ctx, db)
	if found := matches(name, views); len(found) > 0 {
		return found[0], true, nil
	}
	return "", false, err
}

func taken(db, name string, isView bool) error {
	kind := "table"
	if isView {
		kind = "view"
	}
	return fault.New(fault.Exists, "%s %s.%s already exists", kind, db, name)
}

// Object is a table or a view.
type Object struct {
	Name   string
	IsView bool
}

// Lister is a Catalog or a Store.
type Lister interface {
	Tables(ctx context.Context, db string) ([]string, error)
	Views(ctx context.Context, db string) ([]string, error)
}

// Objects returns a database's tables and views, sorted by name.
func Objects(ctx context.Context, c Lister, db string) ([]Object, error) {
	tables, err := c.Tables(ctx, db)
	if err != nil {
		return nil, err
	}
	views, err := c.Views(ctx, db)
	var objects []Object
	for i, name := range slices.Concat(tables, views) {
		objects = append(objects, Object{name, i >= len(tables)})
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
	return objects, err
}
