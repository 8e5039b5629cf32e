package planner

import (
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
)

// MaxWindows is the most different pairs of PARTITION BY and ORDER BY in a SELECT,
// each of which sorts its rows.
const MaxWindows = 256

// windowing builds the Windows of a SELECT. As with aggregates, a column stands
// for each call.
type windowing struct {
	named   []sql.NamedWindow // with their bases filled in
	windows []*window
	columns columnSet
}

type window struct {
	plan.Window
	node  sql.Node // its first call
	index exprIndex
}

// uses reports whether e holds a window function.
func (w *windowing) uses(e expr.Expr) bool {
	return len(w.columns) > 0 && slices.ContainsFunc(expr.Columns(e), w.columns.has)
}

func (w *windowing) define(sel *sql.Select) error {
	if len(sel.Windows) > MaxWindows {
		return errManyWindows(sel)
	}
	for _, named := range sel.Windows {
		if slices.ContainsFunc(w.named, func(other sql.NamedWindow) bool { return other.Name.Name == named.Name.Name }) {
			return invalid(named.Name, "window %q is defined twice", named.Name.Name)
		}
		spec, err := w.resolve(named.Window)
		if err != nil {
			return err
		}
		w.named = append(w.named, sql.NamedWindow{Name: named.Name, Window: spec})
	}
	return nil
}

func errManyWindows(node sql.Node) error {
	return at(node, fault.New(fault.Limit, "a SELECT has more than %d different windows", MaxWindows))
}

// resolve adds to a window the clauses of the named one that it extends.
func (w *windowing) resolve(spec *sql.Window) (*sql.Window, error) {
	name := spec.Base.Name
	if name == "" {
		return spec, nil
	}
	nameOf := func(named sql.NamedWindow) string { return named.Name.Name }
	found := matching(w.named, name, nameOf)
	if len(found) == 0 {
		return nil, invalid(spec.Base, "window %q not found%s", name, fault.Suggest(name, plan.Map(w.named, nameOf)))
	}
	whole := *found[0].Window
	switch {
	case len(found) > 1:
		return nil, invalid(spec.Base, "window %q is ambiguous", name)
	case spec.PartitionBy != nil && whole.PartitionBy != nil, spec.OrderBy != nil && whole.OrderBy != nil,
		spec.Frame != nil && whole.Frame != nil:
		return nil, invalid(spec, "a window cannot replace a clause of window %q", name)
	}
	whole.PartitionBy = slices.Concat(whole.PartitionBy, spec.PartitionBy)
	whole.OrderBy = slices.Concat(whole.OrderBy, spec.OrderBy)
	whole.Frame = cmp.Or(whole.Frame, spec.Frame)
	return &whole, nil
}

// window returns the column that holds the result of a call with OVER.
func (b *exprBinder) window(e *sql.Call) (expr.Expr, error) {
	if b.windowing == nil {
		return nil, invalid(e, "the window function %s() is not allowed in %s", e.Name, b.clause)
	}
	spec, err := b.windowing.resolve(e.Over)
	if err != nil {
		return nil, err
	}
	inner := *b
	inner.clause, inner.windowing = "another window function", nil
	var f plan.WindowFunction
	if f.Call, err = inner.windowCall(e); err != nil {
		return nil, err
	}
	w := &window{node: e}
	for _, written := range spec.PartitionBy {
		key, err := inner.comparable(written, "PARTITION BY")
		if err != nil {
			return nil, err
		}
		w.PartitionBy = append(w.PartitionBy, key)
	}
	if w.OrderBy, err = inner.sortKeys(spec.OrderBy); err != nil {
		return nil, err
	}
	frame, err := inner.frame(spec, w.OrderBy)
	if err != nil {
		return nil, err
	}
	if f.Call.Framed() {
		f.Frame = frame
	}
	return b.addWindow(w, f)
}

func (b *exprBinder) windowCall(e *sql.Call) (*expr.WindowCall, error) {
	name := e.Name
	if e.IgnoreNulls && (name == "first" || name == "last") && !e.Distinct && e.Filter == nil && e.OrderBy == nil {
		name += "_value"
	}
	if expr.IsAggregate(name) {
		if e.IgnoreNulls {
			return nil, invalid(e, "%s() does not take IGNORE NULLS", name)
		}
		aggregate, err := b.aggregateCall(e)
		if err != nil {
			return nil, err
		}
		call, err := aggregate.Over()
		return call, at(e, err)
	}
	args, err := b.list(e.Args)
	if err != nil {
		return nil, err
	}
	call, err := expr.NewWindowCall(name, e.IgnoreNulls, args...)
	if err != nil {
		return nil, at(e, err)
	}
	b.infer(call.Args()...)
	return call, nil
}

// addWindow puts f in the node that has w's keys, unless it is there already.
func (b *exprBinder) addWindow(w *window, f plan.WindowFunction) (expr.Expr, error) {
	all := b.windowing
	if i := slices.IndexFunc(all.windows, w.sameKeys); i >= 0 {
		w = all.windows[i]
	} else if all.windows = append(all.windows, w); len(all.windows) > MaxWindows {
		return nil, errManyWindows(w.node)
	}
	same := func(i int) bool { return w.Functions[i].Call.Equal(f.Call) && sameFrame(w.Functions[i].Frame, f.Frame) }
	if i := w.index.find(same, f.Call.Args()...); i >= 0 {
		return w.Functions[i].Column, nil
	}
	f.Column = b.newColumn(f.Call.String(), f.Call.Type())
	if holdsBlob(f.Column) {
		b.descriptors[f.Column.ID] = slices.ContainsFunc(expr.Columns(f.Call.Args()...), b.descriptors.has)
	}
	w.index.add(len(w.Functions), f.Call.Args()...)
	w.Functions = append(w.Functions, f)
	all.columns.add(f.Column)
	return f.Column, checkWidth(w.node, "the list of window functions", len(all.columns))
}

func (w *window) sameKeys(other *window) bool {
	return slices.EqualFunc(w.PartitionBy, other.PartitionBy, expr.Equal) &&
		slices.EqualFunc(w.OrderBy, other.OrderBy, func(a, b plan.SortKey) bool {
			return a.Order == b.Order && expr.Equal(a.Expr, b.Expr)
		})
}

// planWindow puts w on input. A Window reads its keys more than once, so the ones
// that may differ each time are computed below it.
func (b *binder) planWindow(w *window, input plan.Node) plan.Node {
	var once plan.Definitions
	keys := slices.Concat(w.PartitionBy, plan.Map(w.OrderBy, func(k plan.SortKey) expr.Expr { return k.Expr }))
	for _, key := range keys {
		if expr.Volatile(key) {
			once = append(once, b.define(key.String(), key))
		}
	}
	for _, d := range once {
		for _, e := range w.Exprs() {
			*e = expr.Transform(*e, func(e expr.Expr) expr.Expr {
				if expr.Equal(e, d.Expr) {
					return d.Column
				}
				return nil
			})
		}
	}
	w.Input = withColumns(input, once...)
	return &w.Window
}
