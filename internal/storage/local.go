package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// Local is a warehouse in a directory, whose file system must have hard links.
type Local struct {
	root    *os.Root
	top     *os.File // root's directory
	dir     string   // absolute
	realDir string   // the same, with symbolic links resolved
	durable dirSet   // directories whose entries are synced all the way up to the root
	sync    func(*os.File) error
}

var _ FS = (*Local)(nil)

// NewLocal opens the warehouse in dir, and makes the directory if need be.
func NewLocal(dir string) (*Local, error) {
	l := &Local{sync: (*os.File).Sync}
	var err error
	if l.dir, err = filepath.Abs(dir); err == nil {
		err = makeRoot(l.dir)
	}
	if err == nil {
		l.realDir, err = filepath.EvalSymlinks(l.dir)
	}
	if err == nil {
		l.root, err = os.OpenRoot(l.dir)
	}
	if err == nil {
		l.top, err = l.root.Open(".")
	}
	if err != nil {
		return nil, fmt.Errorf("warehouse %s: %w", dir, err)
	}
	return l, nil
}

// Close releases the warehouse's directory.
func (l *Local) Close() error { return errors.Join(l.top.Close(), l.root.Close()) }

type localFile struct {
	*os.File
	size int64
}

func (f localFile) Size() int64 { return f.size }

// IsLocal reports whether a read of f costs a system call, rather than a request.
func IsLocal(f File) bool {
	_, ok := f.(localFile)
	return ok
}

// openForReading does not wait for a writer if the name is a pipe. O_NONBLOCK
// also spares the runtime four system calls that set and clear it.
func (l *Local) openForReading(name string) (*os.File, error) {
	return l.openFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// isMissing also holds when a file stands where the path needs a directory.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Open implements FS.
func (l *Local) Open(ctx context.Context, name string) (File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f, err := l.openForReading(name)
	if isMissing(err) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fault.Corruptf("%s is not a regular file", name)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return localFile{f, info.Size()}, nil
}

// Exists implements FS.
func (l *Local) Exists(ctx context.Context, name string) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if l.surelyLacks(name) {
		return false, nil
	}
	_, err := l.root.Stat(name)
	if isMissing(err) {
		return false, nil
	}
	return err == nil, err
}

// Modified implements FS.
func (l *Local) Modified(ctx context.Context, name string) (time.Time, error) {
	info, err := l.root.Stat(name)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// List implements FS.
func (l *Local) List(ctx context.Context, dir string) ([]Entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	found, err := l.readDir(path.Clean(dir))
	if isMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(found))
	for i, e := range found {
		entries[i] = Entry{Name: e.Name(), IsDir: e.IsDir()}
		if e.Type() == fs.ModeSymlink {
			target, err := l.root.Stat(path.Join(dir, e.Name()))
			entries[i].IsDir, entries[i].IsLink = err == nil && target.IsDir(), true
		}
	}
	return entries, nil
}

func (l *Local) readDir(dir string) ([]fs.DirEntry, error) {
	f, err := l.openForReading(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.ReadDir(-1)
}

// Create implements FS.
func (l *Local) Create(ctx context.Context, name string) (Writer, error) {
	w, err := l.create(ctx, name)
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (l *Local) create(ctx context.Context, name string) (*localWriter, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	const flags, mode = os.O_WRONLY | os.O_CREATE | os.O_EXCL, 0o666
	f, err := l.openFile(name, flags, mode)
	if errors.Is(err, fs.ErrNotExist) {
		if err = l.makeDirs(path.Dir(name)); err == nil || errors.Is(err, fs.ErrExist) {
			f, err = l.openFile(name, flags, mode)
		}
	}
	if err != nil {
		return nil, err
	}
	return &localWriter{fs: l, file: f, name: name}, nil
}

type localWriter struct {
	fs    *Local
	file  *os.File
	name  string
	done  bool
	dirty int // bytes that the disk has not been asked to take
}

// Write keeps the disk busy meanwhile, so that Close does not wait for a whole file.
func (w *localWriter) Write(p []byte) (int, error) {
	const writebackBytes = 8 << 20
	n, err := w.file.Write(p)
	if w.dirty += n; w.dirty >= writebackBytes {
		w.dirty = 0
		startWriteback(w.file)
	}
	return n, err
}

func (w *localWriter) Close() error {
	if err := errors.Join(w.fs.sync(w.file), w.file.Close()); err != nil {
		return err
	}
	if err := w.fs.syncEntry(w.name); err != nil {
		return err
	}
	w.done = true
	return nil
}

func (w *localWriter) Abort() {
	if !w.done {
		w.done = true
		w.file.Close()
		_ = w.fs.root.Remove(w.name) // at worst an orphan stays, which nothing names
	}
}

// stage writes data to a hidden file beside name. The caller aborts it.
func (l *Local) stage(ctx context.Context, name string, data []byte) (*localWriter, error) {
	w, err := l.create(ctx, path.Join(path.Dir(name), "."+rand.Text()+".tmp"))
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(data); err != nil {
		w.Abort()
		return nil, err
	}
	return w, nil
}

// Publish implements FS. A rename would replace another writer's file; a hard
// link refuses to.
func (l *Local) Publish(ctx context.Context, name string, data []byte) error {
	staged, err := l.stage(ctx, name, data)
	if err != nil {
		return err
	}
	if err = errors.Join(l.sync(staged.file), staged.file.Close()); err == nil {
		err = l.root.Link(staged.name, name)
	}
	staged.Abort()
	if err != nil {
		return err
	}
	return l.syncEntry(name)
}

// Replace implements FS.
func (l *Local) Replace(ctx context.Context, name string, data []byte) error {
	staged, err := l.stage(ctx, name, data)
	if err != nil {
		return err
	}
	if err = staged.file.Close(); err == nil {
		err = l.root.Rename(staged.name, name)
	}
	if err != nil {
		staged.Abort()
	}
	return err
}

// MakeDir implements FS.
func (l *Local) MakeDir(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	dir = path.Clean(dir)
	if err := l.makeDirs(dir); err != nil {
		return err
	}
	return l.makeDurable(dir)
}

// Remove implements FS. It works under a cancelled context, which is when
// there is most to clean up.
func (l *Local) Remove(_ context.Context, name string) error {
	if err := l.root.Remove(name); !isMissing(err) {
		return err
	}
	return nil
}

// URI implements FS. It gives a plain absolute path, which both Java and
// pypaimon take literally.
func (l *Local) URI(name string) string { return filepath.Join(l.dir, name) }

// Path implements FS. As in Paimon, a file: URI is not percent-decoded.
func (l *Local) Path(uri string) (string, error) {
	const scheme = "file:"
	plain := uri
	if len(uri) > len(scheme) && strings.EqualFold(uri[:len(scheme)], scheme) {
		plain = uri[len(scheme):]
	}
	namesHost := plain != uri && strings.HasPrefix(plain, "//") && !strings.HasPrefix(plain, "///")
	for _, dir := range []string{l.dir, l.realDir} {
		if name, err := filepath.Rel(dir, plain); err == nil && filepath.IsLocal(name) && !namesHost {
			return filepath.ToSlash(name), nil
		}
	}
	return "", fmt.Errorf("%w; --allow-path lets flightd read a local directory",
		fault.Unsupportedf("a file outside the warehouse (%q)", uri))
}
