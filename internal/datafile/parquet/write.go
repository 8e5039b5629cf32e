package parquet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"runtime"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Rows gather into a stripe, of which each column becomes one page, or several
// if it is large. Stripes gather, compressed, into a row group.
const (
	stripeRows     = 2 * vector.BatchRows
	stripeBytes    = 8 << 20
	parallelBytes  = 128 << 10 // a smaller stripe is not worth goroutines
	fullGroupRows  = 32 * stripeRows
	fullGroupBytes = 32 << 20
	outputBuffer   = 32 << 10
	fileMarker     = "PAR1"
	createdBy      = "flightd version 1" // Java distrusts statistics unless it can parse this
)

// ColumnStats describes one column of a written file. Min and Max are exact,
// and nil for a column that is nested, is all NULL or holds a NaN.
type ColumnStats struct {
	Min, Max types.Value
	Nulls    int64
}

// Writer writes one Parquet file in the layout of Java Paimon. After an error
// the file must be discarded.
type Writer struct {
	out        *bufio.Writer
	offset     int64
	err        error
	schema     fileSchema
	sources    []int // by column: the column whose values it has, mostly itself
	stripe     *vector.Batch
	stripeSize int64
	groupRows  int64
	groups     []format.RowGroup
	unwritten  [][]byte      // the pages of the last of groups, which offset includes
	indexes    []pageIndexes // of each chunk of groups
	nulls      []int64       // of each column

	// A full stripe is encoded while the next one fills. Until done has its
	// outcome, the chunks belong to that work.
	encoding     *vector.Batch
	encodingSize int64
	done         chan error
	// What the chunks had when they were last at rest, and what a stripe added.
	encoded, held, growth int64
}

// NewWriter returns a writer of the given columns to w.
func NewWriter(w io.Writer, fields []types.Field) *Writer {
	writer := &Writer{
		out:      bufio.NewWriterSize(w, outputBuffer),
		stripe:   vector.NewBatch(fields),
		encoding: vector.NewBatch(fields),
		nulls:    make([]int64, len(fields)),
	}
	for i := range fields {
		writer.sources = append(writer.sources, i)
	}
	writer.err = writer.schema.build(fields)
	writer.Compress("zstd", 1)
	writer.put([]byte(fileMarker))
	return writer
}

// Mirror promises, before the first rows, that a column always has the values of
// another of the same scalar type. Unless only one is NOT NULL, they are encoded once.
func (w *Writer) Mirror(column, source int) {
	if w.err == nil && w.schema.firstChunk(column).maxDefine == w.schema.firstChunk(source).maxDefine {
		w.sources[column] = source
	}
}

// Write adds rows. They must hold no NULL in a NOT NULL place or a map's key.
func (w *Writer) Write(b *vector.Batch) error {
	for from := 0; from < b.Len && w.err == nil; {
		rows := b.Slice(from, min(b.Len, from+stripeRows-w.stripe.Len))
		fits := rows.Cut(0, stripeBytes-w.stripeSize)
		for i, column := range w.stripe.Columns {
			if w.sources[i] == i {
				column.AppendRange(rows.Columns[i], 0, fits)
			}
		}
		w.stripe.Len += fits
		w.stripeSize += rows.Size(0, fits)
		from += fits
		if fits < rows.Len || w.stripe.Len == stripeRows || w.stripeSize >= stripeBytes {
			w.startStripe()
		}
	}
	return w.err
}

// Size estimates the file's size so far; after Close it is exact.
func (w *Writer) Size() int64 {
	return w.offset + w.encoded + min(w.encodingSize, cmp.Or(w.growth, w.encodingSize)) + w.stripeSize
}

// Held estimates the memory that w holds.
func (w *Writer) Held() int64 { return outputBuffer + 2*(w.stripeSize+w.encodingSize) + w.held }

// startStripe hands the stripe over to be encoded, once the last one is.
func (w *Writer) startStripe() {
	defer w.writePages() // while the stripe is encoded
	if w.finishStripe(); w.stripe.Len == 0 || w.err != nil {
		return
	}
	w.stripe, w.encoding, w.stripeSize, w.encodingSize = w.encoding, w.stripe, 0, w.stripeSize
	w.done = make(chan error, 1)
	if w.encodingSize >= parallelBytes {
		go func() { w.done <- w.encodeInParallel() }()
		return
	}
	var err error
	for _, chunk := range w.schema.chunks {
		err = cmp.Or(err, w.encode(chunk))
	}
	w.done <- err
}

func (w *Writer) encodeInParallel() error {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	// The largest go first, or the other workers would wait for the last of them.
	largest := slices.SortedFunc(slices.Values(w.schema.chunks), func(a, b *chunkWriter) int { return cmp.Compare(b.size, a.size) })
	for _, chunk := range largest {
		workers.Go(func() (err error) {
			defer fault.Recover(&err)
			return w.encode(chunk)
		})
	}
	return workers.Wait()
}

func (w *Writer) encode(chunk *chunkWriter) error {
	if w.sources[chunk.column] != chunk.column {
		return nil
	}
	return chunk.addRows(w.encoding.Columns[chunk.column], w.groupRows)
}

// finishStripe waits for the stripe that is being encoded, and ends a full row group.
func (w *Writer) finishStripe() {
	if w.done == nil {
		return
	}
	w.err, w.done = cmp.Or(w.err, <-w.done), nil
	for i, source := range w.sources {
		w.nulls[i] += int64(bytes.Count(vector.AsBytes(w.encoding.Columns[source].Valid), []byte{0}))
	}
	w.groupRows += int64(w.encoding.Len)
	w.encoding.Reset()
	before := w.encoded
	w.measure()
	w.encodingSize, w.growth = 0, w.encoded-before
	if w.groupRows >= fullGroupRows || w.encoded >= fullGroupBytes {
		w.flushGroup()
	}
}

// measure also brings the chunks of mirrors up to date.
func (w *Writer) measure() {
	w.encoded, w.held = 0, 0
	for _, chunk := range w.schema.chunks {
		if source := w.sources[chunk.column]; source != chunk.column {
			chunk.mirror(w.schema.firstChunk(source))
		} else {
			w.held += chunk.held()
		}
		w.encoded += chunk.size
	}
}

func (w *Writer) flushGroup() {
	for _, chunk := range w.schema.chunks {
		w.err = cmp.Or(w.err, chunk.awaitAside(0))
	}
	if w.groupRows == 0 || w.err != nil {
		return
	}
	w.measure()
	group := format.RowGroup{NumRows: w.groupRows, FileOffset: w.offset, Ordinal: int16(len(w.groups))}
	for _, chunk := range w.schema.chunks {
		done, err := chunk.finish(w.offset)
		if err != nil {
			w.err = err
			return
		}
		w.unwritten, w.offset = append(w.unwritten, done.pages...), w.offset+done.meta.TotalCompressedSize
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: done.meta})
		group.TotalByteSize += done.meta.TotalUncompressedSize
		group.TotalCompressedSize += done.meta.TotalCompressedSize
		w.indexes = append(w.indexes, done.indexes)
	}
	w.groups, w.groupRows = append(w.groups, group), 0
	w.measure()
}

func (w *Writer) writePages() {
	for _, data := range w.unwritten {
		if w.err == nil {
			_, w.err = w.out.Write(data)
		}
	}
	w.unwritten = nil
}

// Close finishes the file and describes each column. It does not close the
// underlying writer.
func (w *Writer) Close() ([]ColumnStats, error) {
	w.startStripe()
	w.finishStripe()
	w.flushGroup()
	w.writePages()
	w.putIndexes()
	w.putFooter()
	if w.err = cmp.Or(w.err, w.out.Flush()); w.err != nil {
		return nil, w.err
	}
	stats := make([]ColumnStats, len(w.nulls))
	for i, nulls := range w.nulls {
		stats[i].Nulls = nulls
	}
	for _, chunk := range w.schema.chunks {
		if len(chunk.steps) == 1 {
			stats[chunk.column].Min, stats[chunk.column].Max = chunk.fileRange.min, chunk.fileRange.max
		}
	}
	return stats, nil
}

// putIndexes writes all column indexes and then all offset indexes, so that
// one read fetches those of a kind.
func (w *Writer) putIndexes() {
	columns := len(w.schema.chunks)
	for i, indexes := range w.indexes {
		if chunk := &w.groups[i/columns].Columns[i%columns]; indexes.bounds != nil {
			chunk.ColumnIndexOffset, chunk.ColumnIndexLength = w.putThrift(indexes.bounds)
		}
	}
	for i, indexes := range w.indexes {
		chunk := &w.groups[i/columns].Columns[i%columns]
		chunk.OffsetIndexOffset, chunk.OffsetIndexLength = w.putThrift(indexes.offsets)
	}
}

func (w *Writer) putFooter() {
	footer := writtenFooter{
		Version:   1,
		Schema:    w.schema.elements,
		RowGroups: append([]format.RowGroup{}, w.groups...), // a nil list would be left out
		CreatedBy: createdBy,
	}
	for _, group := range w.groups {
		footer.NumRows += group.NumRows
	}
	for range w.schema.chunks {
		footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	_, length := w.putThrift(&footer)
	w.put(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), fileMarker...))
}

func (w *Writer) putThrift(value any) (offset int64, length int32) {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), value)
	w.err, offset = cmp.Or(w.err, err), w.offset
	w.put(data)
	return offset, int32(len(data))
}

func (w *Writer) put(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
		w.offset += int64(len(data))
	}
}
