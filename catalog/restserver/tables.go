package restserver

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
)

type finder func(ctx context.Context, db, name string) (*paimon.Table, error)

// load returns a table or the branch that its name gives. Clients build system tables themselves,
// and follow the option 'branch' by asking for that branch.
func (c *call) load(find finder, db, name string) (*paimon.Table, error) {
	t, err := find(c.ctx, db, name)
	switch {
	case err != nil:
	case t.System != "":
		err = fault.New(fault.NotFound, "%s is a system table, not a table", t)
	case t.Branch != "" && !strings.Contains(name, "$"):
		t = t.At("")
	}
	return t, missing(rest.ResourceTable, name, err)
}

func (c *call) table() (*paimon.Table, error) { return c.load(c.catalog.Table, c.names[0], c.names[1]) }

// toChange returns the route's table, and decodes the request unless into is nil.
func (c *call) toChange(into any) (*paimon.Table, error) {
	t, err := c.load(c.catalog.TableToChange, c.names[0], c.names[1])
	if err == nil && into != nil {
		err = c.decode(into)
	}
	return t, err
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func text(optional *string) string { return *cmp.Or(optional, new("")) }

func (c *call) describe(db, name string) (*rest.Table, error) {
	t, err := c.load(c.catalog.Table, db, name)
	if err != nil {
		return nil, err
	}
	id, created, err := t.Origin(c.ctx)
	s := t.Schema
	return &rest.Table{
		ID: id, Database: t.Database, Name: t.Name, Path: location(t.FS.URI(t.Dir)), SchemaID: s.ID,
		Schema: rest.Schema{
			Fields: s.StoredFields, PartitionKeys: s.PartitionKeys, PrimaryKeys: s.PrimaryKeys, Options: s.Options, Comment: optional(s.Comment),
		},
		Audit: rest.Audit{CreatedAt: created, UpdatedAt: s.TimeMillis},
	}, about(rest.ResourceTable, name, err)
}

func (c *call) getTable() (any, error) { return c.describe(c.names[0], c.names[1]) }

// listed describes a table if it is of the request's type. One that is damaged must not hide the others.
func (c *call) listed(db, name string) (*rest.Table, error) {
	t, err := c.describe(db, name)
	if kind := fault.KindOf(err); kind == fault.Corrupt || kind == fault.Unsupported {
		slog.Warn("leaving a table out of a listing", "error", err)
		return nil, fault.New(fault.NotFound, "%w", err)
	}
	if wanted := c.query("tableType"); err == nil && wanted != "" && !strings.EqualFold(wanted, cmp.Or(t.Schema.Options["type"], "table")) {
		t = nil
	}
	return t, err
}

func (c *call) listTables() (any, error) {
	names, err := c.inDatabase(c.catalog.Tables, "tableNamePattern")
	if err != nil {
		return nil, err
	}
	byType := c.query("tableType") != ""
	names, next, err := page(c, names, itself, func(name string) (*string, error) {
		if byType {
			if t, err := c.listed(c.names[0], name); t == nil {
				return nil, err
			}
		}
		return &name, nil
	})
	return rest.Tables{Tables: names, Page: next}, err
}

func (c *call) listTableDetails() (any, error) {
	names, err := c.inDatabase(c.catalog.Tables, "tableNamePattern")
	if err != nil {
		return nil, err
	}
	details, next, err := page(c, names, itself, func(name string) (*rest.Table, error) { return c.listed(c.names[0], name) })
	return paged("tableDetails", details, next), err
}

func (c *call) listAllTables() (any, error) {
	all, err := c.everywhere(c.catalog.Tables, "tableNamePattern")
	if err != nil {
		return nil, err
	}
	all, next, err := page(c, all, identifierKey, asItIs)
	return paged("tables", all, next), err
}

// getTableByID looks at each table, since ids are stored nowhere.
func (c *call) getTableByID() (any, error) {
	all, err := c.everywhere(c.catalog.Tables, "tableNamePattern")
	if err != nil {
		return nil, err
	}
	for _, id := range all {
		switch t, err := c.listed(id.Database, id.Object); {
		case err != nil && fault.KindOf(err) != fault.NotFound:
			return nil, err
		case err == nil && t != nil && t.ID == c.names[0]:
			return t, nil
		}
	}
	return nil, about(rest.ResourceTable, c.names[0], fault.New(fault.NotFound, "no table has the id %q", c.names[0]))
}

// target returns the database of something new, which the path and the body both name.
func (c *call) target(id rest.Identifier) (string, error) {
	if id.Database != "" && id.Database != c.names[0] {
		return "", fault.Invalidf("the path names the database %q, and the body %q", c.names[0], id.Database)
	}
	return c.database(c.names[0])
}

func (c *call) createTable() (any, error) {
	var in rest.CreateTable
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	db, err := c.target(in.Identifier)
	if err != nil {
		return nil, err
	}
	def := paimon.Definition{
		PrimaryKeys: in.Schema.PrimaryKeys, PartitionKeys: in.Schema.PartitionKeys, Options: in.Schema.Options,
		Comment: text(in.Schema.Comment), Foreign: true,
	}
	if def.Fields, def.Defaults, err = paimon.ParseFields(in.Schema.Fields); err != nil {
		return nil, err
	}
	return nil, about(rest.ResourceTable, in.Identifier.Object, c.catalog.CreateTable(c.ctx, db, in.Identifier.Object, def))
}

// locate finds a table to drop or rename, which may be damaged.
func (c *call) locate(db, name string) (*paimon.Table, error) {
	t, err := c.catalog.Locate(c.ctx, db, name)
	return t, missing(rest.ResourceTable, name, err)
}

func (c *call) dropTable() (any, error) {
	t, err := c.locate(c.names[0], c.names[1])
	if err != nil {
		return nil, err
	}
	return nil, about(rest.ResourceTable, t.Name, c.steward.DropTable(c.ctx, t))
}

// destination checks where a rename leads. Clients take any 404 for a missing source.
func (c *call) destination(id rest.Identifier) error {
	_, err := c.database(id.Database)
	if fault.KindOf(err) == fault.NotFound {
		return fault.Invalidf("%w", err)
	}
	return err
}

func (c *call) renameTable() (any, error) {
	var in rest.Rename
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	from, to := in.Source, in.Destination
	t, err := c.locate(from.Database, from.Object)
	if err = cmp.Or(err, c.destination(to)); err != nil {
		return nil, err
	}
	return nil, about(rest.ResourceTable, to.Object, c.steward.RenameTable(c.ctx, t, to.Database, to.Object))
}

// token holds nothing: a client reaches the storage with keys of its own, never with the server's.
func (c *call) token() (any, error) {
	const lifetime = 24 * time.Hour // with under an hour left, clients ask at every file
	_, err := c.table()
	return rest.Token{Token: map[string]string{}, ExpiresAtMillis: time.Now().Add(lifetime).UnixMilli()}, err
}

// authorize has no filter and no mask to give, since a grant is for a whole table.
func (c *call) authorize() (any, error) {
	_, err := c.table()
	return rest.QueryAuth{}, err
}
