package aggregate

import (
	"errors"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var (
	errOverflow     = fault.Invalidf("the result overflows the column's type")
	errDivideByZero = fault.Invalidf("retracting a zero divides by zero")
	// errBecomesNull fails nothing: it is how a decimal overflows.
	errBecomesNull = errors.New("the result is NULL")
)

// arithmetic is sum or product over one layout. Both commute and skip NULLs.
type arithmetic[T vector.Fixed] struct {
	*column
	add, retract func(total, value T) (T, error)
	negate       func(T) (T, error) // retracts from a NULL; without it the NULL stays
}

func (a *arithmetic[T]) Fold(dst *vector.Vector, v Versions) error {
	values := vector.Values[T](v.Values)
	dst.MarkValid(len(v.Ends))
	base := dst.Len
	totals := vector.Extend[T](dst, len(v.Ends))
	at := int32(0)
	for k, end := range v.Ends {
		var total T
		present := false
		for ; at < end; at++ {
			var err error
			row := v.Rows[at]
			switch step, null := v.Steps[at], v.Values.IsNull(int(row)); {
			case step == Replace:
				total, present = values[row], !null
			case null || step == Skip:
			case step != Retract && present:
				total, err = a.add(total, values[row])
			case step != Retract:
				total, present = values[row], true
			case a.ignoreRetract:
			case present:
				total, err = a.retract(total, values[row])
			case a.negate != nil:
				total, err = a.negate(values[row])
				present = true
			}
			if err != nil {
				if present = false; !errors.Is(err, errBecomesNull) {
					return a.wrap(err)
				}
			}
		}
		if totals[k] = total; !present {
			dst.GrowValid(0)
			dst.Valid[base+k] = false
		}
	}
	return nil
}

type integer interface{ int8 | int16 | int32 | int64 }

// overflow returns the error for an integer result that does not fit, or nil where it wraps, as it does by default.
func (c *column) overflow() (overflow, err error) {
	fails, err := c.flag(c.function + ".fail-on-overflow")
	if fails {
		overflow = errOverflow
	}
	return overflow, err
}

func newSum(c *column) (Function, error) {
	overflow, err := c.overflow()
	if err != nil {
		return nil, err
	}
	switch c.field.Type.Kind {
	case types.TinyInt:
		return integerSum[int8](c, overflow), nil
	case types.SmallInt:
		return integerSum[int16](c, overflow), nil
	case types.Int:
		return integerSum[int32](c, overflow), nil
	case types.BigInt:
		return integerSum[int64](c, overflow), nil
	case types.Float:
		return floatSum[float32](c), nil
	case types.Double:
		return floatSum[float64](c), nil
	}
	return decimalSum(c), nil
}

func newProduct(c *column) (Function, error) {
	overflow, err := c.overflow()
	if err != nil {
		return nil, err
	}
	switch c.field.Type.Kind {
	case types.TinyInt:
		return integerProduct[int8](c, overflow), nil
	case types.SmallInt:
		return integerProduct[int16](c, overflow), nil
	case types.Int:
		return integerProduct[int32](c, overflow), nil
	case types.BigInt:
		return integerProduct[int64](c, overflow), nil
	case types.Float:
		return floatProduct[float32](c), nil
	case types.Double:
		return floatProduct[float64](c), nil
	}
	return decimalProduct(c), nil
}

func checked[T any](result T, fits bool, overflow error) (T, error) {
	if fits {
		return result, nil
	}
	return result, overflow
}

func integerSum[T integer](c *column, overflow error) *arithmetic[T] {
	subtract := func(a, b T) (T, error) { return checked(a-b, (a-b > a) == (b < 0), overflow) }
	return &arithmetic[T]{
		column:  c,
		add:     func(a, b T) (T, error) { return checked(a+b, (a+b < a) == (b < 0), overflow) },
		retract: subtract,
		negate:  func(n T) (T, error) { return subtract(0, n) },
	}
}

func integerProduct[T integer](c *column, overflow error) Function {
	return &arithmetic[T]{
		column: c,
		add: func(a, b T) (T, error) {
			exact, fits := types.Narrow(types.Product(int64(a), int64(b)))
			return checked(a*b, fits && exact == int64(a*b), overflow)
		},
		retract: func(a, b T) (T, error) {
			if b == 0 {
				return 0, errDivideByZero
			}
			return checked(a/b, a >= 0 || b >= 0 || a/b >= 0, overflow)
		},
	}
}

func floatSum[T float32 | float64](c *column) Function {
	return &arithmetic[T]{
		column:  c,
		add:     func(a, b T) (T, error) { return a + b, nil },
		retract: func(a, b T) (T, error) { return a - b, nil },
		negate:  func(n T) (T, error) { return -n, nil },
	}
}

func floatProduct[T float32 | float64](c *column) Function {
	return &arithmetic[T]{
		column:  c,
		add:     func(a, b T) (T, error) { return a * b, nil },
		retract: func(a, b T) (T, error) { return a / b, nil },
	}
}
