package planner

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// round is what a CTE's name means in the last operand of its own UNION.
type round struct {
	with    *plan.With
	results []plan.Result
	read    bool
}

// recursion binds the UNION of a CTE of WITH RECURSIVE, whose types are those of
// its first operand. If the second does not read the CTE, it is a plain UNION.
func (b *binder) recursion(c *cte, op *sql.SetOp) (plan.Node, *scope, error) {
	first, err := b.operand(op.Left)
	if err != nil {
		return nil, nil, err
	}
	results := slices.Clone(first.Results)
	if err := rename(results, sql.Alias{Name: c.Name, Columns: c.Columns}); err != nil {
		return nil, nil, err
	}
	var columns []*expr.Column
	for i, r := range results {
		t := concrete(r.Column.Type())
		if t.IsText() {
			t = types.StringType
		}
		columns = append(columns, b.newColumn(r.Name, cast.Nullable(t)))
		results[i] = plan.Result{Name: r.Name, Column: columns[i]}
	}
	previous := &round{results: results, with: &plan.With{
		Name: c.Name.Name, Definition: &plan.Values{Header: columns, Rows: vector.NewBatch(plan.Fields(columns))},
	}}
	c.previousRound = previous
	next, err := b.operand(op.Right)
	if c.previousRound = nil; err != nil {
		return nil, nil, err
	}
	if !previous.read {
		return b.combine(op, []*plan.Output{first, next})
	}
	switch q := c.Query; {
	case q.OrderBy != nil || q.OrderByAll != nil || q.Limit != nil || q.Offset != nil:
		return nil, nil, invalid(q, "a recursive query cannot have ORDER BY, LIMIT or OFFSET")
	case slices.ContainsFunc(asExprs(columns), holdsBlob):
		return nil, nil, unsupported(op, "a BLOB in a recursive query")
	}
	node := &plan.Recursion{Previous: previous.with, Distinct: !op.All}
	node.Header = plan.Map(columns, b.renamed)
	if node.Branches, err = branches(op, []*plan.Output{first, next}); err != nil {
		return nil, nil, err
	}
	for _, branch := range node.Branches {
		for i, column := range columns {
			if branch.Values[i], err = expr.Cast(branch.Values[i], column.Type(), false); err != nil {
				return nil, nil, at(op, fmt.Errorf("column %q: %w", column.Name, err))
			}
		}
	}
	return node, headerScope(node.Header), nil
}

// recursiveCTE returns the CTE that is being bound as op, if it may read itself.
func (b *binder) recursiveCTE(op *sql.SetOp) *cte {
	for c := b.ctes; c != nil && op.Op == sql.Union; c = c.previous {
		if c.recursive && c.Query.Body == op {
			return c
		}
	}
	return nil
}
