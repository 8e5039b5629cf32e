package planner

import (
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
)

// maxTablesOfAllRows is MaxTables for all the rows of a query's parameters together.
const maxTablesOfAllRows = 8 * MaxTables

// queryEachRow binds a query once for each row of parameters. The results follow
// one another, each in its own order, and all see the same snapshots.
func (b *binder) queryEachRow(q *sql.Query) (*plan.Output, error) {
	if b.params == nil || b.params.Len == 1 {
		return b.query(q)
	}
	union := &plan.Union{InOrder: true}
	var results []plan.Result
	tables := 0
	for row := range b.params.Len {
		b.useParamRow(row)
		root, err := b.query(q)
		if err != nil {
			return nil, err
		}
		if tables += b.tables; tables > maxTablesOfAllRows {
			return nil, fault.New(fault.Limit, "this query takes at most %d rows of parameters at a time, but got %d",
				row, b.params.Len)
		}
		if row > 0 && len(root.Results) != len(results) {
			return nil, invalid(q, "row %d of the parameters gives the query other columns than the first", row+1)
		}
		results = root.Results
		union.Branches = append(union.Branches, plan.Branch{Input: root.Input, Values: asExprs(root.Columns())})
	}
	for i := range results {
		if err := b.addUnionColumn(union, results[i].Name); err != nil {
			return nil, at(q, err)
		}
		results[i].Column = union.Header[i]
	}
	return &plan.Output{Unary: plan.Unary{Input: union}, Results: results}, nil
}
