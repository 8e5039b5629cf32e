package write

import (
	"context"
	"sync"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// pieceBytes bounds the rows that are handled at once.
	pieceBytes = 4 << 20
	// A bucket of an append table stops buffering at streamBytes and writes on to
	// an open file, unless maxStreams others do.
	streamBytes = 1 << 20
	maxStreams  = 32
)

// bucket takes the rows of one bucket of one partition.
type bucket struct {
	*target
	id  bucketID
	dir string

	mu      sync.Mutex // held while rows are added
	failure error      // of adding

	buffer   *vector.Batch // nil after a flush
	chosen   []int32       // if not nil, the rows of buffer that are this bucket's; others share it
	stream   *output       // nil unless rows go straight to a file
	written  []paimon.DataFile
	logged   []paimon.DataFile // changelog files
	sequence int64             // the next number to give out
	stale    bool              // another commit has overtaken the numbers in written
	counted  usage
	reused   int64 // what buffer held in an earlier use

	hashes []uint32        // of the keys that the insert has given a dynamic bucket, ascending
	index  *partitionIndex // in the bucket where a partition's rows wait for theirs
}

// usage is the memory that a bucket holds, roughly.
type usage struct {
	buffered  int64 // until the next flush
	described int64 // until the commit
}

func (b *bucket) usage() usage {
	const perFile, perFileColumn, perVector, perSortedRow = 512, 64, 256, 40
	columns := int64(len(b.stored))
	u := usage{described: int64(1+len(b.written)+len(b.logged)) * (perFile + perFileColumn*columns)}
	u.described += 4 * int64(len(b.hashes))
	if b.stream != nil {
		u.buffered += b.stream.held()
	}
	if b.buffer != nil && b.chosen == nil {
		// A buffer that grows by doubling may be half empty.
		u.buffered += perVector*columns + 2*b.buffer.Size(0, b.buffer.Len)
		u.described += max(0, b.reused-u.buffered)
		if b.keyed() {
			// The room for sorting the keys serves next for reordering each column.
			spare := perSortedRow*int64(b.buffer.Len) + b.key.of(b.buffer).Size(0, b.buffer.Len)
			for _, column := range b.buffer.Columns {
				spare = max(spare, column.Size(0, column.Len))
			}
			u.buffered += spare
		}
	}
	return u
}

// add takes some rows of src, which ascend, or all if rows is nil.
func (b *bucket) add(ctx context.Context, src *vector.Batch, rows []int32) error {
	if b.buffer == nil {
		b.buffer = vector.NewBatch(b.buffered)
	}
	switch {
	case rows != nil && len(rows) < src.Len:
		b.buffer.AppendRows(src, rows)
	case b.stream != nil:
		return b.stream.write(ctx, src)
	default:
		b.buffer.Append(src)
	}
	if b.stream == nil {
		if b.keyed() || b.buffer.Size(0, b.buffer.Len) < streamBytes || b.streams.Load() >= maxStreams {
			return nil
		}
		b.streams.Add(1)
		b.stream = newOutput(b)
	}
	defer b.buffer.Reset()
	return b.stream.write(ctx, b.buffer)
}

// flush turns all that the bucket holds into closed files.
func (b *bucket) flush(ctx context.Context) error {
	if b.buffer == nil || b.id.number == unplaced {
		return nil
	}
	defer b.abandon()
	if b.stream != nil {
		return b.stream.close()
	}
	out := newOutput(b)
	defer out.release()
	var err error
	if b.keyed() {
		err = out.writeRun(ctx, b.buffer, b.chosen)
	} else {
		err = out.write(ctx, b.buffer)
	}
	if err != nil {
		return err
	}
	return out.close()
}

// abandon lets go of the rows that are in no closed file.
func (b *bucket) abandon() {
	if b.stream != nil {
		b.stream.release()
		b.streams.Add(-1)
	}
	b.buffer, b.chosen, b.stream, b.reused = nil, nil, nil, 0
}
