package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
)

func (s *Session) use(ctx context.Context, tree *sql.Use) error {
	if tree.Catalog {
		return s.planner().CheckCatalog(tree.Name.String())
	}
	database, err := s.planner().DatabaseName(tree.Name)
	if err != nil {
		return err
	}
	return s.Use(ctx, database)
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
