package evolve

import (
	"math"
	"strconv"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func isNumber(t *types.Type) bool { return t.IsNumeric() || t.Kind == types.Boolean }

func betweenNumbers(from, to *types.Type) (Func, error) {
	switch {
	case to.Kind == types.Boolean && !from.IsInteger():
		return nil, errNoCast(from, to)
	case to.Kind == types.Decimal && from.IsFloating():
		return floatToDecimal(to)
	case to.Kind == types.Decimal, to.Kind == types.Boolean, from.Kind == types.Boolean,
		from.IsInteger() && to.IsFloating(), Widens(from, to):
		return sqlCast(from, to)
	case from.Kind == types.Decimal && to.IsInteger():
		return rowByRow(to, decimalToInteger), nil
	case from.Kind == types.Decimal:
		return rowByRow(to, decimalToFloat), nil
	case from.IsInteger():
		return rowByRow(to, func(dst, src *vector.Vector, i int) error {
			appendInt(dst, src.Int(i))
			return nil
		}), nil
	}
	return rowByRow(to, fromFloat), nil
}

// sqlCast serves where SQL and Java agree. A value that does not fit becomes NULL, or an error if it cannot be.
func sqlCast(from, to *types.Type) (Func, error) {
	lookup := cast.LookupTry
	if to.NotNull {
		lookup = cast.Lookup
	}
	f, err := lookup(from, to)
	return Func(f), err
}

func floatAt(v *vector.Vector, i int) float64 {
	if v.Type.Kind == types.Float {
		return float64(vector.As[float32](v.Data)[i])
	}
	return vector.As[float64](v.Data)[i]
}

func unscaledAt(v *vector.Vector, i int) types.Int128 {
	if v.Type.Layout() == types.Int128s {
		return vector.As[types.Int128](v.Data)[i]
	}
	return types.Widen(v.Int(i))
}

// fromFloat saturates at BIGINT or INT, and wraps from there to a narrower integer.
func fromFloat(dst, src *vector.Vector, i int) error {
	most := int64(math.MaxInt32)
	if dst.Type.Kind == types.BigInt {
		most = math.MaxInt64
	}
	switch f := floatAt(src, i); {
	case dst.Type.IsFloating():
		appendFloat(dst, f)
	case math.IsNaN(f):
		appendInt(dst, 0)
	case f >= float64(most):
		appendInt(dst, most)
	case f <= float64(-most-1):
		appendInt(dst, -most-1)
	default:
		appendInt(dst, int64(f))
	}
	return nil
}

// floatToDecimal rounds the digits that spell the value as a DOUBLE, not the value itself.
func floatToDecimal(to *types.Type) (Func, error) {
	var buffer []byte
	spell := rowByRow(types.StringType, func(dst, src *vector.Vector, i int) error {
		buffer = strconv.AppendFloat(buffer[:0], floatAt(src, i), 'e', -1, 64)
		dst.AppendBytes(buffer)
		return nil
	})
	parse, err := textToDecimal(to)
	return chain(spell, parse), err
}

func decimalToInteger(dst, src *vector.Vector, i int) error {
	whole, _ := types.Divide(unscaledAt(src, i), types.Pow10(src.Type.Scale))
	appendInt(dst, int64(whole.LowBits()))
	return nil
}

func decimalToFloat(dst, src *vector.Vector, i int) error {
	if src.Type.Layout() == types.Int64s {
		appendFloat(dst, float64(src.Int(i))/math.Pow10(src.Type.Scale))
		return nil
	}
	var buffer [types.MaxDecimalPrecision + 3]byte
	f, err := strconv.ParseFloat(string(src.Type.AppendDecimal(buffer[:0], unscaledAt(src, i))), 64)
	appendFloat(dst, f)
	return err
}
