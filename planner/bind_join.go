package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
)

var joinKinds = map[sql.JoinKind]plan.JoinKind{
	sql.InnerJoin: plan.Inner, sql.CrossJoin: plan.Inner, sql.LeftJoin: plan.Left, sql.RightJoin: plan.Left,
	sql.FullJoin: plan.Full, sql.SemiJoin: plan.Semi, sql.AntiJoin: plan.Anti,
}

// join binds two tables and their condition. As in DuckDB, the right one may read
// the left one's columns with or without LATERAL.
func (b *binder) join(written *sql.Join) (plan.Node, *scope, error) {
	j := &plan.Join{Kind: joinKinds[written.Kind]}
	var left, right *scope
	var err error
	if j.Left, left, err = b.from(written.Left); err != nil {
		return nil, nil, err
	}
	params, err := b.enclose(b.in(left, "FROM"), func() (_ plan.Node, err error) {
		j.Right, right, err = b.from(written.Right)
		return j.Right, err
	})
	if err != nil {
		return nil, nil, err
	}
	if len(params) > 0 && (written.Kind == sql.RightJoin || written.Kind == sql.FullJoin) {
		return nil, nil, invalid(written, "the right side of a %s JOIN cannot read columns of its left side", written.Kind)
	}
	shared, err := sharedColumns(written, left, right)
	if err != nil {
		return nil, nil, err
	}
	width := len(left.columns)
	if err := left.extend(written, right); err != nil {
		return nil, nil, err
	}
	if j.Conditions, err = b.joinConditions(written, left, shared); err != nil {
		return nil, nil, err
	}
	if written.Kind == sql.RightJoin {
		j.Left, j.Right = j.Right, j.Left
	}
	node, err := b.joinWithSubqueries(j, params)
	if err != nil {
		return nil, nil, at(written, err)
	}
	switch written.Kind {
	case sql.SemiJoin, sql.AntiJoin:
		return node, &scope{columns: left.columns[:width]}, nil
	case sql.LeftJoin:
		allowNulls(left.columns[width:])
	case sql.RightJoin:
		allowNulls(left.columns[:width])
	case sql.FullJoin:
		allowNulls(left.columns)
	}
	node, err = b.mergeShared(written, node, left, shared)
	return node, left, err
}

func allowNulls(columns []scopeColumn) {
	for i := range columns {
		c := &columns[i]
		if c.Column = nullable(c.Column); c.merged != nil {
			c.merged = nullable(c.merged)
		}
	}
}

// nullable returns the same column without NOT NULL.
func nullable(c *expr.Column) *expr.Column {
	if !c.Type().NotNull {
		return c
	}
	return expr.NewColumn(c.ID, c.Name, c.Type().WithNotNull(false))
}

// sharedColumn is a name of USING or NATURAL, as two positions in the join's scope.
type sharedColumn struct{ left, right int }

func sharedColumns(written *sql.Join, left, right *scope) ([]sharedColumn, error) {
	names := written.Using
	for i := 0; written.Natural && i < len(left.columns); i++ {
		if c := left.columns[i]; !c.hidden && !c.shadowed && len(right.named(nil, c.Name)) > 0 {
			names = append(names, sql.Ident{Pos: written.Pos, Name: c.Name})
		}
	}
	if written.Natural && names == nil {
		return nil, invalid(written, "the two sides of the NATURAL JOIN have no column name in common")
	}
	var shared []sharedColumn
	seen := map[int]bool{}
	for _, name := range names {
		l, err := left.usingColumn(name, "left")
		if err != nil {
			return nil, err
		}
		r, err := right.usingColumn(name, "right")
		if err != nil {
			return nil, err
		}
		if !seen[l] {
			seen[l], shared = true, append(shared, sharedColumn{l, len(left.columns) + r})
		}
	}
	return shared, nil
}

func (s *scope) usingColumn(name sql.Ident, side string) (int, error) {
	switch found := s.named(nil, name.Name); len(found) {
	case 0:
		return 0, invalid(name, "column %q is not on the %s side of the join", name.Name, side)
	case 1:
		return found[0], s.columns[found[0]].checkReadable(name)
	}
	return 0, invalid(name, "column %q is ambiguous on the %s side of the join", name.Name, side)
}

func (b *binder) joinConditions(written *sql.Join, s *scope, shared []sharedColumn) (conditions []expr.Expr, _ error) {
	if written.On != nil {
		on, err := b.in(s, "ON").condition(written.On)
		if err != nil || isTrue(on) {
			return nil, err
		}
		return expr.Conjuncts(on), nil
	}
	for _, pair := range shared {
		equal, err := newCall(written, "=", s.columns[pair.left].bare().Column, s.columns[pair.right].bare().Column)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, equal)
	}
	return conditions, nil
}

func isTrue(e expr.Expr) bool {
	constant, ok := e.(*expr.Constant)
	return ok && constant.Value == true
}

// mergeShared makes each shared name mean one column: that of the side whose rows
// are all kept or, if both are, the first that is not NULL.
func (b *binder) mergeShared(written *sql.Join, node plan.Node, s *scope, shared []sharedColumn) (plan.Node, error) {
	var computed plan.Definitions
	for _, pair := range shared {
		left, right := &s.columns[pair.left], &s.columns[pair.right]
		switch right.shadowed = true; written.Kind {
		case sql.RightJoin:
			left.merged = right.bare().Column
		case sql.FullJoin:
			either, err := newCall(written, "coalesce", left.bare().Column, right.bare().Column)
			if err != nil {
				return nil, err
			}
			d := b.define(left.Name, either)
			left.merged, computed = d.Column, append(computed, d)
		}
	}
	return withColumns(node, computed...), nil
}

// joinWithSubqueries completes a join whose conditions may hold subqueries, and
// whose right input reads params of its left one.
func (b *binder) joinWithSubqueries(j *plan.Join, params parameters) (_ plan.Node, err error) {
	first := slices.IndexFunc(j.Conditions, b.holdsDeferred)
	switch {
	case first < 0:
		return b.lateral(j, params)
	case j.Kind == plan.Inner:
		var later []expr.Expr
		j.Conditions, later = postpone(j.Conditions, b.holdsDeferred)
		node, err := b.lateral(j, params)
		if err != nil {
			return nil, err
		}
		node = filtered(node, later)
		return node, b.attachBelow(node)
	case len(params) == 0:
		if err := b.attachToSides(j); err != nil || !slices.ContainsFunc(j.Conditions, b.holdsDeferred) {
			return j, err
		}
	}
	if j.Kind == plan.Full {
		return nil, errImpossible("a subquery that reads both sides of a FULL JOIN")
	}
	// The conditions become a filter of the right input, which reads the left one.
	left, byID := columnsOf(j.Left), map[expr.ColumnID]expr.Expr{}
	for i, condition := range j.Conditions {
		j.Conditions[i] = expr.Transform(condition, func(e expr.Expr) expr.Expr {
			c, ok := e.(*expr.Column)
			if !ok || !left[c.ID] {
				return nil
			}
			if byID[c.ID] == nil {
				p := b.newParameter(c)
				byID[c.ID], params = p.use, append(params, p)
			}
			return byID[c.ID]
		})
	}
	j.Right, j.Conditions = filtered(j.Right, j.Conditions), nil
	if err := b.attachBelow(j.Right); err != nil {
		return nil, err
	}
	return b.lateral(j, params)
}

// attachToSides joins each subquery of j's conditions that needs only one input to that input.
func (b *binder) attachToSides(j *plan.Join) error {
	for _, side := range j.Inputs() {
		if err := b.attachTo(side, j.Exprs()); err != nil {
			return err
		}
	}
	return nil
}
