package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// subquery is a query inside an expression. While its SELECT is bound, it is a
// deferred call of its operands and then the values of its parameters, so grouping
// treats it as any function. attach then makes a join of it.
type subquery struct {
	form     subqueryForm
	op       sql.Op // of ANY
	operands int    // of ANY: more than one for a row

	written *sql.Query
	clause  *exprBinder
	plan    *plan.Output // nil once a join has taken it
	params  parameters
	value   expr.Expr // what the last join gave for it
}

type subqueryForm uint8

const (
	scalarForm subqueryForm = iota
	existsForm
	anyForm
)

var opposites = map[sql.Op]sql.Op{
	sql.OpEq: sql.OpNe, sql.OpNe: sql.OpEq, sql.OpLt: sql.OpGe, sql.OpGe: sql.OpLt, sql.OpGt: sql.OpLe, sql.OpLe: sql.OpGt,
}

// quantified binds operand op ANY (query), perhaps under NOT.
func (b *exprBinder) quantified(node sql.Node, not bool, operand sql.Expr, op sql.Op, q *sql.Query) (expr.Expr, error) {
	if opposites[op] == "" {
		return nil, unsupported(node, "ANY or ALL after that operator")
	}
	written := []sql.Expr{operand}
	if row, ok := operand.(*sql.Row); ok {
		written = row.Fields
	}
	operands, err := b.list(written)
	if err != nil {
		return nil, err
	}
	call, err := b.subquery(&subquery{form: anyForm, op: op, written: q}, operands...)
	if err != nil || !not {
		return call, err
	}
	return newCall(node, "not", call)
}

func (b *exprBinder) subquery(s *subquery, operands ...expr.Expr) (expr.Expr, error) {
	if b.probing {
		return nil, errImpossible("a subquery in an outer aggregate")
	}
	clause := *b
	s.clause, s.operands = &clause, len(operands)
	if err := s.bind(); err != nil {
		return nil, err
	}
	t, columns := types.BooleanType, s.plan.Columns()
	switch s.form {
	case scalarForm:
		if len(columns) != 1 {
			return nil, invalid(s.written, "a subquery as a value must have one column, not %d", len(columns))
		}
		t = columns[0].Type().WithNotNull(false)
	case anyForm:
		test, err := s.test(operands, columns)
		if err != nil {
			return nil, err
		}
		b.infer(test)
	}
	if t.Kind == types.Blob && b.descriptors[columns[0].ID] {
		return nil, unsupported(s.written, "a BLOB's descriptor from a subquery as a value")
	}
	return b.deferSubquery(s, t, append(operands, s.params.values()...)), nil
}

// subqueryKey is the same for subqueries that one SELECT spells alike.
type subqueryKey struct {
	form subqueryForm
	op   sql.Op
	text string
	args uint64
}

// deferSubquery returns the call that stands for s. A repetition gets the same call,
// so that the select list can repeat a key of GROUP BY.
func (b *exprBinder) deferSubquery(s *subquery, t *types.Type, args []expr.Expr) expr.Expr {
	key := subqueryKey{s.form, s.op, s.written.Written, shape(args)}
	if known := b.scope.subqueries[key]; known != nil && slices.EqualFunc(known.Args, args, expr.Equal) {
		return known
	}
	call := expr.Deferred(fmt.Sprint("subquery ", len(b.subqueries)+1), t, args...)
	b.subqueries[call.Name] = s
	// Each ? is another parameter, and a join may pad with NULLs what its ON computed.
	if key.text != "" && !strings.Contains(key.text, "?") && b.clause != "ON" {
		if b.scope.subqueries == nil {
			b.scope.subqueries = map[subqueryKey]*expr.Call{}
		}
		b.scope.subqueries[key] = call
	}
	return call
}

func (s *subquery) bind() (err error) {
	s.params, err = s.clause.enclose(s.clause, func() (_ plan.Node, err error) {
		s.plan, err = s.clause.query(s.written)
		return s.plan, err
	})
	return err
}

// test compares the operands of ANY with a row of the subquery.
func (s *subquery) test(operands []expr.Expr, columns []*expr.Column) (expr.Expr, error) {
	if len(operands) > 1 && len(columns) == 1 && columns[0].Type().Kind == types.Row {
		row, err := newCall(s.written, "row", operands...)
		if err != nil {
			return nil, err
		}
		operands = []expr.Expr{row}
	}
	if len(operands) != len(columns) {
		return nil, invalid(s.written, "the subquery has %d columns, but is compared with %d", len(columns), len(operands))
	}
	tests, err := pairwise(string(s.op), operands, columns)
	switch {
	case err != nil:
		return nil, at(s.written, err)
	case len(tests) == 1:
		return tests[0], nil
	case s.op == sql.OpEq:
		return newCall(s.written, "and", tests...)
	case s.op == sql.OpNe:
		return newCall(s.written, "or", tests...)
	}
	return nil, unsupported(s.written, "ordering a row against ANY or ALL of a subquery")
}

// isDeferred reports whether a call is one that attach replaces.
func (b *binder) isDeferred(call *expr.Call) bool {
	return call.Name == unnestCall || b.subqueries[call.Name] != nil
}

func (b *binder) holdsDeferred(e expr.Expr) bool { return holdsCall(e, b.isDeferred) }

// attach puts the subqueries and UNNESTs of a SELECT below the nodes that use them.
// It stops at from, which has none left.
func (b *binder) attach(node, from plan.Node) error {
	if node == from {
		return nil
	}
	for _, input := range node.Inputs() {
		if err := b.attach(*input, from); err != nil {
			return err
		}
	}
	return b.attachBelow(node)
}

// attachBelow does so for one node, which has one input if it has any to attach.
func (b *binder) attachBelow(node plan.Node) error {
	if !anyExpr(node, b.holdsDeferred) {
		return nil
	}
	if filter, ok := node.(*plan.Filter); ok {
		// The plain conjuncts hold the conditions of comma joins, which must apply
		// before a subquery shares their rows.
		var plain []expr.Expr
		plain, filter.Conjuncts = postpone(filter.Conjuncts, b.holdsDeferred)
		filter.Input = filtered(filter.Input, plain)
	}
	for {
		if err := b.attachTo(node.Inputs()[0], node.Exprs()); err != nil {
			return err
		}
		if found, err := b.attachUnnest(node); !found || err != nil {
			return err
		}
	}
}

// attachTo joins to input the subqueries among exprs whose arguments it has, and
// puts their values in exprs.
func (b *binder) attachTo(input *plan.Node, exprs []*expr.Expr) (err error) {
	available := columnsOf(*input)
	has := func(e expr.Expr) bool {
		return !b.holdsDeferred(e) && !slices.ContainsFunc(expr.Columns(e), func(id expr.ColumnID) bool { return !available[id] })
	}
	var replace func(expr.Expr) expr.Expr
	replace = func(e expr.Expr) expr.Expr {
		call, ok := e.(*expr.Call)
		if !ok || b.subqueries[call.Name] == nil || err != nil {
			return nil
		}
		s := b.subqueries[call.Name]
		if s.value != nil && has(s.value) {
			return s.value
		}
		args := plan.Map(call.Args, func(arg expr.Expr) expr.Expr { return expr.Transform(arg, replace) })
		if err != nil || slices.ContainsFunc(args, func(arg expr.Expr) bool { return !has(arg) }) {
			return expr.Deferred(call.Name, call.Type(), args...)
		}
		if *input, s.value, err = b.joinSubquery(*input, s, args); err != nil {
			return e
		}
		available.add(s.value)
		return s.value
	}
	for _, e := range exprs {
		if b.holdsDeferred(*e) {
			*e = expr.Transform(*e, replace)
		}
	}
	return err
}

// joinSubquery returns left with more columns, and the subquery's value over them.
func (b *binder) joinSubquery(left plan.Node, s *subquery, args []expr.Expr) (_ plan.Node, value expr.Expr, err error) {
	if s.plan == nil { // it is used on both sides of a grouping
		if err := s.bind(); err != nil {
			return nil, nil, err
		}
	}
	j, columns := &plan.Join{Kind: plan.Mark, Left: left, Right: s.plan.Input}, s.plan.Columns()
	s.plan = nil
	for i := range s.params {
		s.params[i].value = args[s.operands+i]
	}
	var node plan.Node
	switch s.form {
	case scalarForm:
		node, value, err = b.joinScalar(j, columns[0], s.params)
		return node, value, at(s.written, err)
	case existsForm:
		j.Right = anyRows(j.Right)
	case anyForm:
		if j.Test, err = s.test(args[:s.operands], columns); err != nil {
			return nil, nil, err
		}
	}
	j.Mark = b.newColumn("match", types.BooleanType)
	node, err = b.decorrelate(j, s.params.usedIn(j.Right))
	return node, j.Mark, at(s.written, err)
}

// anyRows drops the top nodes that do not decide whether there are rows.
func anyRows(node plan.Node) plan.Node {
	switch node := node.(type) {
	case *plan.Project:
		return anyRows(node.Input)
	case *plan.Sort:
		return anyRows(node.Input)
	case *plan.Limit:
		if node.Offset == 0 && node.Count != 0 {
			return anyRows(node.Input)
		}
	}
	return node
}

func (b *binder) joinScalar(j *plan.Join, column *expr.Column, params parameters) (plan.Node, expr.Expr, error) {
	d := b.newDecorrelator(j.Right, params)
	if !d.canExtend(j.Right, false) {
		if j.Kind = plan.Single; atMostOneRow(j.Right) {
			j.Kind = plan.Left
		}
		node, err := d.join(j)
		return node, nullable(column), err
	}
	// There is exactly one row, so the select list can be part of the outer expression.
	var value expr.Expr = nullable(column)
	if project, ok := j.Right.(*plan.Project); ok && len(project.Definitions) == 1 {
		j.Right, value = project.Input, d.substitute(project.Definitions[0].Expr, params.values())
	}
	node, err := d.extend(j.Left, j.Right)
	return node, value, err
}

func atMostOneRow(node plan.Node) bool {
	switch node := node.(type) {
	case *plan.Limit:
		return node.Count == 1 || atMostOneRow(node.Input)
	case *plan.Aggregate:
		return len(node.Keys) == 0
	case *plan.Project, *plan.Filter, *plan.Sort:
		return atMostOneRow(*node.Inputs()[0])
	}
	return isOneRow(node)
}
