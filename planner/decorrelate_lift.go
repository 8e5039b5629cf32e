package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// liftable reports whether all of node's parameters are in conjuncts that can be
// applied above it, and returns those as they are written.
//
// Once a conjunct is lifted, the nodes that it passed see rows that no outer row
// asks for, so it passes none that could fail on them.
func (d *decorrelator) liftable(node plan.Node) (conjuncts []expr.Expr, ok bool) {
	if !d.correlated[node] {
		return nil, true
	}
	switch node := node.(type) {
	case *plan.Filter:
		below, ok := d.liftable(node.Input)
		_, lifted := d.splitLifted(below, node.Conjuncts)
		return lifted, ok
	case *plan.Project, *plan.Sort:
		if d.evaluatesParams(node) || mayFail(node) {
			return nil, false
		}
		return d.liftable(*node.Inputs()[0])
	case *plan.Aggregate:
		if len(node.Keys) > 0 {
			return d.liftableFromGroups(node)
		}
	case *plan.Join:
		left, leftOK := d.liftable(node.Left)
		if node.Kind == plan.Inner {
			right, rightOK := d.liftable(node.Right)
			_, lifted := d.splitLifted(slices.Concat(left, right), node.Conditions)
			return lifted, leftOK && rightOK
		}
		return left, leftOK && node.Kind != plan.Full && node.Kind != plan.Single &&
			!d.correlated[node.Right] && !d.evaluatesParams(node) && !mayFail(node)
	}
	return nil, false
}

func mayFail(node plan.Node) bool { return anyExpr(node, expr.CanFail) }

// splitLifted divides a node's conjuncts, given those that are lifted from below it.
func (d *decorrelator) splitLifted(below, own []expr.Expr) (kept, lifted []expr.Expr) {
	kept, lifted = postpone(own, func(e expr.Expr) bool { return d.readsParams(e) || len(below) > 0 && expr.CanFail(e) })
	return kept, slices.Concat(below, lifted)
}

// liftableFromGroups lets a conjunct pass an aggregate if it keeps or drops whole
// groups, once the aggregate has one more key.
func (d *decorrelator) liftableFromGroups(node *plan.Aggregate) ([]expr.Expr, bool) {
	if !d.correlated[node] {
		return nil, true
	}
	conjuncts, ok := d.liftable(node.Input)
	splitsGroups := func(e expr.Expr) bool { return d.innerOperand(e) == nil }
	return conjuncts, ok && !d.evaluatesParams(node) && !mayFail(node) && !slices.ContainsFunc(conjuncts, splitsGroups)
}

// innerOperand returns x if e equates x with something of only parameters.
func (d *decorrelator) innerOperand(e expr.Expr) expr.Expr {
	call, ok := e.(*expr.Call)
	if !ok || call.Name != "=" && call.Name != "is not distinct from" {
		return nil
	}
	for i, arg := range call.Args {
		if !d.readsParams(arg) && !expr.CanFail(arg) && !arg.Type().IsNested() && len(expr.Columns(call.Args[1-i])) == 0 {
			return arg
		}
	}
	return nil
}

// lift takes the liftable conjuncts out of a node, and returns them over its columns.
func (d *decorrelator) lift(place *plan.Node) (lifted []expr.Expr) {
	if !d.correlated[*place] {
		return nil
	}
	for _, input := range (*place).Inputs() {
		lifted = append(lifted, d.lift(input)...)
	}
	switch node := (*place).(type) {
	case *plan.Filter:
		node.Conjuncts, lifted = d.splitLifted(lifted, node.Conjuncts)
		*place = filtered(node.Input, node.Conjuncts)
	case *plan.Join:
		if node.Kind == plan.Inner {
			node.Conditions, lifted = d.splitLifted(lifted, node.Conditions)
		}
	case *plan.Project:
		node.Definitions = alsoPassing(node.Definitions, columnsIn(lifted...))
	case *plan.Aggregate:
		for i, conjunct := range lifted {
			operand := d.innerOperand(conjunct)
			known := slices.IndexFunc(node.Keys, func(key plan.Definition) bool { return expr.Equal(key.Expr, operand) })
			if known < 0 {
				known, node.Keys = len(node.Keys), append(node.Keys, d.define(operand.String(), operand))
			}
			lifted[i] = expr.Transform(conjunct, func(e expr.Expr) expr.Expr {
				if expr.Equal(e, operand) {
					return node.Keys[known].Column
				}
				return nil
			})
		}
	}
	return lifted
}
