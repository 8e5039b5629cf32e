package write

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
)

const (
	// maxBuffered is the most memory that one statement's rows take. It also
	// takes no more than a third of the budget, as its query needs some too.
	maxBuffered = 768 << 20
	// commitPatience is how long a commit goes on losing to other processes.
	commitPatience = time.Minute
)

// Writer makes all the changes of one server to the tables of one warehouse. It
// is safe for concurrent use.
type Writer struct {
	budget      *memory.Budget
	bufferLimit int64
	patience    time.Duration
	queues      queues
	leases      paimon.Leases
	lanes       lanes
	commits     atomic.Int64
	observer    func(*paimon.Table, *paimon.Snapshot)

	firstRecheck time.Duration
	unwatched    atomic.Bool // the writer is closed
	upkeep       *upkeep
}

// New returns a writer whose buffers draw on budget.
func New(budget *memory.Budget) *Writer {
	return &Writer{
		budget:       budget,
		bufferLimit:  min(maxBuffered, budget.Limit()/3),
		patience:     commitPatience,
		firstRecheck: firstRecheck,
		queues:       queues{limit: budget.Limit() / stateShare},
		upkeep:       newUpkeep(),
		observer:     func(*paimon.Table, *paimon.Snapshot) {},
	}
}

// Commits is the number of snapshots that the writer has published.
func (w *Writer) Commits() int64 { return w.commits.Load() }

// Begin starts an insert, which must end with Commit or Abort.
func (w *Writer) Begin(ctx context.Context, t *paimon.Table) (*Insert, error) {
	if err := t.CheckWritable(); err != nil {
		return nil, err
	}
	return w.newInsert(t, w.budget.For(ctx)), nil
}

func (w *Writer) newInsert(t *paimon.Table, budget *memory.Budget) *Insert {
	return &Insert{
		writer: w,
		target: newTarget(t),
		memory: budget.Reserve("writing to table " + t.String()),
		known:  map[bucketID]*bucket{},
	}
}

// exclusively runs work while this process commits nothing to the table. Work
// must not commit or inspect, as those wait for the same turn.
func (w *Writer) exclusively(ctx context.Context, t *paimon.Table, work func() error) error {
	return w.queues.do(ctx, t, func(*queue) error { return work() })
}

// inspect shows work the newest state of the table, during the table's turn.
func (w *Writer) inspect(ctx context.Context, t *paimon.Table, work func(head *state) error) error {
	return w.queues.do(ctx, t, func(q *queue) error {
		if err := w.refresh(ctx, q, t, true); err != nil {
			return err
		}
		return work(&q.head)
	})
}

// refresh brings q.head up to date, with its files if they are wanted. If others
// have committed, it makes sure that they undid no commit of ours. It needs the turn.
func (w *Writer) refresh(ctx context.Context, q *queue, t *paimon.Table, withFiles bool) error {
	err := w.race(ctx, t, func(lost int) error {
		for {
			if err := q.head.advance(ctx, t); err != nil || sameSnapshot(q.head.snapshot, q.watch.audited) {
				return err
			}
			q.watch.note(q.head.snapshot)
			if clean, err := w.audit(ctx, q, lost); clean || err != nil {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	q.watch.audited = q.head.snapshot
	q.watch.forgetOld()
	if !withFiles {
		return nil
	}
	return q.head.loadFiles(ctx)
}
