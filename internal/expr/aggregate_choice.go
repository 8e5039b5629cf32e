package expr

import (
	"bytes"
	"context"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/vector"
)

// bindChoice binds the functions that give the value of one row: the first or
// last in the order of their keys. The key of arg_min and arg_max comes first.
func bindChoice(a *Aggregate) error {
	switch a.Name {
	case "first", "last":
		a.required = 0
	case "arg_min", "arg_max":
		a.required, a.orders = 2, []vector.Order{{Descending: a.Name == "arg_max"}}
	}
	a.typ, a.positional = cast.Nullable(a.Args[0].Type()), true
	a.newAccumulator = func(a *Aggregate) Accumulator {
		return &choices{keptRows: newKeptRows(a), last: a.Name == "last"}
	}
	return nil
}

// keptRows holds the values of some rows and, if the aggregate has any, their keys.
type keptRows struct {
	aggregate *Aggregate
	values    *vector.Vector
	keys      vector.Keys

	picker    rowPicker
	batchKeys vector.Keys
}

func newKeptRows(a *Aggregate) keptRows {
	return keptRows{aggregate: a, values: vector.New(a.Args[0].Type())}
}

func (k *keptRows) keyed() bool { return len(k.aggregate.orders) > 0 }

// read lends the rows that count, and leaves the keys of all in batchKeys.
func (k *keptRows) read(args []*vector.Vector, n int) []int32 {
	if orders := k.aggregate.orders; k.keyed() {
		k.batchKeys.Reset()
		k.batchKeys.Append(args[1:1+len(orders)], orders)
	}
	return k.picker.pick(k.aggregate, args, n)
}

func (k *keptRows) keep(values *vector.Vector, keys *vector.Keys, rows []int32) {
	k.values.AppendRows(values, rows)
	if k.keyed() {
		for _, row := range rows {
			k.keys.Add(keys.At(int(row)))
		}
	}
}

func (k *keptRows) size() int64 { return k.values.Size(0, k.values.Len) + k.keys.Size() }

// choices keeps a row for each group. A state is 0 for none, n+1 for the kept row
// n or, while rows are offered, -n-1 for the offered row n.
type choices struct {
	perGroup[int32]
	keptRows
	last bool

	changed, rows []int32
}

// beats reports whether a row with the given key replaces an earlier one.
func (c *choices) beats(key, earlier []byte) bool { return bytes.Compare(key, earlier) < 0 != c.last }

// offer lets a row, whose key is in keys, compete for a group.
func (c *choices) offer(group, row int32, keys *vector.Keys) {
	wins := c.last
	switch state := c.states[group]; {
	case state == 0:
		wins = true
	case !c.keyed():
	case state > 0:
		wins = c.beats(keys.At(int(row)), c.keys.At(int(state-1)))
	default:
		wins = c.beats(keys.At(int(row)), keys.At(int(-state-1)))
	}
	if !wins {
		return
	}
	if keys == &c.keys {
		c.states[group] = row + 1
		return
	}
	if c.states[group] >= 0 {
		c.changed = append(c.changed, group)
	}
	c.states[group] = -row - 1
}

// settle keeps the offered rows that won.
func (c *choices) settle(values *vector.Vector, keys *vector.Keys) {
	rows := vector.Resize(&c.rows, len(c.changed))
	for i, group := range c.changed {
		rows[i], c.states[group] = -c.states[group]-1, int32(c.values.Len+i+1)
	}
	c.changed = c.changed[:0]
	c.keep(values, keys, rows)
	if c.values.Len > len(c.states)+len(c.states)/2+16 {
		c.dropReplaced()
	}
}

func (c *choices) dropReplaced() {
	var rows []int32
	for group, state := range c.states {
		if state > 0 {
			rows = append(rows, state-1)
			c.states[group] = int32(len(rows))
		}
	}
	values, keys := c.values, c.keys
	c.values, c.keys = vector.New(values.Type), vector.Keys{}
	c.keep(values, &keys, rows)
}

func (c *choices) Add(groups []int32, rows int, args []*vector.Vector) {
	for _, row := range c.read(args, rows) {
		c.offer(groupOf(groups, int(row)), row, &c.batchKeys)
	}
	c.settle(args[0], &c.batchKeys)
}

func (c *choices) Merge(other Accumulator, first int, mapping []int32) {
	from := other.(*choices)
	for i, state := range from.span(first, len(mapping)) {
		if state > 0 {
			c.offer(mapping[i], state-1, &from.keys)
		}
	}
	c.settle(from.values, &from.keys)
}

func (c *choices) Result(_ context.Context, dst *vector.Vector, from, to int) error {
	for _, state := range c.states[from:to] {
		if state == 0 {
			dst.AppendNulls(1)
		} else {
			dst.AppendRange(c.values, int(state-1), int(state))
		}
	}
	return nil
}

func (c *choices) Size() int64 { return c.perGroup.Size() + c.size() }
