package expr

import (
	"math"
	"math/rand/v2"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var mathFunctions = []function{
	{name: "abs", doc: "abs(number): the absolute value", bind: taking(1, 1, bindSign)},
	{
		name: "round", doc: "round(number[, digits]): rounds a half away from zero",
		bind: rounding(rounder{whole: math.Round, divide: types.DivideRounding, nearest: true}),
	},
	{
		name: "trunc", aliases: []string{"truncate"}, doc: "trunc(number[, digits]): rounds towards zero",
		bind: rounding(rounder{whole: math.Trunc, divide: func(n, d types.Int128) types.Int128 {
			whole, _ := types.Divide(n, d)
			return whole
		}}),
	},
	{name: "floor", doc: "floor(number): rounds down", bind: roundingTowards(-1, math.Floor)},
	{name: "ceil", aliases: []string{"ceiling"}, doc: "ceil(number): rounds up", bind: roundingTowards(1, math.Ceil)},
	{
		name: "pow", aliases: []string{"power", "^"}, doc: "pow(x, y): x to the power y",
		bind: signature(types.DoubleType, try2(power), types.DoubleType, types.DoubleType),
	},
	{
		name: "sign", doc: "sign(number): -1, 0 or 1", total: true,
		bind: ofDouble(types.TinyIntType, func(x float64) int8 { return int8(types.Bit(x > 0) - types.Bit(x < 0)) }),
	},
	realFunction("sqrt", "the square root", math.Sqrt),
	realFunction("cbrt", "the cube root", math.Cbrt),
	growingFunction("exp", "e to the power x", math.Exp),
	realFunction("ln", "the natural logarithm", math.Log),
	realFunction("log2", "the logarithm to base 2", math.Log2),
	realFunction("log10", "the logarithm to base 10", log10),
	{name: "log", doc: "log([base, ]x): the logarithm, to base 10 unless one is given", bind: firstOf(
		ofDouble(types.DoubleType, log10),
		signature(types.DoubleType, try2(func(base, x float64) (float64, error) {
			if base == 1 {
				return 0, errDivisionByZero
			}
			return log10(x) / log10(base), nil
		}), types.DoubleType, types.DoubleType),
	)},
	realFunction("sin", "the sine of radians", math.Sin),
	realFunction("cos", "the cosine of radians", math.Cos),
	realFunction("tan", "the tangent of radians", math.Tan),
	growingFunction("cot", "the cotangent of radians", func(x float64) float64 { return 1 / math.Tan(x) }),
	realFunction("asin", "the inverse sine", math.Asin),
	realFunction("acos", "the inverse cosine", math.Acos),
	realFunction("atan", "the inverse tangent", math.Atan),
	{
		name: "atan2", doc: "atan2(y, x): the angle of that point", total: true,
		bind: signature(types.DoubleType, map2(math.Atan2), types.DoubleType, types.DoubleType),
	},
	growingFunction("sinh", "the hyperbolic sine", math.Sinh),
	growingFunction("cosh", "the hyperbolic cosine", math.Cosh),
	realFunction("tanh", "the hyperbolic tangent", math.Tanh),
	growingFunction("degrees", "radians as degrees", func(x float64) float64 { return x * (180 / math.Pi) }),
	realFunction("radians", "degrees as radians", func(x float64) float64 { return x * (math.Pi / 180) }),
	{name: "pi", doc: "pi(): 3.14159...", bind: taking(0, 0, func(*Call) (Expr, error) {
		return NewConstant(math.Pi, types.DoubleType), nil
	})},
	{name: "isnan", doc: "isnan(x): x is NaN", total: true, bind: ofDouble(types.BooleanType, math.IsNaN)},
	{
		name: "isinf", doc: "isinf(x): x is infinite", total: true,
		bind: ofDouble(types.BooleanType, func(x float64) bool { return math.IsInf(x, 0) }),
	},
	{name: "isfinite", doc: "isfinite(x): x is neither", total: true, bind: ofDouble(types.BooleanType, isFinite[float64])},
	{
		name: "random", aliases: []string{"rand"}, doc: "random(): a number from 0 up to but not including 1",
		total: true, volatile: true,
		bind: signature(types.DoubleType, stateless(func(out *vector.Vector, _ []*vector.Vector, n int) error {
			values := vector.Extend[float64](out, n)
			for i := range values {
				values[i] = rand.Float64()
			}
			return nil
		})),
	},
}

func ofDouble[R vector.Fixed](result *types.Type, f func(float64) R) binder {
	return signature(result, map1(f), types.DoubleType)
}

// realFunction gives NaN or an infinity outside its domain.
func realFunction(name, doc string, f func(float64) float64) function {
	return function{name: name, doc: name + "(x): " + doc, total: true, bind: ofDouble(types.DoubleType, f)}
}

// growingFunction may overflow.
func growingFunction(name, doc string, f func(float64) float64) function {
	checked := try1(func(x float64) (float64, error) {
		y := f(x)
		return y, overflowIf(math.IsInf(y, 0) && isFinite(x))
	})
	return function{name: name, doc: name + "(x): " + doc, bind: signature(types.DoubleType, checked, types.DoubleType)}
}

// log10 is exact at powers of ten, where Go's may fall short and floor(log10(x)) would show it.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); math.Abs(y-whole) < 1e-9 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func power(x, y float64) (float64, error) {
	if x == 0 && y < 0 {
		return 0, errDivisionByZero
	}
	result := x * x
	if y != 2 {
		result = math.Pow(x, y)
	}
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
			if t.Layout() == types.Int64s {
				unit := types.ShortPow10(t.Scale)
				return c.returning(types.DecimalOf(t.Precision, 0), map1(func(n int64) int64 {
					return n/unit + int64(sign*types.Bit(n%unit*int64(sign) > 0))
				}))
			}
			return viaWide(c, types.DecimalOf(t.Precision, 0), map1(func(n types.Int128) types.Int128 {
				whole, fraction := types.Divide(n, types.Pow10(t.Scale))
				return whole.Add(types.Widen(int64(sign * types.Bit(fraction.Sign() == sign))))
			}))
		}
		return signature(types.DoubleType, map1(round), types.DoubleType)(c)
	})
}

// rounder rounds floats to whole numbers, and quotients of decimals likewise.
type rounder struct {
	whole   func(float64) float64
	divide  func(n, d types.Int128) types.Int128
	nearest bool
}

func rounding(r rounder) binder { return withDefault(2, bigInt(0), taking(2, 2, r.bind)) }

func (r rounder) bind(c *Call) (Expr, error) {
	t := c.Args[0].Type().WithNotNull(false)
	switch {
	case t.Kind == types.Float:
		return signature(t, map2(roundFloat[float32](r)), t, types.BigIntType)(c)
	case t.Kind != types.Decimal && !t.IsInteger():
		return signature(types.DoubleType, map2(roundFloat[float64](r)), types.DoubleType, types.BigIntType)(c)
	}
	result := t
	if _, unknown := c.Args[1].(*Param); t.Scale > 0 && !unknown {
		digits, ok := c.Args[1].(*Constant)
		if !ok || !digits.typ.IsInteger() && digits.Value != nil {
			return nil, fault.Invalidf("the digits in %s of a DECIMAL must be a constant integer", c.Name)
		}
		scale, _ := digits.Value.(int64)
		result = types.DecimalOf(t.Precision, int(min(max(scale, 0), int64(t.Scale))))
		if r.nearest && digits.Value != nil && scale >= 0 {
			return Cast(c.Args[0], result, false)
		}
	}
	round := func(n types.Int128, digits int64) (types.Int128, error) { return r.decimal(n, t.Scale, digits) }
	return viaWide(c, result, try2(round), types.BigIntType)
}

// decimal returns a value whose scale is digits, kept between 0 and scale.
func (r rounder) decimal(n types.Int128, scale int, digits int64) (types.Int128, error) {
	switch {
	case digits >= int64(scale):
		return n, nil
	case digits < int64(scale-types.MaxDecimalPrecision):
		return types.Int128{}, nil
	}
	return multiplyWide(r.divide(n, types.Pow10(scale-int(digits))), types.Pow10(max(0, -int(digits))))
}

// scaled returns f times unit as a whole number. A product that only its own rounding has
// made a half is not one: 2.675 lies below what it spells, and gives 2.67.
func (r rounder) scaled(f, unit float64) float64 {
	product := float64(f * unit)
	whole := r.whole(product)
	if r.nearest && math.Abs(whole-product) == 0.5 && math.FMA(f, unit, -product)*product < 0 {
		return math.Trunc(product)
	}
	return whole
}

func roundFloat[T float](r rounder) func(f T, digits int64) T {
	return func(f T, digits int64) T {
		const pastDouble = 400
		unit := math.Pow10(int(min(math.Abs(float64(digits)), pastDouble)))
		if digits >= 0 {
			if rounded := T(r.scaled(float64(f), unit) / unit); isFinite(rounded) {
				return rounded
			}
			return f
		}
		if rounded := T(r.whole(float64(f)/unit) * unit); isFinite(rounded) || !isFinite(f) {
			return rounded
		}
		return 0
	}
}
