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
	measures               columnSet // and the columns of calls
	sets                   []keySet  // nil without GROUP BY, and for GROUP BY ALL
	calls                  []groupingCall
	callIndex              exprIndex
}

func newGrouping() *grouping { return &grouping{measures: columnSet{}} }

// uses reports whether e holds an aggregate call.
func (g *grouping) uses(e expr.Expr) bool {
	return slices.ContainsFunc(expr.Columns(e), g.measures.has)
}

// position returns that of the key that e is, or -1.
func (g *grouping) position(e expr.Expr) int {
	return g.keyIndex.find(func(i int) bool { return expr.Equal(g.Keys[i].Expr, e) }, e)
}

// key returns the column of the key that e is, or nil.
func (g *grouping) key(e expr.Expr) *expr.Column {
	if i := g.position(e); i >= 0 {
		return g.Keys[i].Column
	}
	return nil
}

// keyPosition makes e a key if it is none, and returns its position.
func (b *binder) keyPosition(g *grouping, e expr.Expr) int {
	i := g.position(e)
	if i < 0 {
		i, g.Keys = len(g.Keys), append(g.Keys, b.define(e.String(), e))
		g.keyIndex.add(i, e)
	}
	return i
}

// addKey groups by e too; clause names what asks for that.
func (b *binder) addKey(g *grouping, node sql.Node, clause string, e expr.Expr) error {
	if holdsBlob(e) {
		return unsupported(node, "%s on the BLOB %s", clause, e)
	}
	b.keyPosition(g, e)
	return nil
}

// over rewrites e to read the aggregate's columns. It returns a column that e
// needs and that neither the aggregate keeps nor is in above, if there is one.
func (g *grouping) over(e expr.Expr, above columnSet) (_ expr.Expr, lost *expr.Column) {
	if key := g.key(e); key != nil && len(g.sets) > 1 {
		return key, nil // even a constant is NULL in the sets that lack it
	}
	e = expr.Transform(e, func(e expr.Expr) expr.Expr {
		if _, constant := e.(*expr.Constant); constant {
			return e
		}
		if key := g.key(e); key != nil {
			return key
		}
		if column, ok := e.(*expr.Column); ok && lost == nil && !g.measures[column.ID] && !above[column.ID] {
			lost = column
		}
		return nil
	})
	return e, lost
}

// groupBy binds the keys of a SELECT.
func (b *binder) groupBy(g *grouping, sel *sql.Select, s *scope, items []item) (err error) {
	if err := checkWidth(sel, "GROUP BY", len(sel.GroupBy)); err != nil {
		return err
	}
	keys := b.in(s, "GROUP BY")
	keys.aliases = items
	if len(sel.GroupBy) > 0 {
		if g.sets, err = keys.crossSets(g, sel.GroupBy); err != nil {
			return err
		}
	}
	for _, it := range items {
		if sel.GroupByAll && !it.aggregated && !it.windowed && len(expr.Columns(it.expr)) > 0 {
			if err := b.addKey(g, it.node, "GROUP BY", it.expr); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *exprBinder) groupKey(e sql.Expr) (expr.Expr, error) {
	it, err := itemByOrdinal(b.aliases, e, b.clause)
	switch {
	case err != nil:
		return nil, err
	case it == nil:
		return b.bind(e)
	case it.aggregated:
		return nil, invalid(e, "%q is an aggregate, which is not allowed in GROUP BY", it.Name)
	case it.windowed:
		return nil, invalid(e, "%q is a window function, which is not allowed in GROUP BY", it.Name)
	}
	return it.expr, nil
}

func holdsBlob(e expr.Expr) bool { return e.Type().Find(types.Blob) != nil }
