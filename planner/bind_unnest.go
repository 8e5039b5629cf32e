package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// unnestCall names the deferred call of an UNNEST in a select list.
const unnestCall = "unnest"

// unnestTable binds UNNEST in FROM, over one row. A lateral join gives it others.
func (b *binder) unnestTable(f *sql.TableFunc) (plan.Node, []*expr.Column, error) {
	if len(f.Args) == 0 {
		return nil, nil, invalid(f, "UNNEST needs an array or a map")
	}
	node := &plan.Unnest{Unary: plan.Unary{Input: oneRow()}}
	for _, arg := range f.Args {
		list, err := b.in(&scope{}, "UNNEST").unnestArgument(arg)
		if err != nil {
			return nil, nil, err
		}
		b.addList(node, list)
	}
	if f.Ordinality {
		node.Ordinal = b.newColumn("ordinality", types.BigIntType)
	}
	columns := node.Columns()
	return node, columns, b.attachBelow(node)
}

// unnestArgument binds the argument of UNNEST.
func (b *exprBinder) unnestArgument(arg sql.Expr) (expr.Expr, error) {
	list, err := b.bind(arg)
	if err != nil {
		return nil, err
	}
	switch t := list.Type(); t.Kind {
	case types.Null:
		return expr.NewConstant(nil, types.ArrayOf(types.IntType)), nil
	case types.Array, types.Map, types.Multiset:
		return list, nil
	default:
		return nil, invalid(arg, "UNNEST needs an array or a map, not %s", t.Name())
	}
}

// addList makes node yield the elements of one more list.
func (b *binder) addList(node *plan.Unnest, list expr.Expr) {
	names := []string{"key", "value"}
	if list.Type().Kind == types.Array {
		names = []string{unnestCall}
	}
	node.Lists = append(node.Lists, list)
	for i, name := range names {
		column := b.newColumn(name, list.Type().Fields[i].Type.WithNotNull(false))
		b.descriptors[column.ID] = holdsBlob(column) && slices.ContainsFunc(expr.Columns(list), b.descriptors.has)
		node.Elements = append(node.Elements, column)
	}
}

// padUnnest makes node yield a row of NULLs for empty lists, by running a list of
// one element beside them.
func (b *binder) padUnnest(node *plan.Unnest) error {
	one, err := expr.NewCall("array", expr.NewConstant(true, types.BooleanType))
	if err == nil {
		b.addList(node, one)
	}
	return err
}

// unnestItem binds UNNEST in a select list.
func (b *exprBinder) unnestItem(e *sql.Call) (expr.Expr, error) {
	switch {
	case b.clause != "the select list":
		return nil, invalid(e, "UNNEST is not allowed in %s", b.clause)
	case len(e.Args) != 1 || e.Over != nil || e.Distinct || e.Filter != nil || e.OrderBy != nil || e.WithinGroup != nil:
		return nil, invalid(e, "UNNEST in a select list takes one array and nothing else")
	}
	list, err := b.unnestArgument(e.Args[0])
	if err != nil {
		return nil, err
	}
	if list.Type().Kind != types.Array {
		return nil, invalid(e, "UNNEST of a %s gives two columns, so it must be in FROM", list.Type().Kind)
	}
	return expr.Deferred(unnestCall, list.Type().Fields[0].Type.WithNotNull(false), list), nil
}

// attachUnnest runs the innermost UNNESTs of a node's expressions side by side below it.
func (b *binder) attachUnnest(node plan.Node) (found bool, err error) {
	input := node.Inputs()[0]
	unnest := &plan.Unnest{Unary: plan.Unary{Input: *input}}
	var index exprIndex
	for _, e := range node.Exprs() {
		*e = expr.Transform(*e, func(e expr.Expr) expr.Expr {
			call, ok := e.(*expr.Call)
			if !ok || call.Name != unnestCall || b.holdsDeferred(call.Args[0]) {
				return nil
			}
			list := call.Args[0]
			i := index.find(func(i int) bool { return expr.Equal(unnest.Lists[i], list) }, list)
			if i < 0 {
				i = len(unnest.Lists)
				index.add(i, list)
				b.addList(unnest, list)
			}
			return unnest.Elements[i]
		})
	}
	if unnest.Lists == nil {
		return false, nil
	}
	switch node.(type) {
	case *plan.Project, *plan.Aggregate:
		*input = unnest
		return true, nil
	}
	return false, errImpossible("the alias of an UNNEST in a condition or a window")
}
