package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

const (
	// stagingDir holds files until they are whole, where no listing of a table meets them.
	stagingDir = ".flightd-staging"
	// A staged file that has not grown for stagingLifetime was left by a crash.
	stagingLifetime = 24 * time.Hour
)

var errThroughLink = fault.New(fault.Denied, "the path passes through a symbolic link")

// checkNoLink looks at as much of a path as exists.
func (l *Local) checkNoLink(name string) error {
	parts := strings.Split(name, "/")
	for i := range parts {
		switch info, err := l.root.Lstat(strings.Join(parts[:i+1], "/")); {
		case isMissing(err):
			return nil
		case err != nil:
			return err
		case info.Mode()&fs.ModeSymlink != 0:
			return errThroughLink
		}
	}
	return nil
}

// Describe implements FS.
func (l *Local) Describe(ctx context.Context, dir string) ([]Info, error) {
	if err := errors.Join(ctx.Err(), l.checkNoLink(dir)); err != nil {
		return nil, err
	}
	entries, err := l.readDir(dir)
	if isMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(entries))
	for _, e := range entries {
		switch info, err := e.Info(); {
		case isMissing(err): // it was deleted meanwhile
		case err != nil:
			return nil, err
		case info.IsDir():
			infos = append(infos, Info{Name: e.Name(), IsDir: true, Modified: info.ModTime()})
		case info.Mode().IsRegular():
			infos = append(infos, Info{Name: e.Name(), Size: info.Size(), Modified: info.ModTime()})
		}
	}
	return infos, nil
}

// Rewrite implements FS.
func (l *Local) Rewrite(ctx context.Context, name string) (Writer, error) {
	if err := l.checkNoLink(name); err != nil {
		return nil, err
	}
	left, _ := l.Describe(ctx, stagingDir)
	for _, info := range left {
		if time.Since(info.Modified) > stagingLifetime {
			_ = l.root.Remove(path.Join(stagingDir, info.Name)) // else the next write tries again
		}
	}
	staged, err := l.create(ctx, path.Join(stagingDir, rand.Text()))
	if err != nil {
		return nil, err
	}
	return rewriter{staged, name}, nil
}

type rewriter struct {
	*localWriter
	target string
}

func (w rewriter) Close() error {
	l := w.fs
	if err := errors.Join(l.sync(w.file), w.file.Close(), l.checkNoLink(w.target)); err != nil {
		return err
	}
	err := l.makeDirs(path.Dir(w.target))
	if err == nil || errors.Is(err, fs.ErrExist) {
		err = l.root.Rename(w.name, w.target)
	}
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return fault.New(fault.Exists, "a file stands where the path needs a directory")
	case errors.Is(err, syscall.EISDIR), errors.Is(err, fs.ErrExist):
		return fault.New(fault.Exists, "it is a directory")
	case err != nil:
		return err
	}
	w.done = true
	return l.syncEntry(w.target)
}
