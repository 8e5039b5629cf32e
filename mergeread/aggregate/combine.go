package aggregate

import (
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// An operation applies inputs in turn to an accumulator, which it may overwrite. Any of them may be NULL.
// It takes many inputs at once so that a long history costs linear time.
type operation func(accumulator types.Value, inputs []types.Value) (types.Value, error)

// A combiner is a function that builds new values out of its inputs.
type combiner struct {
	*column
	add       operation
	retract   operation // nil if the function cannot retract
	unordered bool      // AddOlder is the same as Add
}

func (c *combiner) Fold(dst *vector.Vector, v Versions) error {
	var inputs []types.Value
	at := int32(0)
	for _, end := range v.Ends {
		var accumulator types.Value
		for at < end {
			step := c.effect(v.Steps[at])
			for inputs = inputs[:0]; at < end; at++ {
				if next := c.effect(v.Steps[at]); next != Skip {
					if next != step {
						break
					}
					inputs = append(inputs, v.Values.Value(int(v.Rows[at])))
				}
			}
			var err error
			if accumulator, err = c.apply(step, accumulator, inputs); err != nil {
				return c.wrap(err)
			}
		}
		dst.AppendValue(accumulator)
	}
	return nil
}

func (c *combiner) effect(step Step) Step {
	switch {
	case step == Retract && c.ignoreRetract:
		return Skip
	case step == AddOlder && c.unordered:
		return Add
	}
	return step
}

func (c *combiner) apply(step Step, accumulator types.Value, inputs []types.Value) (_ types.Value, err error) {
	switch step {
	case Add:
		return c.add(accumulator, inputs)
	case AddOlder:
		for i := 0; i < len(inputs) && err == nil; i++ {
			accumulator, err = c.add(inputs[i], []types.Value{accumulator})
		}
	case Replace:
		accumulator = inputs[len(inputs)-1]
	case Retract:
		if c.retract == nil {
			return nil, c.cannotRetract()
		}
		if inputs = withoutNulls(inputs); accumulator != nil && len(inputs) > 0 {
			return c.retract(accumulator, inputs)
		}
	}
	return accumulator, err
}

func withoutNulls(values []types.Value) []types.Value {
	return slices.DeleteFunc(values, func(v types.Value) bool { return v == nil })
}

// skippingNulls returns an operation that leaves a lone value untouched, and calls op only with two or more.
func skippingNulls(op operation) operation {
	return func(accumulator types.Value, inputs []types.Value) (types.Value, error) {
		if inputs = withoutNulls(inputs); accumulator == nil && len(inputs) > 0 {
			accumulator, inputs = inputs[0], inputs[1:]
		}
		if len(inputs) == 0 {
			return accumulator, nil
		}
		return op(accumulator, inputs)
	}
}

// parts returns the elements, entries or fields of a nested value; a NULL has none.
func parts(v types.Value) []types.Value {
	items, _ := v.([]types.Value)
	return items
}

// elements lists the parts of all values.
func elements(values ...types.Value) []types.Value {
	var all []types.Value
	for _, v := range values {
		all = append(all, parts(v)...)
	}
	return all
}

// A keyer turns some fields of a row into a string that compares as they do.
type keyer struct {
	picks   []int
	columns []*vector.Vector
	orders  []vector.Order
	keys    vector.Keys
}

func newKeyer(fields []types.Field, picks ...int) *keyer {
	k := &keyer{picks: picks}
	for _, pick := range picks {
		k.columns = append(k.columns, vector.New(fields[pick].Type))
		k.orders = append(k.orders, vector.KeyOrder)
	}
	return k
}

func (k *keyer) of(row ...types.Value) string {
	for i, column := range k.columns {
		column.Reset()
		column.AppendValue(row[k.picks[i]])
	}
	k.keys.Reset()
	k.keys.Append(k.columns, k.orders)
	return string(k.keys.At(0))
}

// An orderedMap holds rows or map entries by key, in the order of their first appearance.
type orderedMap struct {
	index map[string]int
	items []types.Value // nil where one was removed
}

func newOrderedMap() *orderedMap { return &orderedMap{index: map[string]int{}, items: []types.Value{}} }

func (m *orderedMap) get(key string) []types.Value {
	if at, found := m.index[key]; found {
		return parts(m.items[at])
	}
	return nil
}

func (m *orderedMap) put(key string, item types.Value) {
	if at, found := m.index[key]; found {
		m.items[at] = item
		return
	}
	m.index[key] = len(m.items)
	m.items = append(m.items, item)
}

func (m *orderedMap) remove(key string) {
	if at, found := m.index[key]; found {
		m.items[at] = nil
		delete(m.index, key)
	}
}

// finish returns the items; the map is of no use afterwards.
func (m *orderedMap) finish() []types.Value { return withoutNulls(m.items) }
