package exec

import (
	"context"

	"github.com/flightd/flightd/internal/plan"
)

// union runs its branches in turn, each with all workers.
func (r Runner) union(ctx context.Context, node *plan.Union, out consumer) error {
	if node.InOrder {
		out.workers = 1
	}
	next := out.reusable()
	for _, branch := range node.Branches {
		if err := r.run(ctx, branch.Input, r.computing(next(), branch.Values, branch.Input)); err != nil {
			return err
		}
	}
	return nil
}
