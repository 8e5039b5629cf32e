package planner

import (
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
)

// optimise applies the rules in order. Each rewrites the plan in place, into one
// with the same rows.
func (b *binder) optimise(root *plan.Output) error {
	if b.follows && !b.isResult {
		return fault.Unsupportedf("writing the rows of %s, which never end,", followCall)
	}
	b.followPointers(root)
	pushFilters(root)
	if err := b.fillInformation(root, nil); err != nil {
		return err
	}
	bottomUp(root, orderFilters)
	bottomUp(root, postponePayloads)
	pruneColumns(root)
	pruneFields(root)
	if hasJoin(root) {
		if err := pruneFiles(b.ctx, root); err != nil { // for the estimates
			return err
		}
		e := newEstimator(b.ctx)
		e.orderJoins(root)
		b.aggregateEarly(e, root)
		pruneColumns(root)
	}
	bottomUp(root, dropIdleProjection)
	bottomUp(root, useTopN)
	bottomUp(root, pruneFollowed)
	if err := pruneFiles(b.ctx, root); err != nil {
		return err
	}
	bottomUp(root, b.answerFromMetadata)
	return nil
}

// bottomUp replaces each node of a plan, after its inputs.
func bottomUp(root *plan.Output, replace func(plan.Node) plan.Node) {
	eachPlace(&root.Input, func(place *plan.Node) { *place = replace(*place) })
}

// eachPlace calls f for the place of each node, after those of its inputs.
func eachPlace(place *plan.Node, f func(*plan.Node)) {
	for _, input := range (*place).Inputs() {
		eachPlace(input, f)
	}
	f(place)
}

// rebind makes a call whose like the binder has accepted already.
func rebind(name string, args ...expr.Expr) expr.Expr { return must(expr.NewCall(name, args...)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
