package blob

import "io"

// WriteRecord writes one record, of the payload that fill writes, and returns the
// payload's place in it. Its length need not be known beforehand.
func WriteRecord(w io.Writer, fill func(payload io.Writer) error) (offset, length int64, err error) {
	if _, err := w.Write(recordMagic); err != nil {
		return 0, 0, err
	}
	payload := &summingWriter{out: w, sum: emptyChecksum}
	if err := fill(payload); err != nil {
		return 0, 0, err
	}
	_, err = w.Write(payload.sum.appendTrailer(nil, payload.length))
	return magicSize, payload.length, err
}

type summingWriter struct {
	out    io.Writer
	sum    checksum
	length int64
}

func (w *summingWriter) Write(data []byte) (int, error) {
	n, err := w.out.Write(data)
	w.sum, w.length = w.sum.add(data[:n]), w.length+int64(n)
	return n, err
}
