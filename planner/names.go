package planner

import (
	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/sql"
)

// In returns the planner for the names of another catalog.
func (p Planner) In(c catalog.Catalog) Planner {
	p.Catalog = c
	return p
}

// DatabaseName resolves [catalog.]database. No name means the current database.
func (p Planner) DatabaseName(name sql.Name) (_ catalog.Catalog, database string, err error) {
	switch len(name) {
	case 0:
		return p.Catalog, p.Database, nil
	case 1:
		return p.Catalog, name[0].Name, nil
	case 2:
		c, err := p.Catalog.In(name[0].Name)
		return c, name[1].Name, err
	}
	return p.Catalog, "", invalid(name, "the name has too many parts; the longest is catalog.database.table")
}

// TableName resolves [[catalog.]database.]table.
func (p Planner) TableName(name sql.Name) (c catalog.Catalog, database, table string, err error) {
	c, database, err = p.DatabaseName(name[:len(name)-1])
	return c, database, name[len(name)-1].Name, err
}
