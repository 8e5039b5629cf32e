package write

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/paimon"
)

const (
	// Where only 'full-compaction.delta-commits' is set, commits that fall short of it are
	// logged once the table has been quiet for so long.
	quietPeriod = 10 * time.Second
	// closingPatience is how long Close works on the changelogs that are not due yet.
	closingPatience = 10 * time.Second
)

// liftsLevel0 reports whether every compaction of a table empties its level 0.
func liftsLevel0(t *paimon.Table) bool {
	return hidesLevel0(t) || len(t.Schema.PrimaryKeys) > 0 && t.Options.LooksUp()
}

// owesCompaction reports whether a table's writers must follow their commits by a compaction,
// with or without upkeep, because its changelog or its lookups depend on one.
func owesCompaction(t *paimon.Table) bool {
	return len(t.Schema.PrimaryKeys) > 0 && (t.Options.LooksUp() || t.Options.LogsFullCompactions()) &&
		!t.Options.WriteOnly() && t.CheckCompactable() == nil
}

// followCommit makes the compaction that a commit owes, or schedules it.
func (w *Writer) followCommit(ctx context.Context, t *paimon.Table) error {
	if !w.owe(t) {
		return nil
	}
	err := w.compactOwed(ctx, t, runtime.GOMAXPROCS(0))
	if err != nil {
		c := w.upkeep.careOf(t)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.changelog.isWanted, c.changelog.notBefore = true, time.Now().Add(firstBackOff)
		w.startTending(c)
	}
	return err
}

// owe counts a commit. Unless the compaction is due at once, it sets the time for it.
func (w *Writer) owe(t *paimon.Table) (isDue bool) {
	c := w.upkeep.careOf(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.table = t
	c.unlogged++
	var delay time.Duration
	switch commits, interval := t.Options.FullCompactionPace(); {
	case !t.Options.LogsFullCompactions():
		isDue = t.Options.LookupWait()
	case commits > 0 && c.unlogged >= commits || commits == 0 && interval == 0:
		isDue = true
	case interval == 0:
		delay = quietPeriod
	case c.changelog.isWanted:
		return false // the interval runs from the first commit
	default:
		delay = interval
	}
	if c.changelog.isWanted = !isDue; isDue {
		c.unlogged = 0
		return true
	}
	if c.changelog.failures == 0 {
		c.changelog.notBefore = time.Now().Add(delay)
	}
	w.startTending(c)
	return false
}

// compactOwed compacts every bucket that waits for it, whichever commit left it so.
func (w *Writer) compactOwed(ctx context.Context, t *paimon.Table, workers int) error {
	c := &compaction{table: t, workers: workers, full: t.Options.LogsFullCompactions()}
	if !c.full {
		return w.compact(ctx, c) // every round takes level 0 along
	}
	isBelowTop := func(e *paimon.Entry) bool { return e.File.Level < t.Options.TopLevel() }
	err := w.inspect(ctx, t, func(head *state) error {
		c.buckets = slices.DeleteFunc(head.buckets(), func(id bucketID) bool { return !slices.ContainsFunc(head.files(id), isBelowTop) })
		return nil
	})
	if err != nil {
		return err
	}
	return w.compact(ctx, c)
}

// finishChangelogs logs the commits that wait for their time, as none may follow them.
func (w *Writer) finishChangelogs() {
	ctx, cancel := context.WithTimeout(w.upkeep.ctx, closingPatience)
	defer cancel()
	for _, c := range w.upkeep.all() {
		c.mu.Lock()
		isOwed := c.changelog.isWanted || c.working == &c.changelog
		c.mu.Unlock()
		if isOwed {
			c.await(ctx)
		}
	}
}
