package storage

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"syscall"
)

// OpenDirect implements FS.
func (l *Local) OpenDirect(ctx context.Context, name string) (File, error) {
	if l.surelyDirect(name) {
		return l.Open(ctx, name)
	}
	parts := strings.Split(name, "/")
	for i := range parts {
		info, err := l.root.Lstat(strings.Join(parts[:i+1], "/"))
		if err != nil && !isMissing(err) && !errors.Is(err, syscall.ENAMETOOLONG) {
			return nil, err
		}
		if isLast := i == len(parts)-1; err != nil || isLast && !info.Mode().IsRegular() || !isLast && !info.IsDir() {
			return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
		}
	}
	return l.Open(ctx, name)
}
