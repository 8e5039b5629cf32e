package expr

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Frame is the rows from Start up to End, which is not before it.
type Frame struct{ Start, End int32 }

// Framer computes an aggregate over many overlapping frames, for one worker.
//
// Where frames only move forwards, each row is in a span of consecutive frames.
// Cuts are placed among the frames so that every span holds or ends at one. A row
// is added to the first frame of its span in one accumulator and to the last in
// another. Each state is then merged into its neighbour, towards the cut: forwards
// in the one and backwards in the other. So the work is linear however wide the
// frames are, and nothing is ever subtracted.
type Framer struct {
	aggregate *Aggregate
	numbered  bool                    // the rows' positions are an argument
	reserve   func(bytes int64) error // is told what states and results hold
	held      int64                   // of those, what does not change for a while

	picker          rowPicker
	spans           []frameSpan
	cuts            []bool // for each frame, whether there is one before it
	rows, groups    []int32
	args, addedArgs *vector.Batch
}

// frameSpan says that a row is in the frames [from, to), which a cut divides or ends.
type frameSpan struct{ row, from, cut, to int32 }

// NewFramer returns a Framer that fails when reserve does.
func (a *Aggregate) NewFramer(reserve func(bytes int64) error) *Framer {
	f := &Framer{aggregate: a, reserve: reserve}
	if a.positional && !a.collects {
		// States are merged in both directions, so the order of the rows must be a key.
		numbered := *a
		numbered.Args = slices.Insert(slices.Clone(a.Args), 1+len(a.orders), Expr(NewConstant(nil, types.IntType)))
		numbered.orders = append(slices.Clone(a.orders), vector.Order{})
		f.aggregate, f.numbered = &numbered, true
	}
	f.addedArgs = &vector.Batch{}
	for _, arg := range f.aggregate.Args {
		f.addedArgs.Columns = append(f.addedArgs.Columns, vector.New(arg.Type()))
	}
	return f
}

// Eval appends to dst the result for each frame of the rows of args. Neither
// bound of a frame is before that of the frame before it.
func (f *Framer) Eval(ctx context.Context, dst *vector.Vector, args *vector.Batch, frames []Frame) error {
	f.setArgs(args)
	f.held = 0
	if err := f.findSpans(ctx, frames); err != nil {
		return err
	}
	a := f.aggregate
	if a.Distinct {
		if err := f.trimRepeats(ctx); err != nil {
			return err
		}
	}
	var states Accumulator
	var err error
	switch {
	case !a.collects:
		states, err = f.sweepAll(ctx, len(frames))
	case a.newSlider != nil && f.overlapsMuch():
		return f.slide(ctx, dst, len(frames))
	default:
		states, err = f.scatter(ctx, len(frames))
	}
	if err != nil {
		return err
	}
	return inSteps(ctx, len(frames), func(from, to int) error {
		if err := states.Result(ctx, dst, from, to); err != nil {
			return err
		}
		return f.reserve(states.Size() + dst.Size(0, dst.Len))
	})
}

func (f *Framer) setArgs(args *vector.Batch) {
	if f.args = args; !f.numbered {
		return
	}
	numbers := vector.New(types.IntType)
	positions := vector.Extend[int32](numbers, args.Len)
	for i := range positions {
		positions[i] = int32(i)
	}
	f.args = &vector.Batch{Len: args.Len, Columns: slices.Insert(slices.Clone(args.Columns), len(f.aggregate.orders), numbers)}
}

func (f *Framer) findSpans(ctx context.Context, frames []Frame) error {
	f.spans = slices.Grow(f.spans[:0], f.args.Len)
	first, end := 0, 0
	return inSteps(ctx, f.args.Len, func(from, to int) error {
		for _, row := range f.picker.pick(f.aggregate, f.args.Slice(from, to).Columns, to-from) {
			row += int32(from)
			for first < len(frames) && frames[first].End <= row {
				first++
			}
			for end < len(frames) && frames[end].Start <= row {
				end++
			}
			if first < end {
				f.spans = append(f.spans, frameSpan{row: row, from: int32(first), to: int32(end)})
			}
		}
		return nil
	})
}

// trimRepeats takes a row out of the frames that hold an equal, earlier row.
func (f *Framer) trimRepeats(ctx context.Context) error {
	ranked, err := f.rank(ctx, max(1, f.aggregate.required))
	if err != nil {
		return err
	}
	err = inSteps(ctx, len(ranked.sorted), func(from, to int) error {
		for rank := from; rank < to; rank++ {
			if span := ranked.sorted[rank]; int(ranked.firstEqual[span]) < rank {
				f.spans[span].from = max(f.spans[span].from, f.spans[ranked.sorted[rank-1]].to)
			}
		}
		return nil
	})
	f.spans = slices.DeleteFunc(f.spans, func(s frameSpan) bool { return s.from >= s.to })
	return err
}

// sweepAll returns an accumulator with a group for each frame.
func (f *Framer) sweepAll(ctx context.Context, frames int) (Accumulator, error) {
	cuts := vector.Resize(&f.cuts, frames+1)
	clear(cuts)
	if slices.IsSortedFunc(f.spans, func(a, b frameSpan) int { return int(a.from - b.from) }) {
		cut := int32(0)
		for i, s := range f.spans {
			if s.from >= cut {
				cut, cuts[s.to] = s.to, true
			}
			f.spans[i].cut = cut
		}
		return f.sweep(ctx, f.spans)
	}
	// The spans that DISTINCT has trimmed may nest. Those whose ends differ first in
	// the same bit can share cuts, so a sweep for each bit does.
	var levels [32][]frameSpan
	for _, s := range f.spans {
		level := bits.Len32(uint32(s.from ^ (s.to - 1)))
		if s.cut = s.to; level > 0 {
			s.cut = (s.to - 1) &^ (1<<(level-1) - 1)
		}
		levels[level] = append(levels[level], s)
	}
	total, err := f.newStates(frames)
	for level, spans := range levels {
		if len(spans) == 0 || err != nil {
			continue
		}
		for i := range cuts {
			cuts[i] = i%(1<<max(0, level-1)) == 0
		}
		f.held = total.Size()
		var part Accumulator
		if part, err = f.sweep(ctx, spans); err == nil {
			err = f.merge(ctx, total, part, frames, func(frame int) int { return frame })
		}
	}
	return total, err
}

// newStates returns an accumulator with a group for each frame, and a spare one.
func (f *Framer) newStates(frames int) (Accumulator, error) {
	states := f.aggregate.NewAccumulator()
	states.Grow(1)
	if err := f.reserve(f.held + states.Size()*int64(frames+1)); err != nil {
		return nil, err
	}
	states.Grow(frames + 1)
	return states, nil
}

func (f *Framer) sweep(ctx context.Context, spans []frameSpan) (Accumulator, error) {
	frames := len(f.cuts) - 1
	forwards, err := f.flow(ctx, spans, false)
	if err != nil || !slices.ContainsFunc(spans, func(s frameSpan) bool { return s.cut < s.to }) {
		return forwards, err
	}
	f.held += forwards.Size()
	backwards, err := f.flow(ctx, spans, true)
	if err != nil {
		return nil, err
	}
	f.held += backwards.Size() - forwards.Size()
	return forwards, f.merge(ctx, forwards, backwards, frames, func(group int) int { return frames - 1 - group })
}

// flow gives each frame the rows whose spans have it before their cut or, backwards,
// after it. Backwards, the groups are the frames in reverse.
func (f *Framer) flow(ctx context.Context, spans []frameSpan, backwards bool) (Accumulator, error) {
	frames := len(f.cuts) - 1
	states, err := f.newStates(frames)
	if err != nil {
		return nil, err
	}
	err = inSteps(ctx, len(spans), func(from, to int) error {
		for _, s := range spans[from:to] {
			if !backwards {
				f.queue(s.row, s.from)
			} else if s.cut < s.to {
				f.queue(s.row, int32(frames)-s.to)
			}
		}
		return f.add(states)
	})
	if err != nil {
		return nil, err
	}
	return states, f.merge(ctx, states, states, frames-1, func(group int) int {
		if backwards && f.cuts[frames-1-group] || !backwards && f.cuts[group+1] {
			return frames // the spare group
		}
		return group + 1
	})
}

// merge adds each of the first n groups of other to the group of states that target gives.
func (f *Framer) merge(ctx context.Context, states, other Accumulator, n int, target func(int) int) error {
	defer func() { f.groups = f.groups[:0] }()
	return inSteps(ctx, n, func(from, to int) error {
		for i := range vector.Resize(&f.groups, to-from) {
			f.groups[i] = int32(target(from + i))
		}
		states.Merge(other, from, f.groups)
		return f.reserve(f.held + states.Size())
	})
}

func (f *Framer) queue(row, group int32) {
	f.rows, f.groups = append(f.rows, row), append(f.groups, group)
}

// add adds the queued rows.
func (f *Framer) add(states Accumulator) error {
	if len(f.rows) > 0 {
		f.addedArgs.Take(f.args, f.rows)
		states.Add(f.groups, len(f.rows), f.addedArgs.Columns)
	}
	f.rows, f.groups = f.rows[:0], f.groups[:0]
	return f.reserve(f.held + states.Size())
}

// overlapsMuch reports whether rows are in so many frames that ranking them pays.
func (f *Framer) overlapsMuch() bool {
	const framesPerRow = 4
	total := 0
	for _, s := range f.spans {
		total += int(s.to - s.from)
	}
	return total > framesPerRow*len(f.spans)
}

// scatter adds each row to each of its frames, which for an array or a text is no
// more work than writing the results.
func (f *Framer) scatter(ctx context.Context, frames int) (Accumulator, error) {
	states, err := f.newStates(frames)
	if err != nil {
		return nil, err
	}
	const mostBytes = 8 << 20
	queued := int64(0)
	for _, s := range f.spans {
		size := f.args.Size(int(s.row), int(s.row)+1)
		for frame := s.from; frame < s.to; frame++ {
			f.queue(s.row, frame)
			if queued += size; len(f.rows) < vector.BatchRows && queued < mostBytes {
				continue
			}
			if queued, err = 0, cmp.Or(f.add(states), ctx.Err()); err != nil {
				return nil, err
			}
		}
	}
	return states, f.add(states)
}
