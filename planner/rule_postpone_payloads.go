package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// postponePayloads moves a value that reads BLOBs, such as a hash, above a node that has no
// use for it, so that it is computed only for the rows that a filter or a limit leaves.
func postponePayloads(node plan.Node) plan.Node {
	switch node.(type) {
	case *plan.Limit, *plan.Sort, *plan.Filter, *plan.Project:
	default:
		return node
	}
	below, ok := (*node.Inputs()[0]).(*plan.Project)
	if !ok || !slices.ContainsFunc(below.Definitions.Values(), expr.ReadsPayloads) {
		return node
	}
	above, isProject := node.(*plan.Project)
	if !isProject {
		above = &plan.Project{Unary: plan.Unary{Input: node}, Definitions: plan.Map(node.Columns(), passed)}
	}
	var kept, inputs plan.Definitions
	for _, d := range below.Definitions {
		at := slices.IndexFunc(above.Definitions, func(user plan.Definition) bool {
			return plan.Definition{Column: d.Column, Expr: user.Expr}.Passes()
		})
		uses := countUses(above, d.Column)
		if !isProject {
			uses += countUses(node, d.Column)
		}
		if at < 0 || uses > 1 || !expr.ReadsPayloads(d.Expr) || expr.Volatile(d.Expr) {
			kept = append(kept, d)
			continue
		}
		above.Definitions[at].Expr = d.Expr
		expr.Walk(d.Expr, func(e expr.Expr) bool {
			if column, ok := e.(*expr.Column); ok {
				inputs = append(inputs, passed(column))
			}
			return true
		})
	}
	if len(kept) == len(below.Definitions) {
		return node
	}
	for _, input := range inputs {
		if !slices.Contains(plan.IDs(kept.Columns()), input.Column.ID) {
			kept = append(kept, input)
		}
	}
	below.Definitions = kept
	return above
}

func passed(c *expr.Column) plan.Definition { return plan.Definition{Column: c, Expr: c} }

// countUses is the number of a node's expressions that read a column.
func countUses(node plan.Node, column *expr.Column) (uses int) {
	for _, e := range node.Exprs() {
		if slices.Contains(expr.Columns(*e), column.ID) {
			uses++
		}
	}
	return uses
}
