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

// Append adds one row of a BLOB vector. A reference is copied as its payload,
// in pieces, and is checked on the way.
func (w *Writer) Append(ctx context.Context, v *vector.Vector, row int) error {
	w.rows++
	if v.IsNull(row) {
		w.index.add(Null)
		return nil
	}
	value := v.Bytes(row)
	if err := w.write(recordMagic); err != nil {
		return err
	}
	sum, err := w.writePayload(ctx, value)
	if err != nil {
		return err
	}
	length := PayloadSize(value)
	w.index.add(length + framingSize)
	w.records += length + framingSize
	w.trailer = sum.appendTrailer(w.trailer[:0], length)
	return w.write(w.trailer)
}

func (w *Writer) writePayload(ctx context.Context, value []byte) (checksum, error) {
	if ref, ok := asReference(value); ok {
		return w.loader.stream(ctx, ref, w.write)
	}
	return emptyChecksum.add(value[1:]), w.write(value[1:])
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
