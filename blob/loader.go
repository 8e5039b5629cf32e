package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// readSize bounds a read of several records, or a piece of a copy, so that
	// the bytes are still in the core's cache when they are checked and moved.
	readSize = 512 << 10
	// maxOpenFiles serves a few columns, or the layers of an updated one.
	maxOpenFiles = 8
)

// Loader reads the payloads that references name. It belongs to one worker.
type Loader struct {
	fs      storage.FS
	open    []openFile  // the most recently used last
	run     []reference // adjacent records that wait to be read
	piece   []byte
	trailer []byte
}

type openFile struct {
	storage.File
	uri, path string
}

// NewLoader returns a loader of files in fs.
func NewLoader(fs storage.FS) *Loader { return &Loader{fs: fs} }

// Close closes the files that l holds open. It can be used again.
func (l *Loader) Close() {
	for _, f := range l.open {
		f.Close()
	}
	l.open = nil
}

// Load appends the payload of each value of src to dst, as plain bytes. The
// caller bounds their size; see PayloadSize.
func (l *Loader) Load(ctx context.Context, dst, src *vector.Vector) error {
	for row := 0; row < src.Len; {
		if l.findRun(src, row); len(l.run) > 0 {
			if err := l.loadRun(ctx, dst); err != nil {
				return err
			}
			row += len(l.run)
			continue
		}
		if src.IsNull(row) {
			dst.AppendNulls(1)
		} else {
			dst.AppendBytes(src.Bytes(row)[1:])
		}
		row++
	}
	return nil
}

// findRun collects the references from row on that one read can serve.
func (l *Loader) findRun(src *vector.Vector, row int) {
	l.run = l.run[:0]
	for ; row < src.Len && !src.IsNull(row); row++ {
		ref, ok := asReference(src.Bytes(row))
		if !ok {
			return
		}
		if len(l.run) > 0 {
			first, last := l.run[0], l.run[len(l.run)-1]
			adjacent := ref.offset >= last.end() && ref.offset <= last.end()+framingSize && bytes.Equal(ref.uri, first.uri)
			if !adjacent || ref.offset+ref.length-first.offset > readSize {
				return
			}
		}
		l.run = append(l.run, ref)
	}
}

// loadRun reads the run into dst, framing and all, and then closes the gaps.
// The first payload lands in place, so a large one is never moved.
func (l *Loader) loadRun(ctx context.Context, dst *vector.Vector) error {
	first, last := l.run[0], l.run[len(l.run)-1]
	f, err := l.fileOf(ctx, last)
	if err != nil {
		return err
	}
	kept := len(dst.Data)
	records := vector.Grow(&dst.Data, int(last.end()-first.offset))
	dst.Data = dst.Data[:kept]
	if err := f.read(records, first.offset); err != nil {
		return err
	}
	for i, ref := range l.run {
		record := records[ref.offset-first.offset:]
		payload := record[:ref.length]
		if ref.trailer > 0 {
			if err := l.verify(f, ref, emptyChecksum.add(payload), record[ref.length:][:trailerSize]); err != nil {
				return err
			}
		}
		if place := dst.ExtendBytes(len(payload)); i > 0 {
			copy(place, payload)
		}
	}
	return nil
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
	sum := emptyChecksum
	for done := int64(0); ; {
		f, err := l.fileOf(ctx, ref)
		if err != nil {
			return 0, err
		}
		n := min(ref.length-done, readSize)
		piece := vector.Resize(&l.piece, int(n+ref.trailer))
		if err := f.read(piece, ref.offset+done); err != nil {
			return 0, err
		}
		sum, done = sum.add(piece[:n]), done+n
		if done == ref.length && ref.trailer > 0 {
			if err := l.verify(f, ref, sum, piece[n:]); err != nil {
				return 0, err
			}
		}
		if err := emit(piece[:n]); err != nil || done == ref.length {
			return sum, err
		}
	}
}

func (l *Loader) verify(f openFile, ref reference, sum checksum, trailer []byte) error {
	l.trailer = sum.appendTrailer(l.trailer[:0], ref.length)
	if !bytes.Equal(l.trailer, trailer) {
		return fault.Corruptf("blob file %s: the value at offset %d fails its checksum", f.path, ref.offset)
	}
	return nil
}

// fileOf returns the open file that holds the whole of ref's record.
func (l *Loader) fileOf(ctx context.Context, ref reference) (openFile, error) {
	if err := ctx.Err(); err != nil {
		return openFile{}, err
	}
	at := slices.IndexFunc(l.open, func(f openFile) bool { return f.uri == string(ref.uri) })
	if at < 0 {
		if err := l.openFile(ctx, string(ref.uri)); err != nil {
			return openFile{}, err
		}
		at = len(l.open) - 1
	}
	f := l.open[at]
	l.open = append(slices.Delete(l.open, at, at+1), f)
	if ref.offset < 0 || ref.length < 0 || ref.length > f.Size()-ref.trailer-ref.offset {
		return f, fault.Corruptf("blob file %s has no value of %d bytes at offset %d", f.path, ref.length, ref.offset)
	}
	return f, nil
}

func (l *Loader) openFile(ctx context.Context, uri string) error {
	path, err := l.fs.Path(uri)
	if err != nil {
		return err
	}
	f, err := l.fs.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Corruptf("blob file %s is missing", path)
	}
	if err != nil {
		return err
	}
	if len(l.open) == maxOpenFiles {
		l.open[0].Close()
		l.open = slices.Delete(l.open, 0, 1)
	}
	l.open = append(l.open, openFile{File: f, uri: uri, path: path})
	return nil
}

func (f openFile) read(dst []byte, offset int64) error {
	if err := readFull(f.File, dst, offset); err != nil {
		return fmt.Errorf("blob file %s: %w", f.path, err)
	}
	return nil
}
