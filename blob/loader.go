package blob

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// readSize bounds a read of several records, or a piece of a stream, so that
	// the bytes are still in the core's cache when they are checked and moved.
	readSize = 512 << 10
	// maxGap is the most unwanted bytes between two values that one read serves.
	maxGap = 8 << 10
	// A local value of minInPlace bytes is read by itself sooner than it is copied.
	minInPlace = 32 << 10
)

type readBuffer [readSize + trailerSize]byte

var readBuffers = sync.Pool{New: func() any { return new(readBuffer) }}

// Loader reads the payloads that references name. All but Close is safe for concurrent use.
type Loader struct{ files openFiles }

// NewLoader returns a loader of files in fs.
func NewLoader(fs storage.FS) *Loader {
	return &Loader{files: openFiles{fs: fs, byURI: map[string]*openFile{}}}
}

// Close closes the files that l holds open. It can be used again.
func (l *Loader) Close() { l.files.closeAll() }

// wanted is a reference, and the row that its payload is for.
type wanted struct {
	reference
	row int
}

// Load appends the payload of each value of src to dst, as plain bytes. The caller bounds their
// size; see PayloadSize. Values that lie close in a file share a read, whatever their order.
// If dst.Data has room for the payloads, it is not moved.
func (l *Loader) Load(ctx context.Context, dst, src *vector.Vector) error {
	refs, size := make([]wanted, 0, src.Len), int64(0)
	for row := range src.Len {
		if src.IsNull(row) {
			continue
		}
		if ref, ok := asReference(src.Bytes(row)); ok {
			refs = append(refs, wanted{ref, dst.Len + row})
		}
		size += PayloadSize(src.Bytes(row))
	}
	for _, ref := range refs {
		if ref.length < 0 || ref.length > readSize { // before a damaged length is taken for the room to make
			if err := l.files.use(ctx, ref.uri, func(f *openFile) error { return f.check(ref.reference) }); err != nil {
				return err
			}
		}
	}
	dst.Data = slices.Grow(dst.Data, int(size))
	for row := range src.Len {
		if src.IsNull(row) {
			dst.AppendNulls(1)
		} else if ref, ok := asReference(src.Bytes(row)); ok {
			dst.ExtendBytes(int(ref.length))
		} else {
			dst.AppendBytes(src.Bytes(row)[1:])
		}
	}
	if len(refs) == 0 {
		return nil
	}
	runs := findRuns(refs)
	return readAll(len(runs), func(i int) error {
		return l.files.use(ctx, runs[i][0].uri, func(f *openFile) error { return f.loadRun(dst, runs[i]) })
	})
}

// findRuns sorts references, and cuts them into those that one read can serve.
func findRuns(refs []wanted) (runs [][]wanted) {
	slices.SortFunc(refs, func(a, b wanted) int { return cmp.Or(bytes.Compare(a.uri, b.uri), cmp.Compare(a.offset, b.offset)) })
	start, end := 0, refs[0].end()
	for i := 1; i < len(refs); i++ {
		first, ref := refs[start], refs[i]
		if end = max(end, refs[i-1].end()); ref.offset-end > maxGap || max(end, ref.end())-first.offset > readSize ||
			!bytes.Equal(ref.uri, first.uri) {
			runs, start, end = append(runs, refs[start:i]), i, ref.end()
		}
	}
	return append(runs, refs[start:])
}

// loadRun fills the places that dst has for a run's payloads.
func (f *openFile) loadRun(dst *vector.Vector, run []wanted) error {
	start, end := run[0].offset, int64(0)
	for _, ref := range run {
		if err := f.check(ref.reference); err != nil {
			return err
		}
		end = max(end, ref.end())
	}
	if len(run) == 1 && (run[0].trailer == 0 || end-start > readSize) ||
		storage.IsLocal(f.File) && end-start >= minInPlace*int64(len(run)) {
		for _, ref := range run {
			if err := f.loadInPlace(dst.Bytes(ref.row), ref.reference); err != nil {
				return err
			}
		}
		return nil
	}
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	if err := f.read(buffer[:end-start], start); err != nil {
		return err
	}
	for _, ref := range run {
		record := buffer[ref.offset-start : ref.end()-start]
		if ref.trailer > 0 {
			if err := f.verify(ref.reference, emptyChecksum.add(record[:ref.length]), record[ref.length:]); err != nil {
				return err
			}
		}
		copy(dst.Bytes(ref.row), record)
	}
	return nil
}

func (f *openFile) loadInPlace(place []byte, ref reference) error {
	if err := f.read(place, ref.offset); err != nil || ref.trailer == 0 {
		return err
	}
	trailer := make([]byte, trailerSize)
	if err := f.read(trailer, ref.offset+ref.length); err != nil {
		return err
	}
	return f.verify(ref, emptyChecksum.add(place), trailer)
}

// Stream hands the payload of a value, of any size, to emit in pieces, which are
// lent; an empty payload is one empty piece. A damaged record is reported in
// place of its last piece.
func (l *Loader) Stream(ctx context.Context, value []byte, emit func(piece []byte) error) error {
	if ref, ok := asReference(value); ok {
		_, err := l.stream(ctx, ref, emit)
		return err
	}
	for rest := value[1:]; ; rest = rest[readSize:] {
		if err := emit(rest[:min(len(rest), readSize)]); err != nil || len(rest) <= readSize {
			return err
		}
	}
}

// stream is Stream, and returns the checksum of a record with that payload.
func (l *Loader) stream(ctx context.Context, ref reference, emit func([]byte) error) (checksum, error) {
	var buffers []*readBuffer
	pieces := Prefetcher[*readBuffer]{Depth: MaxDepth, NewSlot: func() *readBuffer {
		buffers = append(buffers, readBuffers.Get().(*readBuffer))
		return buffers[len(buffers)-1]
	}}
	sum := emptyChecksum
	err := l.files.use(ctx, ref.uri, func(f *openFile) error {
		err := f.check(ref)
		for from := int64(0); err == nil && (from == 0 || from < ref.length); from += readSize {
			n, trailer := min(ref.length-from, readSize), int64(0)
			if from+n == ref.length {
				trailer = ref.trailer
			}
			err = pieces.Add(func(piece *readBuffer) error {
				if err := ctx.Err(); err != nil {
					return err
				}
				return f.read(piece[:n+trailer], ref.offset+from)
			}, func(piece *readBuffer) error {
				if sum = sum.add(piece[:n]); trailer > 0 {
					if err := f.verify(ref, sum, piece[n:n+trailer]); err != nil {
						return err
					}
				}
				return emit(piece[:n])
			})
		}
		return cmp.Or(err, pieces.Finish())
	})
	for _, buffer := range buffers {
		readBuffers.Put(buffer)
	}
	return sum, err
}
