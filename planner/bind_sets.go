package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// MaxGroupingSets is the most sets that a GROUP BY stands for: a CUBE of 12 keys.
const MaxGroupingSets = 1 << 12

// maxGroupingArgs is the most arguments of GROUPING(), which gives a bit for each.
const maxGroupingArgs = 63

// keySet is a grouping set, as ascending positions among the keys.
type keySet = []int

func unite(sets ...keySet) keySet {
	all := slices.Concat(sets...)
	slices.Sort(all)
	return slices.Compact(all)
}

func checkSets(node sql.Node, n int) error {
	if n > MaxGroupingSets {
		return at(node, fault.New(fault.Limit, "GROUP BY has more than %d grouping sets", MaxGroupingSets))
	}
	return nil
}

// crossSets adds the keys of some GROUP BY items to g, and returns every union of
// one set of each.
func (b *exprBinder) crossSets(g *grouping, items []sql.Expr) ([]keySet, error) {
	sets, common := []keySet{nil}, keySet{}
	for _, e := range items {
		choices, err := b.keySets(g, e)
		if err != nil {
			return nil, err
		}
		if len(choices) == 1 {
			common = append(common, choices[0]...)
			continue
		}
		if err := checkSets(e, len(sets)*len(choices)); err != nil {
			return nil, err
		}
		var crossed []keySet
		for _, set := range sets {
			crossed = append(crossed, plan.Map(choices, func(choice keySet) keySet { return unite(set, choice) })...)
		}
		sets = crossed
	}
	return plan.Map(sets, func(set keySet) keySet { return unite(set, common) }), nil
}

// keySets returns the sets that one item stands for.
func (b *exprBinder) keySets(g *grouping, e sql.Expr) ([]keySet, error) {
	switch e := e.(type) {
	case *sql.Row:
		return b.crossSets(g, e.Fields)
	case *sql.GroupingSet:
		var parts []keySet
		for _, it := range e.Items {
			sets, err := b.keySets(g, it)
			if err == nil && e.Kind != sql.GroupingSets && len(sets) != 1 {
				err = invalid(it, "%s cannot hold grouping sets", e.Kind)
			}
			if parts = append(parts, sets...); err == nil {
				err = checkSets(e, len(parts))
			}
			if err != nil {
				return nil, err
			}
		}
		return combineSets(e, parts)
	}
	key, err := b.groupKey(e)
	if err == nil {
		err = b.addKey(g, e, b.clause, key)
	}
	if err != nil {
		return nil, err
	}
	return []keySet{{b.keyPosition(g, key)}}, checkWidth(e, b.clause, len(g.Keys))
}

func combineSets(e *sql.GroupingSet, parts []keySet) ([]keySet, error) {
	if e.Kind == sql.GroupingSets {
		return parts, nil
	}
	sets := []keySet{nil}
	for _, part := range parts {
		bases := sets
		if e.Kind == sql.Rollup {
			bases = sets[len(sets)-1:]
		}
		if err := checkSets(e, len(sets)+len(bases)); err != nil {
			return nil, err
		}
		sets = append(sets, plan.Map(bases, func(base keySet) keySet { return unite(base, part) })...)
	}
	return sets, nil
}

// groupingCall is a call of GROUPING(), which can be bound only after GROUP BY.
type groupingCall struct {
	node   sql.Node
	column *expr.Column
	args   []expr.Expr
}

func (b *exprBinder) groupingCall(e *sql.Call) (expr.Expr, error) {
	g := b.grouping
	switch {
	case g == nil:
		return nil, invalid(e, "GROUPING() is not allowed in %s", b.clause)
	case len(e.Args) == 0 || len(e.Args) > maxGroupingArgs:
		return nil, invalid(e, "GROUPING() takes 1 to %d keys of GROUP BY", maxGroupingArgs)
	}
	args, err := b.insideAggregate().list(e.Args)
	if err != nil {
		return nil, err
	}
	same := func(i int) bool { return slices.EqualFunc(g.calls[i].args, args, expr.Equal) }
	if i := g.callIndex.find(same, args...); i >= 0 {
		return g.calls[i].column, nil
	}
	column := b.newColumn("grouping", types.BigIntType)
	g.callIndex.add(len(g.calls), args...)
	g.calls = append(g.calls, groupingCall{e, column, args})
	g.measures.add(column)
	return column, nil
}

// planGrouping returns the plan of g over input. It gives the keys of several sets new columns.
func (b *binder) planGrouping(g *grouping, input plan.Node) (plan.Node, error) {
	aggregate := &plan.Aggregate{Keys: slices.Clone(g.Keys), Measures: slices.Clone(g.Measures)}
	aggregate.Input = input
	var number expr.Expr = expr.NewConstant(int64(0), types.IntType)
	var totals []map[expr.ColumnID]types.Value
	if len(g.sets) > 1 {
		for i, key := range g.Keys {
			g.Keys[i].Column = b.renamed(key.Column)
		}
		expand := &plan.Expand{Unary: aggregate.Unary, Keys: slices.Clone(g.Keys), Sets: g.sets}
		expand.Set = b.newColumn("set", types.IntType)
		aggregate.Input, aggregate.Keys = expand, passing(append(g.Keys.Columns(), expand.Set))
		number, totals = expand.Set, g.totals(expand.Set)
	}
	node, err := b.withoutDistinct(aggregate)
	if err != nil {
		return nil, err
	}
	if totals != nil {
		node = &plan.IfEmpty{Unary: plan.Unary{Input: node}, Rows: totals}
	}
	calls := make(plan.Definitions, len(g.calls))
	for i, call := range g.calls {
		calls[i].Column = call.column
		if calls[i].Expr, err = g.absentKeys(call, number); err != nil {
			return nil, err
		}
	}
	return withColumns(node, calls...), nil
}

// totals are the rows of the empty sets when there is no input.
func (g *grouping) totals(number *expr.Column) (rows []map[expr.ColumnID]types.Value) {
	for i, set := range g.sets {
		if len(set) > 0 {
			continue
		}
		row := map[expr.ColumnID]types.Value{number.ID: int64(i)}
		for _, m := range g.Measures {
			row[m.Column.ID] = m.Call.Empty()
		}
		rows = append(rows, row)
	}
	return rows
}

// absentKeys computes GROUPING() from the number of a row's set.
func (g *grouping) absentKeys(call groupingCall, number expr.Expr) (sum expr.Expr, err error) {
	bigInt := func(n int64) expr.Expr { return expr.NewConstant(n, types.BigIntType) }
	sum = bigInt(0)
	for i, arg := range call.args {
		key := g.position(arg)
		if key < 0 {
			return nil, invalid(call.node, "GROUPING() takes keys of GROUP BY, and %s is none", arg)
		}
		lacking := []expr.Expr{number}
		for n, set := range g.sets {
			if _, has := slices.BinarySearch(set, key); !has {
				lacking = append(lacking, expr.NewConstant(int64(n), types.IntType))
			}
		}
		if len(lacking) == 1 {
			continue
		}
		term, err := expr.NewCall("in", lacking...)
		if err == nil {
			term, err = expr.NewCall("case", term, bigInt(1<<(len(call.args)-1-i)), bigInt(0))
		}
		if err == nil {
			sum, err = expr.NewCall("+", sum, term)
		}
		if err != nil {
			return nil, err
		}
	}
	return sum, nil
}
