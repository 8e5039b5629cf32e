package catalog

import (
	"context"
	"path"

	"github.com/flightd/flightd/internal/paimon"
)

// Paimon's filesystem catalog has no object tables or format tables. Ours are
// <database>.db/.tables/<table>, where neither Java nor pypaimon lists them. The files lie
// beside the schemas, so that no reader of the files meets a schema and no writer can reach one.
const (
	plainTablesDir = ".tables"
	plainFilesDir  = "files"
)

// newHandle returns a table that is not loaded and need not exist, with plain files or Paimon's.
func (c *Filesystem) newHandle(db, name string, plain bool) *paimon.Table {
	t := c.handle(db, name)
	if plain {
		setHome(t, path.Join(db+databaseSuffix, plainTablesDir, name))
	}
	return t
}

func setHome(t *paimon.Table, home string) { t.Home, t.Dir = home, path.Join(home, plainFilesDir) }

// existing returns the table whose names are exact, not loaded, or nil. If another engine
// has made a Paimon table with the name of one with plain files, the Paimon table wins.
func (c *Filesystem) existing(ctx context.Context, db, name string) (*paimon.Table, error) {
	for _, plain := range []bool{false, true} {
		t := c.newHandle(db, name, plain)
		if found, err := t.Exists(ctx); err != nil {
			return nil, err
		} else if found {
			return t, nil
		}
	}
	return nil, nil
}
