package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/vector"
)

// Insert is one statement's rows on their way into a table. It is not safe for
// concurrent use. After an error it can only be aborted.
type Insert struct {
	*target
	writer *Writer
	queue  *queue
	memory *memory.Reservation
	router router

	buckets []*bucket // in order of their first row
	known   map[bucketID]*bucket
	rows    int64
	// The sums over buckets of what a flush would free, and of what it would not.
	buffered, described int64
	ended               error // why no more can be done
}

var errEnded = errors.New("the insert has ended")

// Write adds rows. b has every column of the table, in order and of its type.
func (i *Insert) Write(ctx context.Context, b *vector.Batch) error {
	for from := 0; from < b.Len && i.ended == nil; {
		rows := b.Slice(from, min(b.Len, from+vector.BatchRows))
		rows = rows.Slice(0, rows.Cut(0, min(pieceBytes, i.writer.bufferLimit/8)))
		i.ended = i.add(ctx, rows)
		from += rows.Len
	}
	return i.ended
}

func (i *Insert) add(ctx context.Context, b *vector.Batch) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := checkNotNull(i.input, b, i.rows+1); err != nil {
		return i.wrap(err)
	}
	i.rows += int64(b.Len)
	for id, rows := range i.router.split(i.target, b) {
		to, err := i.bucketOf(id)
		if err != nil {
			return err
		}
		if err := to.add(ctx, b, rows); err != nil {
			return i.wrap(err)
		}
		i.account(to)
	}
	return i.reserve(ctx)
}

func (i *Insert) bucketOf(id bucketID) (*bucket, error) {
	if b := i.known[id]; b != nil {
		return b, nil
	}
	dir, err := i.table.BucketDir([]byte(id.partition), id.number)
	if err != nil {
		return nil, err
	}
	b := &bucket{target: i.target, id: id, dir: dir}
	i.known[id], i.buckets = b, append(i.buckets, b)
	return b, nil
}

// account brings the sums up to date with one bucket.
func (i *Insert) account(b *bucket) {
	now := b.usage()
	i.buffered += now.buffered - b.counted.buffered
	i.described += now.described - b.counted.described
	b.counted = now
}

// reserve takes from the budget what the buckets hold. If that is too much it
// writes out the largest, and all of them before it gives up.
func (i *Insert) reserve(ctx context.Context) error {
	if i.buffered <= i.writer.bufferLimit && i.memory.Resize(i.buffered+i.described) == nil {
		return nil
	}
	if err := i.spill(ctx, i.buffered/2); err != nil {
		return err
	}
	if i.memory.Resize(i.buffered+i.described) == nil {
		return nil
	}
	if err := i.spill(ctx, 0); err != nil {
		return err
	}
	return i.memory.Resize(i.described)
}

// spill flushes the largest buckets until at most keep bytes are buffered.
func (i *Insert) spill(ctx context.Context, keep int64) error {
	largest := slices.SortedFunc(slices.Values(i.buckets), func(a, b *bucket) int {
		return cmp.Compare(b.counted.buffered, a.counted.buffered)
	})
	n := 0
	for left := i.buffered; left > keep; n++ {
		left -= largest[n].counted.buffered
	}
	if i.keyed() {
		// These numbers will hold unless another commit gets to the bucket first.
		err := i.queue.do(ctx, func() error {
			if _, err := i.readHead(ctx); err != nil {
				return err
			}
			return i.number(largest[:n], 0)
		})
		if err != nil {
			return err
		}
	}
	return i.inParallel(ctx, largest[:n], (*bucket).flush)
}

func (i *Insert) inParallel(ctx context.Context, buckets []*bucket, work func(*bucket, context.Context) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, b := range buckets {
		workers.Go(func() (err error) {
			defer fault.Recover(&err)
			return work(b, ctx)
		})
	}
	if err := workers.Wait(); err != nil {
		return i.wrap(err)
	}
	for _, b := range buckets {
		i.account(b)
	}
	return nil
}

// Commit makes the rows visible and durable, and returns how many were written.
// If it fails the table is as it was, unless the error says that the outcome is
// unknown.
func (i *Insert) Commit(ctx context.Context) (rows int64, err error) {
	defer i.Abort()
	if i.ended != nil || i.rows == 0 {
		return 0, i.ended
	}
	if !i.keyed() { // these files hold no sequence numbers, so they need not wait
		if err := i.inParallel(ctx, i.buckets, (*bucket).flush); err != nil {
			return 0, err
		}
	}
	if err := i.queue.do(ctx, func() error { return i.commit(ctx) }); err != nil {
		return 0, err
	}
	return i.rows, nil
}

// Abort removes the insert's files. After Commit it does nothing.
func (i *Insert) Abort() {
	for _, b := range i.buckets {
		b.abandon()
	}
	i.files.discard()
	i.memory.Release()
	i.buckets, i.known, i.ended = nil, nil, errEnded
}

func (i *Insert) wrap(err error) error { return fmt.Errorf("table %s: %w", i.table, err) }
