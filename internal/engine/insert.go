package engine

import (
	"context"
	"sync"

	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
)

func (s *Session) prepareInsert(ctx context.Context, tree *sql.Insert, params int) (*Statement, error) {
	_, paramTypes, err := s.planner().Describe(ctx, tree, params)
	if err != nil {
		return nil, err
	}
	return &Statement{
		session: s, params: paramTypes,
		update: func(ctx context.Context, params *vector.Batch) (int64, error) { return s.insert(ctx, tree, params) },
	}, nil
}

func (s *Session) insert(ctx context.Context, tree *sql.Insert, params *vector.Batch) (int64, error) {
	table, sources, err := s.planner().Insert(ctx, tree, params)
	if err != nil {
		return 0, err
	}
	insert, err := s.engine.writer.Begin(ctx, table)
	if err != nil {
		return 0, err
	}
	defer insert.Abort()

	runner := s.engine.runner
	if len(table.Schema.PrimaryKeys) > 0 {
		runner.Workers = 1 // the last row of a key wins, so their order must be stable
	}
	var mu sync.Mutex
	sink := func(b *vector.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		return insert.Write(ctx, b)
	}
	for source, err := range sources {
		if err == nil {
			err = runner.Run(ctx, source, func() vector.Sink { return sink })
		}
		if err != nil {
			return 0, err
		}
	}
	return insert.Commit(ctx)
}
