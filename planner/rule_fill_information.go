package planner

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// catalogInformation is a table of the information_schema of one catalog.
type catalogInformation struct {
	*informationTable
	of catalog.Catalog
}

// informationTable binds a table of information_schema without rows; fillInformation
// makes them once the filters are known.
func (b *binder) informationTable(ref *sql.Table, c catalog.Catalog, name string) (plan.Node, *scope, error) {
	table, err := findInformationTable(name)
	if err != nil {
		return nil, nil, err
	}
	node, s, err := b.virtualTable(ref, c, catalog.InformationSchema, strings.ToLower(name), table.fields)
	if err == nil {
		b.unfilled[node.Rows] = &catalogInformation{table, c}
	}
	return node, s, err
}

// virtualTable binds a table that is stored nowhere, and leaves it to the caller to add its rows.
func (b *binder) virtualTable(ref *sql.Table, c catalog.Catalog, database, name string, fields []types.Field) (
	*plan.Values, *scope, error,
) {
	if hasVersionOrOptions(ref) {
		return nil, nil, invalid(ref, "%s.%s has no versions or options", database, name)
	}
	node := &plan.Values{Rows: vector.NewBatch(fields)}
	results := plan.Map(fields, func(f types.Field) plan.Result {
		column := b.newColumn(f.Name, f.Type)
		node.Header = append(node.Header, column)
		return plan.Result{Name: f.Name, Column: column, Catalog: c.Name(), Database: database, Table: name}
	})
	s, err := newScope(results, []string{c.Name(), database, name}, ref.Alias)
	return node, s, err
}

// fillInformation gives the tables of information_schema their rows. It lists only the
// databases, and loads only the tables, whose names pass the filter above.
func (b *binder) fillInformation(node plan.Node, conjuncts []expr.Expr) (err error) {
	if values, ok := node.(*plan.Values); ok && b.unfilled[values.Rows] != nil {
		values.Rows, err = b.informationRows(b.unfilled[values.Rows], values.Header, conjuncts)
		return err
	}
	conjuncts = nil
	if filter, ok := node.(*plan.Filter); ok {
		conjuncts = filter.Conjuncts
	}
	for _, input := range node.Inputs() {
		if err := b.fillInformation(*input, conjuncts); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) informationRows(table *catalogInformation, header []*expr.Column, conjuncts []expr.Expr) (
	*vector.Batch, error,
) {
	databases, err := table.of.Databases(b.ctx)
	if err != nil {
		return nil, err
	}
	out, wantsDatabase := vector.NewBatch(table.fields), mayPass(header[:2], conjuncts)
	for _, database := range databases {
		names := row{table.of.Name(), database}
		if !wantsDatabase(names) {
			continue
		}
		if table.rows == nil {
			out.AppendValues(names...)
			continue
		}
		objects, err := catalog.Objects(b.ctx, table.of, database)
		if err != nil {
			return nil, err
		}
		wantsObject := mayPass(header[:3], conjuncts)
		for _, o := range objects {
			if names := slices.Concat(names, row{o.Name}); wantsObject(names) {
				for _, rest := range table.rows(b.ctx, table.of, database, o) {
					out.AppendValues(slices.Concat(names, rest)...)
				}
			}
		}
	}
	return out, b.ctx.Err()
}

// mayPass returns a test of values for columns, by the conjuncts that read no others.
// An error is left for the filter itself to meet.
func mayPass(columns []*expr.Column, conjuncts []expr.Expr) func(row) bool {
	ids := plan.Map(columns, func(c *expr.Column) expr.ColumnID { return c.ID })
	var tests []*expr.Evaluator
	for _, e := range conjuncts {
		readsOthers := slices.ContainsFunc(expr.Columns(e), func(id expr.ColumnID) bool { return !slices.Contains(ids, id) })
		if !readsOthers && !expr.Volatile(e) {
			tests = append(tests, expr.Compile(e, ids))
		}
	}
	return func(values row) bool {
		batch := vector.NewBatch(plan.Fields(columns))
		batch.AppendValues(values...)
		return !slices.ContainsFunc(tests, func(test *expr.Evaluator) bool {
			passed, err := test.Select(batch)
			return err == nil && len(passed) == 0
		})
	}
}
