package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
)

// MoveDir implements FS.
func (l *Local) MoveDir(ctx context.Context, from, to string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := l.makeDirs(path.Dir(to)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	l.removeIfEmpty(to)
	if err := l.root.Rename(from, to); err != nil {
		return err
	}
	l.durable.removeTree(from)
	l.durable.removeTree(to)
	if err := l.syncEntry(to); err != nil {
		return err
	}
	return l.syncEntry(from)
}

// removeIfEmpty deletes a tree of directories as far as it holds no file.
func (l *Local) removeIfEmpty(dir string) {
	if info, err := l.root.Lstat(dir); err != nil || !info.IsDir() {
		return
	}
	entries, _ := l.readDir(dir)
	for _, e := range entries {
		if !e.IsDir() {
			return
		}
		l.removeIfEmpty(path.Join(dir, e.Name()))
	}
	_ = l.root.Remove(dir) // fails if anything is left
}

// RemoveDir implements FS.
func (l *Local) RemoveDir(_ context.Context, dir string) error {
	l.durable.removeTree(dir)
	return l.root.RemoveAll(dir)
}

func (s *dirSet) removeTree(root string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for dir := range s.dirs {
		if dir == root || strings.HasPrefix(dir, root+"/") {
			delete(s.dirs, dir)
		}
	}
}
