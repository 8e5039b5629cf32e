package planner

import (
	"math"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// numberRows adds a column that counts the rows of each partition from 1.
func (b *binder) numberRows(input plan.Node, partition []expr.Expr, order []plan.SortKey) (plan.Node, *expr.Column, error) {
	call, err := expr.NewWindowCall("row_number", false)
	if err != nil {
		return nil, nil, err
	}
	number := b.newColumn(call.String(), call.Type())
	return &plan.Window{
		Unary: plan.Unary{Input: input}, PartitionBy: partition, OrderBy: order,
		Functions: []plan.WindowFunction{{Column: number, Call: call}},
	}, number, nil
}

// limitEach applies a limit to each partition of its input.
func (b *binder) limitEach(limit *plan.Limit, partition []expr.Expr, order []plan.SortKey) (plan.Node, error) {
	node, number, err := b.numberRows(limit.Input, partition, order)
	if err != nil {
		return nil, err
	}
	last := int64(math.MaxInt64)
	if limit.Count != plan.NoLimit && limit.Count < last-limit.Offset {
		last = limit.Offset + limit.Count
	}
	above, err := expr.NewCall(">", number, expr.NewConstant(limit.Offset, types.BigIntType))
	if err != nil {
		return nil, err
	}
	below, err := expr.NewCall("<=", number, expr.NewConstant(last, types.BigIntType))
	return filtered(node, []expr.Expr{above, below}), err
}

// selectDistinctOn keeps the first row, by q's ORDER BY, of those with the same
// DISTINCT ON. Those are bound as more sort keys, as they name things the same way.
func (b *binder) selectDistinctOn(node plan.Node, from *scope, sel *sql.Select, q *sql.Query) (*plan.Output, error) {
	longer := *q
	longer.OrderBy = slices.Concat(q.OrderBy, plan.Map(sel.DistinctOn, func(e sql.Expr) sql.OrderItem {
		return sql.OrderItem{Expr: e}
	}))
	root, err := b.selectFrom(node, from, sel, &longer)
	if err != nil {
		return nil, err
	}
	sort := root.Input.(*plan.Sort)
	written := len(sort.Keys) - len(sel.DistinctOn)
	partition := plan.Map(sort.Keys[written:], func(key plan.SortKey) expr.Expr { return key.Expr })
	sort.Keys = sort.Keys[:written]
	sort.Input, err = b.limitEach(&plan.Limit{Unary: sort.Unary, Count: 1}, partition, slices.Clone(sort.Keys))
	if written == 0 {
		root.Input = sort.Input
	}
	return root, err
}
