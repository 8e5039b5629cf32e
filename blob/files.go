package blob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// maxOpenFiles holds 32 GB of blobs at Paimon's default size of a file.
const maxOpenFiles = 128

// openFiles keeps the most recently used files open for concurrent readers.
type openFiles struct {
	fs    storage.FS
	mu    sync.Mutex
	byURI map[string]*openFile
	clock int64
}

type openFile struct {
	storage.File
	path   string
	opened sync.Once
	err    error

	users    int // under the list's lock, as is lastUsed
	lastUsed int64
}

// use calls read with the open file at uri. Opening one file does not hold up the readers of others.
func (o *openFiles) use(ctx context.Context, uri []byte, read func(*openFile) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f := o.acquire(uri)
	defer o.release(uri, f)
	if f.opened.Do(func() { f.err = f.open(ctx, holder(ctx, o.fs, string(uri)), string(uri)) }); f.err != nil {
		return f.err
	}
	return read(f)
}

func (o *openFiles) acquire(uri []byte) *openFile {
	o.mu.Lock()
	defer o.mu.Unlock()
	f := o.byURI[string(uri)]
	if f == nil {
		if len(o.byURI) >= maxOpenFiles {
			o.closeIdlest()
		}
		f = &openFile{}
		o.byURI[string(uri)] = f
	}
	o.clock++
	f.users, f.lastUsed = f.users+1, o.clock
	return f
}

func (o *openFiles) release(uri []byte, f *openFile) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if f.users--; f.users == 0 && f.File == nil { // a failure to open may pass
		delete(o.byURI, string(uri))
	}
}

func (o *openFiles) closeIdlest() {
	var idlest *openFile
	var itsURI string
	for uri, f := range o.byURI {
		if f.users == 0 && (idlest == nil || f.lastUsed < idlest.lastUsed) {
			idlest, itsURI = f, uri
		}
	}
	if idlest != nil {
		idlest.Close()
		delete(o.byURI, itsURI)
	}
}

func (o *openFiles) closeAll() {
	for _, f := range o.byURI {
		f.Close()
	}
	clear(o.byURI)
}

func (f *openFile) open(ctx context.Context, store storage.FS, uri string) (err error) {
	if f.path, err = store.Path(uri); err != nil {
		return err
	}
	file, err := store.Open(ctx, f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Corruptf("blob file %s is missing", f.path)
	}
	if err == nil {
		f.File = file
	}
	return err
}

// check fails unless the file has all that a read of ref takes.
func (f *openFile) check(ref reference) error {
	if ref.offset < 0 || ref.length < 0 || ref.length > f.Size()-ref.trailer-ref.offset {
		return fault.Corruptf("blob file %s has no value of %d bytes at offset %d", f.path, ref.length, ref.offset)
	}
	return nil
}

func (f *openFile) read(dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	if err := readFull(f.File, dst, offset); err != nil {
		return fmt.Errorf("blob file %s: %w", f.path, err)
	}
	return nil
}

// verify compares a record's trailer with the one that its payload's checksum makes.
func (f *openFile) verify(ref reference, sum checksum, trailer []byte) error {
	if string(sum.appendTrailer(make([]byte, 0, trailerSize), ref.length)) != string(trailer) {
		return fault.Corruptf("blob file %s: the value at offset %d fails its checksum", f.path, ref.offset)
	}
	return nil
}
