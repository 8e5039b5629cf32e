package engine

import (
	"context"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
)

// Query is a planned query, pinned to its snapshots.
type Query struct {
	session *Session
	request activity.Request
	root    *plan.Output
	hold    *paimon.Hold
	close   func() // may be called again
}

// Close lets the query's snapshots expire, as its first Run does on ending.
func (q *Query) Close() { q.close() }

// Columns describes the result.
func (q *Query) Columns() []Column { return columnsOf(q.root.Results) }

// Run pushes the result to sinks, and may be called again until a snapshot expires.
// It calls newSink
// serially, perhaps never. The sinks run concurrently; an ordered result uses one.
// A sink's error stops the query and is returned.
func (q *Query) Run(ctx context.Context, newSink func() vector.Sink) error {
	if node := q.root.Follow(); node != nil {
		return q.follow(ctx, node, newSink)
	}
	return q.session.track(ctx, q.request, func(ctx context.Context, running *activity.Statement) error {
		return q.run(ctx, func() vector.Sink { return counting(running, newSink()) })
	})
}

// counting adds the rows that pass to a statement's.
func counting(running *activity.Statement, sink vector.Sink) vector.Sink {
	return func(b *vector.Batch) error {
		running.Rows.Add(int64(b.Len))
		return sink(b)
	}
}

func (q *Query) run(ctx context.Context, newSink func() vector.Sink) error {
	if err := q.hold.Renew(ctx); err != nil {
		return err
	}
	defer q.hold.Release()
	q.Close()
	return q.session.engine.runner.Run(ctx, q.root, newSink)
}

func (s *Session) prepareQuery(ctx context.Context, tree *sql.Query, params int) (*Statement, error) {
	results, paramTypes, err := s.planner().Describe(ctx, tree, params)
	if err != nil {
		return nil, err
	}
	return &Statement{session: s, columns: columnsOf(results), params: paramTypes, query: s.querying(tree)}, nil
}

func (s *Session) querying(tree *sql.Query) func(context.Context, *vector.Batch) (*plan.Output, error) {
	return func(ctx context.Context, params *vector.Batch) (*plan.Output, error) {
		return s.planner().Query(ctx, tree, params)
	}
}

func columnsOf(results []plan.Result) []Column {
	return plan.Map(results, func(r plan.Result) Column {
		return Column{Name: r.Name, Type: r.Column.Type(), Catalog: r.Catalog, Database: r.Database, Table: r.Table}
	})
}
