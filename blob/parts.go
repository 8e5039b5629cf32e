package blob

import (
	"context"
	"io"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// PartsCheck verifies a value that is loaded in parts, which have no checksums of their own.
type PartsCheck struct {
	value []byte
	sum   checksum
	seen  int64
}

// CheckParts returns a check that has seen nothing of value.
func CheckParts(value []byte) PartsCheck { return PartsCheck{value: value, sum: emptyChecksum} }

// Add takes the next part. If that is the last of a record, it fails unless the record is sound.
func (c *PartsCheck) Add(ctx context.Context, l *Loader, part []byte) error {
	if !IsRecord(c.value) {
		return nil
	}
	c.sum = c.sum.add(part)
	if c.seen += int64(len(part)); c.seen < PayloadSize(c.value) {
		return nil
	}
	ref, _ := asReference(c.value)
	return l.files.use(ctx, ref.uri, func(f *openFile) error {
		trailer := make([]byte, trailerSize)
		if err := f.read(trailer, ref.offset+ref.length); err != nil {
			return err
		}
		return f.verify(ref, c.sum, trailer)
	})
}

// ReaderBytes is the most that a Reader holds.
const ReaderBytes = 512 << 10

// Reader is an io.ReadSeeker over a payload. A record that is read from its start to its end is
// verified, and its damage is reported in place of its last bytes.
type Reader struct {
	ctx         context.Context
	loader      *Loader
	value       []byte
	check       PartsCheck
	part, piece *vector.Vector
	start, at   int64 // of the piece, and of the next read
	err         error
}

// NewReader returns a reader of value that uses l until ctx ends.
func NewReader(ctx context.Context, l *Loader, value []byte) *Reader {
	return &Reader{
		ctx: ctx, loader: l, value: value, check: CheckParts(value),
		part: vector.New(types.BlobType), piece: vector.New(types.BlobType),
	}
}

// Err returns what ended the reading early, for callers of those who drop it.
func (r *Reader) Err() error { return r.err }

func (r *Reader) Read(p []byte) (int, error) {
	if r.at >= PayloadSize(r.value) {
		return 0, io.EOF
	}
	if r.err == nil && (r.at < r.start || r.at >= r.start+int64(len(r.piece.Data))) {
		r.err = r.load()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.piece.Data[r.at-r.start:])
	r.at += int64(n)
	return n, nil
}

func (r *Reader) load() error {
	size := PayloadSize(r.value)
	r.part.Reset()
	r.piece.Reset()
	r.start = r.at
	AppendPart(r.part, r.value, r.at, min(size, r.at+ReaderBytes))
	if err := r.loader.Load(r.ctx, r.piece, r.part); err != nil {
		return err
	}
	if size > ReaderBytes && r.at == r.check.seen { // Load has verified a record of one piece
		return r.check.Add(r.ctx, r.loader, r.piece.Data)
	}
	return nil
}

// Seek implements io.Seeker.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.at
	case io.SeekEnd:
		offset += PayloadSize(r.value)
	}
	if offset < 0 {
		return r.at, fault.Invalidf("position %d is before the start of a blob", offset)
	}
	r.at = offset
	return offset, nil
}
