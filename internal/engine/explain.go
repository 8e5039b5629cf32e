package engine

import (
	"context"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/planner"
)

func (s *Session) prepareExplain(ctx context.Context, tree *sql.Explain, params int) (*Statement, error) {
	_, isQuery := tree.Statement.(*sql.Query)
	if !isQuery && tree.Analyze {
		return nil, fault.Unsupportedf("EXPLAIN ANALYZE of a statement that writes")
	}
	_, paramTypes, err := s.planner().Describe(ctx, tree.Statement, params)
	if err != nil {
		return nil, err
	}
	st := s.lines("plan", func(ctx context.Context, params *vector.Batch) ([]string, error) {
		if !isQuery && params != nil && params.Len > 1 {
			return nil, fault.Invalidf("EXPLAIN of a write takes one row of parameters, but got %d", params.Len)
		}
		if !isQuery {
			return s.explainChange(planner.Writing(ctx, takeNoUpload), tree.Statement, params)
		}
		root, err := s.planner().Query(ctx, tree.Statement.(*sql.Query), params)
		if err != nil {
			return nil, err
		}
		return plan.Explain(ctx, root)
	})
	if st.params = paramTypes; tree.Analyze {
		st.query = func(ctx context.Context, params *vector.Batch) (*plan.Output, error) {
			root, err := s.planner().Query(ctx, tree.Statement.(*sql.Query), params)
			return plan.Analyzed(root, "plan"), err
		}
	}
	return st, nil
}

func (s *Session) explainInsert(ctx context.Context, tree *sql.Insert, params *vector.Batch) ([]string, error) {
	in, err := s.planner().Insert(ctx, tree, params)
	if err != nil {
		return nil, err
	}
	var lines []string
	for source, err := range in.Rows { // one, as there is one row of parameters
		if err == nil {
			lines, err = plan.Explain(ctx, source)
		}
		if err != nil {
			return nil, err
		}
	}
	if in.Overwrite != nil {
		return plan.Nest("Overwrite "+in.Table.String()+describePart(in.Table, in.Overwrite), lines), nil
	}
	return plan.Nest("Insert "+in.Table.String(), lines), nil
}
