package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// pushFilters moves each conjunct as far down as it can go, at best into a scan.
func pushFilters(root *plan.Output) { root.Input = push(nil, root.Input) }

// push returns node with conjuncts applied after the filters that it has, and all
// filters in it pushed down.
func push(conjuncts []expr.Expr, node plan.Node) plan.Node {
	conjuncts, possible := simplify(conjuncts)
	if !possible {
		return noRows(node)
	}
	below := make([][]expr.Expr, len(node.Inputs()))
	switch node := node.(type) {
	case *plan.Scan:
		node.Filters, conjuncts = append(node.Filters, conjuncts...), nil
	case *plan.Filter:
		return push(slices.Concat(node.Conjuncts, conjuncts), node.Input)
	case *plan.Join:
		return pushIntoJoin(conjuncts, node)
	case *plan.Limit:
		if node.Count == 0 {
			return noRows(node)
		}
	case *plan.Sort:
		below[0], conjuncts = conjuncts, nil
	case *plan.With:
		node.Body = push(conjuncts, node.Body)
		node.Definition = push(wantedByReaders(node), node.Definition)
		return node
	case *plan.Project:
		below[0], conjuncts = restate(conjuncts, node.Definitions)
	case *plan.Aggregate:
		if len(node.Keys) > 0 { // without keys it yields a row even of no input
			below[0], conjuncts = restate(conjuncts, exactKeys(node.Keys))
		}
	case *plan.Window:
		below[0], conjuncts = restate(conjuncts, exactKeys(passing(plainColumns(node.PartitionBy))))
	case *plan.Unnest:
		below[0], conjuncts = restate(conjuncts, passing(node.Input.Columns()))
	case *plan.Union:
		conjuncts = pushIntoBranches(conjuncts, node, below)
	}
	for i, input := range node.Inputs() {
		*input = push(below[i], *input)
	}
	return filtered(node, conjuncts)
}

// plainColumns returns those of exprs that are columns.
func plainColumns(exprs []expr.Expr) (columns []*expr.Column) {
	for _, e := range exprs {
		if column, ok := e.(*expr.Column); ok {
			columns = append(columns, column)
		}
	}
	return columns
}

// exactKeys leaves out the keys whose equal values can differ, as 0.0 and -0.0 do.
func exactKeys(keys plan.Definitions) plan.Definitions {
	return slices.DeleteFunc(slices.Clone(keys), func(d plan.Definition) bool {
		return d.Column.Type().IsFloating() || d.Column.Type().IsNested()
	})
}

func pushIntoBranches(conjuncts []expr.Expr, union *plan.Union, below [][]expr.Expr) (above []expr.Expr) {
	if len(conjuncts) == 0 {
		return nil
	}
	for i, branch := range union.Branches {
		definitions := make(plan.Definitions, len(union.Header))
		for c, column := range union.Header {
			definitions[c] = plan.Definition{Column: column, Expr: branch.Values[c]}
		}
		var left []expr.Expr
		if below[i], left = restate(conjuncts, definitions); len(left) > 0 {
			above = conjuncts
		}
	}
	return above
}

// restate rewrites conjuncts over the input of a node that has the definitions, and
// returns those that must stay above it. One that can fail does not overtake
// another, which may be its guard.
func restate(conjuncts []expr.Expr, definitions plan.Definitions) (below, above []expr.Expr) {
	if len(conjuncts) == 0 {
		return nil, nil
	}
	// Copying a large expression costs more than filtering early saves, and through
	// nested queries would grow without bound.
	const largestCopy = 64
	values := map[expr.ColumnID]expr.Expr{}
	for _, d := range definitions {
		if size(d.Expr) <= largestCopy && !expr.Volatile(d.Expr) {
			values[d.Column.ID] = d.Expr
		}
	}
	for _, conjunct := range conjuncts {
		unknown := slices.ContainsFunc(expr.Columns(conjunct), func(id expr.ColumnID) bool { return values[id] == nil })
		if !unknown && !expr.Volatile(conjunct) && (len(above) == 0 || !expr.CanFail(conjunct)) {
			restated := expr.Fold(substitute(conjunct, values))
			if n := size(restated); n <= max(size(conjunct), 4*largestCopy) {
				below = append(below, restated)
				continue
			}
		}
		above = append(above, conjunct)
	}
	return below, above
}

func substitute(e expr.Expr, values map[expr.ColumnID]expr.Expr) expr.Expr {
	return expr.Transform(e, func(e expr.Expr) expr.Expr {
		if column, ok := e.(*expr.Column); ok {
			return values[column.ID]
		}
		return nil
	})
}

func size(e expr.Expr) (n int) {
	expr.Walk(e, func(expr.Expr) bool {
		n++
		return true
	})
	return n
}
