package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// oneRow is the input of a SELECT without FROM.
func oneRow() plan.Node { return &plan.Values{Rows: &vector.Batch{Len: 1}} }

func isOneRow(node plan.Node) bool {
	values, ok := node.(*plan.Values)
	return ok && len(values.Header) == 0 && values.Rows.Len == 1
}

func filtered(input plan.Node, conjuncts []expr.Expr) plan.Node {
	if len(conjuncts) == 0 {
		return input
	}
	return &plan.Filter{Unary: plan.Unary{Input: input}, Conjuncts: conjuncts}
}

// passing defines columns as themselves.
func passing(columns []*expr.Column) plan.Definitions {
	return plan.Map(columns, func(c *expr.Column) plan.Definition { return plan.Definition{Column: c, Expr: c} })
}

// alsoPassing adds to definitions the columns that they lack.
func alsoPassing(definitions plan.Definitions, columns []*expr.Column) plan.Definitions {
	has := columnSet{}
	for _, d := range definitions {
		has[d.Column.ID] = true
	}
	for _, c := range columns {
		if !has[c.ID] {
			has[c.ID], definitions = true, append(definitions, plan.Definition{Column: c, Expr: c})
		}
	}
	return definitions
}

// withColumns yields the columns of input and some more.
func withColumns(input plan.Node, more ...plan.Definition) plan.Node {
	if len(more) == 0 {
		return input
	}
	return &plan.Project{Unary: plan.Unary{Input: input}, Definitions: alsoPassing(more, input.Columns())}
}

// distinctRows yields each different row of input once.
func distinctRows(input plan.Node) plan.Node {
	return &plan.Aggregate{Unary: plan.Unary{Input: input}, Keys: passing(input.Columns())}
}

// renamed returns a column like c, with a new id and without NOT NULL.
func (b *binder) renamed(c *expr.Column) *expr.Column {
	column := b.newColumn(c.Name, c.Type().WithNotNull(false))
	if b.descriptors[c.ID] {
		b.descriptors[column.ID] = true
	}
	return column
}

// reference reads columns of with's definition under new ids.
func (b *binder) reference(with *plan.With, columns []*expr.Column) *plan.Reference {
	return &plan.Reference{With: with, Definitions: plan.Map(columns, func(c *expr.Column) plan.Definition {
		return plan.Definition{Column: b.renamed(c), Expr: c}
	})}
}

func columnsOf(node plan.Node) columnSet {
	set := columnSet{}
	for _, c := range node.Columns() {
		set[c.ID] = true
	}
	return set
}

// columnsIn lists the columns that exprs read, perhaps more than once.
func columnsIn(exprs ...expr.Expr) (columns []*expr.Column) {
	for _, e := range exprs {
		expr.Walk(e, func(e expr.Expr) bool {
			if c, ok := e.(*expr.Column); ok {
				columns = append(columns, c)
			}
			return true
		})
	}
	return columns
}

func anyExpr(node plan.Node, test func(expr.Expr) bool) bool {
	return slices.ContainsFunc(node.Exprs(), func(e *expr.Expr) bool { return test(*e) })
}

// holdsCall reports whether e or a part of it is a call that passes test.
func holdsCall(e expr.Expr, test func(*expr.Call) bool) (found bool) {
	expr.Walk(e, func(e expr.Expr) bool {
		if call, ok := e.(*expr.Call); ok && !found {
			found = test(call)
		}
		return !found
	})
	return found
}

// postpone separates the conjuncts that must wait from the others. One that can
// fail does not overtake another, which may be its guard.
func postpone(conjuncts []expr.Expr, waits func(expr.Expr) bool) (now, later []expr.Expr) {
	for _, conjunct := range conjuncts {
		if waits(conjunct) || len(later) > 0 && expr.CanFail(conjunct) {
			later = append(later, conjunct)
		} else {
			now = append(now, conjunct)
		}
	}
	return now, later
}

// pairwise applies an operator to the items of two lists, side by side.
func pairwise[A, B expr.Expr](op string, left []A, right []B) (_ []expr.Expr, err error) {
	calls := make([]expr.Expr, len(left))
	for i := range left {
		if calls[i], err = expr.NewCall(op, left[i], right[i]); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// joinOnSame joins the rows whose columns are pairwise the same, NULLs included.
func joinOnSame(j *plan.Join, left, right []*expr.Column) error {
	same, err := pairwise("is not distinct from", left, right)
	j.Conditions = slices.Concat(same, j.Conditions)
	return err
}

// eachNode calls f for node and all nodes below it.
func eachNode(node plan.Node, f func(plan.Node)) {
	f(node)
	for _, input := range node.Inputs() {
		eachNode(*input, f)
	}
}
