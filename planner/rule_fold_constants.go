package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// foldConstants finishes what expr.NewCall does within one expression: it folds
// a derived table's constant columns into a filter on them, drops the conjuncts
// that are true, and replaces what can yield no row, so that nothing is read.
func foldConstants(node plan.Node) plan.Node {
	switch node := node.(type) {
	case *plan.Limit:
		if node.Count == 0 {
			return noRows(node)
		}
	case *plan.Filter:
		return foldFilter(node)
	}
	return node
}

func foldFilter(filter *plan.Filter) plan.Node {
	var kept []expr.Expr
	for _, conjunct := range filter.Conjuncts {
		if project, ok := filter.Input.(*plan.Project); ok {
			conjunct = inlineConstants(conjunct, project.Definitions)
		}
		if constant, ok := conjunct.(*expr.Constant); !ok {
			kept = append(kept, conjunct)
		} else if constant.Value != true {
			return noRows(filter)
		}
	}
	if filter.Conjuncts = kept; kept == nil {
		return filter.Input
	}
	return filter
}

func inlineConstants(e expr.Expr, definitions plan.Definitions) expr.Expr {
	constants := map[expr.ColumnID]expr.Expr{}
	for _, d := range definitions {
		if _, ok := d.Expr.(*expr.Constant); ok {
			constants[d.Column.ID] = d.Expr
		}
	}
	if !slices.ContainsFunc(expr.Columns(e), func(id expr.ColumnID) bool { return constants[id] != nil }) {
		return e
	}
	return expr.Fold(expr.Transform(e, func(e expr.Expr) expr.Expr {
		if column, ok := e.(*expr.Column); ok {
			return constants[column.ID]
		}
		return nil
	}))
}

func noRows(node plan.Node) plan.Node {
	return &plan.Values{Header: node.Columns(), Rows: vector.NewBatch(plan.Fields(node.Columns()))}
}
