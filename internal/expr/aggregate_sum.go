package expr

import (
	"context"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// bindCountIf binds a sum of truth values.
func bindCountIf(a *Aggregate) (err error) {
	if a.Args[0], err = Condition(a.Args[0]); err != nil {
		return err
	}
	return bindSum(a)
}

// bindSum binds sum and avg, which keep the same state.
func bindSum(a *Aggregate) (err error) {
	t := a.Args[0].Type()
	switch {
	case t.Kind == types.Boolean || t.Kind == types.Null:
		t = types.TinyIntType
	case isOpen(a.Args[0]):
		t = types.DoubleType
	case !t.IsNumeric():
		return errMismatch
	}
	if a.Args[0], err = coerce(a.Args[0], t); err != nil {
		return err
	}
	switch {
	case a.Name == "avg" || t.IsFloating():
		a.typ = types.DoubleType
	case t.IsInteger():
		a.typ = types.BigIntType
	default:
		a.typ = types.DecimalOf(types.MaxDecimalPrecision, t.Scale)
	}
	result := sumResult{aggregate: a, average: a.Name == "avg", scale: t.Scale}
	a.newAccumulator = func(*Aggregate) Accumulator { return newSummer(t.Layout(), result) }
	return nil
}

func newSummer(layout types.Layout, result sumResult) Accumulator {
	switch layout {
	case types.Int8s:
		return &shortSummer[int8]{result: result}
	case types.Int16s:
		return &shortSummer[int16]{result: result}
	case types.Int32s:
		return &shortSummer[int32]{result: result}
	case types.Int64s:
		return &shortSummer[int64]{result: result}
	case types.Float32s:
		return &floatSummer[float32]{average: result.average}
	case types.Float64s:
		return &floatSummer[float64]{average: result.average}
	}
	return &wideSummer{result: result}
}

// shortSum is an exact total: sum + wraps * 2^64. Wrapping is rare, so adding
// costs a 64-bit addition and a branch that is predicted.
type shortSum struct{ sum, wraps, count int64 }

func (s *shortSum) add(n int64) {
	sum := s.sum + n
	if (s.sum^sum)&(n^sum) < 0 {
		s.wraps += n>>63 | 1
	}
	s.sum = sum
}

func (s *shortSum) merge(other shortSum) {
	s.add(other.sum)
	s.wraps += other.wraps
	s.count += other.count
}

// shortSummer sums integers, and decimals of 64 bits.
type shortSummer[T integer] struct {
	perGroup[shortSum]
	result sumResult
}

func (s *shortSummer[T]) Add(groups []int32, _ int, args []*vector.Vector) {
	values, valid, states := vector.Values[T](args[0]), args[0].Valid, s.states
	switch {
	case groups == nil:
		states[0].merge(sumShorts(values, valid))
	case len(valid) == 0:
		for i, group := range groups[:len(values)] {
			state := &states[group]
			state.add(int64(values[i]))
			state.count++
		}
	default:
		valid = valid[:len(values)]
		for i, group := range groups[:len(values)] {
			state, present := &states[group], int64(types.Bit(valid[i]))
			state.add(int64(values[i]) & -present)
			state.count += present
		}
	}
}

// sumShorts also sums the upper halves, which cannot wrap, and works out from
// them how often the whole did. That leaves the loops without a branch.
func sumShorts[T integer](values []T, valid []bool) shortSum {
	var sum, uppers int64
	count := len(values)
	if len(valid) == 0 {
		for _, value := range values {
			sum += int64(value)
			uppers += int64(value) >> 32
		}
	} else {
		count = countTrue(valid)
		for i, present := range valid[:len(values)] {
			value := int64(values[i]) & -int64(types.Bit(present))
			sum += value
			uppers += value >> 32
		}
	}
	total := types.Product(uppers, 1<<32).Add(types.Widen(sum - uppers<<32))
	return shortSum{sum: sum, wraps: total.HighBits() - sum>>63, count: int64(count)}
}

func (s *shortSummer[T]) Merge(other Accumulator, first int, mapping []int32) {
	for i, state := range other.(*shortSummer[T]).span(first, len(mapping)) {
		s.states[mapping[i]].merge(state)
	}
}

func (s *shortSummer[T]) Result(_ context.Context, dst *vector.Vector, from, to int) error {
	for _, state := range s.states[from:to] {
		total := types.Widen(state.sum).Add(decimal128.New(state.wraps, 0))
		if err := s.result.put(dst, wideSum{sum: total, count: state.count}); err != nil {
			return err
		}
	}
	return nil
}

// wideSum is an exact total: sum + wraps * 2^128.
type wideSum struct {
	sum          types.Int128
	wraps, count int64
}

func (s *wideSum) add(n types.Int128) {
	sum := s.sum.Add(n)
	if (s.sum.HighBits()^sum.HighBits())&(n.HighBits()^sum.HighBits()) < 0 {
		s.wraps += n.HighBits()>>63 | 1
	}
	s.sum = sum
}

type wideSummer struct {
	perGroup[wideSum]
	result sumResult
}

func (s *wideSummer) Add(groups []int32, _ int, args []*vector.Vector) {
	valid, states := args[0].Valid, s.states
	for i, value := range vector.Values[types.Int128](args[0]) {
		if len(valid) == 0 || valid[i] {
			state := &states[groupOf(groups, i)]
			state.add(value)
			state.count++
		}
	}
}

func (s *wideSummer) Merge(other Accumulator, first int, mapping []int32) {
	for i, from := range other.(*wideSummer).span(first, len(mapping)) {
		state := &s.states[mapping[i]]
		state.add(from.sum)
		state.wraps += from.wraps
		state.count += from.count
	}
}

func (s *wideSummer) Result(_ context.Context, dst *vector.Vector, from, to int) error {
	for _, state := range s.states[from:to] {
		if err := s.result.put(dst, state); err != nil {
			return err
		}
	}
	return nil
}

// sumResult turns an exact total into the value of sum or avg.
type sumResult struct {
	aggregate *Aggregate
	average   bool
	scale     int
}

func (r sumResult) put(dst *vector.Vector, total wideSum) error {
	short, isShort := types.Narrow(total.sum)
	switch t := r.aggregate.typ; {
	case total.count == 0:
		dst.AppendNulls(1)
	case r.average:
		put(dst, r.mean(total))
	case t.Kind == types.BigInt && isShort:
		put(dst, short)
	case t.Kind == types.Decimal && total.wraps == 0 && types.Within(total.sum, wideLimit):
		put(dst, total.sum)
	default:
		return fault.Invalidf("overflow of %s in %.200s", t.Name(), r.aggregate)
	}
	return nil
}

// mean rounds once: by one division if floats hold both sides exactly.
func (r sumResult) mean(total wideSum) float64 {
	const exact = 1 << 53
	divisor := float64(total.count) * math.Pow10(r.scale)
	if total.wraps == 0 && types.Within(total.sum, types.Widen(exact)) && divisor < exact {
		return float64(int64(total.sum.LowBits())) / divisor
	}
	sum := new(big.Int).Lsh(big.NewInt(total.wraps), 128)
	sum.Add(sum, total.sum.BigInt())
	count := new(big.Int).Mul(big.NewInt(total.count), types.Pow10(r.scale).BigInt())
	mean, _ := new(big.Float).SetPrec(53).Quo(new(big.Float).SetInt(sum), new(big.Float).SetInt(count)).Float64()
	return mean
}

type floatSum struct {
	sum   float64
	count int64
}

type floatSummer[T float] struct {
	perGroup[floatSum]
	average bool
}

func (s *floatSummer[T]) Add(groups []int32, _ int, args []*vector.Vector) {
	values, valid, states := vector.Values[T](args[0]), args[0].Valid, s.states
	switch {
	case len(valid) != 0:
		for i, present := range valid[:len(values)] {
			state, bit := &states[groupOf(groups, i)], int64(types.Bit(present))
			state.sum += math.Float64frombits(math.Float64bits(float64(values[i])) & uint64(-bit))
			state.count += bit
		}
	case groups == nil:
		sum := states[0].sum
		for _, value := range values {
			sum += float64(value)
		}
		states[0] = floatSum{sum, states[0].count + int64(len(values))}
	default:
		for i, group := range groups[:len(values)] {
			state := &states[group]
			state.sum += float64(values[i])
			state.count++
		}
	}
}

func (s *floatSummer[T]) Merge(other Accumulator, first int, mapping []int32) {
	for i, from := range other.(*floatSummer[T]).span(first, len(mapping)) {
		s.states[mapping[i]].sum += from.sum
		s.states[mapping[i]].count += from.count
	}
}

func (s *floatSummer[T]) Result(_ context.Context, dst *vector.Vector, from, to int) error {
	for _, state := range s.states[from:to] {
		switch {
		case state.count == 0:
			dst.AppendNulls(1)
		case s.average:
			put(dst, state.sum/float64(state.count))
		default:
			put(dst, state.sum)
		}
	}
	return nil
}
