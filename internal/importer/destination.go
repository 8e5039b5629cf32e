package importer

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// Destination is a warehouse or a server. Its errors keep the kinds NotFound and Exists.
type Destination interface {
	// Query runs a statement of any kind, and returns its few rows.
	Query(ctx context.Context, text string) ([][]types.Value, error)
	// Load returns an error of l.Rows as it is, and only once nothing is left of the load.
	Load(ctx context.Context, l engine.Load) (rows int64, err error)
}

// Table names a table. Its catalog may be empty.
type Table struct{ Catalog, Database, Name string }

// ParseTable reads the command's last argument, and refuses what is more likely a source.
func ParseTable(text string) (Table, error) {
	parts := strings.Split(text, ".") // so that a keyword or a dash needs no quotes
	if strings.ContainsAny(text, "\"`") {
		name, _ := sql.ParseName(text) // a malformed one has no parts
		parts = name.Parts()
	}
	switch _, err := os.Stat(text); {
	case err == nil && len(parts) > 1, formatByName(text) != "":
		return Table{}, fault.Invalidf("the last argument must be a table, as in shop.orders, but %q looks like a file; "+
			`a table of such a name is written in quotes, as in 'shop."csv"'`, text)
	case len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, ""):
		return Table{}, fault.Invalidf("the last argument must be DATABASE.TABLE, as in shop.orders, not %q", text)
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	return Table{parts[0], parts[1], parts[2]}, nil
}

// String spells the table for SQL.
func (t Table) String() string { return t.database() + "." + spell(t.Name) }

func (t Table) database() string {
	if t.Catalog == "" {
		return spell(t.Database)
	}
	return spell(t.Catalog) + "." + spell(t.Database)
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// spell quotes a name only if it must.
func spell(name string) string {
	if _, _, err := sql.Parse("SELECT 1 FROM " + name); err == nil && plainName.MatchString(name) {
		return name
	}
	return sql.QuoteName(name)
}

// target is a table that is appended to.
type target struct {
	fields     []types.Field
	primaryKey []string
	hasDefault map[string]bool
}

// findTarget reports whether the table exists, and takes its columns if the rows are to join it.
func (j *job) findTarget(ctx context.Context) (exists bool, err error) {
	rows, err := j.to.Query(ctx, "DESCRIBE "+j.Table.String())
	switch {
	case fault.KindOf(err) == fault.NotFound:
		return false, nil
	case err != nil:
		return false, err
	case j.IfExists == engine.Fail:
		return true, fault.New(fault.Exists, "table %s exists; give --append to add the rows to it, or --replace to put a new table in its place", j.Table)
	case j.IfExists == engine.Replace:
		return true, nil
	}
	j.target = &target{}
	var partitionBy []string
	for _, row := range rows {
		var name, spelled string
		var isKey, isPartition bool
		if len(row) >= 5 {
			name, _ = row[0].(string)
			spelled, _ = row[1].(string)
			isKey, isPartition = row[3] == true, row[4] == true
		}
		t, err := engine.ParseColumnType(spelled)
		if err != nil {
			return true, fmt.Errorf("table %s: column %q: %w", j.Table, name, err)
		}
		j.target.fields = append(j.target.fields, types.Field{Name: name, Type: t.WithNotNull(row[2] == false)})
		if isKey {
			j.target.primaryKey = append(j.target.primaryKey, name)
		}
		if isPartition {
			partitionBy = append(partitionBy, name)
		}
	}
	switch { // so that one command can both make a table and add to it
	case !agrees(j.PrimaryKey, j.target.primaryKey):
		return true, fault.Invalidf("--primary-key cannot change that of %s, which is %q", j.Table, j.target.primaryKey)
	case !agrees(j.PartitionBy, partitionBy):
		return true, fault.Invalidf("--partition-by cannot change the partitions of %s, which are %q", j.Table, partitionBy)
	case len(j.Options) > 0:
		return true, fault.Invalidf("--option describes a new table, but %s exists; ALTER TABLE changes its options", j.Table)
	}
	j.target.hasDefault, err = j.findDefaults(ctx)
	return true, err
}

// findDefaults returns the columns in which the table replaces NULL.
func (j *job) findDefaults(ctx context.Context) (map[string]bool, error) {
	rows, err := j.to.Query(ctx, "SHOW CREATE TABLE "+j.Table.String())
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	text, _ := rows[0][0].(string)
	tree, _, err := sql.Parse(text)
	names := map[string]bool{}
	if create, ok := tree.(*sql.CreateTable); ok {
		for _, c := range create.Columns {
			names[c.Name.Name] = c.Default != nil
		}
	}
	return names, err
}

// agrees reports whether the columns that a flag lists, if any, are the table's.
func agrees(given, stored []string) bool {
	return len(given) == 0 || len(given) == len(stored) && !slices.ContainsFunc(stored, func(name string) bool { return find(given, name) < 0 })
}

// ensureDatabase makes the table's database if it is missing. undo then drops it, unless another has put a table there.
func (j *job) ensureDatabase(ctx context.Context) (undo func(), err error) {
	database := j.Table.database()
	if _, err := j.to.Query(ctx, "SHOW TABLES FROM "+database); fault.KindOf(err) != fault.NotFound {
		return func() {}, err
	}
	ctx = context.WithoutCancel(ctx)
	if _, err := j.to.Query(ctx, "CREATE DATABASE "+database); fault.KindOf(err) == fault.Exists {
		return func() {}, nil
	} else if err != nil {
		return nil, err
	}
	j.sayf("Creating the database %s.", database)
	return func() {
		if _, err := j.to.Query(ctx, "DROP DATABASE "+database); err != nil {
			j.sayf("The database %s stays: %v", database, err)
		}
	}, nil
}

// countStored serves only a remark, so it has no error.
func (j *job) countStored(ctx context.Context) (rows int64, ok bool) {
	if result, err := j.to.Query(ctx, "SELECT count(*) FROM "+j.Table.String()); err == nil && len(result) == 1 {
		rows, ok = result[0][0].(int64)
	}
	return rows, ok
}
