package planner

import (
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
)

// CheckCatalog fails unless name is the catalog's.
func (p Planner) CheckCatalog(name string) error {
	if !strings.EqualFold(name, p.Catalog.Name()) {
		return fault.New(fault.NotFound, "catalog %q not found; the only one is %q", name, p.Catalog.Name())
	}
	return nil
}

// DatabaseName resolves [catalog.]database. No name means the current database.
func (p Planner) DatabaseName(name sql.Name) (string, error) {
	switch len(name) {
	case 0:
		return p.Database, nil
	case 1:
		return name[0].Name, nil
	case 2:
		return name[1].Name, p.CheckCatalog(name[0].Name)
	}
	return "", invalid(name, "the name has too many parts; the longest is catalog.database.table")
}

// TableName resolves [[catalog.]database.]table.
func (p Planner) TableName(name sql.Name) (database, table string, err error) {
	database, err = p.DatabaseName(name[:len(name)-1])
	return database, name[len(name)-1].Name, err
}

// from binds a FROM clause. Without one there is one row of no columns.
func (b *binder) from(from sql.TableExpr) (plan.Node, *scope, error) {
	switch from := from.(type) {
	case *sql.Table:
		if err := b.countTable(from); err != nil {
			return nil, nil, err
		}
		if c := b.findCTE(from.Name); c != nil {
			return b.readCTE(c, from)
		}
		return b.named(from)
	case *sql.DerivedTable:
		inner, err := b.query(from.Query)
		if err != nil {
			return nil, nil, err
		}
		s, err := newScope(inner.Results, nil, from.Alias)
		return inner.Input, s, err
	case *sql.TableFunc:
		return b.tableFunc(from)
	case *sql.Join:
		return b.join(from)
	}
	return oneRow(), &scope{}, nil
}

func (b *binder) countTable(node sql.Node) error {
	if b.tables++; b.tables > MaxTables {
		return at(node, fault.New(fault.Limit, "the statement has more than %d tables and queries", MaxTables))
	}
	return b.ctx.Err()
}

// OptionMap returns options by key.
func OptionMap(options []sql.Option) map[string]string {
	byKey := make(map[string]string, len(options))
	for _, option := range options {
		byKey[option.Key] = option.Value
	}
	return byKey
}
