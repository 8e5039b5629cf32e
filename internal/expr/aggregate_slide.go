package expr

import (
	"bytes"
	"cmp"
	"context"
	"math/bits"

	"github.com/flightd/flightd/internal/vector"
)

// rankedRows are the rows of a Framer's spans in the order of their values. Equal
// ones keep their order.
type rankedRows struct {
	values     *vector.Vector
	spans      []frameSpan
	sorted     []int32 // for each rank, its span
	rank       []int32 // for each span
	firstEqual []int32 // for each span, the least rank of its value
}

func (r *rankedRows) row(rank int32) int32 { return r.spans[r.sorted[rank]].row }

// rankBytes is what ranking and sliding take for each row, besides its key.
const rankBytes = 48

// rank sorts the rows of the spans by so many first arguments.
func (f *Framer) rank(ctx context.Context, args int) (*rankedRows, error) {
	n := len(f.spans)
	r := &rankedRows{values: f.args.Columns[0], spans: f.spans}
	var keys vector.Keys
	err := inSteps(ctx, n, func(from, to int) error {
		for _, s := range f.spans[from:to] {
			f.rows = append(f.rows, s.row)
		}
		f.addedArgs.Take(f.args, f.rows)
		f.rows = f.rows[:0]
		keys.Append(f.addedArgs.Columns[:args], make([]vector.Order, args))
		return f.reserve(keys.Size() + rankBytes*int64(n))
	})
	if err == nil {
		r.sorted, err = sortKeys(ctx, &keys)
	}
	if err != nil {
		return nil, err
	}
	r.rank, r.firstEqual = make([]int32, n), make([]int32, n)
	first := 0
	return r, inSteps(ctx, n, func(from, to int) error {
		for rank := from; rank < to; rank++ {
			span := r.sorted[rank]
			if !bytes.Equal(keys.At(int(span)), keys.At(int(r.sorted[first]))) {
				first = rank
			}
			r.rank[span], r.firstEqual[span] = int32(rank), int32(first)
		}
		return nil
	})
}

// slider is the state of a frame that rows enter and leave, in logarithmic time.
type slider interface {
	// change adds (1) or removes (-1) the rows of spans. Equal values leave in the order of their rows.
	change(spans []int32, by int32)
	// result appends the result for the n rows that it holds, of which there is at least one.
	result(dst *vector.Vector, n int)
}

func (f *Framer) slide(ctx context.Context, dst *vector.Vector, frames int) error {
	ranked, err := f.rank(ctx, 1)
	if err != nil {
		return err
	}
	state := f.aggregate.newSlider(ranked)
	entering := spansBy(f.spans, frames, func(s frameSpan) int32 { return s.from })
	leaving := spansBy(f.spans, frames, func(s frameSpan) int32 { return s.to })
	n := 0
	change := func(spans []int32, by int32) error {
		n += len(spans) * int(by)
		if len(spans) <= 1 {
			state.change(spans, by)
			return nil
		}
		return inSteps(ctx, len(spans), func(from, to int) error {
			state.change(spans[from:to], by)
			return nil
		})
	}
	return inSteps(ctx, frames, func(from, to int) error {
		for frame := from; frame < to; frame++ {
			if err := cmp.Or(change(leaving(frame), -1), change(entering(frame), 1)); err != nil {
				return err
			}
			if n == 0 {
				dst.AppendNulls(1)
			} else {
				state.result(dst, n)
			}
		}
		return f.reserve(rankBytes*int64(len(f.spans)) + dst.Size(0, dst.Len))
	})
}

// spansBy returns a function that lists the spans for which frameOf gives a frame.
func spansBy(spans []frameSpan, frames int, frameOf func(frameSpan) int32) func(frame int) []int32 {
	starts, sorted := make([]int32, frames+3), make([]int32, len(spans))
	for _, s := range spans {
		starts[frameOf(s)+2]++
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	for i, s := range spans {
		next := &starts[frameOf(s)+1]
		sorted[*next] = int32(i)
		*next++
	}
	return func(frame int) []int32 { return sorted[starts[frame]:starts[frame+1]] }
}

// quantileSlider counts the frame's ranks in a Fenwick tree.
type quantileSlider struct {
	quantiles
	*rankedRows
	counts []int32
}

func newQuantileSlider(q quantiles, rows *rankedRows) slider {
	return &quantileSlider{q, rows, make([]int32, len(rows.spans)+1)}
}

func (q *quantileSlider) change(spans []int32, by int32) {
	for _, span := range spans {
		for i := int(q.rank[span]) + 1; i < len(q.counts); i += i & -i {
			q.counts[i] += by
		}
	}
}

func (q *quantileSlider) result(dst *vector.Vector, n int) {
	q.put(dst, q.values, n, func(below int) int {
		rank := 0
		for step := 1 << bits.Len(uint(len(q.counts))); step > 0; step /= 2 {
			if rank+step < len(q.counts) && int(q.counts[rank+step]) <= below {
				rank += step
				below -= int(q.counts[rank])
			}
		}
		return int(q.row(int32(rank)))
	})
}

// modeSlider holds a tournament among the values. A value's leaf is that of its least rank.
type modeSlider struct {
	*rankedRows
	tree []tally
	left []int32 // for each value, how many of its rows have left
}

func newModeSlider(rows *rankedRows) slider {
	return &modeSlider{rows, make([]tally, 2*len(rows.spans)), make([]int32, len(rows.spans))}
}

func (m *modeSlider) change(spans []int32, by int32) {
	for _, span := range spans {
		value := m.firstEqual[span]
		node := len(m.spans) + int(value)
		if by < 0 {
			m.left[value]++
		}
		if m.tree[node].count += by; m.tree[node].count > 0 {
			m.tree[node].first = m.row(value + m.left[value])
		}
		for ; node > 1; node /= 2 {
			m.tree[node/2] = m.tree[node].or(m.tree[node^1])
		}
	}
}

func (m *modeSlider) result(dst *vector.Vector, _ int) {
	dst.AppendRange(m.values, int(m.tree[1].first), int(m.tree[1].first)+1)
}
