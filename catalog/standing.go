package catalog

import (
	"context"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

// standing is the FS of a loaded table. Storage makes directories as it needs them,
// so a write that outlived its table would bring back the table's and the database's.
type standing struct {
	storage.FS
	dir string
}

// open loads a table whose names are exact.
func (c *Filesystem) open(ctx context.Context, db, name string) (*paimon.Table, error) {
	t, err := loadStanding(ctx, c.handle(db, name))
	if fault.KindOf(err) == fault.NotFound {
		if plain, plainErr := loadStanding(ctx, c.newHandle(db, name, true)); fault.KindOf(plainErr) != fault.NotFound {
			return plain, plainErr
		}
	}
	return t, err
}

func loadStanding(ctx context.Context, t *paimon.Table) (*paimon.Table, error) {
	t.FS = standing{t.FS, t.Root()}
	return t.Load(ctx)
}

func (s standing) check(ctx context.Context) error {
	found, err := s.Exists(ctx, s.dir)
	if err == nil && !found {
		return fault.New(fault.Conflict, "it was dropped or renamed during the statement")
	}
	return err
}

// Create implements storage.FS. Where a check is a request it leaves that to Publish, as a
// commit that fails there removes its files.
func (s standing) Create(ctx context.Context, path string) (storage.Writer, error) {
	if storage.IsObjectStore(s.FS) {
		return s.FS.Create(ctx, path)
	}
	if err := s.check(ctx); err != nil {
		return nil, err
	}
	return s.FS.Create(ctx, path)
}

// Rewrite implements storage.FS.
func (s standing) Rewrite(ctx context.Context, path string) (storage.Writer, error) {
	w, err := s.FS.Rewrite(ctx, path)
	if err != nil {
		return nil, err
	}
	return standingWriter{w, func() error { return s.check(ctx) }}, nil
}

type standingWriter struct {
	storage.Writer
	check func() error
}

func (w standingWriter) Close() error {
	if err := w.check(); err != nil {
		return err
	}
	return w.Writer.Close()
}

// Publish implements storage.FS.
func (s standing) Publish(ctx context.Context, path string, data []byte) error {
	if err := s.check(ctx); err != nil {
		return err
	}
	return s.FS.Publish(ctx, path, data)
}

// Overwrite implements storage.FS.
func (s standing) Overwrite(ctx context.Context, path string, data []byte) error {
	if err := s.check(ctx); err != nil {
		return err
	}
	return s.FS.Overwrite(ctx, path, data)
}

// Replace implements storage.FS.
func (s standing) Replace(ctx context.Context, path string, data []byte) error {
	if err := s.check(ctx); err != nil {
		return err
	}
	return s.FS.Replace(ctx, path, data)
}
