package spill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Dir is where files are made. The zero value is the system's temporary directory.
type Dir struct {
	Path    string
	Written *atomic.Int64 // if set, counts the bytes written
}

// Check reports whether files can be made.
func (d Dir) Check() error {
	file, err := d.open()
	if err != nil {
		return err
	}
	return file.Close()
}

func (d Dir) open() (*os.File, error) {
	file, err := os.CreateTemp(d.Path, "flightd-spill-")
	if err != nil {
		return nil, d.explain(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, d.explain(errors.Join(err, file.Close()))
	}
	return file, nil
}

func (d Dir) explain(err error) error {
	path := cmp.Or(d.Path, os.TempDir())
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fault.New(fault.Limit, "the disk of %s is too full for rows that do not fit in memory; "+
			"free some space, change --temp-dir or raise --memory-limit", path)
	}
	return fmt.Errorf("temporary file in %s (--temp-dir): %w", path, err)
}

// File holds runs. It touches the disk only when one is first written.
type File struct {
	dir      Dir
	mu       sync.Mutex
	file     *os.File
	size     int64
	encoders sync.Pool
	fields   []types.Field
}

// NewFile returns a file for batches of the given columns.
func (d Dir) NewFile(fields []types.Field) *File { return &File{dir: d, fields: fields} }

// Close frees the space of all runs. It may be called again.
func (f *File) Close() {
	// Freeing a large file takes so long that a cancelled statement must not wait for it.
	const large = 64 << 20
	switch {
	case f.size > large:
		go f.file.Close()
	case f.file != nil:
		_ = f.file.Close()
	}
}

// Run is a sequence of batches in a file.
type Run struct {
	file       *File
	blocks     []block
	rows, size int64
}

type block struct{ offset, size, rows int64 }

// NewRun returns an empty run.
func (f *File) NewRun() *Run { return &Run{file: f} }

// Len is the number of batches.
func (r *Run) Len() int { return len(r.blocks) }

// Rows is the number of rows.
func (r *Run) Rows() int64 { return r.rows }

// Size is the number of bytes, which is about what the rows take in memory.
func (r *Run) Size() int64 { return r.size }

// Write adds a batch, unless it is empty. It is read back as one.
func (r *Run) Write(b *vector.Batch) error {
	if b.Len == 0 {
		return nil
	}
	f := r.file
	e, ok := f.encoders.Get().(*encoder)
	if !ok {
		e = &encoder{plain: vector.NewBatch(f.fields)}
	}
	defer f.encoders.Put(e)
	data := e.encode(b)
	offset, err := r.allocate(int64(len(data)), int64(b.Len))
	if err != nil {
		return err
	}
	if _, err := f.file.WriteAt(data, offset); err != nil {
		return f.dir.explain(err)
	}
	if f.dir.Written != nil {
		f.dir.Written.Add(int64(len(data)))
	}
	return nil
}

func (r *Run) allocate(size, rows int64) (offset int64, err error) {
	f := r.file
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		if f.file, err = f.dir.open(); err != nil {
			return 0, err
		}
	}
	r.blocks = append(r.blocks, block{f.size, size, rows})
	r.rows, r.size, f.size = r.rows+rows, r.size+size, f.size+size
	return f.size - size, nil
}

// Each pushes the run's batches to sink in order, until it fails or ctx ends.
func (r *Run) Each(ctx context.Context, sink vector.Sink) error {
	var reader Reader
	for i := range r.blocks {
		b, err := reader.Read(r, i)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := sink(b); err != nil {
			return err
		}
	}
	return nil
}

// Reader reads batches into one buffer. The zero value is ready.
type Reader struct {
	words []int64 // so that every value is aligned
}

// Read lends batch i of a run. It is read-only.
func (r *Reader) Read(run *Run, i int) (*vector.Batch, error) {
	at, f := run.blocks[i], run.file
	data := vector.AsBytes(vector.Resize(&r.words, int(at.size/wordBytes)))
	if _, err := f.file.ReadAt(data, at.offset); err != nil {
		return nil, f.dir.explain(err)
	}
	d := decoder(data)
	return &vector.Batch{Len: int(at.rows), Columns: d.vectors(f.fields)}, nil
}
