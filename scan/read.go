package scan

import (
	"context"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/readahead"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// Bounds on the rows of a morsel. Below the least, a second worker costs more
// than it saves.
const (
	leastMorselRows = 1 << 16
	mostMorselRows  = 1 << 21
)

// reading is one run of a plan.
type reading struct {
	*Plan
	share      int64 // stored rows per worker
	morselRows int64
	pool       *readahead.Pool // nil if the files are local
}

// Read streams the plan's rows. It calls newWorker, in turn, for each of at most
// workers goroutines. A single worker reads in a stable order.
func (p *Plan) Read(ctx context.Context, workers int, newWorker func() ([]Filter, vector.Sink)) error {
	if p.binlog != nil {
		return p.readBinlog(ctx, workers, newWorker)
	}
	if p.source.plain != nil {
		return p.readPlain(ctx, workers, newWorker)
	}
	if p.isTiny() {
		workers = 1
	}
	rows := p.Rows()
	pool := make([]*worker, max(1, min(int64(workers), rows/leastMorselRows)))
	for i := range pool {
		filters, sink := newWorker()
		pool[i] = newWorkerFor(&p.request, filters, sink)
	}
	var tasks []task
	for _, branch := range p.branches() {
		r := &reading{Plan: branch, share: rows/int64(len(pool)) + 1, morselRows: mostMorselRows}
		if len(pool) > 1 {
			r.morselRows = min(max(r.share/4, leastMorselRows), mostMorselRows)
		}
		splitTask := r.splitTask
		if r.pool = branch.source.newPool(ctx); r.pool != nil {
			ahead := newScout(ctx, r)
			defer ahead.stop()
			splitTask = ahead.splitTask
		}
		for i := range r.splits {
			tasks = append(tasks, splitTask(i))
		}
		if branch.source.keepsOrder() {
			tasks = branch.byBucket(tasks)
		}
	}
	return runTasks(ctx, pool, tasks)
}

func (r *reading) splitTask(i int) task {
	return func(ctx context.Context, _ *worker) ([]task, error) {
		return r.readSplit(r.splits[i], r.segments(ctx, r.splits[i], nil))
	}
}

func (r *reading) readSplit(s split, segments []*segment) ([]task, error) {
	if s.compared != nil {
		return r.compare(s.compared), nil
	}
	if s.merged != nil {
		return r.merge(s, segments)
	}
	segments[0].window = s.window
	return r.morsels(segments[0], nil)
}

// morsels returns the tasks that read a segment: its live rows, if a merge found
// them, else those that are not deleted.
func (r *reading) morsels(s *segment, live *mergeread.Live) ([]task, error) {
	groups, err := s.selectRows(r.request.Predicate)
	if s.window != nil {
		narrow(groups, datafile.Ranges{*s.window})
	}
	var dropped *datafile.Mask
	if live != nil {
		narrow(groups, live.Rows)
		dropped = &live.Dropped
	} else if err == nil {
		dropped, err = s.deleted()
	}
	s.expect(r.request.Columns, groups...)
	var tasks []task
	for _, rest := range groups {
		for parts := (rest.Rows() + r.morselRows - 1) / r.morselRows; parts > 0; parts-- {
			var rows datafile.Ranges
			rows, rest = rest.Cut(rest.Rows() / parts)
			tasks = append(tasks, func(ctx context.Context, w *worker) ([]task, error) {
				return nil, w.read(ctx, s, r.request.Columns, rows, dropped)
			})
		}
	}
	return tasks, err
}
