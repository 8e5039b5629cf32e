package planner

import (
	"context"

	"github.com/flightd/flightd/internal/plan"
)

// A rule rewrites the plan below root in place, into one with the same rows.
type rule func(ctx context.Context, root *plan.Output) error

// rules are applied once each, in this order.
var rules = []rule{
	bottomUp(foldConstants),
	bottomUp(pushFilters),
	bottomUp(orderFilters),
	pruneColumns,
	bottomUp(dropIdleProjection),
	bottomUp(useTopN),
	pruneFiles,
	bottomUp(countFromMetadata),
}

func optimise(ctx context.Context, root *plan.Output) error {
	for _, apply := range rules {
		if err := apply(ctx, root); err != nil {
			return err
		}
	}
	return nil
}

// bottomUp makes a rule of a function that returns a node's replacement.
func bottomUp(replace func(plan.Node) plan.Node) rule {
	return func(_ context.Context, root *plan.Output) error {
		return visit(&root.Input, func(node *plan.Node) error {
			*node = replace(*node)
			return nil
		})
	}
}

// visit calls f for each node, after its inputs.
func visit(node *plan.Node, f func(*plan.Node) error) error {
	for _, input := range (*node).Inputs() {
		if err := visit(input, f); err != nil {
			return err
		}
	}
	return f(node)
}
