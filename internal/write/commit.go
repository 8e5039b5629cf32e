package write

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/iceberg"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

const (
	minAttempts  = 10 // however long they take
	longestPause = 100 * time.Millisecond
	readBacks    = 3
)

var (
	errLost   = errors.New("another writer committed first")
	errGaveUp = errors.New("other writers keep committing first")
	// errUnknown marks a commit that may stand, and so must not be repeated.
	errUnknown = errors.New("the outcome of the commit is unknown, so check the table before writing again")
)

// unknownf reports a commit that may stand. It hides the kind of the cause, which
// could invite a retry.
func unknownf(format string, args ...any) error {
	return fault.New(fault.Internal, "%w: %w", errUnknown, fmt.Errorf(format, args...))
}

// change is what one snapshot does. The committer sets the entries' Kind, on
// copies, so those of a state can be listed as they are.
type change struct {
	// kind is paimon.CommitAppend, CommitCompact or CommitOverwrite. An append
	// that deletes files or changes deletion vectors is committed as an overwrite.
	kind           string
	added, deleted []*paimon.Entry
	changelog      []*paimon.Entry
	// An index file that replaces another must come with the other's deletion.
	addedIndexes, deletedIndexes []*paimon.IndexEntry
	// inserted says that added are an insert's own new files, whose rows do not
	// depend on what the table holds.
	inserted bool
}

func (c *change) changesIndexes() bool { return len(c.addedIndexes)+len(c.deletedIndexes) > 0 }

func (c *change) isEmpty() bool { return len(c.added)+len(c.deleted) == 0 && !c.changesIndexes() }

// isFresh holds for a change that no live file can be in conflict with.
func (c *change) isFresh() bool { return c.inserted && len(c.deleted) == 0 && !c.changesIndexes() }

// buckets lists the buckets that the change touches.
func (c *change) buckets() []bucketID {
	var ids []bucketID
	for _, e := range slices.Concat(c.added, c.deleted) {
		ids = append(ids, bucketOfEntry(e))
	}
	for _, e := range slices.Concat(c.addedIndexes, c.deletedIndexes) {
		ids = append(ids, bucketOfIndex(e))
	}
	slices.SortFunc(ids, compareBuckets)
	return slices.Compact(ids)
}

// builder says what to commit on top of head, after so many lost races. It runs
// during the table's turn, so it should be quick. An empty change commits nothing.
type builder func(ctx context.Context, head *state, lost int) (change, error)

// proposal is a commit that has yet to be made.
type proposal struct {
	table *paimon.Table // with the schema that the files were written in
	files *staging      // may be nil
	build builder
	blind bool   // build does not look at the table's files, and only adds
	stamp *stamp // may be nil
	// published, if not nil, gets the id of the snapshot.
	published *int64
}

// commit makes one snapshot, and returns when it is durable. It calls build on
// every attempt. A change that does not fit the table fails with fault.Conflict.
// The staged files are kept if the snapshot may stand, and else removed.
func (w *Writer) commit(ctx context.Context, t *paimon.Table, files *staging, build builder) error {
	if files != nil {
		defer files.discard()
	}
	var unconfirmed *receipt
	err := w.queues.do(ctx, t, func(q *queue) (err error) {
		unconfirmed, err = w.propose(ctx, q, proposal{table: t, files: files, build: build})
		return err
	})
	if err != nil {
		return err
	}
	return w.confirm(ctx, unconfirmed)
}

// propose tries until it wins the race for the next snapshot. It needs the turn,
// after which its result must be confirmed.
func (w *Writer) propose(ctx context.Context, q *queue, p proposal) (unconfirmed *receipt, err error) {
	if p.files == nil {
		p.files = newStaging(p.table.FS)
	}
	var r *receipt
	err = w.race(ctx, p.table, func(lost int) (err error) {
		if err = w.refresh(ctx, q, p.table, !p.blind); err == nil {
			r, err = q.attempt(ctx, p, lost)
		}
		return err
	})
	if err == nil && r != nil {
		w.commits.Add(1)
	}
	if err != nil || r == nil || !w.follow(q, r) {
		return nil, err
	}
	return r, nil
}

// race repeats try for as long as it fails with errLost, within the writer's patience.
func (w *Writer) race(ctx context.Context, t *paimon.Table, try func(lost int) error) error {
	start := time.Now()
	for lost := 0; ; {
		err := try(lost)
		if !errors.Is(err, errLost) {
			return err
		}
		if lost++; lost >= minAttempts && time.Since(start) >= w.patience {
			return fault.New(fault.Conflict, "table %s: %w (%d times); nothing was written", t, errGaveUp, lost)
		}
		if err := pause(ctx, lost); err != nil {
			return err
		}
	}
}

// pause waits for a random time, which grows with the failures so far.
func pause(ctx context.Context, failures int) error {
	select {
	case <-time.After(rand.N(min(time.Millisecond<<min(failures, 10), longestPause))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// attempt tries to publish the snapshot after q.head. It returns a receipt
// for one that may stand.
func (q *queue) attempt(ctx context.Context, p proposal, lost int) (*receipt, error) {
	head := &q.head
	if err := head.checkSchema(ctx, p.table); err != nil {
		return nil, err
	}
	if err := p.stamp.check(ctx, head); err != nil {
		return nil, err
	}
	c, err := p.build(ctx, head, lost)
	if err != nil || c.isEmpty() {
		return nil, err
	}
	if err := head.check(p.table, &c); err != nil {
		return nil, err
	}
	metadata := newStaging(p.table.FS)
	defer metadata.discard()
	d, err := head.writeDraft(ctx, metadata, &c)
	if err == nil {
		err = p.stamp.sign(ctx, metadata, d.snapshot)
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(p.files.wait(), metadata.wait()); err != nil {
		return nil, fmt.Errorf("table %s: %w", p.table, err)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	err = d.publishOn(context.WithoutCancel(ctx), p.table, head.snapshot)
	if err != nil && !errors.Is(err, errUnknown) {
		return nil, err
	}
	p.files.keep()
	metadata.keep()
	r := &receipt{table: p.table, firstID: d.snapshot.ID, stamp: p.stamp, published: p.published, publication: publication{
		change: c, snapshot: d.snapshot, at: time.Now(), base: head.manifests,
	}}
	if err == nil {
		head.record(d)
		p.stamp.finish(context.WithoutCancel(ctx))
		if p.published != nil {
			*p.published = d.snapshot.ID
		}
		iceberg.Sync(ctx, head.table)
	}
	return r, err
}

// publish returns nil once s is durable, and errUnknown if it may stand.
func publish(ctx context.Context, t *paimon.Table, s *paimon.Snapshot) error {
	failure := t.PublishSnapshot(ctx, s)
	if failure == nil {
		return nil
	}
	// Even "it exists" can be the answer to a store's own retry: only the file can tell.
	found, err := readBack(ctx, t, s.ID)
	switch {
	case err != nil:
	case sameSnapshot(found, s):
		// The failure may have been that of the sync which makes it last.
		if err = t.SyncSnapshots(ctx, s.ID); err == nil {
			slog.Warn("a commit stands although storage reported an error", "error", failure)
			return nil
		}
	case errors.Is(failure, fs.ErrExist):
		return errLost
	case found == nil && !errors.Is(failure, storage.ErrUnknownOutcome):
		return failure
	default: // s may be on its way, or have been published, built on, and then replaced
	}
	return unknownf("%w", errors.Join(failure, err))
}

// readBack returns the snapshot with the given id, or nil if there is none.
func readBack(ctx context.Context, t *paimon.Table, id int64) (*paimon.Snapshot, error) {
	for tries := 1; ; tries++ {
		s, err := t.Snapshot(ctx, id)
		if err == nil || fault.KindOf(err) == fault.NotFound {
			return s, nil
		}
		if tries == readBacks || pause(ctx, tries) != nil {
			return nil, err
		}
	}
}
