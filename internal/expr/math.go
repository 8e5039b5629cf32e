package expr

import (
	"math"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

var mathFunctions = []function{
	{name: "abs", doc: "abs(number): the absolute value", bind: taking(1, 1, bindSign)},
	{
		name: "round", doc: "round(number[, digits]): rounds a half away from zero",
		bind: withDefault(2, NewConstant(int64(0), types.BigIntType), taking(2, 2, bindRound)),
	},
	{name: "floor", doc: "floor(number): rounds down", bind: roundingTowards(-1, math.Floor)},
	{name: "ceil", aliases: []string{"ceiling"}, doc: "ceil(number): rounds up", bind: roundingTowards(1, math.Ceil)},
	{
		name: "pow", aliases: []string{"power", "^"}, doc: "pow(x, y): x to the power y",
		bind: signature(types.DoubleType, try2(power), types.DoubleType, types.DoubleType),
	},
}

func power(x, y float64) (float64, error) {
	if x == 0 && y < 0 {
		return 0, errDivisionByZero
	}
	result := math.Pow(x, y)
	return result, overflowIf(math.IsInf(result, 0) && isFinite(x) && isFinite(y))
}

// viaWide binds a function of an exact number whose kernel takes and returns wide
// decimals, and casts its result to the given type.
func viaWide(c *Call, result *types.Type, newKernel kernelMaker, otherParams ...*types.Type) (Expr, error) {
	wide := types.DecimalOf(types.MaxDecimalPrecision, c.Args[0].Type().Scale)
	var err error
	if c.Args[0], err = coerce(c.Args[0], wide); err != nil {
		return nil, err
	}
	params := append([]*types.Type{wide}, otherParams...)
	e, err := signature(types.DecimalOf(types.MaxDecimalPrecision, result.Scale), newKernel, params...)(c)
	if err != nil {
		return nil, err
	}
	return Cast(e, result, false)
}

func roundingTowards(sign int, round func(float64) float64) binder {
	return taking(1, 1, func(c *Call) (Expr, error) {
		switch t := c.Args[0].Type(); t.Kind {
		case types.Float:
			return c.returning(types.FloatType, map1(func(f float32) float32 { return float32(round(float64(f))) }))
		case types.Decimal:
			return viaWide(c, types.DecimalOf(t.Precision, 0), map1(func(n types.Int128) types.Int128 {
				whole, fraction := types.Divide(n, types.Pow10(t.Scale))
				return whole.Add(types.Widen(int64(sign * types.Bit(fraction.Sign() == sign))))
			}))
		}
		return signature(types.DoubleType, map1(round), types.DoubleType)(c)
	})
}

func bindRound(c *Call) (Expr, error) {
	t := c.Args[0].Type().WithNotNull(false)
	switch {
	case t.Kind == types.Float:
		return signature(t, map2(roundFloat[float32]), t, types.BigIntType)(c)
	case t.Kind != types.Decimal && !t.IsInteger():
		return signature(types.DoubleType, map2(roundFloat[float64]), types.DoubleType, types.BigIntType)(c)
	}
	result := t
	if _, unknown := c.Args[1].(*Param); t.Scale > 0 && !unknown {
		digits, ok := c.Args[1].(*Constant)
		if !ok || !digits.typ.IsInteger() && digits.Value != nil {
			return nil, fault.Invalidf("the digits in round of a DECIMAL must be a constant integer")
		}
		scale, _ := digits.Value.(int64)
		result = types.DecimalOf(t.Precision, int(min(max(scale, 0), int64(t.Scale))))
	}
	round := func(n types.Int128, digits int64) (types.Int128, error) { return roundDecimal(n, t.Scale, digits) }
	return viaWide(c, result, try2(round), types.BigIntType)
}

// roundDecimal returns a value whose scale is digits, kept between 0 and scale.
func roundDecimal(n types.Int128, scale int, digits int64) (types.Int128, error) {
	switch {
	case digits >= int64(scale):
		return n, nil
	case digits < int64(scale-types.MaxDecimalPrecision):
		return types.Int128{}, nil
	}
	return multiplyWide(types.DivideRounding(n, types.Pow10(scale-int(digits))), types.Pow10(max(0, -int(digits))))
}

func roundFloat[T float](f T, digits int64) T {
	const pastDouble = 400
	unit := math.Pow10(int(min(math.Abs(float64(digits)), pastDouble)))
	if digits >= 0 {
		if rounded := T(math.Round(float64(f)*unit) / unit); isFinite(rounded) {
			return rounded
		}
		return f
	}
	if rounded := T(math.Round(float64(f)/unit) * unit); isFinite(rounded) || !isFinite(f) {
		return rounded
	}
	return 0
}
