package exec

import (
	"context"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// Feed pushes the rows of a [plan.Follow] until it fails. When a push returns, all that
// the plan makes of those rows has reached the plan's sink.
type Feed func(ctx context.Context, rows vector.Sink) error

// Follow is Run for a plan that has a [plan.Follow], on the caller's goroutine. As it mostly
// waits, it does not count as a statement to which others must yield.
func (r Runner) Follow(ctx context.Context, root *plan.Output, feed Feed, sink vector.Sink) (err error) {
	defer fault.Recover(&err)
	r.Budget, r.Workers, r.feed = r.Budget.For(ctx), 1, feed
	r.payloads = expr.NewPayloads(ctx, blob.NewLoader(r.FS), r.Budget)
	defer r.payloads.Close()
	return r.run(ctx, root, consumer{workers: 1, newSink: func() vector.Sink { return sink }})
}

func (r Runner) follow(ctx context.Context, out consumer) error {
	if r.feed == nil {
		return fault.Unsupportedf("EXPLAIN ANALYZE of paimon_follow, whose rows never end,")
	}
	return r.feed(ctx, out.newSink())
}
