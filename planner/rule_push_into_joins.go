package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
)

// sides knows which input of a join each column comes from.
type sides struct{ left, right columnSet }

func sidesOf(j *plan.Join) sides { return sides{columnsOf(j.Left), columnsOf(j.Right)} }

// covers reports whether e reads no other columns.
func (s columnSet) covers(e expr.Expr) bool {
	all := true
	expr.Walk(e, func(e expr.Expr) bool {
		if column, ok := e.(*expr.Column); ok && !s[column.ID] {
			all = false
		}
		return all
	})
	return all
}

// key returns a condition as a key of the join, if it is one.
func (s sides) key(condition expr.Expr) (plan.JoinKey, bool) {
	key, ok := equality(condition)
	if ok && s.right.covers(key.Left) {
		key.Left, key.Right = key.Right, key.Left
	}
	return key, ok && s.left.covers(key.Left) && s.right.covers(key.Right)
}

// equality takes apart a test that two expressions over columns are equal.
func equality(condition expr.Expr) (plan.JoinKey, bool) {
	call, ok := condition.(*expr.Call)
	if !ok || call.Name != "=" && call.Name != "is not distinct from" || expr.Volatile(call) ||
		len(expr.Columns(call.Args[0])) == 0 || len(expr.Columns(call.Args[1])) == 0 {
		return plan.JoinKey{}, false
	}
	both, err := expr.Unify(call.Args...)
	if err != nil {
		return plan.JoinKey{}, false
	}
	return plan.JoinKey{Left: both[0], Right: both[1], NullsMatch: call.Name != "="}, true
}

// pushIntoJoin is push for a join, which the conjuncts may make a simpler one.
func pushIntoJoin(conjuncts []expr.Expr, j *plan.Join) plan.Node {
	if j.Kind == plan.Mark {
		if node, ok := filterByMark(conjuncts, j); ok {
			return node
		}
	}
	s := sidesOf(j)
	if j.Kind == plan.Full && rejectNulls(conjuncts, s.right) {
		j.Left, j.Right, s.left, s.right, j.Kind = j.Right, j.Left, s.right, s.left, plan.Left
	} else if j.Kind == plan.Full && rejectNulls(conjuncts, s.left) {
		j.Kind = plan.Left
	}
	if j.Kind == plan.Left && rejectNulls(conjuncts, s.right) {
		j.Kind = plan.Inner
	}
	if j.Kind == plan.Inner {
		j.Conditions, conjuncts = slices.Concat(j.Conditions, conjuncts), nil
	}
	conditions, possible := simplify(j.Conditions)
	if !possible {
		conditions = []expr.Expr{expr.NewConstant(false, types.BooleanType)}
	}
	var left, right, alsoLeft []expr.Expr
	if j.Kind != plan.Full {
		dropsLeft := j.Kind == plan.Inner || j.Kind == plan.Semi
		left, right, conditions = s.divide(conditions, dropsLeft, true)
		alsoLeft, _, conjuncts = s.divide(conjuncts, true, false)
	}
	j.Left, j.Right, j.Conditions = push(append(left, alsoLeft...), j.Left), push(right, j.Right), conditions
	return filtered(j, conjuncts)
}

func rejectNulls(conjuncts []expr.Expr, columns columnSet) bool {
	return slices.ContainsFunc(conjuncts, func(e expr.Expr) bool { return expr.RejectsNulls(e, columns.has) })
}

// divide sends conjuncts to the inputs that may take them, and adds what the others
// imply about each input. A conjunct that can fail does not leave behind an earlier
// one, which may be its guard.
func (s sides) divide(conjuncts []expr.Expr, toLeft, toRight bool) (left, right, kept []expr.Expr) {
	passedByLeft, passedByRight := false, false
	for _, conjunct := range conjuncts {
		isSafe, isMovable := !expr.CanFail(conjunct), !expr.Volatile(conjunct)
		switch {
		case toLeft && isMovable && s.left.covers(conjunct) && (isSafe || !passedByLeft):
			left, passedByRight = append(left, conjunct), true
		case toRight && isMovable && s.right.covers(conjunct) && (isSafe || !passedByRight):
			right, passedByLeft = append(right, conjunct), true
		default:
			kept, passedByLeft, passedByRight = append(kept, conjunct), true, true
			if implied := impliedByOr(conjunct, s.left); toLeft && implied != nil {
				left = append(left, implied)
			}
			if implied := impliedByOr(conjunct, s.right); toRight && implied != nil {
				right = append(right, implied)
			}
		}
	}
	return left, right, kept
}

func isEquality(e expr.Expr) bool {
	_, ok := equality(e)
	return ok
}

// filterByMark turns a Mark join whose mark must be true, or false, into a Semi or
// an Anti join.
func filterByMark(conjuncts []expr.Expr, j *plan.Join) (plan.Node, bool) {
	for i, conjunct := range conjuncts {
		call, isCall := conjunct.(*expr.Call)
		switch {
		case expr.Equal(conjunct, j.Mark):
			j.Kind = plan.Semi
			if j.Test != nil {
				j.Conditions = append(j.Conditions, expr.Conjuncts(j.Test)...)
			}
		case isCall && call.Name == "not" && expr.Equal(call.Args[0], j.Mark) && j.Test == nil:
			j.Kind = plan.Anti
		default:
			continue
		}
		mark := plan.Definition{Column: j.Mark, Expr: expr.NewConstant(j.Kind == plan.Semi, j.Mark.Type())}
		j.Mark, j.Test = nil, nil
		return push(slices.Concat(conjuncts[:i], conjuncts[i+1:]), withColumns(j, mark)), true
	}
	return nil, false
}
