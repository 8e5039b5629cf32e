package scan

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fault"
)

// A task is a piece of work that may lead to more.
type task func(ctx context.Context, w *worker) ([]task, error)

// finally returns a task that also calls done, once t and all that it led to have succeeded.
func (t task) finally(done func()) task {
	var left atomic.Int64
	var follow func(task) task
	follow = func(t task) task {
		left.Add(1)
		return func(ctx context.Context, w *worker) ([]task, error) {
			more, err := t(ctx, w)
			for i := range more {
				more[i] = follow(more[i])
			}
			if err == nil && left.Add(-1) == 0 {
				done()
			}
			return more, err
		}
	}
	return follow(t)
}

// queue hands out tasks in order, those that a task led to before any others. So
// one worker reads in a stable order, and few splits are open at a time.
type queue struct {
	mu      sync.Mutex
	changed sync.Cond
	stack   []task
	running int
	failed  bool
}

func runTasks(ctx context.Context, workers []*worker, tasks []task) error {
	q := &queue{stack: tasks}
	q.changed.L = &q.mu
	slices.Reverse(q.stack)
	if len(workers) == 1 {
		return q.work(ctx, workers[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		group.Go(func() error { return q.work(ctx, w) })
	}
	return group.Wait()
}

func (q *queue) work(ctx context.Context, w *worker) error {
	for t := q.take(); t != nil; t = q.take() {
		more, err := t.run(ctx, w)
		q.finish(more, err)
		if err != nil {
			return err
		}
	}
	return nil
}

func (t task) run(ctx context.Context, w *worker) (more []task, err error) {
	defer fault.Recover(&err)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return t(ctx, w)
}

// take waits for a task, and returns nil when none will come.
func (q *queue) take() task {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.stack) == 0 && q.running > 0 && !q.failed {
		q.changed.Wait()
	}
	if len(q.stack) == 0 || q.failed {
		return nil
	}
	last := len(q.stack) - 1
	t := q.stack[last]
	q.stack = slices.Delete(q.stack, last, last+1)
	q.running++
	return t
}

func (q *queue) finish(more []task, err error) {
	slices.Reverse(more)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stack, q.failed = append(q.stack, more...), q.failed || err != nil
	q.running--
	q.changed.Broadcast()
}
