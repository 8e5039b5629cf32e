package catalog

import (
	"context"
	"strings"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/paimon"
)

// Blobs returns a resolver of the user's descriptors, for one run of a statement or one request.
// They may lead into any of the user's catalogs.
func (c Catalog) Blobs() *blob.Resolver {
	var all []*blob.Resolver
	for _, each := range c.All() {
		all = append(all, each.store.Blobs(each.user.MayRead))
	}
	return blob.Join(all[0], all[1:]...)
}

// Blobs implements Store.
func (c *Filesystem) Blobs(mayRead func(db, table string) bool) *blob.Resolver {
	return blob.NewResolver(c.fs, c.cache, func(ctx context.Context, path string) (blob.Access, error) {
		for _, dir := range c.blobPaths {
			if strings.HasPrefix(path, dir+"/") {
				return blob.FileAccess, nil
			}
		}
		if !strings.HasSuffix(path, ".blob") {
			return blob.NoAccess, nil
		}
		readable, err := c.inReadableTable(ctx, path, mayRead)
		if !readable {
			return blob.NoAccess, err
		}
		return blob.RecordAccess, err
	})
}

// inReadableTable reports whether a file lies in a readable table's directory or, if it lies
// where no table can, whether a readable table names it as an external path.
func (c *Filesystem) inReadableTable(ctx context.Context, path string, mayRead func(db, table string) bool) (bool, error) {
	parts := strings.SplitN(path, "/", 3)
	db, isDatabase := strings.CutSuffix(parts[0], databaseSuffix)
	switch {
	case strings.HasPrefix(path, "."): // dropped tables and drafts
		return false, nil
	case !isDatabase || len(parts) < 3:
		return c.isExternalFile(ctx, path, mayRead)
	case checkName("database", db) != nil || checkName("table", parts[1]) != nil || !mayRead(db, parts[1]):
		return false, nil
	}
	return c.handle(db, parts[1]).Exists(ctx)
}

// fileOwner is a table that was found to use a file. The time of its schema tells it from a
// later table of that name.
type fileOwner struct {
	db, table  string
	schemaTime int64
}

// isExternalFile searches the manifests of the readable tables, since nothing else says whose
// a file is. They are searched for its name, which holds a UUID that no writer can choose.
func (c *Filesystem) isExternalFile(ctx context.Context, path string, mayRead func(db, table string) bool) (bool, error) {
	key := cache.Key{Kind: "file owner", File: path}
	if owner, ok := cache.Get[fileOwner](c.cache, key); ok && mayRead(owner.db, owner.table) {
		if t, err := c.open(ctx, owner.db, owner.table); err == nil && t.Schema.TimeMillis == owner.schemaTime {
			return true, nil
		}
	}
	databases, err := c.Databases(ctx)
	if err != nil {
		return false, err
	}
	for _, db := range databases {
		tables, err := c.tables(ctx, db, func(table string) bool { return mayRead(db, table) })
		if err != nil {
			return false, err
		}
		for _, table := range tables {
			if t, err := c.open(ctx, db, table); err == nil && usesBlobFile(ctx, t, path) {
				c.cache.Put(key, fileOwner{db, table, t.Schema.TimeMillis}, int64(len(db)+len(table)))
				return true, nil
			}
		}
	}
	return false, ctx.Err()
}

// usesBlobFile looks into every snapshot and tag of every branch, as far as they can be read:
// one damaged table must not keep a user from another's files.
func usesBlobFile(ctx context.Context, t *paimon.Table, path string) bool {
	if !t.Options.DataEvolution() {
		return false
	}
	usage := t.NewUsage()
	_ = usage.AddBranch(ctx, t, paimon.AllSnapshots)
	if !usage.Has(path) {
		_ = usage.AddOthers(ctx, paimon.AllSnapshots, nil)
	}
	return usage.Has(path)
}
