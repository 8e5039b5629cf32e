package engine

import (
	"context"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
)

func (s *Session) dropDatabase(ctx context.Context, tree *sql.DropDatabase) error {
	c, name, err := s.planner().DatabaseName(tree.Name)
	if err != nil {
		return err
	}
	return unlessMissing(tree.IfExists, c.DropDatabase(ctx, name, tree.Cascade))
}

func (s *Session) dropTable(ctx context.Context, tree *sql.DropTable) error {
	t, err := s.locate(ctx, tree.Name)
	if err == nil {
		err = s.engine.writer.Exclusively(ctx, t, func() error { return s.Catalog().Of(t).DropTable(ctx, t) })
	}
	return unlessMissing(tree.IfExists, err)
}

func (s *Session) renameTable(ctx context.Context, tree *sql.AlterTable) error {
	t, err := s.locate(ctx, tree.Name)
	if err != nil {
		return unlessMissing(tree.IfExists, err)
	}
	p := s.planner().In(s.Catalog().Of(t))
	p.Database = t.Database // a plain name leaves the table in its database
	c, database, name, err := p.TableName(tree.RenameTo)
	if err != nil {
		return err
	}
	return s.engine.writer.Exclusively(ctx, t, func() error {
		if err := t.CheckMovable(ctx); err != nil {
			return err
		}
		return c.RenameTable(ctx, t, database, name)
	})
}

func (s *Session) locate(ctx context.Context, name sql.Name) (*paimon.Table, error) {
	c, database, table, err := s.planner().TableName(name)
	if err != nil {
		return nil, err
	}
	return c.Locate(ctx, database, table)
}

func unlessMissing(ifExists bool, err error) error {
	if ifExists && fault.KindOf(err) == fault.NotFound {
		return nil
	}
	return err
}
