package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// Paimon's filesystem catalog keeps no options for a database. Ours lie in a file in its directory.
const (
	optionsFile            = ".options.json"
	maxDatabaseOptionBytes = 1 << 20
)

// DatabaseDetails is what other engines are told of a database.
type DatabaseDetails struct {
	Name, Location string
	Options        map[string]string
}

// IsWarehouse reports whether this server is the catalog's arbiter, and not the client of another.
func (c Catalog) IsWarehouse() bool {
	_, ok := c.store.(*Filesystem)
	return ok
}

// filesystem returns the store, if its databases are ours to describe.
func (c Catalog) filesystem() (*Filesystem, error) {
	if own, ok := c.store.(*Filesystem); ok {
		return own, nil
	}
	return nil, fault.Unsupportedf("describing or altering a database of catalog %q", c.Name())
}

// DescribeDatabase returns a database's place and options.
func (c Catalog) DescribeDatabase(ctx context.Context, name string) (d DatabaseDetails, err error) {
	own, err := c.filesystem()
	if err != nil {
		return d, err
	}
	if d.Name, err = c.Database(ctx, name); err != nil {
		return d, err
	}
	d.Location, d.Options = own.fs.URI(d.Name+databaseSuffix), map[string]string{}
	if c.user.MaySeeDatabase(d.Name) { // all see that the default one exists
		d.Options, err = own.databaseOptions(ctx, d.Name)
	}
	return d, err
}

// AlterDatabase lets change edit a database's options. It needs a grant for the whole database.
func (c Catalog) AlterDatabase(ctx context.Context, name string, change func(options map[string]string)) error {
	own, err := c.filesystem()
	if err != nil {
		return err
	}
	own.naming.Lock() // also against a DROP, whose directory would come back
	defer own.naming.Unlock()
	if name, err = c.Database(ctx, name); err != nil {
		return err
	}
	if !c.user.MayWriteDatabase(name) {
		return c.errNeeds(name, "")
	}
	options, err := own.databaseOptions(ctx, name)
	if err != nil {
		return err
	}
	change(options)
	data, err := MarshalDatabaseOptions(options)
	if err != nil {
		return err
	}
	return own.fs.Overwrite(ctx, path.Join(name+databaseSuffix, optionsFile), data)
}

// MarshalDatabaseOptions returns the file of some options, unless it would be too large.
func MarshalDatabaseOptions(options map[string]string) ([]byte, error) {
	data, err := json.MarshalIndent(options, "", "  ")
	if len(data) > maxDatabaseOptionBytes {
		return nil, fault.New(fault.Limit, "a database's options may have at most %d bytes", maxDatabaseOptionBytes)
	}
	return data, err
}

func (c *Filesystem) databaseOptions(ctx context.Context, db string) (map[string]string, error) {
	var options map[string]string
	name := path.Join(db+databaseSuffix, optionsFile)
	switch data, err := storage.ReadFile(ctx, c.fs, name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, fmt.Errorf("database %q: %w", db, err)
	case json.Unmarshal(data, &options) != nil:
		return nil, fault.Corruptf("database %q: %s is damaged", db, name)
	}
	if options == nil {
		options = map[string]string{}
	}
	return options, nil
}
