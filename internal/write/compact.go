package write

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

const (
	// maxFanIn is the most files of level 0 that are merged at once. It is halved
	// while the budget cannot hold their blocks.
	maxFanIn = 256
	// A compaction commits after about so many bytes of input, so that a lost race
	// or a restart wastes no more.
	roundBytes = 512 << 20
)

// CompactOptions says what to compact.
type CompactOptions struct {
	// Partitions chooses by the values of the partition columns. Nil means all.
	Partitions func(values []types.Value) bool
	// Full leaves each bucket of a key table one run at the top level, and joins
	// all small files of an append table. No deletion vector stays, unless under
	// data evolution. Without it only what the table's options call for is done.
	Full bool
}

// Compact rewrites files so that reads cost less. It changes no row.
func (w *Writer) Compact(ctx context.Context, t *paimon.Table, options CompactOptions) error {
	if err := t.CheckCompactable(); err != nil {
		return err
	}
	var buckets []bucketID
	err := w.inspect(ctx, t, func(head *state) error {
		for _, id := range head.buckets() {
			values, err := t.PartitionValues([]byte(id.partition))
			if err != nil {
				return fmt.Errorf("table %s: %w", t, err)
			}
			if options.Partitions == nil || options.Partitions(values) {
				buckets = append(buckets, id)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.compact(ctx, &compaction{table: t, buckets: buckets, full: options.Full, workers: runtime.GOMAXPROCS(0)})
}

// compaction is work on some buckets, done in rounds of a snapshot each. It reads
// and writes outside the table's turn.
type compaction struct {
	table   *paimon.Table
	buckets []bucketID // that are still to be looked at
	full    bool
	workers int
	fanIn   int
}

// rewrite is one bucket's part of a round.
type rewrite struct {
	*bucket
	live     []*paimon.Entry // the bucket's files when the round began
	vectors  *deletions
	policy   paimon.Compaction
	full     bool
	unlogged bool // it is part of a statement, which has its own changelog or none

	runs      runPick  // in a key table
	joins     [][]pile // in an append table
	blobJoins []blobJoin

	change
	abandoned []paimon.DataFile // written by an attempt that was given up
}

func hidesLevel0(t *paimon.Table) bool {
	return len(t.Schema.PrimaryKeys) > 0 && t.Options.HidesLevel0()
}

// compact runs c when no other compaction of the table runs in this process.
func (w *Writer) compact(ctx context.Context, c *compaction) error {
	release, err := w.upkeep.careOf(c.table).hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	c.fanIn = maxFanIn
	for lost, start := 0, time.Now(); ; {
		more, err := w.compactRound(ctx, c)
		switch kind := fault.KindOf(err); {
		case err == nil && !more:
			return nil
		case err == nil:
			lost, start = 0, time.Now()
		case kind == fault.Limit && c.workers > 1:
			c.workers = 1
		case kind == fault.Limit && c.fanIn > 1:
			c.fanIn /= 2
		case kind == fault.Conflict && (lost < minAttempts || time.Since(start) < w.patience):
			lost++
			if err := pause(ctx, lost); err != nil {
				return err
			}
		default:
			return err
		}
	}
}

func (w *Writer) compactRound(ctx context.Context, c *compaction) (more bool, err error) {
	ctx, release := w.Hold(ctx)
	defer release()
	var rewrites []*rewrite
	var later []bucketID
	err = w.inspect(ctx, c.table, func(head *state) (err error) {
		rewrites, later, err = c.plan(head)
		return err
	})
	if err != nil || len(rewrites) == 0 {
		return false, err
	}
	table, files := rewrites[0].table, rewrites[0].files
	defer files.discard()
	build := func(_ context.Context, head *state, _ int) (change, error) { return combineRewrites(head, rewrites) }
	if err := w.runRewrites(ctx, rewrites, c.workers); err != nil {
		// An input may be gone because another writer compacted and expired it.
		stale := w.inspect(ctx, table, func(head *state) error { _, err := build(ctx, head, 0); return err })
		if fault.KindOf(stale) == fault.Conflict {
			return false, stale
		}
		return false, err
	}
	if err := w.commit(ctx, table, files, build); err != nil {
		return false, err
	}
	for _, r := range rewrites {
		if len(r.runs.newer) > 0 {
			later = append(later, r.id)
		}
	}
	c.buckets = later
	return len(later) > 0, nil
}

// plan returns the next round, and the buckets that must wait for another.
func (c *compaction) plan(head *state) (rewrites []*rewrite, later []bucketID, err error) {
	t := head.table
	if err := t.CheckCompactable(); err != nil {
		return nil, nil, err
	}
	target, size := newCompactionTarget(t), int64(0)
	add := func(id bucketID, full bool) {
		r := &rewrite{
			bucket: &bucket{target: target, id: id}, live: head.files(id), vectors: newDeletions(id, head.indexes(id)),
			policy: t.Options.Compaction(target.keyed()), full: full,
		}
		if inputs := r.pick(c.fanIn); len(inputs) > 0 {
			bytes, _ := sizeOf(inputs)
			rewrites, size = append(rewrites, r), size+bytes
		}
	}
	seen := map[bucketID]bool{}
	for i, id := range c.buckets {
		if size >= roundBytes {
			later = slices.Clone(c.buckets[i:])
			break
		}
		add(id, c.full)
		seen[id] = true
	}
	if liftsLevel0(t) { // one snapshot must show, or log, all of a statement's rows
		for _, id := range hiddenBuckets(head) {
			if !seen[id] {
				add(id, false)
			}
		}
	}
	return rewrites, later, nil
}

func isLevel0(e *paimon.Entry) bool { return e.File.Level == 0 }

// hiddenBuckets lists the buckets that have files at level 0.
func hiddenBuckets(head *state) []bucketID {
	return slices.DeleteFunc(head.buckets(), func(id bucketID) bool { return !slices.ContainsFunc(head.files(id), isLevel0) })
}

// pick chooses the files to compact, and returns them.
func (r *rewrite) pick(fanIn int) []pile {
	switch {
	case len(r.live) == 0 || r.id.number == paimon.PostponeBucket:
		return nil
	case r.keyed():
		r.pickRuns(fanIn)
		return r.runs.picked
	}
	r.pickJoins()
	r.pickBlobJoins()
	return append(slices.Concat(r.joins...), r.blobPiles()...)
}

func (w *Writer) runRewrites(ctx context.Context, rewrites []*rewrite, workers int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, r := range rewrites {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			return w.runRewrite(ctx, r)
		})
	}
	files := rewrites[0].files
	if err := cmp.Or(group.Wait(), files.wait()); err != nil {
		return err
	}
	for _, r := range rewrites {
		for _, f := range r.abandoned {
			files.remove(path.Join(r.dir, f.Name))
		}
	}
	return nil
}

// runRewrite writes a bucket's new files, and leaves the change in r.
func (w *Writer) runRewrite(ctx context.Context, r *rewrite) (err error) {
	if r.dir, err = r.table.BucketDir([]byte(r.id.partition), r.id.number); err != nil {
		return err
	}
	job, err := w.newRewriteJob(r)
	if err != nil {
		return err
	}
	defer job.release()
	if r.keyed() {
		err = job.mergeRuns(ctx)
	} else {
		err = job.joinFiles(ctx)
	}
	if err != nil {
		return err
	}
	staged := *r.table
	staged.FS = r.files
	r.addedIndexes, r.deletedIndexes, err = r.vectors.write(ctx, &staged, r.live)
	return err
}

// combineRewrites returns a round's change, if it still fits the table. The
// committer finds inputs that are gone, and deletion vectors that have changed.
func combineRewrites(head *state, rewrites []*rewrite) (change, error) {
	all := change{kind: paimon.CommitCompact}
	for _, r := range rewrites {
		if !r.fits(head.files(r.id)) {
			return all, conflictf(r.table, "another commit changed the files that were being compacted")
		}
		all.added, all.deleted = append(all.added, r.added...), append(all.deleted, r.deleted...)
		all.changelog = append(all.changelog, r.change.changelog...)
		all.addedIndexes = append(all.addedIndexes, r.addedIndexes...)
		all.deletedIndexes = append(all.deletedIndexes, r.deletedIndexes...)
	}
	return all, nil
}

// fits reports whether the bucket, which holds files, is as the rewrite assumed.
func (r *rewrite) fits(files []*paimon.Entry) bool {
	gone, arrived := without(r.live, files), without(files, r.live)
	if r.keyed() {
		return len(gone) == 0 && len(slices.DeleteFunc(arrived, isLevel0)) == 0
	}
	inputs := filesOf(append(slices.Concat(r.joins...), r.blobPiles()...))
	return len(without(inputs, gone)) == len(inputs) &&
		!slices.ContainsFunc(arrived, r.updatesJoinedRows) && !slices.ContainsFunc(arrived, r.updatesJoinedBlobs)
}
