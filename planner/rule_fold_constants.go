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
	constants := constantColumns(filter.Input)
	var kept []expr.Expr
	for _, conjunct := range filter.Conjuncts {
		conjunct = inline(conjunct, constants)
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

func constantColumns(node plan.Node) map[expr.ColumnID]expr.Expr {
	constants := map[expr.ColumnID]expr.Expr{}
	if project, ok := node.(*plan.Project); ok {
		for _, d := range project.Definitions {
			if _, ok := d.Expr.(*expr.Constant); ok {
				constants[d.Column.ID] = d.Expr
			}
		}
	}
	return constants
}

func inline(e expr.Expr, constants map[expr.ColumnID]expr.Expr) expr.Expr {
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
