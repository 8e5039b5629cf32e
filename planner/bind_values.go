package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// values binds VALUES as a table, whose columns have the common type of their
// cells and are named as in DuckDB.
func (b *binder) values(v *sql.Values) (plan.Node, *scope, error) {
	if err := checkWidth(v, "a row of VALUES", len(v.Rows[0])); err != nil {
		return nil, nil, err
	}
	table := b.newValuesTable(v)
	for c, first := range v.Rows[0] {
		cells, err := b.cells(v, c)
		if err != nil {
			return nil, nil, err
		}
		if cells, err = expr.Unify(cells...); err != nil {
			return nil, nil, at(first, err)
		}
		if err := table.add(b.newColumn(fmt.Sprint("col", c), cells[0].Type().WithNotNull(false)), cells); err != nil {
			return nil, nil, err
		}
	}
	node, err := table.finish()
	return node, headerScope(table.header), err
}

// valuesTable builds the plan of a VALUES, column by column.
type valuesTable struct {
	*binder
	written *sql.Values
	header  []*expr.Column
	known   plan.Values
	// late are the cells that have no value before the plan runs, by column and then
	// row. They are NULL in known.
	late map[int]map[int]expr.Expr
}

func (b *binder) newValuesTable(v *sql.Values) *valuesTable {
	known := plan.Values{Rows: &vector.Batch{Len: len(v.Rows)}}
	return &valuesTable{binder: b, written: v, known: known, late: map[int]map[int]expr.Expr{}}
}

func (t *valuesTable) add(column *expr.Column, cells []expr.Expr) (err error) {
	c := len(t.header)
	t.header = append(t.header, column)
	for row, cell := range cells {
		if !holdsCall(cell, func(call *expr.Call) bool { return t.isDeferred(call) || isParameter(call) }) {
			continue
		}
		if t.late[c] == nil {
			t.late[c], column = map[int]expr.Expr{}, t.renamed(column)
		}
		if t.late[c][row], err = expr.Assign(cell, column.Type()); err != nil {
			return at(t.written.Rows[row][c], err)
		}
		t.infer(t.late[c][row])
		cells[row] = null
	}
	return t.addValues(&t.known, column, cells, func(row int) sql.Node { return t.written.Rows[row][c] })
}

// finish numbers the rows if there are late cells, and picks those by number.
func (t *valuesTable) finish() (plan.Node, error) {
	if len(t.late) == 0 {
		return &t.known, nil
	}
	number, numbers := t.newColumn("row", types.BigIntType), vector.New(types.BigIntType)
	for row := range t.written.Rows {
		numbers.AppendValue(int64(row))
	}
	t.known.Header, t.known.Rows.Columns = append(t.known.Header, number), append(t.known.Rows.Columns, numbers)
	project := &plan.Project{Unary: plan.Unary{Input: &t.known}, Definitions: passing(t.header)}
	for c, cells := range t.late {
		var branches []expr.Expr
		for _, row := range slices.Sorted(maps.Keys(cells)) {
			here, err := expr.NewCall("=", number, expr.NewConstant(int64(row), types.BigIntType))
			if err != nil {
				return nil, err
			}
			branches = append(branches, here, cells[row])
		}
		value, err := expr.NewCall("case", append(branches, t.known.Header[c])...)
		if err == nil {
			project.Definitions[c].Expr, err = expr.Assign(value, t.header[c].Type())
		}
		if err != nil {
			return nil, at(t.written, err)
		}
	}
	return project, t.attachBelow(project)
}

// cells binds one column of v.
func (b *binder) cells(v *sql.Values, column int) ([]expr.Expr, error) {
	if err := b.ctx.Err(); err != nil {
		return nil, err
	}
	return b.in(&scope{}, "VALUES").list(plan.Map(v.Rows, func(row []sql.Expr) sql.Expr { return row[column] }))
}

// addValues gives node one more column, of cells assigned to its type. source
// says where a cell was written.
func (b *binder) addValues(node *plan.Values, column *expr.Column, cells []expr.Expr, source func(row int) sql.Node) error {
	node.Header = append(node.Header, column)
	fail := func(row int, err error) error {
		return at(source(row), fmt.Errorf("row %d: column %q: %w", b.paramRow*len(cells)+row+1, column.Name, err))
	}
	if b.describing() {
		for row, cell := range cells {
			if _, constant := cell.(*expr.Constant); !constant {
				assigned, err := expr.Assign(cell, column.Type())
				if err != nil {
					return fail(row, err)
				}
				b.infer(assigned)
			}
		}
		return nil
	}
	values, row, err := assignCells(cells, column.Type())
	if err != nil {
		return fail(row, err)
	}
	node.Rows.Columns = append(node.Rows.Columns, values)
	return nil
}

// cellGroup is the cells of a column that have one type.
type cellGroup struct {
	values *vector.Vector
	rows   []int32
}

// assignCells evaluates cells and casts them, all those of one type at once. With
// an error it returns the row that caused it.
func assignCells(cells []expr.Expr, to *types.Type) (_ *vector.Vector, row int, err error) {
	var groups []*cellGroup
	byType := map[typeKey]*cellGroup{}
	for row, cell := range cells {
		value, err := expr.Value(cell)
		if err != nil {
			return nil, row, err
		}
		key := keyOf(cell.Type())
		g := byType[key]
		if g == nil {
			g = &cellGroup{values: vector.New(cell.Type())}
			byType[key], groups = g, append(groups, g)
		}
		g.values.AppendValue(value)
		g.rows = append(g.rows, int32(row))
	}
	grouped, places := vector.New(to), make([]int32, len(cells))
	for _, g := range groups {
		assigned, failed, err := g.assign(to)
		if err != nil {
			return nil, int(g.rows[failed]), err
		}
		for i, row := range g.rows {
			places[row] = int32(grouped.Len + i)
		}
		grouped.Append(assigned)
	}
	if len(groups) == 1 {
		return grouped, 0, nil
	}
	ordered := vector.New(to)
	ordered.AppendRows(grouped, places)
	return ordered, 0, nil
}

// assign casts the group's values. With an error it returns the first that fails.
func (g *cellGroup) assign(to *types.Type) (_ *vector.Vector, failed int, err error) {
	input := expr.NewColumn(0, "value", g.values.Type)
	cast, err := expr.Assign(input, to)
	if err != nil {
		return nil, 0, err
	}
	return evalColumn(expr.Compile(cast, []expr.ColumnID{input.ID}), g.values)
}

// typeKey is equal for equal types, and costs no allocation for scalars.
type typeKey struct {
	kind                     types.Kind
	length, precision, scale int
	nested                   string
}

func keyOf(t *types.Type) typeKey {
	key := typeKey{kind: t.Kind, length: t.Length, precision: t.Precision, scale: t.Scale}
	if t.IsNested() {
		key.nested = t.Name()
	}
	return key
}
