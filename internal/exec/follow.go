package exec

import (
	"context"
	"errors"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// Feed pushes the rows of a [plan.Follow] until it fails. When a push returns, all that the plan
// makes of those rows has reached the plan's sink. It returns nil to have the operators give
// back their memory, and is then called again.
type Feed func(ctx context.Context, rows vector.Sink) error

// following is what outlasts the operators of a plan that follows a table.
type following struct {
	feed   Feed
	limits map[*plan.Limit]*plan.Limit // what is left of each
}

var errRest = errors.New("the feed rests")

// Follow is Run for a plan that has a [plan.Follow], on the caller's goroutine. As it mostly
// waits, it does not count as a statement to which others must yield.
func (r Runner) Follow(ctx context.Context, root *plan.Output, feed Feed, sink vector.Sink) (err error) {
	defer fault.Recover(&err)
	r.Budget, r.Workers = r.Budget.For(ctx), 1
	r.following = &following{feed: feed, limits: map[*plan.Limit]*plan.Limit{}}
	run := func() error {
		r.payloads = expr.NewPayloads(ctx, blob.NewLoader(r.FS), r.Budget)
		defer r.payloads.Close()
		return r.run(ctx, root, consumer{workers: 1, newSink: func() vector.Sink { return sink }})
	}
	for {
		if err := run(); !errors.Is(err, errRest) {
			return err
		}
	}
}

func (r Runner) follow(ctx context.Context, out consumer) error {
	if r.following == nil {
		return fault.Unsupportedf("EXPLAIN ANALYZE of paimon_follow, whose rows never end,")
	}
	if err := r.following.feed(ctx, out.newSink()); err != nil {
		return err
	}
	return errRest
}
