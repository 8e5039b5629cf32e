package engine

import (
	"cmp"
	"context"
	"maps"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/formattable"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/planner"
)

func (s *Session) createDatabase(ctx context.Context, tree *sql.CreateDatabase) error {
	c, name, err := s.planner().DatabaseName(tree.Name)
	if err != nil {
		return err
	}
	return unlessExists(tree.IfNotExists, c.CreateDatabase(ctx, name))
}

func definitionOf(tree *sql.CreateTable) (paimon.Definition, error) {
	fields, err := planner.Columns(tree.Columns)
	return paimon.Definition{
		Fields: fields, Options: planner.OptionMap(tree.Options), Comment: tree.Comment, Defaults: defaultsOf(tree.Columns),
		PrimaryKeys: sql.Name(tree.PrimaryKey).Parts(), PartitionKeys: sql.Name(tree.PartitionedBy).Parts(),
	}, err
}

func (s *Session) prepareCreateTable(tree *sql.CreateTable) (*Statement, error) {
	def, err := definitionOf(tree)
	if err != nil {
		return nil, err
	}
	return s.command(func(ctx context.Context) error {
		c, database, table, err := s.planner().TableName(tree.Name)
		if err != nil {
			return err
		}
		return s.createEmpty(ctx, tree, c, database, table, def)
	}), nil
}

func (s *Session) createEmpty(ctx context.Context, tree *sql.CreateTable, c catalog.Catalog, database, name string,
	def paimon.Definition) error {
	if options := paimon.Options(def.Options); options.IsFormatTable() {
		if err := formattable.Check(&paimon.Schema{Fields: def.Fields, PartitionKeys: def.PartitionKeys, Options: options}); err != nil {
			return err
		}
	}
	if !tree.OrReplace {
		return unlessExists(tree.IfNotExists, c.CreateTable(ctx, database, name, maintained(def)))
	}
	_, err := s.createFilled(ctx, c, database, name, def, true, func(*paimon.Table) (int64, error) { return 0, nil })
	return err
}

// maintained turns upkeep on for a new table, unless its options speak of it.
func maintained(def paimon.Definition) paimon.Definition {
	options := map[string]string{paimon.UpkeepOption: "true"}
	maps.Copy(options, def.Options)
	def.Options = options
	return def
}

func defaultsOf(columns []sql.Field) map[string]string {
	defaults := map[string]string{}
	for _, column := range columns {
		if text := storedDefault(column.Default); text != nil {
			defaults[column.Name.Name] = *text
		}
	}
	return defaults
}

func (s *Session) createTableLike(ctx context.Context, tree *sql.CreateTableLike) error {
	c, database, table, err := s.planner().TableName(tree.Table.Name)
	if err != nil {
		return err
	}
	source, err := s.findStored(ctx, tree.Source, catalog.Catalog.Table)
	if err != nil {
		return err
	}
	def := source.Schema.Definition()
	def.Comment = cmp.Or(tree.Table.Comment, def.Comment)
	maps.Copy(def.Options, planner.OptionMap(tree.Table.Options))
	return s.createEmpty(ctx, tree.Table, c, database, table, def)
}

func unlessExists(ifNotExists bool, err error) error {
	if ifNotExists && fault.KindOf(err) == fault.Exists {
		return nil
	}
	return err
}
