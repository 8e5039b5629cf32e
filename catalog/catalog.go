package catalog

import (
	"context"

	"github.com/flightd/flightd/internal/paimon"
)

// DefaultDatabase always exists.
const DefaultDatabase = "default"

// Catalog is a set of databases. It is safe for concurrent use.
type Catalog interface {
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
	// CreateTable fails with fault.Exists if there is one of that name: of racing
	// calls, one succeeds.
	CreateTable(ctx context.Context, db, name string, def paimon.Definition) error
}
