package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/scan"
)

// modification is an UPDATE, a DELETE or a MERGE while it is bound.
type modification struct {
	*binder
	plan.Modify
	table *paimon.Table

	stored   plan.Node      // the table's rows
	own      *scope         // its columns alone
	old      []*expr.Column // as Row lists them
	locator  *expr.Column
	assigned map[int]bool
}

// outcome is what becomes of a row: an action, and a value for each column of Row.
type outcome struct {
	action expr.Expr
	row    []expr.Expr
}

func intConstant(n int32) expr.Expr { return expr.NewConstant(int64(n), types.IntType) }

func (b *binder) modification(stmt sql.Statement) (_ *plan.Modify, err error) {
	m := &modification{binder: b, table: b.subject.table, assigned: map[int]bool{}}
	var alias sql.Alias
	if stmt, ok := stmt.(sql.Modification); ok {
		alias = stmt.Changed().Alias
	}
	if err := m.readTarget(alias); err != nil {
		return nil, err
	}
	switch stmt := stmt.(type) {
	case *sql.Insert:
		err = m.insertInto(stmt)
	case *sql.Update:
		err = m.update(stmt)
	case *sql.Delete:
		err = m.delete(stmt)
	case *sql.Merge:
		err = m.merge(stmt)
	}
	m.Assigned = slices.Sorted(maps.Keys(m.assigned))
	return &m.Modify, err
}

func (m *modification) readTarget(alias sql.Alias) (err error) {
	source := m.subject.source
	fields, hidden := source.Fields(), source.HiddenFields()
	node := &plan.Scan{Source: source}
	var results []plan.Result
	for _, field := range slices.Concat(fields, hidden, []types.Field{scan.LocatorField}) {
		column := m.newColumn(field.Name, field.Type.WithNotNull(false))
		m.noteBlobs(column, source, field)
		node.Read = append(node.Read, plan.ScanColumn{Column: column, Field: field})
		results = append(results, plan.Result{Name: field.Name, Column: column})
	}
	node.Outputs = len(node.Read)
	m.Row = slices.Concat(fields, hidden[:min(1, len(hidden))])
	m.old, m.locator = node.Columns()[:len(m.Row)], results[len(results)-1].Column
	m.own, err = newScope(results[:len(fields)], []string{m.Catalog.Of(m.table).Name(), m.table.Database, m.table.Name}, alias)
	if err != nil {
		return err
	}
	m.own.addHidden(results[len(fields) : len(results)-1])
	m.stored = m.asChanged(node)
	return nil
}

// beside returns a scope of the table's columns and those of other.
func (m *modification) beside(node sql.Node, other *scope) (*scope, error) {
	both := &scope{columns: slices.Clone(m.own.columns)}
	return both, both.extend(node, other)
}

// matches returns the table's rows, joined to those of from if there is one, that pass where.
func (m *modification) matches(from sql.TableExpr, where sql.Expr) (plan.Node, *scope, error) {
	node, s := m.stored, m.own
	if from != nil {
		right, others, err := m.from(from)
		if err != nil {
			return nil, nil, err
		}
		if s, err = m.beside(from, others); err != nil {
			return nil, nil, err
		}
		node = &plan.Join{Kind: plan.Inner, Left: node, Right: right}
	}
	if where == nil {
		return node, s, nil
	}
	condition, err := m.in(s, "WHERE").condition(where)
	if err != nil {
		return nil, nil, err
	}
	node = filtered(node, expr.Conjuncts(condition))
	return node, s, m.attachBelow(node)
}

func (m *modification) insertInto(stmt *sql.Insert) error {
	t := target{table: m.table}
	if err := cmp.Or(t.adoptPartition(stmt.Partition), t.list(stmt.Columns)); err != nil {
		return err
	}
	rows, err := m.insert(t, stmt.Source)
	if err != nil {
		return err
	}
	none := m.define(m.locator.Name, expr.NewConstant(nil, types.BigIntType))
	m.Inserts, m.locator = true, none.Column
	row := append(asExprs(rows.Columns()), none.Column)[:len(m.Row)] // a new row has no id either
	return m.yield(withColumns(rows.Input, none), outcome{intConstant(plan.InsertRow), row})
}

func (m *modification) update(stmt *sql.Update) error {
	node, s, err := m.matches(stmt.From, stmt.Where)
	if err != nil {
		return err
	}
	if stmt.From != nil {
		m.Repeats = plan.RefuseRepeats
	}
	values, err := m.assignments(s, stmt.Set)
	if err != nil {
		return err
	}
	updated, err := m.updated(stmt, values)
	if err != nil {
		return err
	}
	return m.yield(node, updated)
}

func (m *modification) delete(stmt *sql.Delete) error {
	node, _, err := m.matches(stmt.Using, stmt.Where)
	if err != nil {
		return err
	}
	if stmt.Using != nil {
		m.Repeats = plan.IgnoreRepeats
	}
	if len(m.table.Schema.PrimaryKeys) == 0 {
		m.Row, m.old = nil, nil
	}
	return m.yield(node, m.unchanged(plan.DeleteRow))
}

func (m *modification) unchanged(action plan.Action) outcome {
	return outcome{intConstant(action), plan.Map(m.old, m.asStored)}
}

// assignments binds SET, and returns its values by the positions of their columns.
func (m *modification) assignments(s *scope, set []sql.Assignment) (map[int]expr.Expr, error) {
	values := map[int]expr.Expr{}
	for _, a := range set {
		column, rest, err := m.own.find(a.Column)
		switch {
		case err != nil:
			return nil, err
		case column == nil:
			return nil, m.own.notFound(a.Column, nil)
		case column.hidden:
			return nil, invalid(a.Column, "column %q cannot be assigned", column.Name)
		case len(rest) > 0:
			return nil, unsupported(a.Column, "assigning to a field of the ROW %q", column.Name)
		}
		i := slices.IndexFunc(m.old, func(c *expr.Column) bool { return c.ID == column.Column.ID })
		if values[i] != nil {
			return nil, invalid(a.Column, "column %q is assigned twice", column.Name)
		}
		if values[i], err = m.valueFor(m.Row[i], m.in(s, "SET"), a.Value); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// valueFor binds an expression whose value is stored in a column.
func (b *binder) valueFor(field types.Field, clause *exprBinder, e sql.Expr) (expr.Expr, error) {
	value, err := clause.expr(e)
	if err == nil {
		value, err = assignTo(field, e, value)
	}
	if err != nil {
		return nil, err
	}
	b.infer(value)
	if field.Type.Kind == types.Blob && !b.describing() {
		return b.checkedFor(b.subject.table, field, value)
	}
	return value, nil
}

func assignTo(field types.Field, source sql.Node, value expr.Expr) (expr.Expr, error) {
	value, err := expr.Assign(value, field.Type)
	if err != nil {
		return nil, at(source, fmt.Errorf("column %q: %w", field.Name, err))
	}
	return value, nil
}

// updated returns the outcome of assigning values. A column that cannot change may
// be given the value that it has, as SET * does.
func (m *modification) updated(node sql.Node, values map[int]expr.Expr) (outcome, error) {
	o := m.unchanged(plan.UpdateRow)
	var moves []expr.Expr
	for _, i := range slices.Sorted(maps.Keys(values)) {
		if m.table.WhyFixed(m.Row[i].Name) == "" {
			o.row[i], m.assigned[i] = values[i], true
			continue
		}
		differs, err := newCall(node, "is distinct from", m.old[i], values[i])
		if err != nil {
			return o, err
		}
		moves = append(moves, differs, intConstant(plan.MoveRow+int32(i)))
	}
	o.action = firstOf(moves, o.action)
	return o, nil
}

// firstOf is a CASE of pairs of a condition and a value, of which there may be none.
func firstOf(pairs []expr.Expr, otherwise expr.Expr) expr.Expr {
	if len(pairs) == 0 {
		return otherwise
	}
	return rebind("case", append(pairs, otherwise)...)
}

// yield completes the plan with the outcome of each row of input.
func (m *modification) yield(input plan.Node, o outcome) error {
	p := m.newProjection(input)
	m.Changes = &plan.Output{Unary: plan.Unary{Input: &p.Project}}
	names := append([]string{"action", m.locator.Name}, types.Names(m.Row)...)
	for i, value := range append([]expr.Expr{o.action, m.locator}, o.row...) {
		m.Changes.Results = append(m.Changes.Results, plan.Result{Name: names[i], Column: p.add(names[i], value)})
	}
	return m.attachBelow(&p.Project)
}
