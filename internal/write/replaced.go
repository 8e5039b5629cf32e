package write

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/vector"
)

// Java and pypaimon test that a snapshot is absent and then rename theirs into
// place, which replaces one that was published in between. Whoever read ours
// first may have built on it, so a replaced commit need not be lost: what counts
// is whether the newest snapshot descends from it.
//
// Each commit of ours is built on a head that descends from all our earlier
// ones. So the newest that stands vouches for those before it, and lost ones are
// restored oldest first, before anything else is committed.

// audit looks for the oldest lost commit, and restores or reports it. It returns
// true if there is none. It needs the turn.
func (w *Writer) audit(ctx context.Context, q *queue, lostRaces int) (clean bool, err error) {
	r, h, err := q.oldestLost(ctx)
	if r == nil || err != nil {
		return err == nil, err
	}
	err = r.checkRestorable(ctx, &q.head, h)
	if err == nil {
		err = w.restore(ctx, q, r, lostRaces)
	}
	switch {
	case err == nil:
	case fault.KindOf(err) != fault.Internal:
		q.watch.giveUp(r, err)
	case errors.Is(err, errUnknown): // of that commit, not of the caller's
		return false, fmt.Errorf("table %s: storage failed while replaced snapshot %d was committed again", r.table, r.snapshot.ID)
	default: // it may pass
		return false, err
	}
	return false, nil
}

func (q *queue) oldestLost(ctx context.Context) (lost *receipt, since *history, err error) {
	for _, r := range slices.Backward(q.watch.receipts) {
		found, err := readBack(ctx, q.head.table, r.snapshot.ID)
		if err != nil {
			return nil, nil, err
		}
		if sameSnapshot(found, r.snapshot) {
			break
		}
		if found == nil && r.snapshot.ID < snapshotID(q.head.snapshot) {
			break // expired
		}
		// A snapshot that replaces ours was made before ours was published.
		if found == nil || found.TimeMillis > r.at.UnixMilli() {
			q.watch.rolledBack(r, found != nil)
			return nil, nil, nil
		}
		h, err := q.head.historyFrom(ctx, r.firstID)
		if err != nil {
			return nil, nil, err
		}
		if r.isLost = !r.isIn(&q.head, h); !r.isLost {
			if !r.displaced {
				slog.Warn("another writer's commit is lost: it replaced a snapshot that later ones were built on",
					"table", r.table.String(), "snapshot", r.snapshot.ID)
			}
			r.displaced = true
			break
		}
		lost, since = r, h
	}
	return lost, since, nil
}

// rolledBack ends all watching, as whoever rolled back chose what the table holds.
func (w *watch) rolledBack(r *receipt, idReused bool) {
	if idReused {
		slog.Warn("a recent commit was rolled back, or replaced by a writer whose clock is ahead",
			"table", r.table.String(), "snapshot", r.snapshot.ID)
		r.failure = unknownf("table %s: snapshot %d was rolled back or replaced", r.table, r.snapshot.ID)
	}
	w.receipts = nil
}

// history is what the surviving snapshots did, from some id on.
type history struct {
	entries     []*paimon.Entry
	overwritten bool // by one but the first
}

// historyFrom also loads the state's files.
func (s *state) historyFrom(ctx context.Context, first int64) (*history, error) {
	h := new(history)
	for id := first; id <= snapshotID(s.snapshot); id++ {
		snapshot := s.snapshot
		if id < s.snapshot.ID {
			var err error
			if snapshot, err = s.table.Snapshot(ctx, id); err != nil {
				return nil, err
			}
		}
		delta, err := s.table.DeltaEntries(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		h.entries = append(h.entries, delta...)
		h.overwritten = h.overwritten || id > first && snapshot.CommitKind == paimon.CommitOverwrite
	}
	return h, s.loadFiles(ctx)
}

// isIn reports whether head descends from any of the snapshots that made the
// commit: whether a file that it added is live, or was seen by a later snapshot.
func (r *receipt) isIn(head *state, h *history) bool {
	c := r.change
	c.added = slices.Concat(c.added, r.earlierFiles)
	added, deleted := identities(c.added), identities(c.deleted)
	wasAdded := func(e *paimon.Entry) bool { return added[e.Identity()] }
	undone := false
	for _, id := range c.buckets() {
		if slices.ContainsFunc(head.files(id), wasAdded) {
			return true
		}
		undone = undone || slices.ContainsFunc(head.files(id), func(e *paimon.Entry) bool { return deleted[e.Identity()] })
	}
	if len(added) > 0 {
		return slices.ContainsFunc(h.entries, wasAdded)
	}
	if len(c.addedIndexes) > 0 {
		first := c.addedIndexes[0]
		isFirst := func(e *paimon.IndexEntry) bool { return e.Name == first.Name }
		return slices.ContainsFunc(head.indexes(bucketOfIndex(first)), isFirst)
	}
	// It only deleted. If a survivor deleted the same files, they were live for it.
	return !undone && !slices.ContainsFunc(h.entries, func(e *paimon.Entry) bool { return deleted[e.Identity()] })
}

// checkRestorable makes sure that to commit r again adds its rows once, and in
// the right place.
func (r *receipt) checkRestorable(ctx context.Context, head *state, h *history) error {
	refuse := func(why string) error { return fault.New(fault.Conflict, "%s", why) }
	if !r.change.inserted {
		return refuse("only a plain insert can be committed again")
	}
	if h.overwritten && !r.awaited {
		return refuse("the table has been overwritten since")
	}
	before, err := head.table.LiveFiles(ctx, r.base)
	if err != nil {
		return err
	}
	known, seen := identities(before), slices.Clone(h.entries)
	for _, e := range h.entries {
		known[e.Identity()] = known[e.Identity()] || e.Kind == paimon.Add
	}
	partitions := map[string]bool{}
	for _, id := range r.change.buckets() {
		seen, partitions[id.partition] = append(seen, head.files(id)...), true
	}
	if slices.ContainsFunc(seen, func(e *paimon.Entry) bool {
		isRewritten := e.File.Level > 0 || e.File.Source != nil && *e.File.Source != paimon.SourceAppend
		return isRewritten && partitions[string(e.Partition)] && !known[e.Identity()]
	}) {
		return refuse("a compaction, whose snapshot was replaced too, may have taken its rows")
	}
	return nil
}

// restore makes one attempt to commit the files of r again. As any insert's, they
// are rewritten if their sequence numbers or their keys' buckets have been taken.
// The old files stay: a snapshot that is yet to replace this one may name them.
func (w *Writer) restore(ctx context.Context, q *queue, r *receipt, lost int) error {
	i, err := w.Begin(ctx, r.table)
	if err != nil {
		return err
	}
	defer i.Abort()
	i.overtaken = maxOvertaken // it must come before all other commits
	if i.terms.stamp = r.stamp; r.awaited {
		i.terms.published = r.published
	}
	for _, e := range r.change.added {
		if err := i.adopt(ctx, e); err != nil {
			return err
		}
	}
	for _, e := range r.change.changelog {
		b := i.known[bucketOfEntry(e)]
		b.logged = append(b.logged, e.File)
	}
	again, err := q.attempt(ctx, i.proposal(), lost)
	if errors.Is(err, errUnknown) { // the next audit will tell
		r.earlierFiles = append(r.earlierFiles, again.change.added...)
	}
	if err != nil {
		return err
	}
	slog.Warn("another writer replaced a snapshot, so its rows are committed again",
		"table", r.table.String(), "snapshot", r.snapshot.ID, "as", again.snapshot.ID)
	r.earlierFiles = append(r.earlierFiles, r.change.added...)
	r.publication, r.isLost = again.publication, false
	q.watch.disturbed = append(q.watch.disturbed, r.change.buckets()...)
	return nil
}

// adopt makes a file that an earlier insert wrote one of i's.
func (i *Insert) adopt(ctx context.Context, e *paimon.Entry) error {
	f, name, err := i.table.OpenFile(ctx, e)
	if err != nil {
		return err
	}
	f.Close()
	b, err := i.bucketOf(bucketOfEntry(e))
	if err != nil {
		return err
	}
	if b.written = append(b.written, e.File); !i.dynamic() {
		return nil
	}
	waiting, err := i.bucketOf(bucketID{b.id.partition, unplaced})
	if err != nil {
		return err
	}
	if waiting.index == nil {
		waiting.index = &partitionIndex{buckets: map[int32]*bucket{}}
	}
	waiting.index.buckets[e.Bucket] = b
	err = i.reread(ctx, name, func(rows *vector.Batch) error {
		b.hashes = append(b.hashes, paimon.HashKeys(i.key.of(rows))...)
		return nil
	})
	slices.Sort(b.hashes)
	b.hashes = slices.Compact(b.hashes)
	return err
}

// giveUp reports a lost commit, to its statement if that is still waiting.
func (w *watch) giveUp(r *receipt, why error) {
	w.receipts = slices.DeleteFunc(w.receipts, func(other *receipt) bool { return other == r })
	if r.change.kind == paimon.CommitCompact { // no row is lost
		r.failure = conflictf(r.table, "another writer replaced the snapshot of the compaction")
		w.disturbed = append(w.disturbed, r.change.buckets()...)
		return
	}
	// It is not lost for certain: a snapshot that was built on ours may yet land.
	r.failure = unknownf("table %s: another writer replaced snapshot %d: %w", r.table, r.snapshot.ID, why)
	if !r.awaited {
		slog.Error("AN ACKNOWLEDGED COMMIT IS LOST: another writer replaced its snapshot", "table", r.table.String(),
			"snapshot", r.snapshot.ID, "kind", r.snapshot.CommitKind, "rows", storedRows(r.change.added),
			"manifest_list", r.snapshot.DeltaManifestList, "why", why)
	}
}
