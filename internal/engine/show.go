package engine

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// listing returns a query whose rows fill makes when it is planned.
func (s *Session) listing(fields []types.Field, fill func(ctx context.Context, params, out *vector.Batch) error) *Statement {
	var header []*expr.Column
	var results []plan.Result
	for i, f := range fields {
		header = append(header, expr.NewColumn(expr.ColumnID(i), f.Name, f.Type))
		results = append(results, plan.Result{Name: f.Name, Column: header[i]})
	}
	return &Statement{
		session: s, columns: columnsOf(results),
		query: func(ctx context.Context, params *vector.Batch) (*plan.Output, error) {
			rows := &plan.Values{Header: header, Rows: vector.NewBatch(fields)}
			return &plan.Output{Unary: plan.Unary{Input: rows}, Results: results}, fill(ctx, params, rows.Rows)
		},
	}
}

// lines returns a listing of one text column.
func (s *Session) lines(column string, list func(ctx context.Context, params *vector.Batch) ([]string, error)) *Statement {
	return s.listing(textFields(column), func(ctx context.Context, params, out *vector.Batch) error {
		lines, err := list(ctx, params)
		for _, line := range lines {
			out.AppendValues(line)
		}
		return err
	})
}

func textFields(names ...string) []types.Field {
	return plan.Map(names, func(name string) types.Field { return types.Field{Name: name, Type: types.StringType} })
}

func (s *Session) showDatabases() *Statement {
	return s.lines("name", func(ctx context.Context, _ *vector.Batch) ([]string, error) {
		return s.engine.catalog.Databases(ctx)
	})
}

func (s *Session) showTables(tree *sql.ShowTables) *Statement {
	return s.lines("name", func(ctx context.Context, _ *vector.Batch) ([]string, error) {
		database, err := s.planner().DatabaseName(tree.Database)
		if err != nil {
			return nil, err
		}
		return s.engine.catalog.Tables(ctx, database)
	})
}

var describeFields = []types.Field{
	{Name: "name", Type: types.StringType},
	{Name: "type", Type: types.StringType},
	{Name: "nullable", Type: types.BooleanType},
	{Name: "primary_key", Type: types.BooleanType},
	{Name: "partition_key", Type: types.BooleanType},
	{Name: "comment", Type: types.StringType},
}

func (s *Session) describe(tree *sql.Describe) *Statement {
	return s.listing(describeFields, func(ctx context.Context, _, out *vector.Batch) error {
		schema, err := s.planner().Schema(ctx, tree.Table)
		if err != nil {
			return err
		}
		for _, f := range schema.Fields {
			var comment types.Value
			if f.Comment != "" {
				comment = f.Comment
			}
			out.AppendValues(f.Name, f.Type.Name(), !f.Type.NotNull,
				slices.Contains(schema.PrimaryKeys, f.Name), slices.Contains(schema.PartitionKeys, f.Name), comment)
		}
		return nil
	})
}
