package expr

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// maxCollected keeps the numbers of collected rows within 32 bits.
const maxCollected = math.MaxInt32

// A finisher appends the result for a group's values, which it may reorder.
// There is at least one.
type finisher func(ctx context.Context, dst, group *vector.Vector) error

// collect makes a an aggregate that needs all of its values at once.
func (a *Aggregate) collect(t *types.Type, newFinisher func() finisher) {
	a.typ, a.collects = t, true
	a.newAccumulator = func(a *Aggregate) Accumulator {
		kept := newKeptRows(a)
		return &collector{keptRows: kept, group: vector.New(kept.values.Type), finish: newFinisher()}
	}
}

// rowChain is a group's rows, linked from its last.
type rowChain struct{ last, rows int32 }

// collector keeps the values of all groups in one vector.
type collector struct {
	perGroup[rowChain]
	keptRows
	previous []int32 // for each row, the one before it in its group
	longest  int32
	full     bool

	finish finisher
	group  *vector.Vector
	rows   []int32
}

// link adds the next row to a group.
func (c *collector) link(group int32) {
	chain := &c.states[group]
	vector.Grow(&c.previous, 1)[0] = chain.last
	*chain = rowChain{int32(len(c.previous) - 1), chain.rows + 1}
	c.longest = max(c.longest, chain.rows)
}

// linkMany is link for the next n rows.
func (c *collector) linkMany(group, n int32) {
	if n == 0 {
		return
	}
	c.link(group)
	chain := &c.states[group]
	previous := vector.Grow(&c.previous, int(n-1))
	for i := range previous {
		previous[i] = chain.last + int32(i)
	}
	*chain = rowChain{chain.last + n - 1, chain.rows + n - 1}
	c.longest = max(c.longest, chain.rows)
}

// chainsAtOnce is how many chains are followed in step, so that their cache misses overlap.
const chainsAtOnce = 16

// list appends the rows of up to chainsAtOnce chains, each in the order they were added.
func (c *collector) list(rows []int32, chains []rowChain) []int32 {
	var cursors [chainsAtOnce]struct{ row, first, next int32 }
	for i, chain := range chains {
		cursors[i].row, cursors[i].first = chain.last, int32(len(rows))
		vector.Grow(&rows, int(chain.rows))
		cursors[i].next = int32(len(rows)) - 1
	}
	for open := cursors[:len(chains)]; len(open) > 0; {
		for i := 0; i < len(open); i++ {
			if at := &open[i]; at.next >= at.first {
				rows[at.next], at.row, at.next = at.row, c.previous[at.row], at.next-1
			} else {
				*at, open = open[len(open)-1], open[:len(open)-1]
			}
		}
	}
	return rows
}

func (c *collector) Add(groups []int32, rows int, args []*vector.Vector) {
	if c.full = c.full || c.values.Len+rows > maxCollected; c.full {
		return
	}
	picked := c.read(args, rows)
	for _, row := range picked {
		c.link(groupOf(groups, int(row)))
	}
	c.keep(args[0], &c.batchKeys, picked)
}

func (c *collector) Merge(other Accumulator, first int, mapping []int32) {
	from := other.(*collector)
	c.rows = c.rows[:0]
	chains := from.span(first, len(mapping))
	for i, chain := range chains {
		if c.full = c.full || from.full || len(c.previous)+int(chain.rows) > maxCollected; c.full {
			return
		}
		c.linkMany(mapping[i], chain.rows)
	}
	for some := range slices.Chunk(chains, chainsAtOnce) {
		c.rows = from.list(c.rows, some)
	}
	c.keep(from.values, &from.keys, c.rows)
}

func (c *collector) Result(ctx context.Context, dst *vector.Vector, from, to int) error {
	if c.full {
		return fault.New(fault.Limit, "%s() may hold at most %d values", c.aggregate.Name, maxCollected)
	}
	for chains := range slices.Chunk(c.states[from:to], chainsAtOnce) {
		c.rows = c.list(c.rows[:0], chains)
		rows := c.rows
		for _, chain := range chains {
			if chain.rows == 0 {
				dst.AppendNulls(1)
				continue
			}
			if err := c.gather(ctx, rows[:chain.rows]); err != nil {
				return err
			}
			if err := c.finish(ctx, dst, c.group); err != nil {
				return err
			}
			rows = rows[chain.rows:]
		}
	}
	return nil
}

// gather makes c.group the values of some rows, in the order of their keys.
func (c *collector) gather(ctx context.Context, rows []int32) error {
	if c.keyed() {
		c.batchKeys.Reset()
		err := inSteps(ctx, len(rows), func(from, to int) error {
			for _, row := range rows[from:to] {
				c.batchKeys.Add(c.keys.At(int(row)))
			}
			return nil
		})
		if err != nil {
			return err
		}
		sorted, err := sortKeys(ctx, &c.batchKeys)
		if err != nil {
			return err
		}
		vector.Gather(sorted, rows, sorted)
		rows = sorted
	}
	c.group.Reset()
	return inSteps(ctx, len(rows), func(from, to int) error {
		c.group.AppendRows(c.values, rows[from:to])
		return nil
	})
}

// Size includes what Result will need: the rows of some groups, a copy of the longest,
// and the result or the keys made from it.
func (c *collector) Size() int64 {
	size := c.size() + 4*int64(cap(c.previous))
	listed := 4 * min(int64(len(c.previous)), chainsAtOnce*int64(c.longest))
	return c.perGroup.Size() + size + listed + 2*size/int64(max(1, c.values.Len))*int64(c.longest)
}

func bindArrayAgg(a *Aggregate) error {
	a.required, a.positional = 0, true
	a.collect(types.ArrayOf(cast.Nullable(a.Args[0].Type())), func() finisher {
		return func(_ context.Context, dst, group *vector.Vector) error {
			dst.Children[0].Append(group)
			closeArray(dst)
			return nil
		}
	})
	return nil
}

// closeArray adds to dst the array of the elements that were appended to its child.
func closeArray(dst *vector.Vector) {
	dst.MarkValid(1)
	dst.Offsets = append(dst.Offsets, int64(dst.Children[0].Len))
	dst.Len++
}

func bindStringAgg(a *Aggregate) (err error) {
	if len(a.Args) == 1 {
		a.Args = append(a.Args, Text(","))
	}
	if err := coerceAll(a.Args, types.StringType); err != nil {
		return err
	}
	value, known, err := a.takeConstant("separator")
	separator, _ := value.(string)
	if known && value == nil {
		a.Args[0] = NewConstant(nil, types.StringType)
	}
	a.positional = true
	padded := append([]byte(separator), make([]byte, 16)...) // which CopyString copies sooner
	a.collect(types.StringType, func() finisher {
		return func(_ context.Context, dst, group *vector.Vector) error {
			text := dst.ExtendBytes(len(group.Data) + (group.Len-1)*len(separator))
			for i, end := range group.Offsets[1:] {
				start := group.Offsets[i]
				vector.CopyString(text, group.Data[start:], int(end-start))
				if text = text[end-start:]; i < group.Len-1 {
					vector.CopyString(text, padded, len(separator))
					text = text[len(separator):]
				}
			}
			return nil
		}
	})
	return err
}

func bindMode(a *Aggregate) error {
	a.positional, a.newSlider = true, newModeSlider
	a.collect(cast.Nullable(a.Args[0].Type()), newModeFinisher)
	return nil
}

func newModeFinisher() finisher {
	var keys vector.Keys
	return func(ctx context.Context, dst, group *vector.Vector) error {
		if first, ok := modeOfFewIntegers(group); ok {
			dst.AppendRange(group, first, first+1)
			return ctx.Err()
		}
		sorted, err := sortValues(ctx, &keys, group)
		if err != nil {
			return err
		}
		best, run := tally{}, tally{first: sorted[0]}
		err = inSteps(ctx, len(sorted), func(from, to int) error {
			for _, row := range sorted[from:to] {
				if !bytes.Equal(keys.At(int(row)), keys.At(int(run.first))) {
					run = tally{first: row}
				}
				run.count++
				best = best.or(run)
			}
			return nil
		})
		dst.AppendRange(group, int(best.first), int(best.first)+1)
		return err
	}
}

// modeOfFewIntegers counts without sorting, if the values are integers close to the first.
func modeOfFewIntegers(v *vector.Vector) (row int, ok bool) {
	var tallies [512]tally
	if !v.Type.Layout().IsInt() || v.Len < len(tallies)/8 {
		return 0, false
	}
	least := v.Int(0) - int64(len(tallies)/2)
	for i := v.Len - 1; i >= 0; i-- {
		at := uint64(v.Int(i) - least)
		if at >= uint64(len(tallies)) {
			return 0, false
		}
		tallies[at] = tally{tallies[at].count + 1, int32(i)}
	}
	var best tally
	for _, t := range &tallies {
		best = best.or(t)
	}
	return int(best.first), true
}

// tally is how often a value occurs, and in which row it does first.
type tally struct{ count, first int32 }

// or returns the more frequent, else the earlier.
func (t tally) or(other tally) tally {
	if other.count > t.count || other.count == t.count && other.first < t.first {
		return other
	}
	return t
}
