package exec

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func (r Runner) unnest(ctx context.Context, node *plan.Unnest, out consumer) error {
	available := plan.IDs(node.Available())
	outputs := plan.Map(node.Columns(), func(c *expr.Column) int { return slices.Index(available, c.ID) })
	return r.run(ctx, node.Input, out.after(func(next vector.Sink) vector.Sink {
		u := &unnester{
			lists: r.newProjector(node.Lists, node.Input), outputs: outputs, next: next,
			sides:     make([]picked, 1+len(node.Lists)),
			gatherers: make([]gatherer, len(outputs)),
			result:    vector.Batch{Columns: make([]*vector.Vector, len(outputs))},
		}
		return func(b *vector.Batch) error { return u.push(ctx, b) }
	}))
}

// unnester is one worker's part of an Unnest.
type unnester struct {
	lists   *projector
	outputs []int // positions among the node's available columns
	next    vector.Sink

	available []unnestColumn // without the ordinal
	sides     []picked       // the input's rows, then each list's elements
	ordinals  []int64
	gatherers []gatherer
	result    vector.Batch
}

type unnestColumn struct {
	*vector.Vector
	side int
}

func (u *unnester) push(ctx context.Context, b *vector.Batch) error {
	lists, err := u.lists.eval(b)
	if err != nil {
		return err
	}
	u.available = u.available[:0]
	u.addSide(0, b.Columns)
	for i, list := range lists.Columns {
		first, end := int(list.Offsets[0]), int(list.Offsets[list.Len])
		u.addSide(1+i, plan.Map(list.Children, func(v *vector.Vector) *vector.Vector { return v.Slice(first, end) }))
	}
	for row := range b.Len {
		for element := int64(0); u.pick(lists.Columns, row, element); element++ {
			if len(u.ordinals) < vector.BatchRows {
				continue
			}
			if err := u.flush(ctx); err != nil {
				return err
			}
		}
	}
	return u.flush(ctx)
}

func (u *unnester) addSide(side int, columns []*vector.Vector) {
	var needed []*vector.Vector
	for _, v := range columns {
		if slices.Contains(u.outputs, len(u.available)) {
			needed = append(needed, v)
		}
		u.available = append(u.available, unnestColumn{v, side})
	}
	u.sides[side].widths = measureWidths(needed...)
}

// pick adds one element of a row's lists, and reports whether any is that long.
func (u *unnester) pick(lists []*vector.Vector, row int, element int64) bool {
	has := func(list *vector.Vector) bool {
		return !list.IsNull(row) && list.Offsets[row]+element < list.Offsets[row+1]
	}
	if !slices.ContainsFunc(lists, has) {
		return false
	}
	u.sides[0].rows, u.ordinals = append(u.sides[0].rows, int32(row)), append(u.ordinals, element+1)
	for i, list := range lists {
		at := int32(noRow)
		if has(list) {
			at = int32(list.Offsets[row] - list.Offsets[0] + element)
		}
		u.sides[1+i].rows = append(u.sides[1+i].rows, at)
	}
	return true
}

func (u *unnester) flush(ctx context.Context) error {
	err := inParts(ctx, u.sides, func(from, to int) error {
		u.result.Len = to - from
		for i, position := range u.outputs {
			if g := &u.gatherers[i]; position < len(u.available) {
				c := u.available[position]
				u.result.Columns[i] = g.takeOrNull(c.Vector, nil, u.sides[c.side].rows[from:to])
			} else {
				u.result.Columns[i] = g.reset(types.BigIntType)
				copy(vector.Extend[int64](g.out, to-from), u.ordinals[from:to])
			}
		}
		return u.next(&u.result)
	})
	u.ordinals = u.ordinals[:0]
	for i := range u.sides {
		u.sides[i].rows = u.sides[i].rows[:0]
	}
	return err
}
