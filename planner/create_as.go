package planner

import (
	"context"
	"fmt"

	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// ColumnsFor returns the columns of a table that is to hold a query's rows. They
// may all be NULL, as in Spark and DuckDB.
func (p Planner) ColumnsFor(ctx context.Context, q *sql.Query, params *vector.Batch) ([]types.Field, error) {
	root, err := p.newBinder(ctx, params).query(q)
	if err != nil {
		return nil, err
	}
	fields := make([]types.Field, len(root.Results))
	for i, result := range root.Results {
		if opaque := result.Column.Type().Find(types.Opaque); opaque != nil {
			return nil, fmt.Errorf("column %q: %w", result.Name, unsupported(q, "writing type %s", opaque.Name()))
		}
		fields[i] = types.Field{Name: result.Name, Type: concrete(result.Column.Type()).WithNotNull(false)}
	}
	return fields, nil
}
