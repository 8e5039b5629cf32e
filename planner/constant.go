package planner

import (
	"context"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Constant evaluates an expression without columns, for the first row of params.
// An error says that it stands in clause.
func (p Planner) Constant(ctx context.Context, e sql.Expr, clause string, t *types.Type, params *vector.Batch) (
	types.Value, error,
) {
	return p.newBinder(ctx, params).constant(e, clause, t)
}

// Partition returns the values that a partition's description gives, by the columns' own names.
func (p Planner) Partition(ctx context.Context, t *paimon.Table, spec []sql.Argument) (map[string]types.Value, error) {
	values := map[string]types.Value{}
	for _, item := range spec {
		var column *types.Field
		for _, f := range t.Schema.PartitionFields() {
			if f.Name == item.Name.Name || column == nil && strings.EqualFold(f.Name, item.Name.Name) {
				column = &f
			}
		}
		if column == nil {
			return nil, fault.Invalidf("table %s: %q is not a partition column%s", t, item.Name.Name,
				fault.Suggest(item.Name.Name, t.Schema.PartitionKeys))
		}
		if _, twice := values[column.Name]; twice {
			return nil, fault.Invalidf("a partition gives column %q twice", column.Name)
		}
		value, err := p.Constant(ctx, item.Value, "PARTITION", column.Type.WithNotNull(false), nil)
		if err != nil {
			return nil, err
		}
		values[column.Name] = value
	}
	return values, nil
}
