package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/catalog/stores"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/storage/location"
)

// readCatalogs reads --catalogs, if it is given. It returns the local directories whose
// files the server reads for its clients, and in which no secret may lie.
func (f *warehouseFlags) readCatalogs() (served []string, err error) {
	served = slices.Concat([]string{cmp.Or(f.dir, defaultWarehouse)}, f.allowed, f.blobPaths)
	served[0], _ = location.Dir(served[0])
	if f.catalogsPath == "" {
		return served, nil
	}
	file, err := readCatalogsFile(f.catalogsPath)
	if err != nil {
		return nil, fmt.Errorf("--catalogs %s: %w", f.catalogsPath, err)
	}
	f.catalogs = file.catalogs
	for _, c := range f.catalogs {
		served = append(served, c.options.Dirs()...)
	}
	for _, secret := range append(file.secretFiles, f.catalogsPath) {
		if err := keepOutside("catalogs", secret, served); err != nil {
			return nil, err
		}
	}
	return served, nil
}

// openCatalogs returns the stores of --catalogs.
func (f *warehouseFlags) openCatalogs(ctx context.Context, shared *cache.Cache) (all []catalog.Store, _ error) {
	if f.catalogs == nil {
		if _, err := f.readCatalogs(); err != nil {
			return nil, err
		}
	}
	taken := append([]string{f.dir}, f.allowed...)
	for _, c := range f.catalogs {
		store, err := f.openCatalog(ctx, c, taken, shared)
		if err != nil {
			return nil, fmt.Errorf("--catalogs %s: catalog %q: %w", f.catalogsPath, c.name, err)
		}
		all, taken = append(all, store), append(taken, c.options.Warehouse())
	}
	return all, nil
}

// openCatalog refuses a warehouse that overlaps a place that is taken: one's grants would open the other's files.
func (f *warehouseFlags) openCatalog(ctx context.Context, c namedCatalog, taken []string, shared *cache.Cache) (catalog.Store, error) {
	warehouse := c.options.Warehouse()
	for _, dir := range c.options.Dirs() {
		if _, err := os.Stat(dir); err != nil && f.readOnly { // Open would make it
			return nil, fmt.Errorf("--read-only needs a warehouse that exists: %w", err)
		}
		for _, open := range f.blobPaths {
			if overlap(dir, open) {
				return nil, fmt.Errorf("--blob-path %s overlaps %s, whose tables every user could then read", open, dir)
			}
		}
	}
	for _, other := range taken {
		if warehouse != "" && other != "" && overlap(warehouse, other) {
			return nil, fmt.Errorf("its warehouse overlaps %s; give each catalog a place of its own", other)
		}
	}
	return stores.Open(ctx, c.name, c.options, shared)
}

func overlap(a, b string) bool {
	a, b = canonical(a), canonical(b)
	return holds(a, b) || holds(b, a)
}

// canonical spells a location as a path, the same for all its spellings. It need not exist.
func canonical(place string) string {
	dir, isLocal := location.Dir(place)
	if !isLocal {
		scheme, rest, _ := strings.Cut(place, "://")
		return path.Join(strings.TrimSuffix(scheme, "a")+":", rest) // s3a is s3
	}
	if resolved, err := realPath(dir); err == nil {
		return resolved
	}
	if dir, err := filepath.Abs(dir); err == nil && dir != filepath.Dir(dir) {
		return filepath.Join(canonical(filepath.Dir(dir)), filepath.Base(dir))
	}
	return dir
}
