package storage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// withReadOnly is a warehouse and some directories outside it. The path of a file in
// those is absolute, so it can only be opened.
type withReadOnly struct {
	FS
	dirs []*Local
}

// AllowReading returns a warehouse whose tables may also name files in dirs. Those
// can only be read, and no link or .. leads out of them.
func AllowReading(warehouse FS, dirs []string) (FS, error) {
	all := &withReadOnly{FS: warehouse} // a pointer, as file systems are compared
	for _, dir := range dirs {
		if _, err := os.Stat(dir); err != nil { // NewLocal would make it
			return nil, fmt.Errorf("--allow-path or --blob-path: %w", err)
		}
		local, err := NewLocal(dir)
		if err != nil {
			return nil, err
		}
		all.dirs = append(all.dirs, local)
	}
	return all, nil
}

// find returns the directory that holds a file, or nil, and the file's path in it.
func (w withReadOnly) find(uri string) (*Local, string) {
	for _, dir := range w.dirs {
		if name, err := dir.Path(uri); err == nil {
			return dir, name
		}
	}
	return nil, ""
}

func (w withReadOnly) Path(uri string) (string, error) {
	name, err := w.FS.Path(uri)
	if err == nil {
		return name, nil
	}
	if dir, name := w.find(uri); dir != nil {
		return dir.URI(name), nil
	}
	return "", err
}

func (w withReadOnly) URI(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return w.FS.URI(path)
}

// holder returns the file system that has a path, and the path in it.
func (w withReadOnly) holder(path string) (FS, string) {
	if filepath.IsAbs(path) {
		if dir, name := w.find(path); dir != nil {
			return dir, name
		}
	}
	return w.FS, path
}

func (w withReadOnly) Open(ctx context.Context, path string) (File, error) {
	fs, name := w.holder(path)
	return fs.Open(ctx, name)
}

func (w withReadOnly) OpenDirect(ctx context.Context, path string) (File, error) {
	fs, name := w.holder(path)
	return fs.OpenDirect(ctx, name)
}
