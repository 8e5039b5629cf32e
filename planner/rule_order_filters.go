package planner

import (
	"cmp"
	"math"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// orderFilters puts the cheapest conjuncts first. Those that can fail go last and
// keep their order, so each still follows all that was written before it.
func orderFilters(node plan.Node) plan.Node {
	switch node := node.(type) {
	case *plan.Scan:
		sortByCost(node.Filters)
	case *plan.Filter:
		sortByCost(node.Conjuncts)
	}
	return node
}

func sortByCost(conjuncts []expr.Expr) {
	costs := make(map[expr.Expr]int, len(conjuncts))
	for _, conjunct := range conjuncts {
		costs[conjunct] = cost(conjunct)
	}
	slices.SortStableFunc(conjuncts, func(a, b expr.Expr) int { return cmp.Compare(costs[a], costs[b]) })
}

// cost guesses the work per row of decoding a conjunct's columns and testing them.
func cost(conjunct expr.Expr) (total int) {
	const step, variableWidth = 1, 4
	if expr.CanFail(conjunct) {
		return math.MaxInt
	}
	expr.Walk(conjunct, func(e expr.Expr) bool {
		if _, constant := e.(*expr.Constant); !constant {
			total += step
		}
		if _, column := e.(*expr.Column); column && e.Type().Layout().Width() == 0 {
			total += variableWidth
		}
		return true
	})
	return total
}
