package expr

import (
	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// wideLimit exceeds every unscaled decimal. A result type has room for every
// result unless its precision was capped, so this is the only bound to check.
var wideLimit = types.Pow10(types.MaxDecimalPrecision)

func cappedDecimal(precision, scale int) *types.Type {
	return types.DecimalOf(min(precision, types.MaxDecimalPrecision), scale)
}

// bindDecimal binds + - * or % of exact numbers whose common type is a decimal.
func bindDecimal(c *Call, common *types.Type) (_ Expr, err error) {
	switch c.Name {
	case "+", "-":
		c.total = common.Precision < types.MaxDecimalPrecision
		return c.computing(cappedDecimal(common.Precision+1, common.Scale), c.Name)
	case "%":
		return c.computing(common, c.Name)
	}
	for i, arg := range c.Args {
		if isOpen(arg) {
			if c.Args[i], err = coerce(arg, common); err != nil {
				return nil, err
			}
		}
	}
	a, b := cast.DecimalFor(c.Args[0].Type()), cast.DecimalFor(c.Args[1].Type())
	if a.Scale+b.Scale > types.MaxDecimalPrecision {
		return nil, fault.Invalidf("the product of %s and %s has more than %d digits after the point; add a CAST",
			a.Name(), b.Name(), types.MaxDecimalPrecision)
	}
	result := cappedDecimal(a.Precision+b.Precision, a.Scale+b.Scale)
	c.total = a.Precision+b.Precision <= types.MaxDecimalPrecision
	if err := c.accept(a, b); err != nil {
		return nil, err
	}
	return c.returning(result, productKernel(a, b, result))
}

// productKernel multiplies factors in the width they have.
func productKernel(a, b, result *types.Type) kernelMaker {
	wideA, wideB := a.Layout() == types.Int128s, b.Layout() == types.Int128s
	switch {
	case result.Layout() == types.Int64s:
		return loop2(multiplyIntegers[int64])
	case wideA && wideB:
		return try2(multiplyWide)
	case wideA:
		return loop2(multiplyWideByShort)
	case wideB:
		return loop2(func(out []types.Int128, a []int64, b []types.Int128) error { return multiplyWideByShort(out, b, a) })
	}
	return loop2(multiplyShorts)
}

func multiplyShorts(out []types.Int128, a, b []int64) error {
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		out[i] = types.Product(a[i&sa], b[i&sb])
	}
	return nil
}

func multiplyWideByShort(out, a []types.Int128, b []int64) (err error) {
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		if short, ok := types.Narrow(a[i&sa]); ok {
			out[i] = types.Product(short, b[i&sb]) // at most 2^126, which is less than wideLimit
		} else if out[i], err = multiplyWide(a[i&sa], types.Widen(b[i&sb])); err != nil {
			return err
		}
	}
	return nil
}

func multiplyWide(a, b types.Int128) (types.Int128, error) {
	product, ok := types.Multiply(a, b)
	return product, overflowIf(!ok || !types.Within(product, wideLimit))
}

func wideKernel(op string) kernelMaker {
	switch op {
	case "negate":
		return map1(types.Int128.Negate)
	case "abs":
		return map1(types.Int128.Abs)
	case "%":
		return try2(remainderOfWides)
	}
	return loop2(func(out, a, b []types.Int128) error { return addWides(out, a, b, op == "-") })
}

// addWides need not look for a sum that wraps: that too is outside wideLimit.
func addWides(out, a, b []types.Int128, subtract bool) error {
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		if subtract {
			out[i] = a[i&sa].Sub(b[i&sb])
		} else {
			out[i] = a[i&sa].Add(b[i&sb])
		}
		if _, short := types.Narrow(out[i]); !short && !types.Within(out[i], wideLimit) {
			return errOverflow
		}
	}
	return nil
}

func remainderOfWides(a, b types.Int128) (types.Int128, error) {
	if b.Sign() == 0 {
		return b, errDivisionByZero
	}
	_, remainder := types.Divide(a, b)
	return remainder, nil
}
