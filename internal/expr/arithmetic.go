package expr

import (
	"math"
	"slices"
	"unsafe"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

var arithmeticFunctions = []function{
	{name: "+", doc: "a + b: numbers, a date and days or a time, or an interval and any kind of time", bind: firstOf(
		taking(2, 2, bindArithmetic),
		taking(1, 1, bindSign),
		signature(types.DateType, try2(addDays), types.DateType, types.BigIntType),
		signature(types.DateType, try2(func(days int64, date int32) (int32, error) { return addDays(date, days) }),
			types.BigIntType, types.DateType),
		commuted(shifting(1)), commuted(bindDateAndTime),
	)},
	{name: "-", doc: "a - b or -a: likewise; two dates give days, and two timestamps an interval", bind: firstOf(
		taking(2, 2, bindArithmetic),
		taking(1, 1, bindSign),
		signature(types.DateType, try2(func(date int32, days int64) (int32, error) { return addDays(date, -days) }),
			types.DateType, types.BigIntType),
		signature(types.BigIntType, map2(func(a, b int32) int64 { return int64(a) - int64(b) }),
			types.DateType, types.DateType),
		shifting(-1), bindTimestampDifference, bindNegatedInterval,
	)},
	{name: "*", doc: "number * number or interval * number", bind: taking(2, 2, firstOf(
		bindArithmetic, commuted(bindIntervalProduct),
	))},
	{name: "/", doc: "number / number: fractional, also for integers; or interval / number", bind: taking(2, 2, firstOf(
		bindArithmetic, bindIntervalQuotient,
	))},
	{name: "//", doc: "number // number: truncates if both are integers", bind: taking(2, 2, bindArithmetic)},
	{
		name: "%", aliases: []string{"mod"}, doc: "number % number: the remainder, with the sign of the first",
		bind: taking(2, 2, bindArithmetic),
	},
	{name: "&", doc: "integer & integer: bitwise AND", bind: taking(2, 2, bindBits)},
	{name: "|", doc: "integer | integer: bitwise OR", bind: taking(2, 2, bindBits)},
	{name: "xor", doc: "xor(integer, integer): bitwise exclusive OR", bind: taking(2, 2, bindBits)},
	{name: "~", doc: "~integer: bitwise NOT", bind: taking(1, 1, bindBits)},
	{name: "<<", doc: "integer << integer: shifts bits to the left", bind: taking(2, 2, bindBits)},
	{name: ">>", doc: "integer >> integer: shifts bits to the right", bind: taking(2, 2, bindBits)},
}

func addDays(date int32, days int64) (int32, error) {
	sum := int64(date) + days
	if sum != int64(int32(sum)) {
		return 0, errOverflow
	}
	return int32(sum), nil
}

// numericType returns the common type of numbers, or fallback if none has a type.
func numericType(args []Expr, fallback *types.Type) (*types.Type, error) {
	if slices.ContainsFunc(args, func(e Expr) bool { return !isOpen(e) && !e.Type().IsNumeric() }) {
		return nil, errMismatch
	}
	t, err := commonType(args)
	if err == nil && !t.IsNumeric() {
		return fallback, nil
	}
	return t, err
}

// operandType is numericType for operators, of which NULL alone is a BIGINT.
func operandType(args []Expr) (*types.Type, error) {
	if slices.ContainsFunc(args, func(e Expr) bool { return e.Type().IsText() }) {
		return numericType(args, types.DoubleType)
	}
	return numericType(args, types.BigIntType)
}

func bindArithmetic(c *Call) (Expr, error) {
	t, err := operandType(c.Args)
	switch {
	case err != nil:
		return nil, err
	case c.Name == "/" && !t.IsFloating(), c.Name == "//" && t.Kind == types.Decimal:
		t = types.DoubleType
	case t.Kind == types.Decimal:
		return bindDecimal(c, t)
	}
	if divisor, ok := c.Args[1].(*Constant); ok && (c.Name == "/" || c.Name == "//" || c.Name == "%") {
		n, _ := divisor.Value.(int64)
		c.total = n > 0 && divisor.typ.IsInteger()
	}
	return c.computing(t, c.Name)
}

// bindSign binds +x, -x and abs(x).
func bindSign(c *Call) (Expr, error) {
	t, err := operandType(c.Args)
	switch {
	case err != nil:
		return nil, err
	case c.Name == "+":
		return coerce(c.Args[0], t)
	case c.Name == "-":
		return c.computing(t, "negate")
	}
	return c.computing(t, c.Name)
}

func bindBits(c *Call) (Expr, error) {
	t, err := numericType(c.Args, types.BigIntType)
	if err != nil || !t.IsInteger() {
		return nil, errMismatch
	}
	return c.computing(t, c.Name)
}

// computing completes a call whose arguments and result are all of type t.
func (c *Call) computing(t *types.Type, op string) (Expr, error) {
	if err := coerceAll(c.Args, t); err != nil {
		return nil, err
	}
	return c.returning(t, arithmeticKernels[t.Layout()](op))
}

var arithmeticKernels = [...]func(op string) kernelMaker{
	types.Int8s: integerKernel[int8], types.Int16s: integerKernel[int16], types.Int32s: integerKernel[int32],
	types.Int64s: integerKernel[int64], types.Float32s: floatKernel[float32], types.Float64s: floatKernel[float64],
	types.Int128s: wideKernel,
}

type integer interface{ int8 | int16 | int32 | int64 }

type float interface{ float32 | float64 }

func integerKernel[T integer](op string) kernelMaker {
	switch op {
	case "+":
		return loop2(addIntegers[T])
	case "-":
		return loop2(subtractIntegers[T])
	case "*":
		return loop2(multiplyIntegers[T])
	case "//":
		return loop2(divideIntegers[T])
	case "%":
		return loop2(remainderOfIntegers[T])
	case "negate":
		return loop1(func(out, a []T) error { return subtractIntegers(out, []T{0}, a) })
	case "abs":
		return loop1(absIntegers[T])
	case "&":
		return map2(func(a, b T) T { return a & b })
	case "|":
		return map2(func(a, b T) T { return a | b })
	case "xor":
		return map2(func(a, b T) T { return a ^ b })
	case "~":
		return map1(func(a T) T { return ^a })
	case "<<":
		return try2(shiftLeft[T])
	}
	return map2(shiftRight[T])
}

func overflowIf(failed bool) error {
	if failed {
		return errOverflow
	}
	return nil
}

// The loops gather the evidence of overflow in a word, so that they have no branch.

func addIntegers[T integer](out, a, b []T) error {
	var signs T
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		x, y := a[i&sa], b[i&sb]
		out[i] = x + y
		signs |= (x ^ (x + y)) & (y ^ (x + y))
	}
	return overflowIf(signs < 0)
}

func subtractIntegers[T integer](out, a, b []T) error {
	var signs T
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		x, y := a[i&sa], b[i&sb]
		out[i] = x - y
		signs |= (x ^ y) & (x ^ (x - y))
	}
	return overflowIf(signs < 0)
}

func multiplyIntegers[T integer](out, a, b []T) error {
	var lost int64
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		x, y := int64(a[i&sa]), int64(b[i&sb])
		out[i] = T(x * y)
		if unsafe.Sizeof(out[0]) < 8 {
			lost |= int64(T(x*y)) ^ x*y
		} else {
			lost |= types.Product(x, y).HighBits() ^ (x*y)>>63
		}
	}
	return overflowIf(lost != 0)
}

func divideIntegers[T integer](out, a, b []T) error {
	if slices.Contains(b, 0) {
		return errDivisionByZero
	}
	var signs T
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		x, y := a[i&sa], b[i&sb]
		out[i] = x / y
		signs |= x & y & out[i]
	}
	return overflowIf(signs < 0)
}

func remainderOfIntegers[T integer](out, a, b []T) error {
	if slices.Contains(b, 0) {
		return errDivisionByZero
	}
	sa, sb := stride(len(a)), stride(len(b))
	for i := range out {
		out[i] = a[i&sa] % b[i&sb]
	}
	return nil
}

func absIntegers[T integer](out, a []T) error {
	var signs T
	for i, x := range a {
		out[i] = max(x, -x)
		signs |= out[i]
	}
	return overflowIf(signs < 0)
}

func shiftLeft[T integer](a, shift T) (T, error) {
	if a < 0 || shift < 0 {
		return 0, errNegativeShift
	}
	return a << shift, overflowIf(a<<shift>>shift != a)
}

var errNegativeShift = fault.Invalidf("operator << does not take a negative number")

func shiftRight[T integer](a, shift T) T {
	if shift < 0 || uintptr(shift) >= 8*unsafe.Sizeof(a) {
		return 0
	}
	return a >> shift
}

func floatKernel[T float](op string) kernelMaker {
	switch op {
	case "negate":
		return map1(func(a T) T { return -a })
	case "abs":
		return map1(func(a T) T { return T(math.Abs(float64(a))) })
	}
	divides := op == "/" || op == "//" || op == "%"
	return loop2(func(out, a, b []T) error {
		if divides && slices.Contains(b, 0) {
			return errDivisionByZero
		}
		computeFloats(op, out, a, b)
		return checkFinite(out, a, b)
	})
}

func computeFloats[T float](op string, out, a, b []T) {
	sa, sb := stride(len(a)), stride(len(b))
	switch op {
	case "+":
		for i := range out {
			out[i] = a[i&sa] + b[i&sb]
		}
	case "-":
		for i := range out {
			out[i] = a[i&sa] - b[i&sb]
		}
	case "*":
		for i := range out {
			out[i] = a[i&sa] * b[i&sb]
		}
	case "%":
		for i := range out {
			out[i] = T(math.Mod(float64(a[i&sa]), float64(b[i&sb])))
		}
	default:
		for i := range out {
			out[i] = a[i&sa] / b[i&sb]
		}
	}
}

func isFinite[T float](f T) bool { return !isNaN(f * 0) }

// checkFinite fails where finite operands gave a result that is not.
func checkFinite[T float](out, a, b []T) error {
	sa, sb := stride(len(a)), stride(len(b))
	for i, result := range out {
		if !isFinite(result) && isFinite(a[i&sa]) && isFinite(b[i&sb]) {
			return errOverflow
		}
	}
	return nil
}
