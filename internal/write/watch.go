package write

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

const (
	// userPrefix marks the snapshots of flightd, which never replaces one.
	userPrefix = "flightd-"
	// For foreignPeriod after another engine's commit, ours are acknowledged only
	// if they still stand after renameWindow.
	foreignPeriod = time.Minute
	renameWindow  = 10 * time.Millisecond
	// A commit is watched for watchPeriod: by the commits that follow, and in the
	// background, first after firstRecheck.
	watchPeriod  = 8 * time.Second
	firstRecheck = 200 * time.Millisecond
)

// publication is one snapshot of this process.
type publication struct {
	change   change
	snapshot *paimon.Snapshot
	at       time.Time          // just after it was published
	base     []*paimon.Manifest // of the snapshot before it
}

// receipt is a recent commit of this process. All but its table belongs to
// whoever has the turn.
type receipt struct {
	table *paimon.Table
	publication

	// A restored commit has been made more than once.
	firstID      int64
	earlierFiles []*paimon.Entry
	// From its proposal.
	stamp     *stamp
	published *int64

	awaited   bool // its statement has not been answered
	displaced bool // it was replaced, but stands
	isLost    bool
	failure   error
}

// watch follows a table's recent commits, in case another engine replaces their
// snapshots. It belongs to whoever has the turn.
type watch struct {
	receipts  []*receipt       // oldest first
	audited   *paimon.Snapshot // a head that descends from them all
	foreignAt time.Time        // of the newest commit seen from another engine
	disturbed []bucketID       // of commits that were restored or dropped, for upkeep
	timer     *time.Timer      // nil unless a recheck is due
}

// IsOurs reports whether a flightd made a snapshot.
func IsOurs(s *paimon.Snapshot) bool { return strings.HasPrefix(s.CommitUser, userPrefix) }

func (w *watch) note(s *paimon.Snapshot) {
	if s != nil && !IsOurs(s) {
		w.foreignAt = time.UnixMilli(s.TimeMillis)
	}
}

// forgetOld drops the receipts from before watchPeriod.
func (w *watch) forgetOld() {
	n := 0
	for n < len(w.receipts) && time.Since(w.receipts[n].at) > watchPeriod {
		n++
	}
	clear(w.receipts[:n])
	w.receipts = w.receipts[n:]
}

// follow announces and starts to watch a commit that was built on an audited head. It reports
// whether the commit must be confirmed.
func (w *Writer) follow(q *queue, r *receipt) bool {
	w.observer(r.table, r.snapshot)
	if r.table.Keeper != nil { // a catalog replaces no snapshot
		return false
	}
	r.awaited = time.Since(q.watch.foreignAt) < foreignPeriod
	q.watch.receipts, q.watch.audited = append(q.watch.receipts, r), r.snapshot
	w.recheckAfter(q, r.table, w.firstRecheck)
	return r.awaited
}

// confirm waits for a rename that may be on its way, and returns what has become
// of a commit, unless that is nil. It must not have the turn.
func (w *Writer) confirm(ctx context.Context, r *receipt) error {
	if r == nil {
		return nil
	}
	time.Sleep(renameWindow)
	ctx, t := context.WithoutCancel(ctx), r.table
	return w.queues.do(ctx, t, func(q *queue) error {
		err := w.refresh(ctx, q, t, false)
		r.awaited = false
		if r.failure == nil && r.isLost && err != nil {
			return unknownf("table %s: another writer replaced snapshot %d: %w", t, r.snapshot.ID, err)
		}
		return r.failure
	})
}

func (w *Writer) recheckAfter(q *queue, t *paimon.Table, delay time.Duration) {
	if q.watch.timer != nil {
		q.watch.timer.Stop()
	}
	q.watch.timer = time.AfterFunc(delay, func() {
		if !w.unwatched.Load() {
			w.recheck(t)
		}
	})
}

// recheck audits a table that has had no commit for a while.
func (w *Writer) recheck(t *paimon.Table) {
	var err error
	defer fault.Recover(&err)
	ctx, release := w.Hold(context.Background())
	defer release()
	var disturbed []bucketID
	err = w.queues.do(ctx, t, func(q *queue) (err error) {
		watch := &q.watch
		if len(watch.receipts) > 0 {
			err = w.refresh(ctx, q, t, false)
		}
		if fault.KindOf(err) == fault.NotFound { // dropped
			watch.receipts, watch.disturbed, err = nil, nil, nil
		}
		for _, r := range slices.Clone(watch.receipts) {
			if err != nil && r.isLost && (w.unwatched.Load() || time.Since(r.at) > watchPeriod) {
				watch.giveUp(r, err)
			}
		}
		watch.forgetOld()
		if disturbed, watch.disturbed = watch.disturbed, nil; len(watch.receipts) == 0 {
			watch.timer = nil
		} else {
			w.recheckAfter(q, t, max(w.firstRecheck, 2*time.Since(watch.receipts[len(watch.receipts)-1].at)))
		}
		return err
	})
	if err == nil && disturbed != nil {
		slices.SortFunc(disturbed, compareBuckets)
		err = w.committed(ctx, t, slices.Compact(disturbed))
	}
	if err != nil {
		slog.Warn("cannot check that recent commits still stand", "error", err)
	}
}

// stopWatching audits the tables with recent commits for the last time.
func (w *Writer) stopWatching() {
	w.unwatched.Store(true)
	for _, t := range w.queues.tables() {
		w.recheck(t)
	}
}
