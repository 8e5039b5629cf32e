// Package storagetest gives tests a warehouse, and injects faults into it.
package storagetest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flightd/flightd/internal/storage"
)

// Local opens the warehouse in dir for the length of a test.
func Local(t testing.TB, dir string) *storage.Local {
	t.Helper()
	fs, err := storage.NewLocal(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { fs.Close() })
	return fs
}

// ErrInjected is the error of an operation that FailAt chose.
var ErrInjected = errors.New("injected fault")

// Op is one call on an FS, a File or a Writer.
type Op struct {
	// Name is the method's: Open, ReadAt, Exists, List, Create, Write, Close (of
	// a Writer), Publish, Replace, Overwrite, Retract, MakeDir or Remove.
	// "Published" follows a Publish that succeeded: failing it is a lost reply.
	Name string
	Path string
}

// Faulty is an FS that records its operations and fails chosen ones.
type Faulty struct {
	storage.FS
	mu   sync.Mutex
	ops  []Op
	hook func(n int, op Op) error

	unsynced atomic.Pointer[unsynced] // nil unless tracked
}

// Wrap returns a Faulty that fails nothing yet.
func Wrap(fs storage.FS) *Faulty { return &Faulty{FS: fs} }

// Intercept forgets the recorded operations and has hook, unless nil, called
// before each further one, counting from 1. An error fails the operation. The
// hook may be called concurrently.
func (f *Faulty) Intercept(hook func(n int, op Op) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ops, f.hook = nil, hook
}

// FailAt is Intercept with a hook that fails the n-th operation alone.
func (f *Faulty) FailAt(n int) {
	f.Intercept(func(i int, _ Op) error {
		if i == n {
			return ErrInjected
		}
		return nil
	})
}

// Ops returns the operations attempted since the last Intercept or FailAt.
func (f *Faulty) Ops() []Op {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.ops)
}

func (f *Faulty) attempt(name, path string) error {
	f.mu.Lock()
	f.ops = append(f.ops, Op{name, path})
	n, hook := len(f.ops), f.hook
	f.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(n, Op{name, path})
}

// Open implements storage.FS.
func (f *Faulty) Open(ctx context.Context, path string) (storage.File, error) {
	if err := f.attempt("Open", path); err != nil {
		return nil, err
	}
	file, err := f.FS.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return faultyFile{file, f, path}, nil
}

// Exists implements storage.FS.
func (f *Faulty) Exists(ctx context.Context, path string) (bool, error) {
	if err := f.attempt("Exists", path); err != nil {
		return false, err
	}
	return f.FS.Exists(ctx, path)
}

// List implements storage.FS.
func (f *Faulty) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	if err := f.attempt("List", dir); err != nil {
		return nil, err
	}
	return f.FS.List(ctx, dir)
}

// Create implements storage.FS.
func (f *Faulty) Create(ctx context.Context, path string) (storage.Writer, error) {
	if err := f.attempt("Create", path); err != nil {
		return nil, err
	}
	w, err := f.FS.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	f.track(func(u *unsynced) { u.open[path] = true })
	return faultyWriter{w, f, path}, nil
}

// Publish implements storage.FS.
func (f *Faulty) Publish(ctx context.Context, path string, data []byte) error {
	if err := f.attempt("Publish", path); err != nil {
		return err
	}
	if err := f.FS.Publish(ctx, path, data); err != nil {
		return err
	}
	f.track(func(u *unsynced) { u.remember(path, nil) })
	return f.synced(path, f.attempt("Published", path))
}

// Overwrite implements storage.FS.
func (f *Faulty) Overwrite(ctx context.Context, path string, data []byte) error {
	if err := f.attempt("Overwrite", path); err != nil {
		return err
	}
	return f.synced(path, f.FS.Overwrite(ctx, path, data))
}

// Retract implements storage.FS.
func (f *Faulty) Retract(ctx context.Context, path string) error {
	if err := f.attempt("Retract", path); err != nil {
		return err
	}
	return f.synced(path, f.FS.Retract(ctx, path))
}

// Replace implements storage.FS.
func (f *Faulty) Replace(ctx context.Context, path string, data []byte) error {
	if err := f.attempt("Replace", path); err != nil {
		return err
	}
	f.willChange(path)
	return f.FS.Replace(ctx, path, data)
}

// MakeDir implements storage.FS.
func (f *Faulty) MakeDir(ctx context.Context, dir string) error {
	if err := f.attempt("MakeDir", dir); err != nil {
		return err
	}
	return f.FS.MakeDir(ctx, dir)
}

// Remove implements storage.FS.
func (f *Faulty) Remove(ctx context.Context, path string) error {
	if err := f.attempt("Remove", path); err != nil {
		return err
	}
	f.willChange(path)
	f.track(func(u *unsynced) { delete(u.open, path) })
	return f.FS.Remove(ctx, path)
}

type faultyFile struct {
	storage.File
	fs   *Faulty
	path string
}

func (f faultyFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.fs.attempt("ReadAt", f.path); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

type faultyWriter struct {
	storage.Writer
	fs   *Faulty
	path string
}

func (w faultyWriter) Write(p []byte) (int, error) {
	if err := w.fs.attempt("Write", w.path); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

func (w faultyWriter) Close() error {
	if err := w.fs.attempt("Close", w.path); err != nil {
		return err
	}
	return w.fs.synced(w.path, w.Writer.Close())
}

// MoveDir implements storage.FS.
func (f *Faulty) MoveDir(ctx context.Context, from, to string) error {
	if err := f.attempt("MoveDir", from); err != nil {
		return err
	}
	return f.FS.MoveDir(ctx, from, to)
}
