package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
)

// withoutDistinct returns a plan for an aggregate whose calls may have DISTINCT.
// A first Aggregate also groups by their arguments, which leaves each value once,
// and a second one makes the calls. So distinct values run in parallel and spill
// as groups do.
func (b *binder) withoutDistinct(node *plan.Aggregate) (plan.Node, error) {
	first := slices.IndexFunc(node.Measures, func(m plan.Measure) bool { return m.Call.Distinct })
	if first < 0 {
		return node, nil
	}
	args := node.Measures[first].Call.Args
	if slices.ContainsFunc(node.Measures, func(m plan.Measure) bool {
		return !m.Call.Distinct || !slices.EqualFunc(m.Call.Args, args, expr.Equal)
	}) {
		return b.distinctBySets(node)
	}
	values := &grouping{Aggregate: plan.Aggregate{Unary: node.Unary, Keys: slices.Clone(node.Keys)}}
	for i, key := range node.Keys {
		values.keyIndex.add(i, key.Expr)
	}
	columns := plan.Map(args, func(arg expr.Expr) expr.Expr { return values.Keys[b.keyPosition(values, arg)].Column })
	for i, m := range node.Measures {
		node.Measures[i].Call = m.Call.Reading(slices.Clone(columns))
	}
	node.Input, node.Keys = &values.Aggregate, passing(node.Keys.Columns())
	return node, nil
}

// distinctBySets repeats each row for each list of DISTINCT arguments, and once for
// all other calls, with NULLs for the arguments of the rest. The first Aggregate
// makes the other calls, and the second only picks up their results.
func (b *binder) distinctBySets(node *plan.Aggregate) (plan.Node, error) {
	sets := &argumentSets{binder: b, Expand: plan.Expand{Unary: node.Unary, Set: b.newColumn("set", types.IntType)}}
	for _, key := range node.Keys {
		if !key.Passes() {
			sets.shared, sets.Keys = append(sets.shared, len(sets.Keys)), append(sets.Keys, key)
		}
	}
	keys := node.Keys.Columns()
	values := &plan.Aggregate{Unary: plan.Unary{Input: &sets.Expand}, Keys: passing(keys), SetsApart: true}
	node.Input, node.Keys = values, passing(keys)
	var counts plan.Definitions
	for i, m := range node.Measures {
		call := m.Call.SkippingNulls()
		columns := sets.add(call)
		if call = call.Reading(asExprs(columns)); m.Call.Distinct {
			values.Keys, node.Measures[i].Call = alsoPassing(values.Keys, columns), call
			continue
		}
		// In the groups of distinct values, this call sees no rows.
		partial, pick := b.renamed(m.Column), "any_value"
		values.Measures = append(values.Measures, plan.Measure{Column: partial, Call: call})
		if empty := call.Empty(); empty != nil {
			pick = "max"
			if len(keys) == 0 {
				node.Measures[i].Column = b.renamed(m.Column)
				count, err := expr.NewCall("coalesce", node.Measures[i].Column, expr.NewConstant(empty, call.Type()))
				if err != nil {
					return nil, err
				}
				counts = append(counts, plan.Definition{Column: m.Column, Expr: count})
			}
		}
		var err error
		if node.Measures[i].Call, err = expr.NewAggregate(pick, partial); err != nil {
			return nil, err
		}
	}
	return withColumns(node, counts...), nil
}

// argumentSets builds an Expand whose keys are the arguments of aggregates.
type argumentSets struct {
	plan.Expand
	binder *binder
	shared []int // the keys of every set

	lists []argumentList
	index exprIndex
	plain *int // the set of the calls without DISTINCT
}

type argumentList struct {
	distinct bool
	args     []expr.Expr
	columns  []*expr.Column
}

// add returns columns that hold a call's arguments in the rows of its set.
func (s *argumentSets) add(call *expr.Aggregate) []*expr.Column {
	same := func(i int) bool {
		return s.lists[i].distinct == call.Distinct && slices.EqualFunc(s.lists[i].args, call.Args, expr.Equal)
	}
	if i := s.index.find(same, call.Args...); i >= 0 {
		return s.lists[i].columns
	}
	set := len(s.Sets)
	if !call.Distinct && s.plain == nil {
		s.plain = new(set)
	}
	if !call.Distinct {
		set = *s.plain
	}
	if set == len(s.Sets) {
		s.Sets = append(s.Sets, slices.Clone(s.shared))
	}
	list := argumentList{distinct: call.Distinct, args: call.Args}
	for _, arg := range call.Args {
		column := s.binder.newColumn(arg.String(), arg.Type().WithNotNull(false))
		s.Sets[set], list.columns = append(s.Sets[set], len(s.Keys)), append(list.columns, column)
		s.Keys = append(s.Keys, plan.Definition{Column: column, Expr: arg})
	}
	s.index.add(len(s.lists), call.Args...)
	s.lists = append(s.lists, list)
	return list.columns
}
