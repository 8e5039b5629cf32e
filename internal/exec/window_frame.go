package exec

import (
	"bytes"
	"cmp"
	"context"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// boundFinder finds where each row's frame starts, or where it ends.
type boundFinder struct {
	plan.Bound
	function *windowFunction
	isEnd    bool
	found    []int32

	// For RANGE with an offset:
	key, limit   *projector
	keys, limits vector.Keys
	position     int // the last row's bound
}

func newBoundFinder(f *windowFunction, bound plan.Bound, isEnd bool) *boundFinder {
	b := &boundFinder{Bound: bound, function: f, isEnd: isEnd}
	if r, input := f.chunk.runner, f.chunk.node.Input; bound.Key != nil {
		b.key, b.limit = r.newProjector([]expr.Expr{bound.Key}, input), r.newProjector([]expr.Expr{bound.Limit}, input)
	}
	return b
}

// begin prepares b for a chunk.
func (b *boundFinder) begin(ctx context.Context) error {
	if b.key == nil {
		return nil
	}
	b.keys.Reset()
	b.position = 0
	return inBatches(ctx, b.function.chunk.rows.Len, func(from, to int) error {
		size := b.keys.Size()
		return cmp.Or(b.encode(&b.keys, b.key, from, to), b.function.hold(2*(b.keys.Size()-size)))
	})
}

func (b *boundFinder) encode(keys *vector.Keys, value *projector, from, to int) error {
	chunk := b.function.chunk
	values, err := value.eval(chunk.rows.Slice(from, to))
	if err == nil {
		keys.Append(values.Columns, []vector.Order{chunk.node.OrderBy[0].Order})
	}
	return err
}

// find lends the bounds of rows [from, to). An end is the row after the frame.
func (b *boundFinder) find(from, to int) ([]int32, error) {
	partitions, peers := &b.function.chunk.partitions, &b.function.chunk.peers
	found, past := vector.Resize(&b.found, to-from), types.Bit(b.isEnd)
	offset := int(max(-2*maxPartitionRows, min(b.Offset, 2*maxPartitionRows))) + past
	switch {
	case b.Unbounded:
		for i, part := range partitions.of[from:to] {
			found[i] = partitions.starts[int(part)+past]
		}
	case b.key != nil:
		return found, b.search(from, to)
	case b.function.Frame.Peers:
		for i, group := range peers.of[from:to] {
			first, end := partitions.around(from + i)
			found[i] = peers.starts[max(int(peers.of[first]), min(int(group)+offset, int(peers.of[end-1])+1))]
		}
	default:
		for i := range found {
			first, end := partitions.around(from + i)
			found[i] = int32(max(first, min(from+i+offset, end)))
		}
	}
	return found, nil
}

// search walks from each row's bound to the next row's. A NULL's limit is NULL, so
// it finds its peers.
func (b *boundFinder) search(from, to int) error {
	b.limits.Reset()
	if err := b.encode(&b.limits, b.limit, from, to); err != nil {
		return err
	}
	past := types.Bit(b.isEnd)
	for i := range b.found {
		first, end := b.function.chunk.partitions.around(from + i)
		limit, at := b.limits.At(i), max(first, b.position)
		for at > first && bytes.Compare(b.keys.At(at-1), limit) >= past {
			at--
		}
		for at < end && bytes.Compare(b.keys.At(at), limit) < past {
			at++
		}
		b.found[i], b.position = int32(at), at
	}
	return nil
}

func (f *windowFunction) findFrames(ctx context.Context) error {
	if err := cmp.Or(f.start.begin(ctx), f.end.begin(ctx)); err != nil {
		return err
	}
	frames := vector.Resize(&f.frames, len(f.picks))
	return inBatches(ctx, len(frames), func(from, to int) error {
		starts, err := f.start.find(from, to)
		if err != nil {
			return err
		}
		ends, err := f.end.find(from, to)
		for i, start := range starts {
			frames[from+i] = expr.Frame{Start: start, End: max(start, ends[i])}
		}
		return err
	})
}

// aggregate evaluates each different frame once. A Framer needs frames that move
// forwards. They all do, but for a few: a month before the 31st can be earlier than
// a month before the 30th. Those wait for another round.
func (f *windowFunction) aggregate(ctx context.Context, args *vector.Batch) error {
	vector.Fill(f.picks, noRow)
	for waiting := true; waiting; {
		waiting = false
		frames := f.round[:0]
		err := inBatches(ctx, len(f.picks), func(from, to int) error {
			for i, frame := range f.frames[from:to] {
				switch last := len(frames) - 1; {
				case f.picks[from+i] != noRow:
					continue
				case last >= 0 && (frame.Start < frames[last].Start || frame.End < frames[last].End):
					waiting = true
					continue
				case last < 0 || frame != frames[last]:
					vector.Grow(&frames, 1)[0] = frame
				}
				f.picks[from+i] = int32(f.values.Len + len(frames) - 1)
			}
			return nil
		})
		if f.round = frames; err == nil {
			err = f.framer.Eval(ctx, f.values, args, frames)
		}
		if err != nil {
			return err
		}
	}
	return f.hold(f.values.Size(0, f.values.Len))
}
