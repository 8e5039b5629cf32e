package planner

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const queriesDatabase, queriesTable = "sys", "queries"

// queryFields are the columns of sys.queries.
var queryFields = slices.Concat(
	types.FieldsOf(types.BigIntType, "id"),
	textFields("user_name", "client", "kind", "state"),
	types.FieldsOf(paimon.InstantType, "started"),
	types.FieldsOf(types.BigIntType, "elapsed_ms", "row_count", "memory_bytes"),
	textFields("text"),
)

// QueryLister makes the rows of sys.queries.
type QueryLister interface{ AppendQueries(out *vector.Batch) }

// IsQueriesTable reports whether a name is that of the table of running statements.
func IsQueriesTable(database, table string) bool {
	return strings.EqualFold(database, queriesDatabase) && strings.EqualFold(table, queriesTable)
}

func (b *binder) queries(ref *sql.Table, c catalog.Catalog) (plan.Node, *scope, error) {
	node, s, err := b.virtualTable(ref, c, queriesDatabase, queriesTable, queryFields)
	if err == nil && b.Queries != nil && !b.describing() {
		b.Queries.AppendQueries(node.Rows)
	}
	return node, s, err
}
