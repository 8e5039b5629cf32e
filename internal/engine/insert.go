package engine

import (
	"context"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/write"
	"github.com/flightd/flightd/planner"
)

func (s *Session) prepareInsert(ctx context.Context, tree *sql.Insert, params int) (*Statement, error) {
	st, err := s.prepareWrite(ctx, tree, params, func(ctx context.Context, params *vector.Batch) (int64, error) {
		return s.insert(ctx, tree, params)
	})
	if err == nil {
		st.isUnbound = params == 0 // such VALUES are not looked at, so what passes for a name may be a value
	}
	return st, err
}

// inserting is the update of an INSERT that is not prepared.
func (s *Session) inserting(tree *sql.Insert) update {
	return s.takingUploads(func(ctx context.Context, params *vector.Batch) (int64, error) { return s.insert(ctx, tree, params) })
}

func (s *Session) insert(ctx context.Context, tree *sql.Insert, params *vector.Batch) (rows int64, err error) {
	p := s.planner()
	in, err := p.Insert(ctx, tree, params)
	if err != nil {
		return 0, err
	}
	if in.Read == nil {
		return s.engine.runInsertion(ctx, in)
	}
	// It reads what it changes, so it must take its snapshot when its turn has come.
	err = s.engine.writer.Isolate(ctx, in.Table, func() (err error) {
		if params != nil && params.Len > 1 {
			rows, err = s.engine.modify(ctx, p, tree, params)
		} else if in, err = p.Insert(ctx, tree, params); err == nil {
			rows, err = s.engine.runInsertion(ctx, in)
		}
		return err
	})
	return rows, err
}

// rowTaker is an insert into a table of any kind.
type rowTaker interface {
	Write(context.Context, *vector.Batch) error
	Commit(context.Context) (int64, error)
	Abort()
}

func (e *Engine) beginInsert(ctx context.Context, t *paimon.Table) (rowTaker, error) {
	if t.Options.IsFormatTable() {
		return e.writer.BeginPlain(ctx, t)
	}
	return e.writer.Begin(ctx, t)
}

func (e *Engine) runInsertion(ctx context.Context, in *planner.Insertion) (int64, error) {
	insert, err := e.beginInsert(ctx, in.Table)
	if err != nil {
		return 0, err
	}
	defer insert.Abort()
	versioned, _ := insert.(*write.Insert) // the planner gives a format table neither Overwrite nor Read
	if in.Overwrite != nil {
		versioned.Overwrite(in.Overwrite.Static, in.Overwrite.Dynamic)
	}

	// The last row of a key wins. Rows that have an order come through one sink, in that order.
	sink := func(b *vector.Batch) error { return insert.Write(ctx, b) }
	for source, err := range in.Rows {
		if err == nil {
			err = e.runner.Run(ctx, source, func() vector.Sink { return sink })
		}
		if err != nil {
			return 0, err
		}
	}
	if in.Read != nil {
		if err := versioned.DependOn(ctx, in.Read); err != nil {
			return 0, err
		}
	}
	return insert.Commit(ctx)
}
