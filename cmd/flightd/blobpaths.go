package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/location"
)

// blobDirs returns the paths in fs of each --blob-path. Every user may read all that one holds,
// so none may overlap a place of tables' files, which grants cover.
func (f *warehouseFlags) blobDirs(fs storage.FS) ([]string, error) {
	var paths []string
	ofTables := f.allowed
	if dir, isLocal := location.Dir(f.dir); isLocal {
		ofTables = append([]string{dir}, ofTables...)
	}
	for _, dir := range f.blobPaths {
		for _, other := range ofTables {
			a, errA := realPath(dir)
			b, errB := realPath(other)
			if err := cmp.Or(errA, errB); err != nil {
				return nil, fmt.Errorf("--blob-path: %w", err)
			}
			if holds(a, b) || holds(b, a) {
				return nil, fmt.Errorf("--blob-path %s overlaps %s, whose tables every user could then read; choose a directory apart", dir, other)
			}
		}
		absolute, err := filepath.Abs(dir)
		if err == nil {
			absolute, err = fs.Path(absolute)
		}
		if err != nil {
			return nil, fmt.Errorf("--blob-path: %w", err)
		}
		paths = append(paths, absolute)
	}
	return paths, nil
}

func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func holds(dir, path string) bool {
	inner, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(inner)
}
