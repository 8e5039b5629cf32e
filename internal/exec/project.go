package exec

import (
	"context"

	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

func (r Runner) project(ctx context.Context, node *plan.Project, out consumer) error {
	return r.run(ctx, node.Input, out.after(func(next vector.Sink) vector.Sink {
		columns := newProjector(node.Definitions.Values(), node.Input)
		return func(b *vector.Batch) error {
			result, err := columns.eval(b)
			if err != nil {
				return err
			}
			return next(result)
		}
	}))
}
