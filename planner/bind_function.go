package planner

import (
	"math"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// tableFunc binds a function in FROM.
func (b *binder) tableFunc(f *sql.TableFunc) (node plan.Node, _ *scope, err error) {
	if err := b.countTable(f); err != nil {
		return nil, nil, err
	}
	var columns []*expr.Column
	name := strings.ToLower(f.Name.String())
	if f.Named != nil && name != followCall {
		return nil, nil, unsupported(f.Named[0].Name, "a named argument (=>) of %s", f.Name.String())
	}
	if function, ok := incrementalFunctions[name]; ok {
		return b.incremental(f, name, function)
	}
	switch name {
	case followCall:
		return b.follow(f)
	case unnestCall:
		node, columns, err = b.unnestTable(f)
	case "range", "generate_series":
		node, columns, err = b.series(f, name)
	default:
		err = unsupported(f, "table function %s", f.Name.String())
	}
	if err != nil {
		return nil, nil, err
	}
	results := plan.Map(columns, func(c *expr.Column) plan.Result { return plan.Result{Name: c.Name, Column: c} })
	alias := f.Alias
	// As in DuckDB, an alias without columns is also a second name of the first column.
	namesColumn := alias.Name.Name != "" && alias.Columns == nil && columns[0].Name == name &&
		(name != unnestCall || len(f.Args) == 1) && folded(alias.Name.Name) != name
	if namesColumn {
		alias.Columns = []sql.Ident{alias.Name}
	}
	s, err := newScope(results, nil, alias)
	if namesColumn {
		s.addHidden(results[:1])
	}
	return node, s, err
}

// series binds range, which stops before its end, or generate_series, which
// includes it. Anything but constant integers goes to the function of that name
// that returns an array.
func (b *binder) series(f *sql.TableFunc, name string) (plan.Node, []*expr.Column, error) {
	if len(f.Args) < 1 || len(f.Args) > 3 {
		return nil, nil, invalid(f, "%s takes (end) or (start, end[, step])", name)
	}
	args, err := b.in(&scope{}, name).list(f.Args)
	if err != nil {
		return nil, nil, err
	}
	if f.Ordinality || slices.ContainsFunc(args, needsArray) {
		return b.seriesOfArray(f, name)
	}
	var bounds []int64
	for _, arg := range args {
		typed, err := expr.Cast(arg, types.BigIntType, false)
		if err != nil {
			return nil, nil, at(f, err)
		}
		b.infer(typed)
		if constant, ok := typed.(*expr.Constant); ok && constant.Value != nil {
			bounds = append(bounds, constant.Value.(int64))
		}
	}
	node := &plan.Range{Column: b.newColumn(name, types.BigIntType), Step: 1}
	if len(bounds) == len(args) { // a NULL gives no rows
		err = at(f, fillRange(node, bounds, name != "range"))
	}
	return node, node.Columns(), err
}

func needsArray(arg expr.Expr) bool {
	switch arg := arg.(type) {
	case *expr.Param:
		return false
	case *expr.Constant:
		return !arg.Type().IsInteger() && arg.Type().Kind != types.Null
	}
	return true
}

func (b *binder) seriesOfArray(f *sql.TableFunc, name string) (plan.Node, []*expr.Column, error) {
	array := &sql.Call{Pos: f.Pos, Name: name, Args: f.Args}
	node, columns, err := b.unnestTable(&sql.TableFunc{Pos: f.Pos, Ordinality: f.Ordinality, Args: []sql.Expr{array}})
	if err == nil {
		columns[0].Name = name
	}
	return node, columns, err
}

func fillRange(node *plan.Range, bounds []int64, includesEnd bool) error {
	end := bounds[0]
	if len(bounds) > 1 {
		node.Start, end = bounds[0], bounds[1]
	}
	if len(bounds) > 2 {
		node.Step = bounds[2]
	}
	if node.Step == 0 {
		return fault.Invalidf("the step must not be 0")
	}
	// Unsigned, the distance between any two BIGINTs fits.
	distance, step := uint64(end)-uint64(node.Start), uint64(node.Step)
	if node.Step < 0 {
		distance, step = -distance, -step
	}
	if distance == 0 && !includesEnd || distance != 0 && (end > node.Start) != (node.Step > 0) {
		return nil
	}
	if !includesEnd {
		distance--
	}
	if distance/step >= math.MaxInt64 {
		return fault.New(fault.Limit, "the series has more than %d rows", int64(math.MaxInt64))
	}
	node.Count = int64(distance/step) + 1
	return nil
}
