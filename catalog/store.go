package catalog

import (
	"context"
	"errors"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

// DefaultDatabase always exists.
const DefaultDatabase = "default"

// InformationSchema is the database that SQL describes the others in. No catalog holds it.
const InformationSchema = "information_schema"

// PrimaryKeyName is what listings call a table's primary key, for which Paimon stores no name.
func PrimaryKeyName(table string) string { return "PK_" + table }

// ErrView is in the error of asking for a table by a view's name.
var ErrView = errors.New("a view, not a table")

// Store holds a set of databases, and knows no users: statements reach it only through
// a Catalog. It is safe for concurrent use.
type Store interface {
	// Name is the catalog's name in SQL.
	Name() string
	// Databases returns the databases' names, sorted.
	Databases(ctx context.Context) ([]string, error)
	// Database returns a database's own spelling of name, or fault.NotFound with
	// the nearest match.
	Database(ctx context.Context, name string) (string, error)
	// Tables returns the names of a database's tables, sorted, whether or not
	// flightd can read them.
	Tables(ctx context.Context, db string) ([]string, error)
	// Table loads a table's newest schema, or fails with fault.NotFound and the
	// nearest match. The name may go on with $branch_x, a system table's $name, or both.
	Table(ctx context.Context, db, name string) (*paimon.Table, error)
	// CreateDatabase fails with fault.Exists if there is one of that name.
	CreateDatabase(ctx context.Context, name string) error
	// CreateTable fails with fault.Exists if a table or a view has that name: of
	// racing calls, one succeeds.
	CreateTable(ctx context.Context, db, name string, def paimon.Definition) error
	// DraftTable makes a table that no name leads to, until RenameTable gives it the one
	// that it was drafted for. It fails as CreateTable does.
	// With replace, the name may be a table's.
	DraftTable(ctx context.Context, db, name string, def paimon.Definition, replace bool) (*paimon.Table, error)
	// Locate finds a table as Table does, but does not load it: it may be damaged.
	Locate(ctx context.Context, db, name string) (*paimon.Table, error)
	// DropTable deletes a table from Locate, which no reader sees in part.
	DropTable(ctx context.Context, t *paimon.Table) error
	// RenameTable moves a table from Locate. It fails as CreateTable does.
	RenameTable(ctx context.Context, t *paimon.Table, db, name string) error
	// ReplaceTable puts a draft in the place of one from Locate, which it drops.
	ReplaceTable(ctx context.Context, old, draft *paimon.Table) error
	// DropDatabase deletes a database, which must be empty unless cascade is set.
	DropDatabase(ctx context.Context, name string, cascade bool) error

	// Blobs returns a resolver of descriptors into the tables that mayRead accepts.
	Blobs(mayRead func(db, table string) bool) *blob.Resolver

	// Views returns the names of a database's views, sorted. None is a table's too.
	Views(ctx context.Context, db string) ([]string, error)
	// View loads a view, or fails with fault.NotFound and the nearest match.
	View(ctx context.Context, db, name string) (*paimon.View, error)
	// CreateView stores a view that has the given columns. It fails with fault.Exists
	// if a table has that name or, unless it is to be replaced, a view.
	CreateView(ctx context.Context, view *paimon.View, fields []types.Field, replace bool) error
	// DropView fails with fault.NotFound if nothing has that name.
	DropView(ctx context.Context, db, name string) error
}
