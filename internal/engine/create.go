package engine

import (
	"context"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/planner"
)

func (s *Session) createDatabase(ctx context.Context, tree *sql.CreateDatabase) error {
	name, err := s.planner().DatabaseName(tree.Name)
	if err != nil {
		return err
	}
	return unlessExists(tree.IfNotExists, s.engine.catalog.CreateDatabase(ctx, name))
}

func (s *Session) prepareCreateTable(tree *sql.CreateTable) (*Statement, error) {
	fields, err := planner.Columns(tree.Columns)
	if err != nil {
		return nil, err
	}
	def := paimon.Definition{
		Fields: fields, Options: planner.OptionMap(tree.Options), Comment: tree.Comment,
		PrimaryKeys: sql.Name(tree.PrimaryKey).Parts(), PartitionKeys: sql.Name(tree.PartitionedBy).Parts(),
	}
	return s.command(func(ctx context.Context) error {
		database, table, err := s.planner().TableName(tree.Name)
		if err != nil {
			return err
		}
		return unlessExists(tree.IfNotExists, s.engine.catalog.CreateTable(ctx, database, table, def))
	}), nil
}

func unlessExists(ifNotExists bool, err error) error {
	if ifNotExists && fault.KindOf(err) == fault.Exists {
		return nil
	}
	return err
}
