package planner

import (
	"strings"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

var null = expr.NewConstant(nil, types.NullType)

// exprBinder binds the expressions of one clause.
type exprBinder struct {
	*binder
	scope  *scope
	clause string // for messages
	// aliases are select items, which a name means if it means no column, or
	// one that hidden reports.
	aliases []item
	hidden  func(*expr.Column) bool
	// grouping collects aggregate calls. It is nil where they are not allowed.
	grouping *grouping
	// windowing does so for window functions.
	windowing *windowing
}

func (b *binder) in(s *scope, clause string) *exprBinder {
	return &exprBinder{binder: b, scope: s, clause: clause}
}

// bind binds a whole expression.
func (b *exprBinder) bind(e sql.Expr) (expr.Expr, error) {
	bound, err := b.expr(e)
	if err == nil {
		b.infer(bound)
	}
	return bound, err
}

// condition binds a WHERE or HAVING.
func (b *exprBinder) condition(e sql.Expr) (expr.Expr, error) {
	bound, err := b.expr(e)
	if err != nil {
		return nil, err
	}
	if bound, err = expr.Condition(bound); err != nil {
		return nil, at(e, err)
	}
	b.infer(bound)
	return bound, nil
}

func (b *exprBinder) expr(e sql.Expr) (expr.Expr, error) {
	switch e := e.(type) {
	case *sql.Literal:
		return literal(e)
	case *sql.Param:
		return b.param(e), nil
	case *sql.Column:
		return b.column(e.Name)
	case *sql.Unary:
		return b.call(e, string(e.Op), e.Operand)
	case *sql.Binary:
		return b.call(e, string(e.Op), e.Left, e.Right)
	case *sql.Logical:
		return b.call(e, string(e.Op), e.Operands...)
	case *sql.Is:
		return b.test(e, e.Not, "is "+string(e.Test), e.Operand)
	case *sql.Between:
		return b.test(e, e.Not, "between", e.Operand, e.Low, e.High)
	case *sql.InList:
		return b.test(e, e.Not, "in", append([]sql.Expr{e.Operand}, e.List...)...)
	case *sql.InQuery:
		return b.quantified(e, e.Not, e.Operand, sql.OpEq, e.Query)
	case *sql.Quantified:
		if e.All {
			return b.quantified(e, true, e.Operand, opposites[e.Op], e.Query)
		}
		return b.quantified(e, false, e.Operand, e.Op, e.Query)
	case *sql.Subquery:
		return b.subquery(&subquery{form: scalarForm, written: e.Query})
	case *sql.Exists:
		return b.subquery(&subquery{form: existsForm, written: e.Query})
	case *sql.Like:
		return b.like(e)
	case *sql.Interval:
		return b.interval(e)
	case *sql.Case:
		return b.caseWhen(e)
	case *sql.Cast:
		return b.cast(e)
	case *sql.Call:
		if outer, err := b.outerAggregate(e); outer != nil || err != nil {
			return outer, err
		}
		if e.Name == unnestCall {
			return b.unnestItem(e)
		}
		return b.function(e)
	case *sql.Array:
		return b.call(e, "array", e.Elems...)
	case *sql.Row:
		return b.call(e, "row", e.Fields...)
	case *sql.Subscript:
		return b.call(e, "subscript", e.Operand, e.Index)
	case *sql.FieldAccess:
		operand, err := b.expr(e.Operand)
		if err != nil {
			return nil, err
		}
		return fields(operand, sql.Name{e.Field})
	}
	return nil, refuse(e)
}

func refuse(e sql.Expr) error {
	switch e := e.(type) {
	case *sql.GroupingSet:
		return invalid(e, "%s must be a whole item of GROUP BY", e.Kind)
	case *sql.Star:
		return invalid(e, "* must be a whole select item")
	}
	return unsupported(e, "the expression %T", e)
}

func literal(l *sql.Literal) (expr.Expr, error) {
	switch l.Kind {
	case sql.NullLiteral:
		return null, nil
	case sql.BoolLiteral:
		return expr.NewConstant(l.Text == "true", types.BooleanType), nil
	case sql.StringLiteral:
		return expr.Text(l.Text), nil
	case sql.BytesLiteral:
		return expr.NewConstant(l.Text, types.BytesType), nil
	}
	number, err := expr.Number(l.Text)
	return number, at(l, err)
}

func (b *exprBinder) column(name sql.Name) (expr.Expr, error) {
	e, err := b.lookUp(name)
	if e == nil && err == nil {
		err = b.notFound(name)
	}
	return e, err
}

// lookUp returns what a name means here or else in a query further out, or nil.
func (b *exprBinder) lookUp(name sql.Name) (expr.Expr, error) {
	if err := b.ctx.Err(); err != nil { // a search of a wide scope is the slowest step of binding
		return nil, err
	}
	column, rest, err := b.scope.find(name)
	if err != nil {
		return nil, err
	}
	if column == nil || len(name) == 1 && b.hidden != nil && b.hidden(column.Column) {
		alias, err := findItem(b.aliases, name[0])
		switch {
		case err != nil:
			return nil, err
		case alias != nil && alias.aggregated && b.grouping == nil:
			return nil, invalid(name, "%q is an aggregate, which is not allowed in %s", alias.Name, b.clause)
		case alias != nil && alias.windowed && b.windowing == nil:
			return nil, invalid(name, "%q is a window function, which is not allowed in %s", alias.Name, b.clause)
		case alias != nil:
			return fields(alias.expr, name[1:])
		case column == nil:
			return b.outside(func(outer *exprBinder) (expr.Expr, error) { return outer.lookUp(name) })
		}
	}
	return fields(column.Column, rest)
}

// fields follows a path into nested rows.
func fields(e expr.Expr, path sql.Name) (_ expr.Expr, err error) {
	for _, field := range path {
		if e, err = newCall(field, "field", e, expr.Text(field.Name)); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func newCall(node sql.Node, name string, args ...expr.Expr) (expr.Expr, error) {
	call, err := expr.NewCall(name, args...)
	return call, at(node, err)
}

func (b *exprBinder) list(exprs []sql.Expr) (_ []expr.Expr, err error) {
	bound := make([]expr.Expr, len(exprs))
	for i, e := range exprs {
		if bound[i], err = b.expr(e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

func (b *exprBinder) call(node sql.Node, name string, args ...sql.Expr) (expr.Expr, error) {
	bound, err := b.list(args)
	if err != nil {
		return nil, err
	}
	return newCall(node, strings.ToLower(name), bound...)
}

// test binds a call that has a form with NOT.
func (b *exprBinder) test(node sql.Node, not bool, name string, args ...sql.Expr) (expr.Expr, error) {
	call, err := b.call(node, name, args...)
	if err != nil || !not {
		return call, err
	}
	return newCall(node, "not", call)
}

func (b *exprBinder) like(e *sql.Like) (expr.Expr, error) {
	name, args := "like", []sql.Expr{e.Operand, e.Pattern}
	if e.IgnoreCase {
		name = "ilike"
	}
	if e.Escape != nil {
		args = append(args, e.Escape)
	}
	return b.test(e, e.Not, name, args...)
}

func (b *exprBinder) caseWhen(e *sql.Case) (expr.Expr, error) {
	var parts []sql.Expr
	for _, when := range e.Whens {
		parts = append(parts, when.Cond, when.Result)
	}
	if e.Else != nil {
		parts = append(parts, e.Else)
	}
	args, err := b.list(parts)
	if err != nil {
		return nil, err
	}
	if e.Operand != nil {
		operand, err := b.expr(e.Operand)
		for i := 0; i < len(e.Whens) && err == nil; i++ {
			args[2*i], err = newCall(e.Whens[i].Cond, "=", operand, args[2*i])
		}
		if err != nil {
			return nil, err
		}
	}
	return newCall(e, "case", args...)
}

func (b *exprBinder) cast(e *sql.Cast) (expr.Expr, error) {
	operand, err := b.expr(e.Operand)
	if err != nil {
		return nil, err
	}
	to, err := castDefaults.resolve(e.Type)
	if err != nil {
		return nil, err
	}
	cast, err := expr.Cast(operand, to.WithNotNull(false), e.Try)
	return cast, at(e, err)
}
