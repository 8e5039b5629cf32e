package paimon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// Table is a table as one statement sees it. It is safe for concurrent use.
type Table struct {
	Catalog        string // empty for the main one
	Database, Name string // Name is as in SQL, with any $branch_x and $system
	Branch         string // empty for main
	System         string // the system table that Name asks for, in lower case
	FS             storage.FS
	Dir            string
	Home           string  // where the schemas lie, for a table whose Dir holds only plain files
	Destination    string  // the Dir that a draft is going to have
	Definer        Definer // nil if the files alone hold the schemas
	Keeper         Keeper  // nil if the files alone say what is newest
	Cache          *cache.Cache
	Schema         *Schema // the newest when the table was loaded
	Options        Options // the schema's, and the statement's on top
	travel         Options // those of the statement's that choose a snapshot

	hint *earlyHint // nil unless the table is in an object store
}

func (t *Table) baseName() string {
	name, _, _ := strings.Cut(t.Name, "$")
	return name
}

// NameInCatalog returns db.table, with the branch and the system table that are read.
func (t *Table) NameInCatalog() string {
	name := t.baseName()
	if t.Branch != "" {
		name += "$" + BranchPrefix + t.Branch
	}
	if t.System != "" {
		name += "$" + t.System
	}
	return t.Database + "." + name
}

// wrap names the table in an error, if there is one.
func (t *Table) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", t, err)
}

// Exists reports whether Dir holds a table, readable or not.
func (t *Table) Exists(ctx context.Context) (bool, error) {
	if found, err := t.FS.Exists(ctx, t.numberedPath("schema", 0)); found || err != nil {
		return found, t.wrap(err)
	}
	ids, err := t.schemaIDs(ctx)
	return len(ids) > 0, t.wrap(err)
}

// Load returns a copy of t with the newest schema and its options. It fails
// with fault.NotFound if Dir holds no table.
func (t *Table) Load(ctx context.Context) (*Table, error) {
	loaded, err := t.loadNewest(ctx)
	if err != nil {
		return nil, err
	}
	return loaded.followStoredBranch(ctx)
}

// NewestSchema reads the branch's newest schema, or fails with fault.NotFound.
func (t *Table) NewestSchema(ctx context.Context) (*Schema, error) {
	if t.Definer != nil {
		return t.keptSchema(ctx)
	}
	return t.listedSchema(ctx)
}

// Schemas returns all of the branch's schemas, oldest first.
func (t *Table) Schemas(ctx context.Context) ([]*Schema, error) {
	return readNumbered(ctx, t, "schema", t.readSchema)
}

func (t *Table) withSchema(schema *Schema) *Table {
	changed := *t
	changed.Schema, changed.Options = schema, schema.Options
	return &changed
}

// SchemaByID returns the schema that a snapshot or a data file names.
func (t *Table) SchemaByID(ctx context.Context, id int64) (*Schema, error) {
	if id == t.Schema.ID {
		return t.Schema, nil
	}
	schema, err := t.readSchema(ctx, id)
	return schema, t.wrap(err)
}

func (t *Table) readSchema(ctx context.Context, id int64) (*Schema, error) {
	name := t.numberedPath("schema", id)
	data, err := t.readReferenced(ctx, name)
	if err != nil {
		return nil, err
	}
	schema, err := cache.Load(t.Cache, cache.Key{Kind: "schema", File: string(data)}, func() (*Schema, int64, error) {
		schema, err := parseSchema(data)
		return schema, 2 * int64(len(data)), err
	})
	if err == nil && schema.ID != id {
		err = fmt.Errorf("it holds schema %d", schema.ID)
	}
	if err != nil {
		return nil, damaged(name, err)
	}
	return schema, nil
}

// numberedPath is the path of a schema or a snapshot.
func (t *Table) numberedPath(kind string, id int64) string {
	return path.Join(t.branchDir(), kind, kind+"-"+strconv.FormatInt(id, 10))
}

// listNumbered returns the ids of the schemas or the snapshots, ascending.
func (t *Table) listNumbered(ctx context.Context, kind string) ([]int64, error) {
	names, err := t.listNamed(ctx, t.branchDir(), kind)
	var ids []int64
	for _, digits := range names {
		if id, err := strconv.ParseUint(digits, 10, 63); err == nil {
			ids = append(ids, int64(id))
		}
	}
	slices.Sort(ids)
	return ids, err
}

// readNumbered reads all that listNumbered finds.
func readNumbered[T any](ctx context.Context, t *Table, kind string, read func(context.Context, int64) (T, error)) ([]T, error) {
	ids, err := t.listNumbered(ctx, kind)
	if err != nil {
		return nil, t.wrap(err)
	}
	items, err := readListed(ids, func(id int64) (T, error) { return read(ctx, id) })
	return items, t.wrap(err)
}

// readReferenced reads a file that other metadata says is there.
func (t *Table) readReferenced(ctx context.Context, name string) ([]byte, error) {
	data, err := storage.ReadFile(ctx, t.FS, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing(name)
	}
	return data, err
}

func missing(name string) error {
	return fault.Corruptf("%s: %w", name, fs.ErrNotExist)
}

// damaged names the file whose contents gave err. A refusal stays a refusal.
func damaged(name string, err error) error {
	if fault.KindOf(err) == fault.Unsupported {
		return fmt.Errorf("%s: %w", name, err)
	}
	return fault.Corruptf("%s is damaged: %w", name, err)
}

func checkSize(name string, size, recorded int64) error {
	if size != recorded {
		return damaged(name, fmt.Errorf("it has %d bytes, but %d were committed", size, recorded))
	}
	return nil
}

// checkFileName keeps a name from metadata inside the directory it belongs in.
func checkFileName(name string) error {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\\\x00") {
		return fault.Corruptf("the metadata holds %q, which is not a file name", name)
	}
	return nil
}
