package exec

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fair"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// inParallel runs tasks, numbered from 0, on at most workers goroutines, until one
// fails or ctx ends. One worker takes them in order.
func inParallel(ctx context.Context, workers, tasks int, run func(worker, task int) error) error {
	var next atomic.Int64
	work := func(ctx context.Context, worker int) (err error) {
		defer fault.Recover(&err)
		for task := next.Add(1) - 1; task < int64(tasks) && err == nil; task = next.Add(1) - 1 {
			if task >= int64(workers) { // a short statement has no second round
				fair.Yield(vector.BatchRows)
			}
			if err = ctx.Err(); err == nil {
				err = run(worker, int(task))
			}
		}
		return err
	}
	if workers = min(workers, tasks); workers <= 1 {
		return work(ctx, 0)
	}
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error { return work(ctx, worker) })
	}
	return group.Wait()
}
