package planner

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// target is where an INSERT's rows go.
type target struct {
	table  *paimon.Table
	given  []int            // the position in the table of each column of the source
	static map[int]sql.Expr // the values of PARTITION, by position
}

func (t target) field(i int) types.Field { return t.table.Schema.Fields[t.given[i]] }

func (b *binder) target(stmt *sql.Insert) (t target, err error) {
	t.table, err = b.openToWrite(b.ctx, stmt.Table, stmt.Options)
	if err == nil && (stmt.Overwrite || !t.table.Options.IsFormatTable()) {
		err = t.table.CheckWritable()
	}
	if err != nil {
		return t, err
	}
	if err := t.adoptPartition(stmt.Partition); err != nil {
		return t, err
	}
	if _, err := b.staticValues(t); err != nil {
		return t, err
	}
	return t, t.list(stmt.Columns)
}

// list notes the columns that the source fills. No names mean all that PARTITION leaves.
func (t *target) list(names []sql.Ident) error {
	fields := t.table.Schema.Fields
	for _, name := range names {
		i, err := findField(fields, name)
		if err != nil {
			return err
		}
		if slices.Contains(t.given, i) || t.static[i] != nil {
			return invalid(name, "column %q is listed twice", name.Name)
		}
		t.given = append(t.given, i)
	}
	for i := 0; names == nil && i < len(fields); i++ {
		if t.static[i] == nil {
			t.given = append(t.given, i)
		}
	}
	return nil
}

func (t target) checkWidth(source sql.Node, n int) error {
	if n != len(t.given) {
		return invalid(source, "the number of values in a row is %d, but INSERT into %s needs %d", n, t.table, len(t.given))
	}
	return nil
}

// plainValues returns q's VALUES if q is nothing more.
func plainValues(q *sql.Query) (*sql.Values, bool) {
	v, ok := q.Body.(*sql.Values)
	return v, ok && q.With == nil && q.OrderBy == nil && q.OrderByAll == nil && q.Limit == nil && q.Offset == nil
}

func (b *binder) insert(t target, source *sql.Query) (*plan.Output, error) {
	if v, ok := plainValues(source); ok {
		return b.insertValues(t, v)
	}
	root, err := b.query(source)
	if err != nil {
		return nil, err
	}
	if err := t.checkWidth(source, len(root.Results)); err != nil {
		return nil, err
	}
	if sel, ok := source.Body.(*sql.Select); ok && b.describing() && len(sel.Items) == len(t.given) {
		for i, entry := range sel.Items {
			if p, ok := entry.Expr.(*sql.Param); ok && b.inferred[p.Index] == nil {
				b.inferred[p.Index] = t.field(i).Type
			}
		}
	}
	return b.tableRows(t, source, root.Input, asExprs(root.Columns()))
}

// insertValues casts each cell to its column, and not to a type that the cells share.
func (b *binder) insertValues(t target, v *sql.Values) (*plan.Output, error) {
	if err := t.checkWidth(v, len(v.Rows[0])); err != nil {
		return nil, err
	}
	if b.describing() && len(b.inferred) == 0 {
		return nil, nil // there is nothing to learn from what may be a million cells
	}
	table := b.newValuesTable(v)
	for c := range t.given {
		cells, err := b.cells(v, c)
		if err != nil {
			return nil, err
		}
		column := b.newColumn(t.field(c).Name, t.field(c).Type)
		if err := table.add(column, cells); err != nil {
			return nil, err
		}
	}
	node, err := table.finish()
	if err != nil {
		return nil, err
	}
	return b.tableRows(t, v, node, asExprs(table.header))
}

// insertParamRows plans one row of VALUES for all rows of parameters at once, by
// making the parameters columns. It gives up on what needs them to be constants;
// binding row by row then succeeds, or reports the error.
func (b *binder) insertParamRows(t target, source *sql.Query) (*plan.Output, bool) {
	v, ok := plainValues(source)
	if !ok || b.params == nil || len(v.Rows) != 1 || len(v.Rows[0]) != len(t.given) {
		return nil, false
	}
	defer func() { b.paramColumns = nil }()
	for i, column := range b.params.Columns {
		b.paramColumns = append(b.paramColumns, b.newColumn(fmt.Sprint("$", i+1), column.Type))
	}
	cells, err := b.in(&scope{}, "VALUES").list(v.Rows[0])
	if err != nil || slices.ContainsFunc(cells, b.holdsDeferred) {
		return nil, false
	}
	root, err := b.tableRows(t, v, &plan.Values{Header: b.paramColumns, Rows: b.params}, cells)
	return root, err == nil
}

// tableRows turns the given values of each row of input into a row of the table.
func (b *binder) tableRows(t target, source sql.Node, input plan.Node, given []expr.Expr) (*plan.Output, error) {
	fields := t.table.Schema.Fields
	values := slices.Repeat([]expr.Expr{null}, len(fields))
	for i, position := range t.given {
		values[position] = given[i]
	}
	static, err := b.staticValues(t)
	if err != nil {
		return nil, err
	}
	for position, value := range static {
		values[position] = value
	}
	p := b.newProjection(input)
	root := &plan.Output{Unary: plan.Unary{Input: &p.Project}}
	for i, field := range fields {
		value, err := assignTo(field, source, values[i])
		if err != nil {
			return nil, err
		}
		// The writer casts again, and knows the number of a row that does not fit.
		if !b.describing() && field.Type.Kind != types.Blob && values[i].Type().Find(types.Blob) == nil {
			value = values[i]
		} else if !b.describing() {
			if value, err = b.checkedFor(t.table, field, value); err != nil {
				return nil, err
			}
		}
		root.Results = append(root.Results, plan.Result{Name: field.Name, Column: p.add(field.Name, value)})
	}
	return root, nil
}

func asExprs(columns []*expr.Column) []expr.Expr {
	return plan.Map(columns, func(c *expr.Column) expr.Expr { return c })
}
