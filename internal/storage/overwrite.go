package storage

import (
	"context"
	"errors"
)

// Overwrite implements FS.
func (l *Local) Overwrite(ctx context.Context, name string, data []byte) error {
	staged, err := l.stage(ctx, name, data)
	if err != nil {
		return err
	}
	if err = errors.Join(l.sync(staged.file), staged.file.Close()); err == nil {
		err = l.root.Rename(staged.name, name)
	}
	if err != nil {
		staged.Abort()
		return err
	}
	return l.syncEntry(name)
}

// Retract implements FS.
func (l *Local) Retract(ctx context.Context, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := l.root.Remove(name); err != nil {
		return err
	}
	return l.syncEntry(name)
}
