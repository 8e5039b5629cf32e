package storage

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// FS is a warehouse's files.
type FS interface {
	// Open opens a file for reading.
	Open(ctx context.Context, path string) (File, error)
	// OpenDirect is Open for a path that a user gave. It follows no symbolic link, and
	// fails with fs.ErrNotExist unless the path is a regular file's.
	OpenDirect(ctx context.Context, path string) (File, error)
	// Exists reports whether there is a file or directory at path.
	Exists(ctx context.Context, path string) (bool, error)
	// List returns a directory's entries in any order, and none if it is missing.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Describe is List for a directory that a user named, with sizes and times. It leaves out
	// all but regular files and directories, and refuses a path through a symbolic link.
	Describe(ctx context.Context, dir string) ([]Info, error)
	// Modified returns when a file or directory last changed.
	Modified(ctx context.Context, path string) (time.Time, error)
	// Create starts a new file, and makes its directory if need be. Readers may
	// see it half written, so nothing may name it until it is closed.
	Create(ctx context.Context, path string) (Writer, error)
	// Rewrite is Create for a path that a user gave. The file appears whole when it is closed,
	// over any old one. It refuses a path through a symbolic link.
	Rewrite(ctx context.Context, path string) (Writer, error)
	// Publish makes a whole file appear at once and durably, only if there is
	// none: otherwise it fails with fs.ErrExist. After any other error the file
	// may or may not be there.
	Publish(ctx context.Context, path string, data []byte) error
	// Replace writes a whole file at once, over any old one. It is for hints: a
	// power cut may leave the old contents, or none.
	Replace(ctx context.Context, path string, data []byte) error
	// Overwrite is Publish over any old file: a power cut leaves the old or the new.
	Overwrite(ctx context.Context, path string, data []byte) error
	// Retract deletes a file durably, or fails with fs.ErrNotExist.
	Retract(ctx context.Context, path string) error
	// MakeDir makes a directory and its parents durably. It fails with
	// fs.ErrExist if the directory is there already.
	MakeDir(ctx context.Context, dir string) error
	// Remove deletes a file. A missing file is no error.
	Remove(ctx context.Context, path string) error
	// MoveDir renames a directory at once and durably, and makes the new parent if
	// need be. It fails with fs.ErrExist if to holds any file.
	MoveDir(ctx context.Context, from, to string) error
	// RemoveDir deletes a directory and all in it, and follows no link. A missing
	// one is no error.
	RemoveDir(ctx context.Context, dir string) error
	// URI spells a path as other programs find it, for blob descriptors.
	URI(path string) string
	// Path is the inverse of URI. It fails for a place outside the warehouse.
	Path(uri string) (string, error)
}

// File is an open file. Its ReadAt is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Writer writes a new file. It does not buffer.
type Writer interface {
	io.Writer
	// Close makes the file durable.
	Close() error
	// Abort discards the file, unless Close has succeeded.
	Abort()
}

// Entry is a name in a directory.
type Entry struct {
	Name   string
	IsDir  bool
	IsLink bool // a symbolic one, and IsDir is about its target
}

// MaxReadFileSize bounds the files that are read whole. Paimon rolls manifests,
// the largest of them, at 8 MiB.
const MaxReadFileSize = 1 << 30

// ReadFile returns the contents of a file.
func ReadFile(ctx context.Context, fs FS, path string) ([]byte, error) {
	f, err := fs.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.Size() > MaxReadFileSize {
		return nil, fault.New(fault.Limit, "file %s has %d bytes; the limit is %d", path, f.Size(), MaxReadFileSize)
	}
	data := make([]byte, f.Size())
	if n, err := f.ReadAt(data, 0); n < len(data) {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return data, nil
}

// WriteFile creates a durable file, and leaves none if it fails.
func WriteFile(ctx context.Context, fs FS, path string, data []byte) error {
	w, err := fs.Create(ctx, path)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Close()
}
