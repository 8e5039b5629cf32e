package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// simplify finishes what expr.NewCall does within one expression: it drops the
// conjuncts that are true, takes out of each OR what all its operands have, and
// reports whether any row can pass.
func simplify(conjuncts []expr.Expr) (simpler []expr.Expr, possible bool) {
	for _, conjunct := range conjuncts {
		for _, part := range expr.Conjuncts(conjunct) {
			if constant, ok := part.(*expr.Constant); !ok {
				simpler = append(simpler, factorOr(part)...)
			} else if constant.Value != true {
				return nil, false
			}
		}
	}
	return simpler, true
}

func noRows(node plan.Node) plan.Node {
	return &plan.Values{Header: node.Columns(), Rows: vector.NewBatch(plan.Fields(node.Columns()))}
}

// alternatives returns the conjuncts of each operand of an OR, or nil.
func alternatives(e expr.Expr) [][]expr.Expr {
	if call, ok := e.(*expr.Call); ok && call.Name == "or" {
		return plan.Map(call.Args, expr.Conjuncts)
	}
	return nil
}

// anyOf is the inverse of alternatives. It is nil, for true, if one is empty.
func anyOf(options [][]expr.Expr) expr.Expr {
	operands := make([]expr.Expr, len(options))
	for i, conjuncts := range options {
		if len(conjuncts) == 0 {
			return nil
		}
		operands[i] = rebind("and", conjuncts...)
	}
	return rebind("or", operands...)
}

// factorOr turns (a AND b) OR (a AND c) into a, b OR c: a may be a join's key.
func factorOr(e expr.Expr) []expr.Expr {
	const mostCompared = 64 // per operand; comparing is quadratic
	options := alternatives(e)
	if options == nil || len(options[0]) > mostCompared {
		return []expr.Expr{e}
	}
	var common []expr.Expr
	for _, conjunct := range slices.Clone(options[0]) {
		same := func(other expr.Expr) bool { return expr.Equal(conjunct, other) }
		lacks := func(option []expr.Expr) bool { return !slices.ContainsFunc(option, same) }
		if slices.ContainsFunc(options, lacks) || expr.CanFail(conjunct) || expr.Volatile(conjunct) {
			continue
		}
		common = append(common, conjunct)
		for i := range options {
			options[i] = slices.DeleteFunc(options[i], same)
		}
	}
	if common == nil {
		return []expr.Expr{e}
	}
	if rest := anyOf(options); rest != nil {
		return append(common, rest)
	}
	return common
}

// impliedByOr returns what an OR that reads other columns too implies about the
// given ones, or nil.
func impliedByOr(e expr.Expr, columns columnSet) expr.Expr {
	options := alternatives(e)
	if options == nil || columns.covers(e) {
		return nil
	}
	for i := range options {
		options[i] = slices.DeleteFunc(options[i], func(conjunct expr.Expr) bool {
			return !columns.covers(conjunct) || expr.CanFail(conjunct) || expr.Volatile(conjunct)
		})
	}
	return anyOf(options)
}
