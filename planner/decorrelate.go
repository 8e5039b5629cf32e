package planner

import (
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
)

// decorrelator removes the parameters from the plan of one subquery, so that it runs
// once and not for each outer row. It has three ways, and takes the first that fits:
//
//   - extend computes the subquery on top of the outer rows;
//   - lift moves the conjuncts with parameters up into the join;
//   - overDomain runs the subquery for all different values of the parameters at once.
//
// Subqueries are decorrelated from the inside out, so the parameters of one further
// out are constants here.
type decorrelator struct {
	*binder
	params     parameters
	positions  map[string]int     // in params, by the name of the use
	correlated map[plan.Node]bool // the nodes whose rows depend on params

	outer        *plan.With // holds the outer rows
	outerColumns []*expr.Column
	withDomains  map[*plan.With][]*expr.Column
}

func errImpossible(what string) error { return fault.Unsupportedf("%s", what) }

func (b *binder) newDecorrelator(node plan.Node, params parameters) *decorrelator {
	d := &decorrelator{
		binder: b, params: params, positions: map[string]int{}, correlated: map[plan.Node]bool{},
		withDomains: map[*plan.With][]*expr.Column{},
	}
	for i, p := range params {
		d.positions[p.use.Name] = i
	}
	if len(params) > 0 {
		d.survey(node)
	}
	return d
}

func (d *decorrelator) survey(node plan.Node) bool {
	correlated := d.evaluatesParams(node)
	for _, input := range node.Inputs() {
		correlated = d.survey(*input) || correlated
	}
	if reference, ok := node.(*plan.Reference); ok {
		correlated = d.correlated[reference.With.Definition]
	}
	d.correlated[node] = correlated
	return correlated
}

func (d *decorrelator) readsParams(e expr.Expr) bool {
	return holdsCall(e, func(call *expr.Call) bool {
		_, ok := d.positions[call.Name]
		return ok
	})
}

func (d *decorrelator) evaluatesParams(node plan.Node) bool {
	return anyExpr(node, d.readsParams)
}

// substitute puts values in place of the parameters.
func (d *decorrelator) substitute(e expr.Expr, values []expr.Expr) expr.Expr {
	return expr.Transform(e, func(e expr.Expr) expr.Expr {
		if call, ok := e.(*expr.Call); ok {
			if i, ok := d.positions[call.Name]; ok {
				return values[i]
			}
		}
		return nil
	})
}

func (d *decorrelator) substituteIn(node plan.Node, values []expr.Expr) {
	for _, e := range node.Exprs() {
		*e = d.substitute(*e, values)
	}
}

// lateral completes a join of FROM whose right input reads params of its left one.
func (b *binder) lateral(j *plan.Join, params parameters) (plan.Node, error) {
	if len(params) == 0 {
		return j, nil
	}
	d := b.newDecorrelator(j.Right, params)
	keepsAll := j.Kind == plan.Left && len(j.Conditions) == 0
	unnest, unnests := j.Right.(*plan.Unnest)
	switch {
	case keepsAll && unnests && unnest.Ordinal == nil && isOneRow(unnest.Input):
		if err := b.padUnnest(unnest); err != nil {
			return nil, err
		}
	case j.Kind != plan.Inner && !keepsAll || !d.canExtend(j.Right, j.Kind == plan.Inner):
		return d.join(j)
	}
	node, err := d.extend(j.Left, j.Right)
	return filtered(node, j.Conditions), err
}

// decorrelate completes a join whose right input reads params of its left one.
func (b *binder) decorrelate(j *plan.Join, params parameters) (plan.Node, error) {
	return b.newDecorrelator(j.Right, params).join(j)
}

func (d *decorrelator) join(j *plan.Join) (plan.Node, error) {
	if err := d.ctx.Err(); err != nil {
		return nil, err
	}
	if _, ok := d.liftable(j.Right); !ok {
		return d.joinOverDomain(j)
	}
	j.Conditions = append(d.lift(&j.Right), j.Conditions...)
	d.substituteIn(j, d.params.values())
	return j, nil
}

// canExtend reports whether extend takes node. Unless anyRows is set, node must
// yield exactly one row.
func (d *decorrelator) canExtend(node plan.Node, anyRows bool) bool {
	switch node := node.(type) {
	case *plan.Project:
		once := len(d.params) == 0 && anyExpr(node, expr.Volatile) // all outer rows must see one value
		return !once && d.canExtend(node.Input, anyRows)
	case *plan.Filter, *plan.Unnest:
		return anyRows && d.canExtend(*node.Inputs()[0], anyRows)
	case *plan.Aggregate:
		_, ok := d.liftableFromGroups(node)
		return ok && len(node.Keys) == 0
	}
	return isOneRow(node)
}

// extend returns the rows of left, each with its rows of node.
func (d *decorrelator) extend(left, node plan.Node) (_ plan.Node, err error) {
	if isOneRow(node) {
		return left, nil
	}
	if aggregate, ok := node.(*plan.Aggregate); ok {
		j := &plan.Join{Left: left, Right: node}
		if !d.correlated[node] {
			return j, nil
		}
		j.Conditions = d.lift(&j.Right)
		d.substituteIn(j, d.params.values())
		return d.withEmptyGroups(j, aggregate)
	}
	input := node.Inputs()[0]
	if *input, err = d.extend(left, *input); err != nil {
		return nil, err
	}
	d.substituteIn(node, d.params.values())
	if project, ok := node.(*plan.Project); ok {
		project.Definitions = alsoPassing(project.Definitions, left.Columns())
	}
	return node, nil
}

// withEmptyGroups completes a join with an aggregate that was written without keys
// and has been given some. A left row without a group gets the results for no
// input, such as a count of 0. A function with such a result never gives NULL.
func (d *decorrelator) withEmptyGroups(j *plan.Join, aggregate *plan.Aggregate) (plan.Node, error) {
	j.Kind = plan.Left
	var filled plan.Definitions
	for i, m := range aggregate.Measures {
		empty := m.Call.Empty()
		if empty == nil {
			continue
		}
		found := d.renamed(m.Column)
		value, err := expr.NewCall("coalesce", found, expr.NewConstant(empty, found.Type()))
		if err != nil {
			return nil, err
		}
		aggregate.Measures[i].Column, filled = found, append(filled, plan.Definition{Column: m.Column, Expr: value})
	}
	return withColumns(j, filled...), nil
}
