package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
)

// function binds a call of any kind.
func (b *exprBinder) function(e *sql.Call) (expr.Expr, error) {
	switch {
	case e.Star && e.Name != "count":
		return nil, invalid(e, "only count takes *")
	case !expr.IsAggregate(e.Name) && (e.Distinct || e.Filter != nil || e.OrderBy != nil || e.WithinGroup != nil):
		return nil, invalid(e, "%s() is no aggregate, so it takes no DISTINCT, FILTER, ORDER BY or WITHIN GROUP", e.Name)
	case e.Over != nil:
		return b.window(e)
	case expr.IsWindow(e.Name):
		return nil, invalid(e, "the window function %s() needs OVER", e.Name)
	case e.IgnoreNulls:
		return nil, invalid(e, "IGNORE NULLS needs OVER")
	case expr.IsAggregate(e.Name):
		return b.aggregate(e)
	case e.Name == "grouping" || e.Name == "grouping_id":
		return b.groupingCall(e)
	}
	return b.scalar(e)
}

// aggregate returns the column that holds a call's result.
func (b *exprBinder) aggregate(e *sql.Call) (expr.Expr, error) {
	if b.grouping == nil {
		return nil, invalid(e, "the aggregate %s() is not allowed in %s", e.Name, b.clause)
	}
	call, err := b.insideAggregate().aggregateCall(e)
	if err != nil {
		return nil, err
	}
	g := b.grouping
	if i := g.measureIndex.find(func(i int) bool { return g.Measures[i].Call.Equal(call) }, call.Args...); i >= 0 {
		return g.Measures[i].Column, nil
	}
	column := b.newColumn(call.String(), call.Type())
	g.measureIndex.add(len(g.Measures), call.Args...)
	g.measures.add(column)
	g.Measures = append(g.Measures, plan.Measure{Column: column, Call: call})
	return column, checkWidth(e, "the list of aggregates", len(g.Measures))
}

func (b *exprBinder) insideAggregate() *exprBinder {
	inner := b.in(b.scope, "another aggregate")
	inner.aliases = b.aliases
	return inner
}

// aggregateCall binds all of a call but its OVER.
func (b *exprBinder) aggregateCall(e *sql.Call) (_ *expr.Aggregate, err error) {
	if e.OrderBy != nil && e.WithinGroup != nil {
		return nil, invalid(e, "%s() cannot have both ORDER BY and WITHIN GROUP", e.Name)
	}
	written := expr.AggregateCall{Name: e.Name, Distinct: e.Distinct, WithinGroup: e.WithinGroup != nil}
	if written.Args, err = b.list(e.Args); err != nil {
		return nil, err
	}
	keys, err := b.sortKeys(slices.Concat(e.OrderBy, e.WithinGroup))
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		written.Keys, written.Orders = append(written.Keys, key.Expr), append(written.Orders, key.Order)
	}
	call, err := written.Bind()
	if err != nil {
		return nil, at(e, err)
	}
	b.infer(slices.Concat(call.Args, call.Constants())...)
	if e.Filter == nil {
		return call, nil
	}
	condition, err := b.condition(e.Filter)
	if err != nil {
		return nil, err
	}
	call, err = call.Where(condition)
	return call, at(e, err)
}

// sortKeys binds the ORDER BY of an aggregate or a window, which has no ordinals.
func (b *exprBinder) sortKeys(items []sql.OrderItem) (keys []plan.SortKey, _ error) {
	for _, it := range items {
		e, err := b.comparable(it.Expr, "ORDER BY")
		if err != nil {
			return nil, err
		}
		keys = append(keys, plan.SortKey{Expr: e, Order: orderOf(it)})
	}
	return keys, nil
}

func (b *exprBinder) comparable(written sql.Expr, clause string) (expr.Expr, error) {
	e, err := b.bind(written)
	if err == nil && holdsBlob(e) {
		err = unsupported(written, "%s on the BLOB %s", clause, e)
	}
	return e, err
}

func orderOf(it sql.OrderItem) vector.Order {
	return vector.Order{Descending: it.Desc, NullsFirst: it.Nulls == sql.NullsFirst}
}
