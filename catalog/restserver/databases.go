package restserver

import (
	"context"
	"maps"
	"slices"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/rest"
)

func (c *call) databases() ([]string, error) {
	names, err := c.catalog.Databases(c.ctx)
	if err != nil {
		return nil, err
	}
	return c.matching("databaseNamePattern", names)
}

func (c *call) listDatabases() (any, error) {
	names, err := c.databases()
	if err != nil {
		return nil, err
	}
	names, next, err := page(c, names, itself, asItIs)
	return rest.Databases{Databases: names, Page: next}, err
}

// database returns a database's own spelling of name.
func (c *call) database(name string) (string, error) {
	found, err := c.catalog.Database(c.ctx, name)
	return found, missing(rest.ResourceDatabase, name, err)
}

func (c *call) createDatabase() (any, error) {
	var in rest.CreateDatabase
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	_, err := catalog.MarshalDatabaseOptions(in.Options)
	if err == nil {
		err = c.catalog.CreateDatabase(c.ctx, in.Name)
	}
	if err == nil && len(in.Options) > 0 {
		err = c.catalog.AlterDatabase(context.WithoutCancel(c.ctx), in.Name, func(options map[string]string) { maps.Copy(options, in.Options) })
	}
	return nil, about(rest.ResourceDatabase, in.Name, err)
}

func (c *call) getDatabase() (any, error) {
	d, err := c.catalog.DescribeDatabase(c.ctx, c.names[0])
	return rest.Database{ID: d.Name, Name: d.Name, Location: location(d.Location), Options: d.Options},
		missing(rest.ResourceDatabase, c.names[0], err)
}

func (c *call) alterDatabase() (any, error) {
	var in rest.AlterDatabase
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	reply := map[string][]string{"removed": {}, "missing": {}, "updated": slices.AppendSeq([]string{}, maps.Keys(in.Updates))}
	err := c.catalog.AlterDatabase(c.ctx, c.names[0], func(options map[string]string) {
		for _, key := range in.Removals {
			outcome := "missing"
			if _, ok := options[key]; ok {
				outcome = "removed"
			}
			reply[outcome] = append(reply[outcome], key)
			delete(options, key)
		}
		maps.Copy(options, in.Updates)
	})
	return reply, about(rest.ResourceDatabase, c.names[0], err)
}

// dropDatabase always cascades: the protocol leaves it to the client to look first.
func (c *call) dropDatabase() (any, error) {
	return nil, about(rest.ResourceDatabase, c.names[0], c.catalog.DropDatabase(c.ctx, c.names[0], true))
}

// lister is the catalog's Tables or Views.
type lister func(ctx context.Context, db string) ([]string, error)

// inDatabase returns the names in the route's database that a parameter's pattern matches.
func (c *call) inDatabase(list lister, parameter string) ([]string, error) {
	names, err := list(c.ctx, c.names[0])
	if err != nil {
		return nil, missing(rest.ResourceDatabase, c.names[0], err)
	}
	return c.matching(parameter, names)
}

// everywhere is inDatabase for all databases that the request's pattern matches.
func (c *call) everywhere(list lister, parameter string) (all []rest.Identifier, err error) {
	databases, err := c.databases()
	for _, db := range databases {
		names, err := list(c.ctx, db)
		if err != nil && fault.KindOf(err) != fault.NotFound {
			return nil, err
		}
		if names, err = c.matching(parameter, names); err != nil {
			return nil, err
		}
		for _, name := range names {
			all = append(all, rest.Identifier{Database: db, Object: name})
		}
	}
	return all, err
}

func identifierKey(id rest.Identifier) string { return id.Database + "\x00" + id.Object }
