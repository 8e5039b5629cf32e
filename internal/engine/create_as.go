package engine

import (
	"context"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
)

func (s *Session) prepareCreateAs(ctx context.Context, tree *sql.CreateTableAs, params int) (*Statement, error) {
	def, err := definitionOf(tree.Table)
	if err != nil {
		return nil, err
	}
	return s.prepareWrite(ctx, tree.Query, params, func(ctx context.Context, params *vector.Batch) (int64, error) {
		p, def := s.planner(), def
		c, database, name, err := p.TableName(tree.Table.Name)
		if err != nil {
			return 0, err
		}
		if params != nil && params.Len > 1 {
			return 0, fault.Invalidf("CREATE TABLE AS takes one row of parameters, but got %d", params.Len)
		}
		if len(def.Fields) == 0 {
			if def.Fields, err = p.ColumnsFor(ctx, tree.Query, params); err != nil {
				return 0, err
			}
		}
		rows, err := s.createFilled(ctx, c, database, name, def, tree.Table.OrReplace, func(table *paimon.Table) (int64, error) {
			in, err := p.Fill(ctx, table, tree.Query, params)
			if err != nil {
				return 0, err
			}
			return s.engine.runInsertion(ctx, in)
		})
		return rows, unlessExists(tree.Table.IfNotExists, err)
	})
}

// createFilled makes a table that has its rows from the moment it can be seen. It fails with
// fault.Exists if the name is taken, unless by a table to replace.
func (s *Session) createFilled(ctx context.Context, c catalog.Catalog, database, name string, def paimon.Definition, replace bool,
	fill func(*paimon.Table) (int64, error)) (rows int64, err error) {
	err = s.withDraft(ctx, c, database, name, def, replace, func(draft *paimon.Table) error {
		if rows, err = fill(draft); err != nil {
			return err
		}
		return s.install(ctx, draft, replace)
	})
	if err != nil {
		return 0, err
	}
	return rows, nil
}
