package write

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

const (
	minAttempts  = 10 // however long they take
	longestPause = 100 * time.Millisecond
	readBacks    = 3
)

// errLost says that another process took the snapshot's id.
var errLost = errors.New("another writer committed first")

// head is the newest state of a table.
type head struct {
	snapshot  *paimon.Snapshot // nil before the first commit
	manifests []*paimon.Manifest
}

// commit tries until it wins the race for the next snapshot. It has the queue.
func (i *Insert) commit(ctx context.Context) error {
	start := time.Now()
	for lost := 0; ; {
		err := i.attempt(ctx, lost)
		if !errors.Is(err, errLost) {
			return err
		}
		if lost++; lost >= minAttempts && time.Since(start) >= i.writer.patience {
			return i.wrap(fault.New(fault.Conflict, "%w, %d times; nothing was written", err, lost))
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

func (i *Insert) attempt(ctx context.Context, lost int) error {
	h, err := i.readHead(ctx)
	if err != nil {
		return err
	}
	if err := i.finishFiles(ctx, lost); err != nil {
		return err
	}
	metadata := newStaging(i.table.FS)
	defer metadata.discard()
	staged := *i.table
	staged.FS = metadata
	d, err := i.writeDraft(ctx, &staged, h)
	if err != nil {
		return err
	}
	if err := errors.Join(i.files.wait(), metadata.wait()); err != nil {
		return i.wrap(err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	mayStand, err := i.publish(context.WithoutCancel(ctx), d.snapshot)
	if mayStand {
		i.files.keep()
		metadata.keep()
	}
	if err == nil && i.fixed() {
		i.queue.ledger.record(d.manifests, d.added)
	}
	return err
}

// readHead also brings the ledger up to date. It needs the queue.
func (i *Insert) readHead(ctx context.Context) (h head, err error) {
	if h.snapshot, err = i.table.LatestSnapshot(ctx); err != nil {
		return h, err
	}
	// The schema is read second, so that it is no older than the snapshot's.
	now, err := i.table.Load(ctx)
	if err != nil {
		return h, err
	}
	if !reflect.DeepEqual(now.Schema, i.table.Schema) {
		return h, i.wrap(fault.New(fault.Conflict, "it was altered or recreated during the insert; nothing was written"))
	}
	if h.manifests, err = i.table.Manifests(ctx, h.snapshot); err != nil || !i.fixed() {
		return h, err
	}
	return h, i.queue.ledger.advance(ctx, i.table, h.manifests)
}

// finishFiles leaves every row in a closed file whose sequence numbers are above
// the ledger's.
func (i *Insert) finishFiles(ctx context.Context, lost int) error {
	// A rewrite may take longer than another process needs for a commit, so each
	// lost race multiplies the lead by 16.
	const longestLead = 24
	if err := i.number(i.buckets, 1<<min(4*lost, longestLead)-1); err != nil || !i.keyed() {
		return err
	}
	if err := i.files.wait(); err != nil {
		return i.wrap(err)
	}
	if err := i.inParallel(ctx, i.buckets, (*bucket).renumber); err != nil {
		return err
	}
	return i.inParallel(ctx, i.buckets, (*bucket).flush)
}

// publish reports whether s may stand, in which case no file of it must go.
func (i *Insert) publish(ctx context.Context, s *paimon.Snapshot) (mayStand bool, err error) {
	failure := i.table.PublishSnapshot(ctx, s)
	if failure == nil {
		return true, nil
	}
	// Even "it exists" can be the answer to a store's own retry: only the file can tell.
	found, err := i.readBack(ctx, s.ID)
	switch {
	case err != nil:
		return true, fmt.Errorf("the outcome of the commit is unknown, so check the table before inserting again: %w",
			errors.Join(failure, err))
	case found != nil && found.CommitUser == s.CommitUser:
		slog.Warn("a commit stands although storage reported an error", "error", failure)
		return true, nil
	case found != nil || errors.Is(failure, fs.ErrExist):
		return false, errLost
	}
	return false, failure
}

// readBack returns the snapshot with the given id, or nil if there is none.
func (i *Insert) readBack(ctx context.Context, id int64) (*paimon.Snapshot, error) {
	for tries := 1; ; tries++ {
		s, err := i.table.Snapshot(ctx, id)
		if err == nil || fault.KindOf(err) == fault.NotFound {
			return s, nil
		}
		if tries == readBacks || pause(ctx, tries) != nil {
			return nil, err
		}
	}
}
