// Package parallel runs tasks on a bounded number of goroutines.
//
// No task starts after one has failed or the context has ended, and none is still
// running on return. A panic becomes an error. One worker takes the tasks in order,
// on the caller's goroutine.
package parallel

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fair"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// For runs tasks, numbered from 0, on at most workers goroutines, numbered likewise.
func For(ctx context.Context, workers, tasks int, do func(worker, task int) error) error {
	return run(ctx, workers, tasks, func(_ context.Context, worker, task int) error { return do(worker, task) })
}

// Each does something with every item, under a context that ends when another fails.
func Each[T any](ctx context.Context, workers int, items []T, do func(context.Context, T) error) error {
	return run(ctx, workers, len(items), func(ctx context.Context, _, i int) error { return do(ctx, items[i]) })
}

// Map is Each with results, which it returns in the order of the items.
func Map[T, R any](ctx context.Context, workers int, items []T, do func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	err := run(ctx, workers, len(items), func(ctx context.Context, _, i int) (err error) {
		results[i], err = do(ctx, items[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func run(ctx context.Context, workers, tasks int, do func(ctx context.Context, worker, task int) error) error {
	var next atomic.Int64
	work := func(ctx context.Context, worker int) (err error) {
		defer fault.Recover(&err)
		for task := next.Add(1) - 1; task < int64(tasks) && err == nil; task = next.Add(1) - 1 {
			if task >= int64(workers) { // a short statement has no second round
				fair.Yield(vector.BatchRows)
			}
			if err = ctx.Err(); err == nil {
				err = do(ctx, worker, int(task))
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
