package planner

import (
	"cmp"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// frame binds a window's frame. The default ends with the current row's last peer.
func (b *exprBinder) frame(spec *sql.Window, keys []plan.SortKey) (frame plan.Frame, err error) {
	written := spec.Frame
	if written == nil {
		return plan.Frame{Peers: true, Start: plan.Bound{Unbounded: true}, End: plan.Bound{Unbounded: len(keys) == 0}}, nil
	}
	frame.Peers = written.Unit != sql.FrameRows
	if frame.Start, err = b.frameBound(written.Unit, written.Start, keys); err == nil {
		frame.End, err = b.frameBound(written.Unit, written.End, keys)
	}
	return frame, err
}

func (b *exprBinder) frameBound(unit sql.FrameUnit, written sql.FrameBound, keys []plan.SortKey) (plan.Bound, error) {
	if written.Offset == nil {
		return plan.Bound{Unbounded: written.Kind != sql.CurrentRow}, nil
	}
	offset, err := b.expr(written.Offset)
	switch {
	case err != nil:
		return plan.Bound{}, err
	case len(expr.Columns(offset)) > 0 || b.holdsDeferred(offset) || holdsCall(offset, isParameter) || expr.Volatile(offset):
		return plan.Bound{}, unsupported(written.Offset, "a frame's offset that is not constant")
	case unit == sql.FrameRange:
		return b.rangeBound(written, offset, keys)
	}
	n, known, err := b.integer(written.Offset, offsetClause)
	if err == nil && !known && !b.describing() {
		err = invalid(written.Offset, "%s must not be NULL", offsetClause)
	}
	if written.Kind == sql.Preceding {
		n = -n
	}
	return plan.Bound{Offset: n}, err
}

const offsetClause = "a frame's offset"

func (b *exprBinder) rangeBound(written sql.FrameBound, offset expr.Expr, keys []plan.SortKey) (plan.Bound, error) {
	node := written.Offset
	if len(keys) != 1 {
		return plan.Bound{}, invalid(node, "RANGE with an offset needs exactly one ORDER BY key")
	}
	key, err := keys[0].Expr, error(nil)
	switch t := key.Type(); {
	case t.IsInteger() || t.Kind == types.Null: // so that a narrow key does not overflow at its ends
		key, err = expr.Cast(key, types.BigIntType, false)
	case !t.IsNumeric() && !t.IsTimestamp() && t.Kind != types.Date && t.Kind != types.Interval:
		return plan.Bound{}, unsupported(node, "RANGE with an offset over %s", t.Name())
	}
	if err == nil && offset.Type().IsText() && !key.Type().IsNumeric() {
		offset, err = expr.Cast(offset, types.IntervalType, false)
	}
	if err != nil {
		return plan.Bound{}, at(node, err)
	}
	op := "+"
	if written.Kind == sql.Preceding != keys[0].Order.Descending {
		op = "-"
	}
	limit, err := newCall(node, op, key, offset)
	if err != nil {
		return plan.Bound{}, err
	}
	b.infer(limit)
	both, err := expr.Unify(key, limit)
	if err == nil && !b.describing() {
		err = checkRangeOffset(offset)
	}
	if err != nil {
		return plan.Bound{}, at(node, err)
	}
	return plan.Bound{Key: both[0], Limit: both[1]}, nil
}

func checkRangeOffset(offset expr.Expr) (err error) {
	if offset.Type().Kind != types.Interval {
		offset, err = expr.Cast(offset, types.DoubleType, false)
	}
	var value types.Value
	if err == nil {
		value, err = expr.Value(offset)
	}
	switch n := value.(type) {
	case nil:
		return cmp.Or(err, fault.Invalidf("%s must not be NULL", offsetClause))
	case float64:
		if n >= 0 {
			return nil
		}
	case types.Int128:
		if n.Sign() >= 0 {
			return nil
		}
	}
	return fault.Invalidf("%s must not be negative", offsetClause)
}

func sameFrame(a, b plan.Frame) bool {
	same := func(a, b plan.Bound) bool {
		return a.Unbounded == b.Unbounded && a.Offset == b.Offset && (a.Limit == b.Limit || expr.Equal(a.Limit, b.Limit))
	}
	return a.Peers == b.Peers && same(a.Start, b.Start) && same(a.End, b.End)
}
