package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
)

func (s *Session) use(ctx context.Context, tree *sql.Use) error {
	if tree.Catalog {
		return s.UseCatalog(tree.Name[0].Name)
	}
	c, database, err := s.planner().DatabaseName(tree.Name)
	if err != nil {
		return err
	}
	err = s.useIn(ctx, c, database)
	if len(tree.Name) == 1 && fault.KindOf(err) == fault.NotFound && s.UseCatalog(database) == nil { // as in Spark
		return nil
	}
	return err
}

func (s *Session) prepareSet(tree *sql.Set) *Statement {
	if tree.Option != nil {
		return s.command(func(context.Context) error { return s.Set(tree.Option.Key, tree.Option.Value) })
	}
	return s.listing(textFields("key", "value"), func(_ context.Context, _, out *vector.Batch) error {
		options := s.Options()
		for _, key := range slices.Sorted(maps.Keys(options)) {
			out.AppendValues(key, options[key])
		}
		return nil
	})
}

func (s *Session) prepareReset(tree *sql.Reset) *Statement {
	return s.command(func(context.Context) error {
		s.Reset(tree.Key)
		return nil
	})
}
