package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/flightd/flightd/internal/fault"
)

// file is one of the inputs.
type file struct {
	name     string // by which it is opened, and named in messages
	label    string // its path in a table of files
	size     int64
	inFolder bool     // it was not itself named
	spooled  *os.File // holds what could be read only once
}

func (f *file) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

// openFile reads a file that must keep its size. It is a storage.File.
type openFile struct {
	*file
	handle   *os.File
	progress *Progress
}

var errChanged = fault.New(fault.Conflict, "its size changed during the import")

func (in *inputs) open(f *file) (*openFile, error) {
	if f.spooled != nil {
		return &openFile{f, f.spooled, in.progress}, nil
	}
	handle, err := os.Open(f.name)
	if err != nil {
		return nil, withoutPath(err)
	}
	if info, err := handle.Stat(); err != nil || info.Size() != f.size {
		handle.Close()
		return nil, errChanged
	}
	return &openFile{f, handle, in.progress}, nil
}

func (f *openFile) Size() int64 { return f.size }

func (f *openFile) ReadAt(dst []byte, offset int64) (int, error) {
	n, err := f.handle.ReadAt(dst, offset)
	if f.progress.read.Add(int64(n)); errors.Is(err, io.EOF) && offset+int64(n) < f.size {
		return n, errChanged
	}
	return n, withoutPath(err)
}

func (f *openFile) Close() error {
	if f.spooled != nil {
		return nil
	}
	return f.handle.Close()
}

// head returns a file's first bytes, as many as tell its type.
func (in *inputs) head(f *file) ([]byte, error) {
	open, err := in.open(f)
	if err != nil {
		return nil, f.explain(err)
	}
	defer open.Close()
	head := make([]byte, min(f.size, 512))
	_, err = open.handle.ReadAt(head, 0)
	return head, f.explain(withoutPath(err))
}

// lazyFile opens a pipe at its first read, since that waits for a writer.
type lazyFile struct {
	name   string
	handle *os.File
}

func (l *lazyFile) Read(dst []byte) (n int, err error) {
	if l.handle == nil {
		if l.handle, err = os.Open(l.name); err != nil {
			return 0, err
		}
	}
	if n, err = l.handle.Read(dst); err != nil {
		l.handle.Close()
	}
	return n, err
}

// addStream keeps a stream in a file without a name, which no ending can leave behind.
// Inference may read it twice, and Parquet is read from its end.
func (in *inputs) addStream(ctx context.Context, name string, stream io.Reader, tempDir string) error {
	spooled, err := os.CreateTemp(tempDir, "flightd-import-")
	if err != nil {
		return fmt.Errorf("no place to keep %s; give --temp-dir: %w", name, err)
	}
	f := &file{name: name, label: name, spooled: spooled}
	in.files = append(in.files, f)
	if err := os.Remove(spooled.Name()); err != nil {
		return err
	}
	defer in.progress.begin("Receiving", 0)()
	done := make(chan error, 1)
	go func() { // a read of it cannot be cancelled
		var err error
		f.size, err = io.Copy(spooled, io.TeeReader(stream, in.progress))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		return f.explain(err)
	}
}
