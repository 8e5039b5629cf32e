package planner

import (
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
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
		return b.table(from)
	case *sql.DerivedTable:
		if from.Lateral {
			return nil, nil, unsupported(from, "LATERAL")
		}
		inner, err := b.query(from.Query)
		if err != nil {
			return nil, nil, err
		}
		s, err := newScope(inner.Results, nil, from.Alias)
		return inner.Input, s, err
	case *sql.TableFunc:
		return nil, nil, unsupported(from, "table function %s", from.Name.String())
	case *sql.Join:
		return nil, nil, unsupported(from, "%s JOIN", from.Kind)
	}
	return &plan.Values{Rows: &vector.Batch{Len: 1}}, &scope{}, nil
}

// OptionMap returns options by key.
func OptionMap(options []sql.Option) map[string]string {
	byKey := make(map[string]string, len(options))
	for _, option := range options {
		byKey[option.Key] = option.Value
	}
	return byKey
}
