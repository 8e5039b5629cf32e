package expr

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var comparisonFunctions = []function{
	{name: "=", doc: "a = b, of comparable types", bind: taking(2, 2, bindComparison)},
	{name: "<>", doc: "a <> b, of comparable types", bind: taking(2, 2, bindComparison)},
	{name: "<", doc: "a < b, of comparable types", bind: taking(2, 2, bindComparison)},
	{name: "<=", doc: "a <= b, of comparable types", bind: taking(2, 2, bindComparison)},
	{name: ">", doc: "a > b, of comparable types", bind: taking(2, 2, bindComparison)},
	{name: ">=", doc: "a >= b, of comparable types", bind: taking(2, 2, bindComparison)},
	{name: "is distinct from", doc: "a IS DISTINCT FROM b: NULL equals NULL", bind: taking(2, 2, bindDistinct)},
	{name: "is not distinct from", doc: "a IS NOT DISTINCT FROM b: NULL equals NULL", bind: taking(2, 2, bindDistinct)},
	{name: "between", doc: "a BETWEEN low AND high: includes both ends", bind: taking(3, 3, bindBetween)},
	{name: "in", doc: "a IN (b, ...): equals any of them", bind: taking(2, many, bindIn)},
}

// comparison is an operator as one of three tests, perhaps negated. In these
// terms a NaN in a column compares rightly with any other constant.
type comparison struct {
	test    test
	negated bool
	mirror  string // the operator with its operands swapped
}

type test uint8

const (
	equal test = iota
	less
	lessOrEqual
)

var comparisons = map[string]comparison{
	"=": {equal, false, "="}, "<>": {equal, true, "<>"},
	"<": {less, false, ">"}, ">=": {less, true, "<="},
	"<=": {lessOrEqual, false, ">="}, ">": {lessOrEqual, true, "<"},
}

// holds applies the operator to the result of a three-way comparison.
func (op comparison) holds(order int) bool {
	return (order == 0 && op.test != less || order < 0 && op.test != equal) != op.negated
}

func bindComparison(c *Call) (Expr, error) {
	if c.constantLast() {
		c.Name = comparisons[c.Name].mirror
	}
	op := comparisons[c.Name]
	if err := c.makeComparable(op.test == equal); err != nil {
		return nil, err
	}
	return c.returning(types.BooleanType, comparisonKernel(op, c.Args[0].Type()))
}

// constantLast swaps the operands if only the first is a constant.
func (c *Call) constantLast() (swapped bool) {
	if swapped = isConstant(c.Args[0]) && !isConstant(c.Args[1]); swapped {
		slices.Reverse(c.Args)
	}
	return swapped
}

// makeComparable gives both operands one layout and meaning, and if it can
// leaves the first as it is. Only equality reads a column of text as another type.
func (c *Call) makeComparable(equality bool) (err error) {
	if constant, ok := c.Args[1].(*Constant); ok && !isOpen(c.Args[0]) {
		if c.Args[1], ok, err = narrow(constant, c.Args[0].Type()); ok || err != nil {
			return err
		}
	}
	t, err := commonType(c.Args)
	if err != nil {
		text := slices.IndexFunc(c.Args, func(e Expr) bool { return e.Type().IsText() })
		if !equality || text < 0 {
			return fault.Invalidf("cannot compare %s with %s; add a CAST", c.Args[0].Type().Name(), c.Args[1].Type().Name())
		}
		t = c.Args[1-text].Type().WithNotNull(false)
	}
	for i, arg := range c.Args {
		if isOpen(arg) || !cast.SameValues(arg.Type(), t) {
			if c.Args[i], err = coerce(arg, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// narrow brings a constant to the type of the column that it is compared with, if
// that changes no answer. Otherwise it returns a constant to use in c's place.
func narrow(c *Constant, t *types.Type) (_ *Constant, ok bool, err error) {
	t = unbounded(t)
	if text, isText := constantText(c); isText && !t.IsText() && t.Kind != types.Null {
		parsed := t
		if t.IsTimestamp() { // rounding to the column's precision would change answers
			parsed = &types.Type{Kind: t.Kind, Precision: max(t.Precision, 6)}
		}
		value, err := cast.Value(text, types.StringType, parsed)
		if err != nil {
			return nil, false, err
		}
		c = NewConstant(value, parsed)
	}
	common, ok := cast.Common(c.typ, t)
	switch {
	case !ok || t.Kind == types.Null:
		return c, false, nil
	case c.Value == nil || c.fits(t) || cast.SameValues(c.typ, t):
		return NewConstant(c.Value, t), true, nil
	}
	if value, err := cast.Value(c.Value, c.typ, common); err == nil {
		if near, exact := nearest(value, common, t); exact {
			return NewConstant(near, t), true, nil
		}
	}
	return c, false, nil
}

// nearest serves comparing a column, cast to the type wide, with a value. It
// returns a value of the column's type that has no other between itself and the
// given one, or nil, and whether the two are equal.
func nearest(value types.Value, wide, column *types.Type) (near types.Value, exact bool) {
	if column.IsNested() || !cast.Widens(column, wide) && !keepsNeighboursApart(value, wide, column) {
		return nil, false
	}
	near, err := cast.Value(value, wide, column)
	if err != nil {
		return nil, false
	}
	back, err := cast.Value(near, column, wide)
	if err != nil {
		return nil, false
	}
	return near, types.Compare(back, value) == 0
}

// keepsNeighboursApart reports whether a float is small enough that the integers
// or decimals around it all become different floats.
func keepsNeighboursApart(value types.Value, wide, column *types.Type) bool {
	const floatDigits, doubleDigits = 6, 15
	if !wide.IsFloating() || !column.IsInteger() && column.Kind != types.Decimal {
		return false
	}
	digits := doubleDigits
	if wide.Kind == types.Float {
		digits = floatDigits
	}
	return math.Abs(value.(float64)) < math.Pow10(digits-column.Scale)
}

func comparisonKernel(op comparison, t *types.Type) kernelMaker {
	if t.Kind == types.Interval { // by length alone, so that a day equals 24 hours
		return map2(func(a, b types.Int128) bool { return op.holds(cmp.Compare(a.HighBits(), b.HighBits())) })
	}
	switch t.Layout() {
	case types.Bools, types.Int8s:
		return orderedKernel[int8](op)
	case types.Int16s:
		return orderedKernel[int16](op)
	case types.Int32s:
		return orderedKernel[int32](op)
	case types.Int64s:
		return orderedKernel[int64](op)
	case types.Float32s:
		return orderedKernel[float32](op)
	case types.Float64s:
		return orderedKernel[float64](op)
	case types.Strings:
		return orderedKernel[string](op)
	case types.Int128s:
		return map2(func(a, b types.Int128) bool { return op.holds(a.Cmp(b)) })
	}
	return func(result *types.Type) kernel {
		var a, b vector.Keys
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			encode(&a, args[0])
			encode(&b, args[1])
			flags, sa, sb := vector.Extend[bool](out, n), stride(a.Len()), stride(b.Len())
			for i := range flags {
				flags[i] = op.holds(bytes.Compare(a.At(i&sa), b.At(i&sb)))
			}
			return nil
		})
	}
}

// encode makes keys the values of v, as bytes that compare as they do.
func encode(keys *vector.Keys, v *vector.Vector) {
	keys.Reset()
	keys.Append([]*vector.Vector{v}, []vector.Order{{}})
}

type ordered interface{ integer | float | string }

func isNaN[T comparable](x T) bool { return x != x }

// before is SQL's order, in which NaN is the greatest.
func before[T ordered](a, b T) bool { return a < b || isNaN(b) && !isNaN(a) }

func orderedKernel[T ordered](op comparison) kernelMaker {
	return loop2(func(out []bool, a, b []T) error {
		negated := op.negated
		switch {
		case len(b) == 1 && !isNaN(b[0]):
			compareWithConstant(out, a, b[0], op.test)
		case op.test == equal:
			markSame(out, a, b)
		case op.test == less:
			markBefore(out, a, b)
		default:
			markBefore(out, b, a)
			negated = !negated
		}
		if negated {
			invert(out)
		}
		return nil
	})
}

func compareWithConstant[T ordered](out []bool, a []T, constant T, test test) {
	out = out[:len(a)]
	switch test {
	case equal:
		for i, x := range a {
			out[i] = x == constant
		}
	case less:
		for i, x := range a {
			out[i] = x < constant
		}
	default:
		for i, x := range a {
			out[i] = x <= constant
		}
	}
}

func markSame[T ordered](out []bool, a, b []T) {
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		x, y := a[i&sa], b[i&sb]
		if out[i] = x == y; isNaN(y) {
			out[i] = isNaN(x)
		}
	}
}

func markBefore[T ordered](out []bool, a, b []T) {
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		x, y := a[i&sa], b[i&sb]
		if out[i] = x < y; isNaN(y) {
			out[i] = !isNaN(x)
		}
	}
}

func bindDistinct(c *Call) (Expr, error) {
	c.constantLast()
	if err := c.makeComparable(true); err != nil {
		return nil, err
	}
	distinct := c.Name == "is distinct from"
	newEqual := comparisonKernel(comparisons["="], c.Args[0].Type())
	return c.returningForNulls(types.BooleanType, func(result *types.Type) kernel {
		isEqual := newEqual(result)
		return func(args []*vector.Vector, n int) (*vector.Vector, error) {
			out, err := isEqual(args, n)
			flags := vector.Values[bool](out)
			for i, same := range flags {
				if a, b := args[0].IsNull(i), args[1].IsNull(i); a || b {
					same = a == b
				}
				flags[i] = same != distinct
			}
			return out, err
		}
	})
}

func bindBetween(c *Call) (Expr, error) {
	low, err := NewCall(">=", c.Args[0], c.Args[1])
	if err != nil {
		return nil, err
	}
	high, err := NewCall("<=", c.Args[0], c.Args[2])
	if err != nil {
		return nil, err
	}
	return NewCall("and", low, high)
}
