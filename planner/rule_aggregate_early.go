package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
)

// leastFolding is how many rows an early group must stand for to be worth its making.
const leastFolding = 3

// aggregateEarly has an Aggregate combine partial results, which are made below the inner
// joins that bring in its text keys, or below its grouping sets. So facts are grouped
// by their foreign keys, and only those groups by the names that the keys stand for.
func (b *binder) aggregateEarly(e *estimator, root *plan.Output) {
	bottomUp(root, func(node plan.Node) plan.Node {
		final, ok := node.(*plan.Aggregate)
		if !ok || len(final.Keys) == 0 || anyExpr(final, expr.Volatile) ||
			slices.ContainsFunc(final.Measures, func(m plan.Measure) bool { return !isDivisible(m.Call) }) {
			return node
		}
		place, keys := e.earlyPlace(final)
		if place == nil {
			return node
		}
		early := &plan.Aggregate{Unary: plan.Unary{Input: *place}, Keys: passing(keys)}
		*place = early
		return b.divideMeasures(early, final)
	})
}

// isDivisible reports whether a call can be made in two steps, of which the first cannot
// fail, as it also sees rows that a join will drop.
func isDivisible(call *expr.Aggregate) bool {
	if slices.ContainsFunc(call.Args, expr.CanFail) {
		return false
	}
	switch call.Name {
	case "count":
		return true
	case "min", "max":
		return len(call.Args) == 1
	case "sum", "avg":
		const spareDigits = 15 // for the number of rows
		t := call.Args[0].Type()
		return t.Kind != types.Decimal || call.Name == "sum" && t.Precision <= types.MaxDecimalPrecision-spareDigits
	}
	return false
}

// earlyPlace returns the lowest place at which grouping pays, or nil, and the keys that it needs.
func (e *estimator) earlyPlace(final *plan.Aggregate) (best *plan.Node, bestKeys []*expr.Column) {
	var args []expr.Expr
	for _, m := range final.Measures {
		args = append(args, m.Call.Args...)
	}
	needed, expands := columnSet{}, false
	needed.add(final.Keys.Values()...)
	for node := final.Input; !anyExpr(node, expr.Volatile); {
		if _, isExpand := node.(*plan.Expand); isExpand {
			expands = true
		} else if j, isJoin := node.(*plan.Join); !isJoin || j.Kind != plan.Inner {
			break
		}
		for _, read := range node.Exprs() {
			needed.add(*read)
		}
		place := node.Inputs()[0] // of a join, the larger
		node = *place
		has := columnsOf(node)
		if slices.ContainsFunc(args, func(arg expr.Expr) bool { return !has.covers(arg) }) {
			break
		}
		sparesText := slices.ContainsFunc(final.Keys.Values(), func(key expr.Expr) bool { return key.Type().IsText() && !has.covers(key) })
		if keys := neededOf(node, needed); (expands || sparesText) && e.foldsBy(node, keys) {
			best, bestKeys = place, keys
		}
	}
	return best, bestKeys
}

// foldsBy reports whether node has far fewer groups than rows, by keys whose equal values are alike.
func (e *estimator) foldsBy(node plan.Node, keys []*expr.Column) bool {
	rows, groups := e.rows(node), 1.0
	for _, key := range keys {
		if t := key.Type(); !t.Layout().IsInt() && !t.IsText() {
			return false
		}
		values := e.domain(key).distinct
		traceToScans(key, node, func(s *plan.Scan, column plan.ScanColumn) {
			share := e.predicateShare(s, s.Predicate.Only([]types.Field{column.Field}))
			values = min(values, e.domain(column.Column).distinct*share, e.rows(s))
		})
		groups *= max(values, 1)
	}
	return len(keys) > 0 && leastFolding*groups <= rows
}

// divideMeasures moves the calls of final to early, and has final combine their results.
func (b *binder) divideMeasures(early, final *plan.Aggregate) plan.Node {
	measures := final.Measures
	final.Measures = nil
	divide := func(column *expr.Column, call *expr.Aggregate) *expr.Column {
		partial, combine := b.newColumn(column.Name, call.Type()), call.Name
		if combine == "count" {
			combine = "sum"
		}
		early.Measures = append(early.Measures, plan.Measure{Column: partial, Call: call})
		final.Measures = append(final.Measures, plan.Measure{Column: column, Call: must(expr.NewAggregate(combine, partial))})
		return column
	}
	total := func(name string, arg expr.Expr, to *types.Type) expr.Expr {
		call := must(expr.NewAggregate(name, arg))
		return must(expr.Cast(divide(b.newColumn(name, call.Type()), call), to, false))
	}
	var results plan.Definitions
	for _, m := range measures {
		isLong := len(m.Call.Args) > 0 && m.Call.Args[0].Type().Kind == types.BigInt
		if m.Call.Name != "avg" && (m.Call.Name != "sum" || !isLong) {
			divide(m.Column, m.Call)
			continue
		}
		arg := m.Call.Args[0]
		if isLong { // a part of the sum may overflow where the whole does not
			arg = must(expr.Cast(arg, cast.DecimalFor(arg.Type()), false))
		}
		result := total("sum", arg, m.Call.Type())
		if m.Call.Name == "avg" {
			result = rebind("/", result, total("count", m.Call.Args[0], types.DoubleType))
		}
		results = append(results, plan.Definition{Column: m.Column, Expr: result})
	}
	return withColumns(final, results...)
}
