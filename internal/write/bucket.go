package write

import (
	"bytes"
	"context"
	"slices"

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

	buffer   *vector.Batch // nil after a flush
	stream   *output       // nil unless rows go straight to a file
	written  []paimon.DataFile
	sequence int64 // the next number to give out
	stale    bool  // another commit has overtaken the numbers in written
	counted  usage
}

// usage is the memory that a bucket holds, roughly.
type usage struct {
	buffered  int64 // until the next flush
	described int64 // until the commit
}

func (b *bucket) usage() usage {
	const perFile, perFileColumn, perVector, perSortedRow = 512, 64, 256, 40
	columns := int64(len(b.stored))
	u := usage{described: int64(1+len(b.written)) * (perFile + perFileColumn*columns)}
	if b.stream != nil {
		u.buffered += b.stream.held()
	}
	if b.buffer != nil {
		// A buffer that grows by doubling may be half empty.
		u.buffered += perVector*columns + 2*b.buffer.Size(0, b.buffer.Len)
		if b.keyed() {
			u.buffered += perSortedRow*int64(b.buffer.Len) + b.key.of(b.buffer).Size(0, b.buffer.Len)
		}
	}
	return u
}

// add takes some rows of src, which ascend.
func (b *bucket) add(ctx context.Context, src *vector.Batch, rows []int32) error {
	if b.buffer == nil {
		b.buffer = vector.NewBatch(b.input)
	}
	switch {
	case len(rows) < src.Len:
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
	if b.buffer == nil {
		return nil
	}
	defer b.abandon()
	if b.stream != nil {
		return b.stream.close()
	}
	out := newOutput(b)
	defer out.release()
	write := out.write
	if b.keyed() {
		write = out.writeRun
	}
	if err := write(ctx, b.buffer); err != nil {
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
	b.buffer, b.stream = nil, nil
}

// writeRun writes the last row of each key, in order of key.
func (o *output) writeRun(ctx context.Context, rows *vector.Batch) error {
	var keys vector.Keys
	order := sortRows(&keys, o.key.of(rows))
	last := order[:0]
	for i, row := range order {
		if i+1 == len(order) || !bytes.Equal(keys.At(int(row)), keys.At(int(order[i+1]))) {
			last = append(last, row)
		}
	}
	piece := vector.NewBatch(o.input)
	for part := range slices.Chunk(last, rowsPerPiece(rows.Size(0, rows.Len)/int64(rows.Len))) {
		piece.Take(rows, part)
		if err := o.write(ctx, piece); err != nil {
			return err
		}
	}
	return nil
}

func rowsPerPiece(rowSize int64) int {
	return int(min(vector.BatchRows, 1+pieceBytes/(1+rowSize)))
}
