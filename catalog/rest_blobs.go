package catalog

import (
	"context"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/storage"
)

// Blobs implements Store. The protocol finds no table by a path, so a descriptor leads to a
// table that this process has opened, or to one at <database>.db/<table>.
func (c *REST) Blobs(mayRead func(db, table string) bool) *blob.Resolver {
	files := new(tableFiles)
	return blob.NewResolver(files, c.cache, func(ctx context.Context, uri string) (blob.Access, error) {
		id, ok := c.likelyOwner(uri)
		if !ok || !strings.HasSuffix(uri, ".blob") || isDraftName(id.Object) || !mayRead(id.Database, id.Object) {
			return blob.NoAccess, nil
		}
		t, err := c.Table(ctx, id.Database, id.Object)
		if kind := fault.KindOf(err); err != nil && (kind == fault.Unavailable || kind == fault.Internal) {
			return blob.NoAccess, err
		}
		if err == nil && mayRead(t.Database, t.Name) && !t.Options.HoldsPlainFiles() { // there users put any file
			if name, err := t.FS.Path(uri); err == nil && strings.HasPrefix(name, t.Dir+"/") {
				files.found.Store(uri, tableFile{t.FS, name})
				return blob.RecordAccess, nil
			}
		}
		return blob.NoAccess, nil
	})
}

func (c *REST) likelyOwner(uri string) (rest.Identifier, bool) {
	for end := strings.LastIndexByte(uri, '/'); end > 0; end = strings.LastIndexByte(uri[:end], '/') {
		if id, ok := c.blobTables.Load(uri[:end]); ok {
			return id.(rest.Identifier), true
		}
		parent, table := path.Split(uri[:end])
		if db, ok := strings.CutSuffix(path.Base(parent), databaseSuffix); ok && checkName("table", table) == nil {
			return rest.Identifier{Database: db, Object: table}, true
		}
	}
	return rest.Identifier{}, false
}

// tableFiles is what a resolver needs of an FS, for files whose paths are their URIs.
type tableFiles struct {
	found sync.Map // of tableFile, by URI
}

type tableFile struct {
	fs   storage.FS
	name string
}

// Path implements blob.Finder.
func (f *tableFiles) Path(uri string) (string, error) { return uri, nil }

// URI implements blob.Finder.
func (f *tableFiles) URI(uri string) string {
	if file, ok := f.found.Load(uri); ok {
		return file.(tableFile).fs.URI(file.(tableFile).name)
	}
	return uri
}

// Open implements blob.Finder.
func (f *tableFiles) Open(ctx context.Context, uri string) (storage.File, error) {
	if file, ok := f.found.Load(uri); ok {
		return file.(tableFile).fs.Open(ctx, file.(tableFile).name)
	}
	return nil, fs.ErrNotExist
}

// OpenDirect implements blob.Finder.
func (f *tableFiles) OpenDirect(ctx context.Context, uri string) (storage.File, error) {
	if file, ok := f.found.Load(uri); ok {
		return file.(tableFile).fs.OpenDirect(ctx, file.(tableFile).name)
	}
	return nil, fs.ErrNotExist
}
