package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// MaxMergeClauses is the most WHEN clauses in a MERGE.
const MaxMergeClauses = 256

// merge joins the table to its source, numbers each row with the first clause that is
// for it, or 0, and picks the row's outcome by that number.
func (m *modification) merge(stmt *sql.Merge) error {
	if len(stmt.Clauses) > MaxMergeClauses {
		return at(stmt, fault.New(fault.Limit, "MERGE has more than %d WHEN clauses", MaxMergeClauses))
	}
	source, theirs, err := m.from(stmt.Source)
	if err != nil {
		return err
	}
	both, err := m.beside(stmt.Source, theirs)
	if err != nil {
		return err
	}
	// Each kind of clause sees only the side that its rows have.
	scopes := map[sql.MergeCase]*scope{sql.Matched: both, sql.NotMatched: theirs, sql.NotMatchedBySource: m.own}
	inSource := m.define("in source", expr.NewConstant(true, types.BooleanType))
	node, err := m.mergeJoin(stmt, withColumns(source, inSource), both)
	if err != nil {
		return err
	}
	choices, closed := map[sql.MergeCase][]expr.Expr{}, map[sql.MergeCase]bool{}
	outcomes := make([]outcome, len(stmt.Clauses))
	for i, c := range stmt.Clauses {
		if closed[c.When] {
			return invalid(c, "no row can reach this clause, as a WHEN %s before it has no condition", c.When)
		}
		condition := expr.Expr(expr.NewConstant(true, types.BooleanType))
		if closed[c.When] = c.Cond == nil; c.Cond != nil {
			if condition, err = m.in(scopes[c.When], "WHEN").condition(c.Cond); err != nil {
				return err
			}
		}
		choices[c.When] = append(choices[c.When], condition, intConstant(int32(i+1)))
		if outcomes[i], err = m.mergeOutcome(c, scopes[c.When], theirs); err != nil {
			return err
		}
	}
	// A matched row that no clause is for stays in the plan, as it may be matched twice.
	const dropped = -1
	otherwise := int32(dropped)
	if choices[sql.Matched] != nil {
		m.Repeats, otherwise = plan.RefuseRepeats, 0
	}
	clause := m.define("clause", rebind("case",
		rebind("is null", m.locator), firstOf(choices[sql.NotMatched], intConstant(dropped)),
		rebind("is null", nullable(inSource.Column)), firstOf(choices[sql.NotMatchedBySource], intConstant(dropped)),
		firstOf(choices[sql.Matched], intConstant(otherwise))))
	node = withColumns(node, clause)
	if err := m.attachBelow(node); err != nil {
		return err
	}
	node = filtered(node, []expr.Expr{rebind("<>", clause.Column, intConstant(dropped))})
	return m.yield(node, m.byClause(clause.Column, outcomes))
}

// mergeJoin keeps the rows without a match of those sides that a clause is for.
func (m *modification) mergeJoin(stmt *sql.Merge, source plan.Node, both *scope) (plan.Node, error) {
	has := func(when sql.MergeCase) bool {
		return slices.ContainsFunc(stmt.Clauses, func(c sql.MergeClause) bool { return c.When == when })
	}
	j := &plan.Join{Kind: plan.Inner, Left: m.stored, Right: source}
	switch ours, theirs := has(sql.NotMatchedBySource), has(sql.NotMatched); {
	case ours && theirs:
		j.Kind = plan.Full
	case ours:
		j.Kind = plan.Left
	case theirs:
		j.Kind, j.Left, j.Right = plan.Left, j.Right, j.Left
	}
	var err error
	if j.Conditions, err = m.joinConditions(&sql.Join{On: stmt.On}, both, nil); err != nil {
		return nil, err
	}
	node, err := m.joinWithSubqueries(j, nil)
	return node, at(stmt.On, err)
}

func (m *modification) mergeOutcome(c sql.MergeClause, s, source *scope) (_ outcome, err error) {
	var values map[int]expr.Expr
	switch {
	case c.Action == sql.MergeNothing:
		return m.unchanged(plan.Keep), nil
	case c.Action == sql.MergeDelete:
		return m.unchanged(plan.DeleteRow), nil
	case c.Star:
		values, err = m.byName(c, source)
	case c.Action == sql.MergeUpdate:
		values, err = m.assignments(s, c.Set)
	default:
		values, err = m.insertedValues(c, s)
	}
	if err != nil {
		return outcome{}, err
	}
	if c.Action == sql.MergeUpdate {
		return m.updated(c, values)
	}
	// The columns that are left out are NULL, as the join has made the old ones.
	o := m.unchanged(plan.InsertRow)
	for i, value := range values {
		o.row[i] = value
	}
	m.Inserts = true
	return o, nil
}

// byName gives each column of the table the source's column of that name.
func (m *modification) byName(c sql.MergeClause, source *scope) (_ map[int]expr.Expr, err error) {
	values := map[int]expr.Expr{}
	for i, field := range m.table.Schema.Fields {
		column := &sql.Column{Pos: c.Pos, Name: sql.Name{{Pos: c.Pos, Name: field.Name}}}
		if len(source.named(nil, field.Name)) == 0 {
			return nil, invalid(c, "* needs a column %q in the source", field.Name)
		}
		if values[i], err = m.valueFor(field, m.in(source, "*"), column); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (m *modification) insertedValues(c sql.MergeClause, source *scope) (map[int]expr.Expr, error) {
	t := target{table: m.table}
	err := t.list(c.Columns)
	if err == nil {
		err = t.checkWidth(c, len(c.Values))
	}
	values := map[int]expr.Expr{}
	for i := 0; err == nil && i < len(c.Values); i++ {
		values[t.given[i]], err = m.valueFor(t.field(i), m.in(source, "VALUES"), c.Values[i])
	}
	return values, err
}

// byClause is the outcome of the clause that a column numbers from 1.
func (m *modification) byClause(clause *expr.Column, outcomes []outcome) outcome {
	pick := func(otherwise expr.Expr, of func(outcome) expr.Expr) expr.Expr {
		var pairs []expr.Expr
		for i, o := range outcomes {
			if value := of(o); !expr.Equal(value, otherwise) {
				pairs = append(pairs, rebind("=", clause, intConstant(int32(i+1))), value)
			}
		}
		return firstOf(pairs, otherwise)
	}
	all := m.unchanged(plan.Keep)
	all.action = pick(all.action, func(o outcome) expr.Expr { return o.action })
	for i, old := range all.row {
		all.row[i] = pick(old, func(o outcome) expr.Expr { return o.row[i] })
	}
	return all
}
