package exec

import (
	"context"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// windowFunction evaluates one function for one chunk after another.
type windowFunction struct {
	plan.WindowFunction
	chunk  *windowChunk
	args   *chunkColumns
	memory *memory.Reservation
	held   int64 // of memory, what stays until the chunk is pushed

	// The result for row i is row picks[i] of values, which is buffer or an argument.
	values, buffer *vector.Vector
	picks          []int32
	result         gatherer

	start, end *boundFinder
	frames     []expr.Frame // for each row
	round      []expr.Frame // those that the framer is given
	framer     *expr.Framer
	counted    countedRows
}

func newWindowFunction(chunk *windowChunk, node plan.WindowFunction) *windowFunction {
	f := &windowFunction{
		WindowFunction: node, chunk: chunk, args: chunk.runner.newChunkColumns(node.Call.Args(), chunk.node.Input),
		memory: chunk.runner.Budget.Reserve(windowPurpose), buffer: vector.New(node.Column.Type()),
	}
	if node.Call.Framed() {
		f.start, f.end = newBoundFinder(f, node.Frame.Start, false), newBoundFinder(f, node.Frame.End, true)
	}
	if a := node.Call.Aggregate; a != nil {
		f.framer = a.NewFramer(func(bytes int64) error { return f.memory.Resize(f.held + bytes) })
	}
	return f
}

// hold reserves more bytes until the chunk is pushed.
func (f *windowFunction) hold(bytes int64) error {
	f.held += bytes
	return f.memory.Resize(f.held)
}

func (f *windowFunction) needsPeers() bool {
	switch f.Call.Name {
	case "rank", "dense_rank", "percent_rank", "cume_dist":
		return true
	}
	return f.Call.Framed() && f.Frame.Peers && (!f.Frame.Start.Unbounded || !f.Frame.End.Unbounded)
}

func (f *windowFunction) evaluate(ctx context.Context) error {
	f.held, f.values = 0, f.buffer
	f.buffer.Reset()
	vector.Resize(&f.picks, f.chunk.rows.Len)
	args, err := f.args.eval(ctx, f.chunk.rows, f.hold)
	if err == nil && f.Call.Framed() {
		err = f.findFrames(ctx)
	}
	switch {
	case err != nil:
		return err
	case f.framer != nil:
		return f.aggregate(ctx, args)
	case f.Call.Framed():
		return f.pickInFrame(ctx, args.Columns)
	case f.Call.Name == "lag" || f.Call.Name == "lead":
		return f.shift(ctx, args.Columns)
	}
	if err := f.hold(8 * int64(len(f.picks))); err != nil {
		return err
	}
	return inBatches(ctx, len(f.picks), func(from, to int) error {
		for row := from; row < to; row++ {
			f.picks[row] = int32(row)
		}
		if f.Call.Name == "ntile" {
			return f.ntile(args.Columns[0], from, to)
		}
		f.rank(from, to)
		return nil
	})
}

// rank appends the results of a function of positions alone.
func (f *windowFunction) rank(from, to int) {
	partitions, peers := &f.chunk.partitions, &f.chunk.peers
	counts := vector.Extend[int64](f.buffer, to-from)
	shares := vector.Values[float64](f.buffer)[from:]
	switch f.Call.Name {
	case "row_number":
		for i, part := range partitions.of[from:to] {
			counts[i] = int64(from+i) - int64(partitions.starts[part]) + 1
		}
	case "rank":
		for i, part := range partitions.of[from:to] {
			counts[i] = int64(peers.starts[peers.of[from+i]]-partitions.starts[part]) + 1
		}
	case "dense_rank":
		for i, part := range partitions.of[from:to] {
			counts[i] = int64(peers.of[from+i]-peers.of[partitions.starts[part]]) + 1
		}
	case "percent_rank":
		for i, group := range peers.of[from:to] {
			first, end := partitions.around(from + i)
			shares[i] = float64(int(peers.starts[group])-first) / float64(max(1, end-first-1))
		}
	case "cume_dist":
		for i, group := range peers.of[from:to] {
			first, end := partitions.around(from + i)
			shares[i] = float64(int(peers.starts[group+1])-first) / float64(end-first)
		}
	}
}

// ntile makes the first buckets one row larger if the rows do not divide evenly.
func (f *windowFunction) ntile(counts *vector.Vector, from, to int) error {
	results := vector.Extend[int64](f.buffer, to-from)
	for i, buckets := range vector.Values[int64](counts)[from:to] {
		if counts.IsNull(from + i) {
			f.picks[from+i] = noRow
			continue
		}
		if buckets <= 0 {
			return fault.Invalidf("ntile() needs a positive number of buckets, not %d", buckets)
		}
		first, end := f.chunk.partitions.around(from + i)
		position, size, larger := int64(from+i-first), int64(end-first)/buckets, int64(end-first)%buckets
		if position < larger*(size+1) {
			results[i] = position/(size+1) + 1
		} else {
			results[i] = (position-larger)/size + 1
		}
	}
	return nil
}

// countedRows numbers the rows that an offset counts: all, or those that are not NULL.
type countedRows struct {
	all           bool
	rows, numbers []int32
}

func (f *windowFunction) countRows(v *vector.Vector) (*countedRows, error) {
	c := &f.counted
	if c.all = !f.Call.IgnoreNulls || !v.HasNulls(); c.all {
		return c, nil
	}
	if err := f.hold(8 * int64(v.Len)); err != nil {
		return nil, err
	}
	c.rows = vector.TrueRows(c.rows[:0], v.Valid)
	vector.Resize(&c.numbers, v.Len+1)[0] = 0
	for row, valid := range v.Valid {
		c.numbers[row+1] = c.numbers[row] + int32(types.Bit(valid))
	}
	return c, nil
}

// before is the number of counted rows before a row.
func (c *countedRows) before(row int) int64 {
	if c.all {
		return int64(row)
	}
	return int64(c.numbers[row])
}

// nth returns a counted row in [first, end), or noRow. 1 is the first, and -1 the last.
func (c *countedRows) nth(first, end int, n int64) int32 {
	low, high := c.before(first), c.before(end)
	number := low + n - 1
	if n < 0 {
		number = high + n
	}
	switch {
	case n == 0 || n > high-low || n < low-high:
		return noRow
	case c.all:
		return int32(number)
	}
	return c.rows[number]
}

// pickInFrame evaluates first_value, last_value and nth_value.
func (f *windowFunction) pickInFrame(ctx context.Context, args []*vector.Vector) error {
	f.values = args[0]
	counted, err := f.countRows(args[0])
	if err != nil {
		return err
	}
	n := int64(1 - 2*types.Bit(f.Call.Name == "last_value"))
	return inBatches(ctx, len(f.picks), func(from, to int) error {
		for row := from; row < to; row++ {
			if len(args) > 1 {
				n = max(0, vector.Values[int64](args[1])[row]) * int64(types.Bit(!args[1].IsNull(row)))
			}
			f.picks[row] = counted.nth(int(f.frames[row].Start), int(f.frames[row].End), n)
		}
		return nil
	})
}

// shift evaluates lag and lead. The defaults, if there are any, follow the values.
func (f *windowFunction) shift(ctx context.Context, args []*vector.Vector) error {
	values, offsets, defaults := args[0], args[1], args[2]
	counted, err := f.countRows(values)
	if err != nil {
		return err
	}
	constant, ok := f.Call.Args()[2].(*expr.Constant)
	hasDefaults := !ok || constant.Value != nil
	if !hasDefaults {
		f.values = values
	} else if err := f.hold(2 * (values.Size(0, values.Len) + defaults.Size(0, values.Len))); err != nil {
		return err
	} else {
		f.values.Append(values)
		f.values.Append(defaults)
	}
	sign := int64(1 - 2*types.Bit(f.Call.Name == "lag"))
	return inBatches(ctx, len(f.picks), func(from, to int) error {
		for i, offset := range vector.Values[int64](offsets)[from:to] {
			row, pick := from+i, int32(from+i)
			first, end := f.chunk.partitions.around(row)
			if offset *= sign; offset > 0 {
				pick = counted.nth(row+1, end, offset)
			} else if offset < 0 {
				pick = counted.nth(first, row, offset)
			}
			if offsets.IsNull(row) {
				pick = noRow
			} else if pick == noRow && hasDefaults {
				pick = int32(values.Len + row)
			}
			f.picks[row] = pick
		}
		return nil
	})
}
