package paimon

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// OpenData is OpenFile for a caller that goes on to read. A remote file costs no request
// until then, so it is ReadAt that finds it missing.
func (t *Table) OpenData(ctx context.Context, e *Entry) (storage.File, string, error) {
	if e.File.Size == 0 || !storage.IsObjectStore(t.FS) {
		return t.OpenFile(ctx, e)
	}
	names, err := t.placesOf(e)
	if err != nil {
		return nil, "", t.wrap(err)
	}
	return &unopened{ctx: ctx, fs: t.FS, names: names, size: e.File.Size}, names[0], nil
}

// unopened is a remote file that lies under one of several names.
type unopened struct {
	ctx   context.Context
	fs    storage.FS
	names []string
	size  int64
	found atomic.Int32 // the names before this one are missing
}

func (u *unopened) Size() int64  { return u.size }
func (u *unopened) Close() error { return nil }

func (u *unopened) ReadAt(dst []byte, offset int64) (int, error) {
	for i := int(u.found.Load()); i < len(u.names); i++ {
		if n, err := u.readFrom(u.names[i], dst, offset); !errors.Is(err, fs.ErrNotExist) {
			u.found.Store(int32(i))
			return n, err
		}
	}
	return 0, missing(u.names[0])
}

func (u *unopened) readFrom(name string, dst []byte, offset int64) (int, error) {
	f, err := u.fs.Open(storage.AsImmutable(u.ctx, u.size), name)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	defer context.AfterFunc(u.ctx, func() { f.Close() })() // which ends the read
	if err := checkSize(name, f.Size(), u.size); err != nil {
		return 0, err
	}
	return f.ReadAt(dst, offset)
}

// concurrentReads is how many files of metadata are read at once.
func (t *Table) concurrentReads() int {
	if storage.IsObjectStore(t.FS) {
		return 32
	}
	return 8
}

// Together runs reads that do not depend on each other: at once if the table is remote, else
// in turn. It returns the error of the earliest one that failed.
func (t *Table) Together(reads ...func() error) error {
	errs := make([]error, len(reads))
	var group sync.WaitGroup
	isRemote := storage.IsObjectStore(t.FS)
	for i, read := range reads {
		if isRemote {
			group.Go(func() {
				defer fault.Recover(&errs[i])
				errs[i] = read()
			})
		} else if err := read(); err != nil {
			return err
		}
	}
	group.Wait()
	return cmp.Or(errs...)
}
