package write

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
)

// admit comes before a commit. Where a bucket has more runs than
// 'num-sorted-run.stop-trigger', the statement compacts it itself: so it waits for
// nothing that may never happen. If that fails, the statement goes ahead.
func (w *Writer) admit(ctx context.Context, t *paimon.Table) error {
	w.upkeep.careOf(t).courtesy.extend(ctx)
	if hidesLevel0(t) && !t.Options.WriteOnly() {
		if err := t.CheckCompactable(); err != nil {
			return fmt.Errorf("%w, and new rows show only after a compaction; "+
				"with 'write-only' = 'true' they wait for another job's", err)
		}
		return nil
	}
	if !t.Options.Upkeep() || len(t.Schema.PrimaryKeys) == 0 {
		return nil
	}
	c, policy := w.upkeep.careOf(t), t.Options.Compaction(true)
	crowded := c.lagging(policy.StopTrigger - policy.Trigger)
	if len(crowded) == 0 {
		return nil
	}
	err := w.inspect(ctx, t, func(head *state) error {
		crowded = slices.DeleteFunc(crowded, func(id bucketID) bool { return len(sortedRuns(head.files(id))) <= policy.StopTrigger })
		return nil
	})
	if err == nil && len(crowded) > 0 {
		if err = w.compact(ctx, &compaction{table: t, buckets: crowded, workers: runtime.GOMAXPROCS(0)}); ctx.Err() == nil {
			c.conclude(&c.compaction, t, err)
		}
	}
	return ctx.Err()
}

// committed follows a commit to some buckets, outside the table's turn. It makes
// the rows visible, or logs them, where that takes a compaction, and schedules upkeep.
func (w *Writer) committed(ctx context.Context, t *paimon.Table, buckets []bucketID) (err error) {
	if hidesLevel0(t) || owesCompaction(t) {
		// The rows stand, so a client that goes away must not leave them hidden.
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(w.upkeep.ctx, cancel)()
		follow, delayed := w.followCommit, "reach the changelog"
		if hidesLevel0(t) {
			follow, delayed = w.reveal, "show"
		}
		if err = follow(ctx, t); err != nil {
			err = fmt.Errorf("the rows are committed, so do not write them again, but they %s only after the next "+
				"write or compaction: %w", delayed, err)
		} else if hidesLevel0(t) {
			buckets = nil
		}
	}
	if t.Options.Upkeep() {
		if t.CheckCompactable() != nil {
			buckets = nil
		}
		w.schedule(t, buckets)
	}
	return err
}

// reveal moves all rows out of level 0 in a table whose readers do not look there,
// unless it leaves that to another job.
func (w *Writer) reveal(ctx context.Context, t *paimon.Table) error {
	if !hidesLevel0(t) || t.Options.WriteOnly() {
		return nil
	}
	return w.compact(ctx, &compaction{table: t, workers: runtime.GOMAXPROCS(0)})
}
