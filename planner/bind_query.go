package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// result binds a query whose rows go to a client.
func (b *binder) result(q *sql.Query) (*plan.Output, error) {
	b.isResult = true
	root, err := b.queryEachRow(q)
	if err != nil {
		return nil, err
	}
	p := b.newProjection(root.Input)
	root.Input = &p.Project
	for i := range root.Results {
		result := &root.Results[i]
		var value expr.Expr = result.Column
		switch {
		case holdsBlob(value) && b.descriptors[result.Column.ID]:
			result.Blob = plan.BlobDescriptor
		case holdsBlob(value):
			result.Blob = plan.BlobPayload
		}
		if t := value.Type(); !concrete(t).Equal(t) {
			if value, err = expr.Cast(value, concrete(t), false); err != nil {
				return nil, err
			}
		}
		result.Column = p.add(result.Name, value)
	}
	if b.follows {
		return root, b.finishFollow(root)
	}
	return root, nil
}

// concrete makes the type of a bare NULL INT, as clients need a real type. JSON
// becomes text, and so does an INTERVAL, as some clients fail on Arrow's.
func concrete(t *types.Type) *types.Type {
	return t.Replace(func(t *types.Type) *types.Type {
		switch {
		case t.Kind == types.Interval || t.Equal(types.JSONType):
			return types.StringType
		case t.Kind == types.Null:
			return types.IntType
		}
		return t
	})
}

// query returns a plan and its columns. Whoever uses it as a table takes those
// from the Output, and leaves the Output itself out.
func (b *binder) query(q *sql.Query) (*plan.Output, error) {
	if err := b.countTable(q); err != nil {
		return nil, err
	}
	bind := b.queryBody
	if q.With != nil {
		bind = b.withCTEs
	}
	root, err := bind(q)
	if err == nil {
		b.separate(root)
	}
	return root, err
}

// separate gives each result a column of its own. Equal values are computed once, but
// a reader may tell them apart: a grouping set can hold one and not the other.
func (b *binder) separate(root *plan.Output) {
	project, seen := &plan.Project{Unary: root.Unary}, columnSet{}
	for i, r := range root.Results {
		if seen[r.Column.ID] {
			root.Input, root.Results[i].Column = project, b.renamed(r.Column)
		}
		seen[r.Column.ID] = true
		project.Definitions = append(project.Definitions, plan.Definition{Column: root.Results[i].Column, Expr: r.Column})
	}
}

// queryBody binds all of q but its WITH.
func (b *binder) queryBody(q *sql.Query) (*plan.Output, error) {
	sel, ok := q.Body.(*sql.Select)
	if !ok {
		sel = &sql.Select{Pos: q.Pos, Items: []sql.SelectItem{{Expr: &sql.Star{Pos: q.Pos}}}}
	}
	node, from, err := b.input(q.Body)
	if err != nil {
		return nil, err
	}
	bind := b.selectFrom
	if sel.DistinctOn != nil {
		bind = b.selectDistinctOn
	}
	root, err := bind(node, from, sel, q)
	if err != nil {
		return nil, err
	}
	if err := b.attach(root.Input, node); err != nil {
		return nil, err
	}
	return root, b.limit(root, q)
}

// input binds what a query selects from. Any body but a SELECT is read whole.
func (b *binder) input(body sql.QueryBody) (plan.Node, *scope, error) {
	switch body := body.(type) {
	case *sql.Select:
		return b.from(body.From)
	case *sql.Values:
		return b.values(body)
	case *sql.Query:
		return b.from(&sql.DerivedTable{Pos: body.Pos, Query: body})
	}
	return b.setOp(body.(*sql.SetOp))
}

func (b *binder) limit(root *plan.Output, q *sql.Query) error {
	node := &plan.Limit{Unary: root.Unary, Count: plan.NoLimit}
	for _, clause := range []struct {
		name  string
		e     sql.Expr
		value *int64
	}{{"LIMIT", q.Limit, &node.Count}, {"OFFSET", q.Offset, &node.Offset}} {
		if clause.e == nil {
			continue
		}
		n, known, err := b.integer(clause.e, clause.name)
		if err != nil {
			return err
		}
		if known {
			*clause.value, root.Input = n, node
		}
	}
	return nil
}

// define returns a column that holds e: e itself if it is one, else a new one.
func (b *binder) define(name string, e expr.Expr) plan.Definition {
	column, ok := e.(*expr.Column)
	if !ok {
		column = b.newColumn(name, e.Type())
		if holdsBlob(e) {
			b.descriptors[column.ID] = slices.ContainsFunc(expr.Columns(e), b.descriptors.has)
		}
	}
	return plan.Definition{Column: column, Expr: e}
}

// projection builds a Project that computes each expression once.
type projection struct {
	plan.Project
	binder *binder
	index  exprIndex
}

func (b *binder) newProjection(input plan.Node) *projection {
	return &projection{Project: plan.Project{Unary: plan.Unary{Input: input}}, binder: b}
}

// add returns the column that holds e.
func (p *projection) add(name string, e expr.Expr) *expr.Column {
	i := p.index.find(func(i int) bool { return expr.Equal(p.Definitions[i].Expr, e) }, e)
	if i < 0 {
		i, p.Definitions = len(p.Definitions), append(p.Definitions, p.binder.define(name, e))
		p.index.add(i, e)
	}
	return p.Definitions[i].Column
}
