package blob

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"

	"github.com/flightd/flightd/internal/vector"
)

// writeSize gathers small records into one write; large ones pass straight on.
const writeSize = 64 << 10

// Writer writes one .blob file. After an error the file must be discarded.
type Writer struct {
	out     *bufio.Writer
	loader  *Loader
	index   deltas
	records int64 // their bytes
	rows    int64
	trailer []byte
}

// NewWriter returns a writer to w that follows references through loader.
func NewWriter(w io.Writer, loader *Loader) *Writer {
	return &Writer{out: bufio.NewWriterSize(w, writeSize), loader: loader}
}

// Append adds one row of BLOBs or of collections of them. A reference is copied as its payload,
// in pieces, and is checked on the way.
func (w *Writer) Append(ctx context.Context, v *vector.Vector, row int) error {
	w.rows++
	if v.IsNull(row) {
		w.index.add(Null)
		return nil
	}
	if err := w.write(recordMagic); err != nil {
		return err
	}
	sum, length, err := w.writePayload(ctx, v, row)
	if err != nil {
		return err
	}
	w.index.add(length + framingSize)
	w.records += length + framingSize
	w.trailer = sum.appendTrailer(w.trailer[:0], length)
	return w.write(w.trailer)
}

func (w *Writer) writePayload(ctx context.Context, v *vector.Vector, row int) (_ checksum, length int64, err error) {
	if v.Type.IsNested() {
		return w.writeCollection(ctx, v, row)
	}
	value := v.Bytes(row)
	if ref, ok := asReference(value); ok {
		sum, err := w.loader.stream(ctx, ref, w.write)
		return sum, ref.length, err
	}
	return emptyChecksum.add(value[1:]), PayloadSize(value), w.write(value[1:])
}

func (w *Writer) write(data []byte) error {
	_, err := w.out.Write(data)
	return err
}

// Rows is the number of rows added.
func (w *Writer) Rows() int64 { return w.rows }

// Size is the size that the file has if it is closed with no more rows.
func (w *Writer) Size() int64 { return w.records + int64(len(w.index.data)) + footerSize }

// Close writes the index. It does not close the underlying writer.
func (w *Writer) Close() error {
	tail := binary.LittleEndian.AppendUint32(w.index.data, uint32(len(w.index.data)))
	if err := w.write(append(tail, fileVersion)); err != nil {
		return err
	}
	return w.out.Flush()
}
