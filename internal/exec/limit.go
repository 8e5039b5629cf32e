package exec

import (
	"context"
	"errors"
	"math"

	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// limit reads its input with one worker, so that pages of a result fit together.
func (r Runner) limit(ctx context.Context, node *plan.Limit, out consumer) error {
	skip, left := node.Offset, node.Count
	if f := r.following; f != nil {
		if rest := f.limits[node]; rest != nil {
			skip, left = rest.Offset, rest.Count
		}
		defer func() { f.limits[node] = &plan.Limit{Offset: skip, Count: left} }()
	}
	switch left {
	case 0:
		return nil
	case plan.NoLimit:
		left = math.MaxInt64
	}
	// Each limit has its own error, so that one further down does not swallow it.
	enough := errors.New("the limit has all its rows")
	out.workers = 1
	err := r.run(ctx, node.Input, out.after(func(next vector.Sink) vector.Sink {
		return func(b *vector.Batch) error {
			from := min(skip, int64(b.Len))
			n := min(left, int64(b.Len)-from)
			skip, left = skip-from, left-n
			if n > 0 {
				if err := next(b.Slice(int(from), int(from+n))); err != nil {
					return err
				}
			}
			if left == 0 {
				return enough
			}
			return nil
		}
	}))
	if errors.Is(err, enough) {
		return nil
	}
	return err
}
