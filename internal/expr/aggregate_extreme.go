package expr

import (
	"bytes"
	"context"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// bindLogical binds bool_and and bool_or, which are min and max.
func bindLogical(a *Aggregate) error {
	if err := a.accept(types.BooleanType); err != nil {
		return err
	}
	return bindExtreme(a)
}

// bindExtreme binds min and max.
func bindExtreme(a *Aggregate) error {
	greatest := a.Name == "max" || a.Name == "bool_or"
	a.typ = cast.Nullable(a.Args[0].Type())
	layout := a.typ.Layout()
	a.newAccumulator = func(*Aggregate) Accumulator { return newExtremes(layout, greatest) }
	return nil
}

func newExtremes(layout types.Layout, greatest bool) Accumulator {
	switch layout {
	case types.Bools, types.Int8s:
		return newNumberExtremes[int8](greatest)
	case types.Int16s:
		return newNumberExtremes[int16](greatest)
	case types.Int32s:
		return newNumberExtremes[int32](greatest)
	case types.Int64s:
		return newNumberExtremes[int64](greatest)
	case types.Float32s:
		return newNumberExtremes[float32](greatest)
	case types.Float64s:
		return newNumberExtremes[float64](greatest)
	case types.Int128s:
		return &fixedExtremes[types.Int128]{greatest: greatest, offer: offerWides}
	}
	return &keyExtremes{greatest: greatest, nested: layout != types.Strings}
}

type extreme[T any] struct {
	value T
	seen  bool
}

// fixedExtremes keeps the least or greatest values of a fixed width.
type fixedExtremes[T vector.Fixed] struct {
	perGroup[extreme[T]]
	greatest bool
	offer    func(states []extreme[T], groups []int32, values []T, valid []bool, greatest bool)
}

func newNumberExtremes[T vector.Number](greatest bool) Accumulator {
	return &fixedExtremes[T]{greatest: greatest, offer: offerNumbers[T]}
}

// offerNumbers first tests for the usual case, a value that changes nothing,
// with a plain comparison that no NaN passes.
func offerNumbers[T vector.Number](states []extreme[T], groups []int32, values []T, valid []bool, greatest bool) {
	for i, value := range values {
		state := &states[groupOf(groups, i)]
		low, high := state.value, value
		if greatest {
			low, high = high, low
		}
		if low <= high && state.seen || len(valid) != 0 && !valid[i] {
			continue
		}
		if !state.seen || before(high, low) {
			*state = extreme[T]{value, true}
		}
	}
}

func offerWides(states []extreme[types.Int128], groups []int32, values []types.Int128, valid []bool, greatest bool) {
	for i, value := range values {
		state := &states[groupOf(groups, i)]
		if (!state.seen || state.value.Less(value) == greatest) && (len(valid) == 0 || valid[i]) {
			*state = extreme[types.Int128]{value, true}
		}
	}
}

func (e *fixedExtremes[T]) Add(groups []int32, _ int, args []*vector.Vector) {
	e.offer(e.states, groups, vector.Values[T](args[0]), args[0].Valid, e.greatest)
}

func (e *fixedExtremes[T]) Merge(other Accumulator, first int, mapping []int32) {
	value := make([]T, 1)
	for i, from := range other.(*fixedExtremes[T]).span(first, len(mapping)) {
		if value[0] = from.value; from.seen {
			e.offer(e.states, mapping[i:i+1], value, nil, e.greatest)
		}
	}
}

func (e *fixedExtremes[T]) Result(_ context.Context, dst *vector.Vector, from, to int) error {
	for _, state := range e.states[from:to] {
		if state.seen {
			put(dst, state.value)
		} else {
			dst.AppendNulls(1)
		}
	}
	return nil
}

// keyExtreme is a string, or a nested value and the key that it sorts by.
type keyExtreme struct {
	key    []byte
	nested types.Value
	seen   bool
}

// keyExtremes keeps the least or greatest strings or nested values.
type keyExtremes struct {
	perGroup[keyExtreme]
	greatest, nested bool
	keys             vector.Keys
	held             int64 // bytes in the states' keys
}

// replace stores a key if it is the new extreme, and reports whether it was.
func (e *keyExtremes) replace(state *keyExtreme, key []byte) bool {
	if order := bytes.Compare(key, state.key); state.seen && (order == 0 || order > 0 != e.greatest) {
		return false
	}
	e.held -= int64(cap(state.key))
	state.key, state.seen = append(state.key[:0], key...), true
	e.held += int64(cap(state.key))
	return true
}

func (e *keyExtremes) Add(groups []int32, _ int, args []*vector.Vector) {
	v := args[0]
	if e.nested {
		encode(&e.keys, v)
	}
	for i := range v.Len {
		switch state := &e.states[groupOf(groups, i)]; {
		case v.IsNull(i):
		case !e.nested:
			e.replace(state, v.Bytes(i))
		case e.replace(state, e.keys.At(i)):
			state.nested = v.Value(i)
		}
	}
}

func (e *keyExtremes) Merge(other Accumulator, first int, mapping []int32) {
	for i, from := range other.(*keyExtremes).span(first, len(mapping)) {
		if state := &e.states[mapping[i]]; from.seen && e.replace(state, from.key) {
			state.nested = from.nested
		}
	}
}

func (e *keyExtremes) Result(_ context.Context, dst *vector.Vector, from, to int) error {
	for _, state := range e.states[from:to] {
		if state.seen && !e.nested {
			dst.AppendBytes(state.key)
		} else {
			dst.AppendValue(state.nested)
		}
	}
	return nil
}

func (e *keyExtremes) Size() int64 {
	const boxing = 4 // roughly how much larger a nested Value is than its key
	return e.perGroup.Size() + e.held*int64(1+boxing*types.Bit(e.nested))
}
