package exec

import (
	"context"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

func (r Runner) project(ctx context.Context, node *plan.Project, out consumer) error {
	return r.run(ctx, node.Input, r.computing(out, node.Definitions.Values(), node.Input))
}

// computing returns a consumer of the rows of input that gives c the values of exprs.
func (r Runner) computing(c consumer, exprs []expr.Expr, input plan.Node) consumer {
	return c.after(func(next vector.Sink) vector.Sink {
		return r.newProjector(exprs, input).into(next)
	})
}
