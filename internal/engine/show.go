package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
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

func textFields(names ...string) []types.Field { return types.FieldsOf(types.StringType, names...) }

func (s *Session) show(tree *sql.Show) *Statement {
	var st *Statement
	switch tree.What {
	case sql.ShowColumns:
		st = s.describe(tree.In)
	case sql.ShowFunctions:
		st = s.listing(textFields("name", "kind", "description"), fillFunctions)
	default:
		st = s.lines("name", func(ctx context.Context, _ *vector.Batch) ([]string, error) { return s.names(ctx, tree) })
	}
	if all := st.query; tree.Like != nil {
		st.query = func(ctx context.Context, params *vector.Batch) (*plan.Output, error) {
			root, err := all(ctx, params)
			if err != nil {
				return nil, err
			}
			return root, filterNames(root, tree.Like)
		}
	}
	return st
}

// names lists catalogs, databases, views, or tables and views.
func (s *Session) names(ctx context.Context, tree *sql.Show) ([]string, error) {
	switch {
	case tree.What == sql.ShowCatalogs:
		return s.Catalog().Names(), nil
	case tree.What == sql.ShowDatabases && tree.In != nil:
		c, err := s.Catalog().In(strings.Join(tree.In.Parts(), "."))
		if err != nil {
			return nil, err
		}
		return c.Databases(ctx)
	}
	c, database, err := s.planner().DatabaseName(tree.In)
	switch {
	case err != nil:
		return nil, err
	case tree.What == sql.ShowDatabases:
		return c.Databases(ctx)
	case tree.What == sql.ShowViews:
		return c.Views(ctx, database)
	}
	objects, err := catalog.Objects(ctx, c, database)
	return plan.Map(objects, func(o catalog.Object) string { return o.Name }), err
}

func fillFunctions(_ context.Context, _, out *vector.Batch) error {
	for _, f := range expr.Listing() {
		out.AppendValues(f.Name, f.Kind, f.Doc)
	}
	return nil
}

// filterNames keeps the rows of a listing whose first column matches.
func filterNames(root *plan.Output, pattern *sql.NamePattern) error {
	operator := "like"
	if pattern.IgnoreCase {
		operator = "ilike"
	}
	condition, err := expr.NewCall(operator, root.Results[0].Column, expr.Text(pattern.Text))
	if err == nil && pattern.Not {
		condition, err = expr.NewCall("not", condition)
	}
	root.Input = &plan.Filter{Unary: root.Unary, Conjuncts: []expr.Expr{condition}}
	return err
}

var describeFields = []types.Field{
	{Name: "name", Type: types.StringType},
	{Name: "type", Type: types.StringType},
	{Name: "nullable", Type: types.BooleanType},
	{Name: "primary_key", Type: types.BooleanType},
	{Name: "partition_key", Type: types.BooleanType},
	{Name: "comment", Type: types.StringType},
}

func (s *Session) describe(name sql.Name) *Statement {
	return s.listing(describeFields, func(ctx context.Context, _, out *vector.Batch) error {
		p := s.planner()
		c, database, table, err := p.TableName(name)
		if err != nil {
			return err
		}
		schema, err := p.In(c).Schema(ctx, database, table)
		if err == nil {
			appendColumns(out, schema)
		}
		return err
	})
}

// describeQuery needs no values for the query's parameters.
func (s *Session) describeQuery(ctx context.Context, tree *sql.Query, params int) (*Statement, error) {
	_, _, err := s.planner().Describe(ctx, tree, params)
	if err != nil {
		return nil, err
	}
	return s.listing(describeFields, func(ctx context.Context, _, out *vector.Batch) error {
		results, _, err := s.planner().Describe(ctx, tree, params)
		appendColumns(out, &paimon.Schema{Fields: plan.Map(results, func(r plan.Result) types.Field {
			return types.Field{Name: r.Name, Type: r.Column.Type()}
		})})
		return err
	}), nil
}

func appendColumns(out *vector.Batch, schema *paimon.Schema) {
	for _, f := range schema.Fields {
		out.AppendValues(f.Name, f.Type.Name(), !f.Type.NotNull, slices.Contains(schema.PrimaryKeys, f.Name),
			slices.Contains(schema.PartitionKeys, f.Name), types.TextOrNull(f.Comment))
	}
}

// Fields returns the columns of a table or a view.
func (s *Session) Fields(ctx context.Context, c catalog.Catalog, database, name string) (_ []types.Field, err error) {
	defer fault.Recover(&err)
	schema, err := s.planner().In(c).Schema(ctx, database, name)
	if err != nil {
		return nil, err
	}
	return schema.Fields, nil
}
