package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// pushFilters moves each conjunct as far down as it can go, at best into a scan.
func pushFilters(node plan.Node) plan.Node {
	if filter, ok := node.(*plan.Filter); ok {
		return push(filter.Conjuncts, filter.Input)
	}
	return node
}

// push returns node with conjuncts applied after the filters that it has.
func push(conjuncts []expr.Expr, node plan.Node) plan.Node {
	var below []expr.Expr
	switch node := node.(type) {
	case *plan.Scan:
		node.Filters = append(node.Filters, conjuncts...)
		return node
	case *plan.Filter:
		return push(append(node.Conjuncts, conjuncts...), node.Input)
	case *plan.Sort:
		below, conjuncts = conjuncts, nil
	case *plan.Project:
		below, conjuncts = splitByPassing(conjuncts, node.Definitions)
	case *plan.Aggregate:
		if len(node.Keys) > 0 { // without keys it yields a row even of no input
			below, conjuncts = splitByPassing(conjuncts, node.Keys)
		}
	}
	if len(below) > 0 {
		input := node.Inputs()[0]
		*input = push(below, *input)
	}
	if len(conjuncts) == 0 {
		return node
	}
	return &plan.Filter{Unary: plan.Unary{Input: node}, Conjuncts: conjuncts}
}

// splitByPassing separates the conjuncts that read only columns which pass a node
// unchanged. One that can fail does not overtake another, which may be its guard.
func splitByPassing(conjuncts []expr.Expr, definitions plan.Definitions) (below, above []expr.Expr) {
	passes := map[expr.ColumnID]bool{}
	for _, d := range definitions {
		passes[d.Column.ID] = d.Passes()
	}
	for _, conjunct := range conjuncts {
		computed := slices.ContainsFunc(expr.Columns(conjunct), func(id expr.ColumnID) bool { return !passes[id] })
		if computed || len(above) > 0 && canFail(conjunct) {
			above = append(above, conjunct)
		} else {
			below = append(below, conjunct)
		}
	}
	return below, above
}
