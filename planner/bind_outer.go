package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
)

// parameter is a value that a subquery reads from the query around it. Inside, it
// is a deferred call without arguments, which every clause takes for a constant.
type parameter struct {
	use   *expr.Call
	value expr.Expr // over the outer query's columns
}

type parameters []parameter

const parameterPrefix = "outer value "

func isParameter(call *expr.Call) bool { return strings.HasPrefix(call.Name, parameterPrefix) }

func (ps parameters) values() []expr.Expr {
	return plan.Map(ps, func(p parameter) expr.Expr { return p.value })
}

func (b *binder) newParameter(value expr.Expr) parameter {
	b.lastID++
	name := fmt.Sprint(parameterPrefix, b.lastID)
	return parameter{use: expr.Deferred(name, value.Type().WithNotNull(false)), value: value}
}

// enclosure is the clause around the subquery that is being bound.
type enclosure struct {
	clause *exprBinder
	parent *enclosure
	params parameters
	index  exprIndex
}

// enclose binds a subquery of clause, and returns the parameters that its plan uses.
func (b *binder) enclose(clause *exprBinder, bind func() (plan.Node, error)) (parameters, error) {
	e := &enclosure{clause: clause, parent: b.enclosure}
	b.enclosure = e
	node, err := bind()
	b.enclosure = e.parent
	if err != nil || len(e.params) == 0 {
		return nil, err
	}
	return e.params.usedIn(node), nil
}

func (ps parameters) usedIn(node plan.Node) parameters {
	used := map[string]bool{}
	eachNode(node, func(node plan.Node) {
		for _, e := range node.Exprs() {
			holdsCall(*e, func(call *expr.Call) bool {
				used[call.Name] = true
				return false
			})
		}
	})
	return slices.DeleteFunc(slices.Clone(ps), func(p parameter) bool { return !used[p.use.Name] })
}

// outside binds something in the clause around this subquery, and returns what
// stands for it here. bind returns nil for what it does not find.
func (b *binder) outside(bind func(*exprBinder) (expr.Expr, error)) (expr.Expr, error) {
	e := b.enclosure
	if e == nil {
		return nil, nil
	}
	b.enclosure = e.parent
	value, err := bind(e.clause)
	b.enclosure = e
	switch {
	case value == nil || err != nil:
		return nil, err
	case len(expr.Columns(value)) == 0 && !b.holdsDeferred(value):
		return value, nil // a constant, or a parameter from further out
	}
	i := e.index.find(func(i int) bool { return expr.Equal(e.params[i].value, value) }, value)
	if i < 0 {
		i, e.params = len(e.params), append(e.params, b.newParameter(value))
		e.index.add(i, value)
	}
	return e.params[i].use, nil
}

// outerAggregate binds a call that reads only outer columns in the query that has
// them, as SQL wants. It returns nil for any other call.
func (b *exprBinder) outerAggregate(e *sql.Call) (expr.Expr, error) {
	if b.enclosure == nil || b.probing || e.Over != nil || !expr.IsAggregate(e.Name) {
		return nil, nil
	}
	probe := b.in(b.scope, b.clause)
	probe.aliases, b.probing = b.aliases, true
	parts := slices.Concat(e.Args, plan.Map(slices.Concat(e.OrderBy, e.WithinGroup), func(o sql.OrderItem) sql.Expr { return o.Expr }))
	if e.Filter != nil {
		parts = append(parts, e.Filter)
	}
	args, err := probe.list(parts)
	b.probing = false
	if err == nil && len(expr.Columns(args...)) == 0 &&
		slices.ContainsFunc(args, func(arg expr.Expr) bool { return holdsCall(arg, isParameter) }) {
		return b.outside(func(outer *exprBinder) (expr.Expr, error) { return outer.expr(e) })
	}
	return nil, nil // binding the call here meets any error again
}

// notFound explains a name that means nothing, by the nearest query that has its table.
func (b *exprBinder) notFound(name sql.Name) error {
	hasTable := func(s *scope) bool { return len(s.under(name[:len(name)-1])) > 0 }
	for e := b.enclosure; e != nil && !hasTable(b.scope); e = e.parent {
		if hasTable(e.clause.scope) {
			b = e.clause
		}
	}
	return b.scope.notFound(name, plan.Map(b.aliases, item.name))
}
