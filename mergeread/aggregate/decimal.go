package aggregate

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

func decimalSum(c *column) Function {
	limit := types.Pow10(c.field.Type.Precision)
	within := func(n types.Int128) (types.Int128, error) { return checked(n, types.Within(n, limit), errBecomesNull) }
	if c.field.Type.Layout() == types.Int64s {
		// Java lets a short decimal outgrow its precision for as long as it fits in 64 bits.
		sum := integerSum[int64](c, errBecomesNull)
		sum.negate = func(n int64) (int64, error) {
			return checked(-n, types.Within(types.Widen(n), limit), errBecomesNull)
		}
		return sum
	}
	// Two numbers below 10^38 may wrap in 128 bits, but only to a magnitude above 10^38.
	return &arithmetic[types.Int128]{
		column:  c,
		add:     func(a, b types.Int128) (types.Int128, error) { return within(a.Add(b)) },
		retract: func(a, b types.Int128) (types.Int128, error) { return within(a.Sub(b)) },
		negate:  func(n types.Int128) (types.Int128, error) { return within(n.Negate()) },
	}
}

func decimalProduct(c *column) Function {
	one, limit := types.Pow10(c.field.Type.Scale), types.Pow10(c.field.Type.Precision)
	multiply := func(a, b types.Int128) (types.Int128, error) { return scaleBy(a, b, one, limit) }
	divide := func(a, b types.Int128) (types.Int128, error) {
		if b.Sign() == 0 {
			return a, errDivideByZero
		}
		if !terminates(a, b) {
			return a, fault.Invalidf("retracting a value gives a quotient with endless digits")
		}
		return scaleBy(a, one.Mul(types.Widen(int64(b.Sign()))), b.Abs(), limit)
	}
	if c.field.Type.Layout() == types.Int128s {
		return &arithmetic[types.Int128]{column: c, add: multiply, retract: divide}
	}
	return &arithmetic[int64]{column: c, add: inShort(multiply), retract: inShort(divide)}
}

func inShort(wide func(a, b types.Int128) (types.Int128, error)) func(a, b int64) (int64, error) {
	return func(a, b int64) (int64, error) {
		n, err := wide(types.Widen(a), types.Widen(b))
		return int64(n.LowBits()), err
	}
}

// scaleBy returns n * factor / divisor, a half rounded away from zero. The divisor is positive.
func scaleBy(n, factor, divisor, limit types.Int128) (types.Int128, error) {
	if product, fits := types.Multiply(n, factor); fits {
		n = types.DivideRounding(product, divisor)
		return checked(n, types.Within(n, limit), errBecomesNull)
	}
	product, d := new(big.Int).Mul(n.BigInt(), factor.BigInt()), divisor.BigInt()
	half := new(big.Int).Rsh(d, 1)
	if product.Sign() < 0 {
		half.Neg(half)
	}
	if product.Add(product, half).Quo(product, d).CmpAbs(limit.BigInt()) >= 0 {
		return n, errBecomesNull
	}
	return decimal128.FromBigInt(product), nil
}

// terminates reports whether a / b has a finite decimal expansion, without which Java does not divide.
func terminates(a, b types.Int128) bool {
	for _, factor := range []int64{2, 5} {
		for {
			quotient, remainder := types.Divide(b, types.Widen(factor))
			if remainder.Sign() != 0 {
				break
			}
			b = quotient
		}
	}
	_, remainder := types.Divide(a, b)
	return remainder.Sign() == 0
}
