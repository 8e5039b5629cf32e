package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/vector"
)

// Insert is one statement's rows on their way into a table. Several goroutines may
// write at once, but their rows then have no order among them. After an error it can
// only be aborted.
type Insert struct {
	*target
	writer *Writer
	terms  terms
	memory *memory.Reservation

	// Writers share adding, and one that makes room has it alone. While they run,
	// mu guards the rest. It is taken after adding and after a bucket's lock.
	adding   sync.RWMutex
	mu       sync.Mutex
	intakes  []*intake // those not in use
	flushing flushing

	locations  *locations         // if keys may change partition
	packers    map[string]*packer // by partition
	indexFiles []string           // the hash indexes of the last attempt to commit

	buckets   []*bucket // in order of their first row
	known     map[bucketID]*bucket
	rows      int64
	touched   []bucketID // by the commit
	overtaken int        // how often the commit has left the turn to renumber files
	// The sums over buckets of what a flush would free, and of what it would not.
	buffered, described int64
	ended               error // why no more can be done
}

var errEnded = errors.New("the insert has ended")

// Write adds rows. b has every column of the table, in order; one of another type
// is cast as INSERT casts it. A column's default takes the place of a NULL.
func (i *Insert) Write(ctx context.Context, b *vector.Batch) error { return i.WriteKinds(ctx, b, nil) }

// WriteKinds is Write with a kind per row, in place of any that 'rowkind.field'
// gives. Only Inserted rows get defaults.
func (i *Insert) WriteKinds(ctx context.Context, b *vector.Batch, kinds []byte) error {
	in, firstRow, err := i.enter(b.Len)
	for from := 0; from < b.Len && err == nil; {
		rows := b.Slice(from, min(b.Len, from+vector.BatchRows))
		rows = rows.Slice(0, rows.Cut(0, min(pieceBytes, i.writer.bufferLimit/8)))
		err = i.add(ctx, in, rows, kinds[min(from, len(kinds)):min(from+rows.Len, len(kinds))], firstRow+int64(from))
		from += rows.Len
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.intakes, i.ended = append(i.intakes, in), cmp.Or(i.ended, err)
	return i.ended
}

// enter counts some rows, and returns an intake for them and the number of the first.
func (i *Insert) enter(rows int) (in *intake, firstRow int64, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if last := len(i.intakes) - 1; last >= 0 {
		in, i.intakes = i.intakes[last], i.intakes[:last]
	} else {
		in = newIntake(i.target)
	}
	i.rows += int64(rows)
	return in, i.rows - int64(rows) + 1, cmp.Or(i.ended, i.unusable)
}

func (i *Insert) add(ctx context.Context, in *intake, given *vector.Batch, kinds []byte, firstRow int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	b, err := in.admit(given, kinds, firstRow)
	if err != nil {
		return i.wrap(err)
	}
	if fits, err := i.route(ctx, in, b); err != nil || fits {
		return err
	}
	i.adding.Lock()
	defer i.adding.Unlock()
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.ended == nil {
		i.ended = i.makeRoom(ctx)
	}
	return i.ended
}

// route adds rows to their buckets, and reports whether there is room for more.
func (i *Insert) route(ctx context.Context, in *intake, b *vector.Batch) (fits bool, err error) {
	i.adding.RLock()
	defer i.adding.RUnlock()
	if i.crosses {
		err = i.addTo(ctx, bucketID{number: unplaced}, b, nil)
	} else {
		for id, rows := range in.split(i.target, b) {
			if err = i.addTo(ctx, id, b, rows); err != nil {
				break
			}
		}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	return !i.isCrowded() && i.fits(), err
}

// addTo adds some rows of b, or all if rows is nil, to one bucket.
func (i *Insert) addTo(ctx context.Context, id bucketID, b *vector.Batch, rows []int32) (err error) {
	if i.packed.fields != nil {
		if b, err = i.pack(ctx, id.partition, b, rows); err != nil {
			return err
		}
		rows = nil
	}
	i.mu.Lock()
	to, err := i.bucketOf(id)
	i.mu.Unlock()
	if err != nil {
		return err
	}
	to.mu.Lock()
	defer to.mu.Unlock()
	if to.failure == nil {
		to.failure = to.add(ctx, b, rows)
	}
	if to.failure != nil {
		return i.wrap(to.failure)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.account(to)
	return nil
}

func (i *Insert) bucketOf(id bucketID) (*bucket, error) {
	if b := i.known[id]; b != nil {
		return b, nil
	}
	b := &bucket{target: i.target, id: id}
	if id.number != unplaced {
		var err error
		if b.dir, err = i.table.BucketDir([]byte(id.partition), id.number); err != nil {
			return nil, err
		}
	}
	i.known[id], i.buckets = b, append(i.buckets, b)
	return b, nil
}

// Abort removes the insert's files. After Commit it does nothing.
func (i *Insert) Abort() {
	if f := i.flushing; f.done != nil {
		f.cancel()
		<-f.done //nolint:errcheck // its files go anyway
	}
	i.flushing, i.intakes, i.locations, i.packers = flushing{}, nil, nil, nil
	for _, b := range i.buckets {
		b.abandon()
	}
	i.files.discard()
	i.memory.Release()
	i.buckets, i.known, i.ended = nil, nil, errEnded
}

func (i *Insert) wrap(err error) error { return fmt.Errorf("table %s: %w", i.table, err) }
