package planner

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// setOp binds UNION, INTERSECT or EXCEPT as a table with the first operand's names.
func (b *binder) setOp(op *sql.SetOp) (_ plan.Node, _ *scope, err error) {
	if c := b.recursiveCTE(op); c != nil {
		return b.recursion(c, op)
	}
	operands := []sql.QueryBody{op.Left, op.Right}
	if op.Op == sql.Union {
		operands = unionOperands(nil, op, op.All)
	}
	roots := make([]*plan.Output, len(operands))
	for i, operand := range operands {
		if roots[i], err = b.operand(operand); err != nil {
			return nil, nil, err
		}
	}
	return b.combine(op, roots)
}

func (b *binder) operand(body sql.QueryBody) (*plan.Output, error) {
	return b.query(&sql.Query{Pos: body.Position(), Body: body})
}

func branches(op *sql.SetOp, operands []*plan.Output) (branches []plan.Branch, _ error) {
	for _, root := range operands {
		if first := len(operands[0].Results); len(root.Results) != first {
			return nil, invalid(op, "the sides of %s have %d and %d columns", op.Op, first, len(root.Results))
		}
		branches = append(branches, plan.Branch{Input: root.Input, Values: asExprs(root.Columns())})
	}
	return branches, nil
}

func (b *binder) combine(op *sql.SetOp, operands []*plan.Output) (_ plan.Node, _ *scope, err error) {
	union := &plan.Union{}
	if union.Branches, err = branches(op, operands); err != nil {
		return nil, nil, err
	}
	for c, r := range operands[0].Results {
		if err := b.addUnionColumn(union, r.Name); err != nil {
			return nil, nil, at(op, err)
		}
		if holdsBlob(union.Header[c]) && (op.Op != sql.Union || !op.All) {
			return nil, nil, unsupported(op, "%s on the BLOB %s", op.Op, r.Name)
		}
	}
	var node plan.Node = union
	if op.Op != sql.Union {
		if node, err = b.compareSets(op, union); err != nil {
			return nil, nil, at(op, err)
		}
	}
	if !op.All {
		node = distinctRows(node)
	}
	return node, headerScope(union.Header), nil
}

func headerScope(header []*expr.Column) *scope {
	return &scope{columns: plan.Map(header, func(c *expr.Column) scopeColumn {
		return scopeColumn{Result: plan.Result{Name: c.Name, Column: c}}
	})}
}

// unionOperands flattens a chain of unions. A UNION makes those below it need no
// distinct rows of their own.
func unionOperands(operands []sql.QueryBody, body sql.QueryBody, all bool) []sql.QueryBody {
	if op, ok := body.(*sql.SetOp); ok && op.Op == sql.Union && (op.All || !all) {
		return unionOperands(unionOperands(operands, op.Left, all), op.Right, all)
	}
	return append(operands, body)
}

// addUnionColumn brings the branches' next values to one type, and gives them a
// column. As in DuckDB, that type is text if one is and they have no other.
func (b *binder) addUnionColumn(u *plan.Union, name string) error {
	c := len(u.Header)
	values := plan.Map(u.Branches, func(branch plan.Branch) expr.Expr { return branch.Values[c] })
	unified, err := expr.Unify(values...)
	if err != nil && slices.ContainsFunc(values, func(e expr.Expr) bool { return e.Type().IsText() }) {
		unified, err = slices.Clone(values), nil
		for i := 0; i < len(values) && err == nil; i++ {
			unified[i], err = expr.Cast(values[i], types.StringType, false)
		}
	}
	if err != nil {
		return fmt.Errorf("column %q: %w", name, err)
	}
	b.infer(unified...)
	for i, value := range unified {
		u.Branches[i].Values[c] = value
	}
	column := b.newColumn(name, cast.Nullable(unified[0].Type()))
	b.descriptors[column.ID] = holdsBlob(column) && slices.ContainsFunc(expr.Columns(values...), b.descriptors.has)
	u.Header = append(u.Header, column)
	return nil
}

// compareSets keeps the rows of the first branch that are, or are not, in the
// second. With ALL, the n-th copy of a row matches only the n-th copy.
func (b *binder) compareSets(op *sql.SetOp, u *plan.Union) (_ plan.Node, err error) {
	j := &plan.Join{Kind: plan.Semi}
	if op.Op == sql.Except {
		j.Kind = plan.Anti
	}
	keys := [][]*expr.Column{slices.Clone(u.Header), plan.Map(u.Header, b.renamed)}
	for side, input := range j.Inputs() {
		project := &plan.Project{Unary: plan.Unary{Input: u.Branches[side].Input}}
		for c, column := range keys[side] {
			project.Definitions = append(project.Definitions, plan.Definition{Column: column, Expr: u.Branches[side].Values[c]})
		}
		if *input = project; op.All {
			var number *expr.Column
			if *input, number, err = b.numberRows(project, asExprs(keys[side]), nil); err != nil {
				return nil, err
			}
			keys[side] = append(keys[side], number)
		}
	}
	return j, joinOnSame(j, keys[0], keys[1])
}
