package storage

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
)

const dirMode = 0o777

// makeRoot makes the warehouse's directory and its parents, durably.
func makeRoot(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeRoot(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, dirMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	parent, err := os.Open(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.Sync()
}

// makeDirs makes dir and its parents, without syncing. It fails with
// fs.ErrExist if dir is there.
func (l *Local) makeDirs(dir string) error {
	l.durable.remove(dir) // it may have been deleted since it was synced
	err := l.root.Mkdir(dir, dirMode)
	if !errors.Is(err, fs.ErrNotExist) || dir == "." {
		return err
	}
	if err := l.makeDirs(path.Dir(dir)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return l.root.Mkdir(dir, dirMode)
}

// syncEntry makes name reachable from the root after a power cut.
func (l *Local) syncEntry(name string) error {
	dir := path.Dir(name)
	f, err := l.openForReading(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := l.sync(f); err != nil {
		return err
	}
	return l.makeDurable(dir)
}

// makeDurable is syncEntry, once per directory. That a directory exists is not
// enough: whoever made it may not have synced it yet, or ever.
func (l *Local) makeDurable(dir string) error {
	if dir == "." || l.durable.has(dir) {
		return nil
	}
	if err := l.syncEntry(dir); err != nil {
		return err
	}
	l.durable.add(dir)
	return nil
}

// dirSet is a bounded set: forgetting a directory only costs another sync.
type dirSet struct {
	mu   sync.Mutex
	dirs map[string]bool
}

const maxRememberedDirs = 1 << 14

func (s *dirSet) has(dir string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dirs[dir]
}

func (s *dirSet) add(dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dirs == nil || len(s.dirs) >= maxRememberedDirs {
		s.dirs = map[string]bool{}
	}
	s.dirs[dir] = true
}

func (s *dirSet) remove(dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.dirs, dir)
}
