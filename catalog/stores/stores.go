// Package stores opens the catalog that Paimon's own catalog options describe.
//
// Opening sends no request, so a catalog that is down keeps no server from starting.
// Errors quote the names of options, and no value that may be a secret.
package stores

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage/location"
	"github.com/flightd/flightd/internal/storage/s3"
)

// Options are a catalog's, such as metastore, uri and warehouse.
type Options map[string]string

// Warehouse returns the location of a filesystem catalog's tables, and "" for any other kind.
func (o Options) Warehouse() string {
	if !o.isFilesystem() {
		return ""
	}
	return o["warehouse"]
}

// Dirs returns the local directories in which the catalog's tables may lie.
func (o Options) Dirs() (dirs []string) {
	for _, place := range append(strings.Split(o[catalog.LocationsOption], ","), o.Warehouse()) {
		if dir, isLocal := location.Dir(strings.TrimSpace(place)); isLocal && dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (o Options) isFilesystem() bool { return o["metastore"] == "" || o["metastore"] == "filesystem" }

// Open returns the store of the catalog with the given name.
func Open(ctx context.Context, name string, options Options, shared *cache.Cache) (catalog.Store, error) {
	if kind := options["type"]; kind != "" && kind != "paimon" { // as Flink's CREATE CATALOG has it
		return nil, fault.Unsupportedf("the type %q", kind)
	}
	if options.isFilesystem() {
		return openFilesystem(ctx, name, options, shared)
	}
	if options["metastore"] == "rest" {
		return openREST(ctx, name, options, shared)
	}
	return nil, fault.Unsupportedf("the metastore %q", options["metastore"])
}

// check refuses the options that are neither an object store's nor among own.
func (o Options) check(own ...string) error {
	own = append(own, "type", "metastore", "warehouse")
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(own, key) && !s3.IsSetting(key) && !s3.IsCredential(key) {
			return fault.Invalidf("option %q is unknown for its metastore%s", key, fault.Suggest(key, own))
		}
	}
	return nil
}

func openFilesystem(ctx context.Context, name string, options Options, shared *cache.Cache) (catalog.Store, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.Warehouse() == "" {
		return nil, fault.Invalidf(`it needs the option "warehouse"`)
	}
	fs, err := location.Open(ctx, options.Warehouse(), location.Config{Options: options})
	if err != nil {
		return nil, err
	}
	return catalog.NewFilesystem(fs, shared).Named(name), nil
}
