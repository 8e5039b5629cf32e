package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// grouping builds an Aggregate. Expressions are first bound over its input, with
// a measure's column in place of each aggregate call; over then moves them above it.
type grouping struct {
	plan.Aggregate
	keyIndex, measureIndex exprIndex
	measures               columnSet
}

func newGrouping() *grouping { return &grouping{measures: columnSet{}} }

// aggregate returns the column that holds a call's result.
func (b *exprBinder) aggregate(e *sql.Call) (expr.Expr, error) {
	if b.grouping == nil {
		return nil, invalid(e, "the aggregate %s() is not allowed in %s", e.Name, b.clause)
	}
	inner := b.in(b.scope, "another aggregate")
	inner.aliases = b.aliases
	args, err := inner.list(e.Args)
	if err != nil {
		return nil, err
	}
	call, err := expr.NewAggregate(e.Name, args...)
	if err != nil {
		return nil, at(e, err)
	}
	b.infer(call.Args...)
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

// uses reports whether e holds an aggregate call.
func (g *grouping) uses(e expr.Expr) bool {
	return slices.ContainsFunc(expr.Columns(e), g.measures.has)
}

// key returns the column of the key that e is, or nil.
func (g *grouping) key(e expr.Expr) *expr.Column {
	if i := g.keyIndex.find(func(i int) bool { return expr.Equal(g.Keys[i].Expr, e) }, e); i >= 0 {
		return g.Keys[i].Column
	}
	return nil
}

// addKey groups by e too; clause names what asks for that.
func (b *binder) addKey(g *grouping, node sql.Node, clause string, e expr.Expr) error {
	if holdsBlob(e) {
		return unsupported(node, "%s on the BLOB %s", clause, e)
	}
	if g.key(e) == nil {
		g.keyIndex.add(len(g.Keys), e)
		g.Keys = append(g.Keys, b.define(e.String(), e))
	}
	return nil
}

// over rewrites e to read the aggregate's columns. It returns a column that e
// needs and the aggregate does not keep, if there is one.
func (g *grouping) over(e expr.Expr) (_ expr.Expr, lost *expr.Column) {
	e = expr.Transform(e, func(e expr.Expr) expr.Expr {
		if _, constant := e.(*expr.Constant); constant {
			return e
		}
		if key := g.key(e); key != nil {
			return key
		}
		if column, ok := e.(*expr.Column); ok && lost == nil && !g.measures[column.ID] {
			lost = column
		}
		return nil
	})
	return e, lost
}

// groupBy binds the keys of a SELECT.
func (b *binder) groupBy(g *grouping, sel *sql.Select, s *scope, items []item) error {
	if err := checkWidth(sel, "GROUP BY", len(sel.GroupBy)); err != nil {
		return err
	}
	keys := b.in(s, "GROUP BY")
	keys.aliases = items
	for _, e := range sel.GroupBy {
		key, err := keys.groupKey(e)
		if err != nil {
			return err
		}
		if err := b.addKey(g, e, "GROUP BY", key); err != nil {
			return err
		}
	}
	for _, it := range items {
		if sel.GroupByAll && !it.aggregated && len(expr.Columns(it.expr)) > 0 {
			if err := b.addKey(g, it.node, "GROUP BY", it.expr); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *exprBinder) groupKey(e sql.Expr) (expr.Expr, error) {
	if row, ok := e.(*sql.Row); ok {
		return nil, unsupported(row, "a grouping set in parentheses")
	}
	it, err := itemByOrdinal(b.aliases, e, b.clause)
	switch {
	case err != nil:
		return nil, err
	case it == nil:
		return b.bind(e)
	case it.aggregated:
		return nil, invalid(e, "%q is an aggregate, which is not allowed in GROUP BY", it.Name)
	}
	return it.expr, nil
}

func holdsBlob(e expr.Expr) bool { return e.Type().Find(types.Blob) != nil }
