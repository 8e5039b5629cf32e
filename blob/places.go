package blob

import (
	"context"
	"strings"
	"sync"

	"github.com/flightd/flightd/internal/storage"
)

// Places finds the file system that holds a reference's file, since a statement may carry
// references from one catalog to another. It checks no access: that was done when the
// reference was made.
type Places struct {
	warehouses []storage.FS
	tables     sync.Map // of storage.FS, by the URI of a table's directory
}

// AddWarehouse comes before the first use.
func (p *Places) AddWarehouse(fs storage.FS) { p.warehouses = append(p.warehouses, fs) }

// AddTable adds a table that has a file system of its own.
func (p *Places) AddTable(fs storage.FS, dir string) {
	p.tables.Store(strings.TrimSuffix(fs.URI(dir), "/"), fs)
}

type placesKey struct{}

// WithPlaces returns a context under which a Loader also reads from places.
func WithPlaces(ctx context.Context, places *Places) context.Context {
	return context.WithValue(ctx, placesKey{}, places)
}

// holder returns the file system to read uri from, which is own unless the context knows a better one.
func holder(ctx context.Context, own storage.FS, uri string) storage.FS {
	p, _ := ctx.Value(placesKey{}).(*Places)
	if p == nil {
		return own
	}
	for _, fs := range p.warehouses {
		if _, err := fs.Path(uri); err == nil {
			return fs
		}
	}
	for end := strings.LastIndexByte(uri, '/'); end > 0; end = strings.LastIndexByte(uri[:end], '/') {
		if fs, ok := p.tables.Load(uri[:end]); ok {
			return fs.(storage.FS)
		}
	}
	return own
}
