package expr

import (
	"github.com/flightd/flightd/internal/types"
)

// product and the bit aggregates keep one value of their argument's type, as min and max do.

func bindProduct(a *Aggregate) error {
	a.typ = types.DoubleType
	a.newAccumulator = func(*Aggregate) Accumulator { return &fixedExtremes[float64]{offer: multiplyInto} }
	return a.accept(types.DoubleType)
}

func multiplyInto(states []extreme[float64], groups []int32, values []float64, valid []bool, _ bool) {
	for i, value := range values {
		if state := &states[groupOf(groups, i)]; len(valid) == 0 || valid[i] {
			if state.seen {
				value *= state.value
			}
			*state = extreme[float64]{value, true}
		}
	}
}

func bindBitFold(a *Aggregate) error {
	if a.typ = a.Args[0].Type().WithNotNull(false); !a.typ.IsInteger() {
		a.typ = types.BigIntType
	}
	layout, name := a.typ.Layout(), a.Name
	a.newAccumulator = func(*Aggregate) Accumulator {
		switch layout {
		case types.Int8s:
			return newBits[int8](name)
		case types.Int16s:
			return newBits[int16](name)
		case types.Int32s:
			return newBits[int32](name)
		}
		return newBits[int64](name)
	}
	return a.accept(a.typ)
}

func newBits[T integer](name string) Accumulator {
	// A bit of the result is set where both operands have it, or where just one has.
	both, one := T(-types.Bit(name != "bit_xor")), T(-types.Bit(name != "bit_and"))
	return &fixedExtremes[T]{offer: func(states []extreme[T], groups []int32, values []T, valid []bool, _ bool) {
		for i, value := range values {
			if state := &states[groupOf(groups, i)]; len(valid) == 0 || valid[i] {
				if state.seen {
					value = value&state.value&both | (value^state.value)&one
				}
				*state = extreme[T]{value, true}
			}
		}
	}}
}
