package planner

import (
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

const snapshotOption = "scan.snapshot-id"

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

// Table opens a table with its stored options.
func (p Planner) Table(ctx context.Context, name sql.Name) (*paimon.Table, error) {
	database, table, err := p.TableName(name)
	if err != nil {
		return nil, err
	}
	return p.Catalog.Table(ctx, database, table)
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

func (b *binder) table(ref *sql.Table) (plan.Node, *scope, error) {
	source, err := b.source(ref)
	if err != nil {
		return nil, nil, err
	}
	table := source.Table()
	node := &plan.Scan{Source: source, Outputs: len(source.Fields())}
	var columns []plan.Result
	for _, field := range source.Fields() {
		column := b.newColumn(field.Name, field.Type)
		b.descriptors[column.ID] = holdsBlob(column) && table.Options.BlobAsDescriptor()
		node.Read = append(node.Read, plan.ScanColumn{Column: column, Field: field})
		columns = append(columns, plan.Result{Name: field.Name, Column: column, Database: table.Database, Table: table.Name})
	}
	s, err := newScope(columns, []string{b.Catalog.Name(), table.Database, table.Name}, ref.Alias)
	return node, s, err
}

// source pins a table's snapshot once, however often the statement is bound.
func (b *binder) source(ref *sql.Table) (*scan.Source, error) {
	if source := b.sources[ref]; source != nil {
		return source, nil
	}
	options, err := b.readOptions(ref)
	if err != nil {
		return nil, err
	}
	table, err := b.Table(b.ctx, ref.Name)
	if err != nil {
		return nil, err
	}
	if table, err = table.WithOptions(options); err != nil {
		return nil, err
	}
	source, err := scan.Open(b.ctx, table)
	if _, varies := ref.Version.(*sql.Param); !varies {
		b.sources[ref] = source
	}
	return source, err
}

// readOptions lays a table's hint and VERSION AS OF over the session's options.
func (b *binder) readOptions(ref *sql.Table) (map[string]string, error) {
	if ref.Timestamp != nil {
		return nil, unsupported(ref.Timestamp, "TIMESTAMP AS OF")
	}
	hints := OptionMap(ref.Options)
	if ref.Version != nil {
		if _, both := hints[snapshotOption]; both {
			return nil, invalid(ref.Version, "VERSION AS OF and the option %q cannot both be given", snapshotOption)
		}
		if tag, ok := ref.Version.(*sql.Literal); ok && tag.Kind == sql.StringLiteral {
			if _, err := strconv.ParseInt(tag.Text, 10, 64); err != nil {
				return nil, unsupported(tag, "VERSION AS OF a tag (%q)", tag.Text)
			}
		}
		id, known, err := b.integer(ref.Version, "VERSION AS OF")
		switch {
		case err != nil:
			return nil, err
		case known:
			hints[snapshotOption] = strconv.FormatInt(id, 10)
		case !b.describing():
			return nil, invalid(ref.Version, "VERSION AS OF must not be NULL")
		}
	}
	options := map[string]string{}
	maps.Copy(options, b.Options)
	maps.Copy(options, hints)
	return options, nil
}

// OptionMap returns options by key.
func OptionMap(options []sql.Option) map[string]string {
	byKey := make(map[string]string, len(options))
	for _, option := range options {
		byKey[option.Key] = option.Value
	}
	return byKey
}
