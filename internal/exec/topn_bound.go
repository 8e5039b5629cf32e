package exec

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// topBound is the earliest row that some worker of a top-N has found to be its n-th. No row
// that sorts after it is needed, so a scan below can drop it before decoding its other columns.
type topBound struct {
	sort *plan.Sort
	keys []*expr.Column // the first keys, as far as they are columns that SQL's operators order
	scan *plan.Scan     // that reads the first of them, or nil

	mu     sync.Mutex
	key    []byte
	values atomic.Pointer[[]types.Value] // of keys
}

func newTopBound(sort *plan.Sort) *topBound {
	t := &topBound{sort: sort}
	for _, key := range sort.Keys {
		column, ok := key.Expr.(*expr.Column)
		if !ok || key.Order.SignedZero || !hasPlainOrder(column.Type()) {
			break
		}
		t.keys = append(t.keys, column)
	}
	if len(t.keys) > 0 {
		t.scan = scanOf(t.keys[0], sort.Input)
	}
	return t
}

func hasPlainOrder(t *types.Type) bool {
	return t.Layout().IsInt() || t.IsFloating() || t.Layout() == types.Strings && t.Kind != types.Blob && t.Spelling == ""
}

// scanOf returns the scan from which a column comes through steps that take each row alone.
func scanOf(column *expr.Column, node plan.Node) *plan.Scan {
	switch node := node.(type) {
	case *plan.Scan:
		if slices.Contains(plan.IDs(node.Columns()), column.ID) {
			return node
		}
	case *plan.Filter:
		return scanOf(column, node.Input)
	case *plan.Project:
		if slices.ContainsFunc(node.Definitions, func(d plan.Definition) bool { return d.Column.ID == column.ID && d.Passes() }) {
			return scanOf(column, node.Input)
		}
	}
	return nil
}

// wantsLatest reports whether the rows that were written last are likely to be the first n.
func (t *topBound) wantsLatest() bool {
	first := t.keys[0].Type()
	return t.sort.Keys[0].Order.Descending && (first.Kind == types.Date || first.IsTimestamp())
}

// offer takes a worker's n-th row and its sort key.
func (t *topBound) offer(key []byte, rows *vector.Batch, row int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.key == nil || bytes.Compare(key, t.key) < 0 {
		t.key = append(t.key[:0], key...)
		layout := plan.IDs(t.sort.Input.Columns())
		values := plan.Map(t.keys, func(c *expr.Column) types.Value { return rows.Columns[slices.Index(layout, c.ID)].Value(row) })
		t.values.Store(&values)
	}
}

// condition holds for all rows whose keys from the i-th on may come before values. It is nil if any may.
func (t *topBound) condition(values []types.Value, i int) (_ expr.Expr, err error) {
	if i == len(values) || values[i] == nil {
		return nil, nil
	}
	rest, err := t.condition(values, i+1)
	call := func(name string, args ...expr.Expr) (e expr.Expr) {
		if err == nil {
			e, err = expr.NewCall(name, args...)
		}
		return e
	}
	column, order, before := t.keys[i], t.sort.Keys[i].Order, "<"
	if order.Descending {
		before = ">"
	}
	value := expr.NewConstant(values[i], column.Type())
	passes := call(before, column, value)
	if rest != nil {
		passes = call("or", passes, call("and", call("=", column, value), rest))
	} else if i+1 < len(t.sort.Keys) {
		passes = call(before+"=", column, value)
	}
	if order.NullsFirst {
		passes = call("or", passes, call("is null", column))
	}
	return passes, err
}

// boundFilter is one worker's scan.Filter by the first keys of a topBound.
type boundFilter struct {
	bound  *topBound
	keys   int
	layout []expr.ColumnID

	values *[]types.Value  // that test was made for
	test   *expr.Evaluator // nil while all rows pass
	all    []int32
}

func (f *boundFilter) Columns() []int {
	return plan.Map(f.bound.keys[:f.keys], func(c *expr.Column) int { return slices.Index(f.layout, c.ID) })
}

func (f *boundFilter) Select(b *vector.Batch) ([]int32, error) {
	if values := f.bound.values.Load(); values != f.values {
		f.values = values
		if condition, err := f.bound.condition((*values)[:f.keys], 0); err != nil {
			return nil, err
		} else if condition != nil {
			f.test = expr.Compile(condition, f.layout)
		}
	}
	if f.test == nil {
		return sequence(&f.all, b.Len), nil
	}
	return f.test.Select(b)
}
