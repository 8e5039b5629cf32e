package exec

import (
	"bytes"
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// A chunk ends with the first partition that gives it so many rows or bytes.
	chunkRows  = vector.BatchRows
	chunkBytes = 4 << 20
	// maxPartitionRows keeps positions, and sums of two, within 32 bits.
	maxPartitionRows = math.MaxInt32 / 4
)

// window sorts its input, cuts it into chunks of whole partitions, and has a
// worker evaluate each chunk while the next is filled.
func (r Runner) window(ctx context.Context, node *plan.Window, out consumer) error {
	group, ctx := errgroup.WithContext(ctx)
	c := &windowCutter{
		runner: r, node: node, out: out, group: group, idle: make(chan *windowChunk, out.workers),
		changes: r.newChangeFinder(node.PartitionBy, node.Input),
	}
	defer func() {
		for _, chunk := range c.chunks {
			chunk.release()
		}
	}()
	// Reading in the group makes the first error the one that is returned.
	group.Go(func() (err error) {
		defer fault.Recover(&err)
		return c.read(ctx)
	})
	return group.Wait()
}

// windowCutter hands sorted rows to chunks.
type windowCutter struct {
	runner  Runner
	node    *plan.Window
	out     consumer
	group   *errgroup.Group
	changes *changeFinder

	chunks []*windowChunk // one for each sink
	idle   chan *windowChunk
	open   *windowChunk
}

func (c *windowCutter) read(ctx context.Context) (err error) {
	in := consumer{workers: 1, newSink: func() vector.Sink {
		return func(b *vector.Batch) error { return c.add(ctx, b) }
	}}
	keys := plan.Map(c.node.PartitionBy, func(e expr.Expr) plan.SortKey { return plan.SortKey{Expr: e} })
	if keys = append(keys, c.node.OrderBy...); len(keys) > 0 {
		err = c.runner.sort(ctx, &plan.Sort{Unary: c.node.Unary, Keys: keys}, in)
	} else {
		err = c.runner.run(ctx, c.node.Input, in)
	}
	if err != nil || c.open == nil {
		return err
	}
	return c.open.evaluate(ctx)
}

func (c *windowCutter) add(ctx context.Context, b *vector.Batch) error {
	starts, err := c.changes.find(b)
	if err != nil {
		return err
	}
	if len(starts) == 0 || c.open == nil || c.open.rows.Len+b.Len < chunkRows && c.open.size() < chunkBytes {
		return c.fill(ctx, b, 0, b.Len, starts)
	}
	// The last partition of b may go on, so it begins the next chunk.
	last := len(starts) - 1
	if err := c.fill(ctx, b, 0, int(starts[last]), starts[:last]); err != nil {
		return err
	}
	full := c.open
	c.open = nil
	c.group.Go(func() (err error) {
		defer fault.Recover(&err)
		if err = full.evaluate(ctx); err == nil {
			c.idle <- full
		}
		return err
	})
	return c.fill(ctx, b, int(starts[last]), b.Len, starts[last:])
}

// fill adds rows [from, to) of b, among which partitions begin at starts, to the open chunk.
func (c *windowCutter) fill(ctx context.Context, b *vector.Batch, from, to int, starts []int32) error {
	if c.open == nil && len(c.idle) == 0 && len(c.chunks) < c.out.workers {
		c.open = c.runner.newWindowChunk(c.node, c.out.newSink())
		c.chunks = append(c.chunks, c.open)
	}
	if c.open == nil {
		select {
		case c.open = <-c.idle:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	chunk := c.open
	if chunk.rows.Len > maxPartitionRows {
		return fault.New(fault.Limit, "a window's partition may have at most %d rows", maxPartitionRows)
	}
	if err := chunk.reserve(chunk.size()+b.Size(from, to), chunk.rows.Len+to-from); err != nil {
		return err
	}
	for _, start := range starts {
		chunk.partitions.starts = append(chunk.partitions.starts, int32(chunk.rows.Len-from)+start)
	}
	chunk.rows.Append(b.Slice(from, to))
	return nil
}

// changeFinder finds the rows of a stream that differ in some keys from the row before.
type changeFinder struct {
	keys    *projector
	orders  []vector.Order
	encoded vector.Keys
	last    []byte // the key of the last row
	begun   bool
	rows    []int32
}

func (r Runner) newChangeFinder(keys []expr.Expr, input plan.Node) *changeFinder {
	return &changeFinder{keys: r.newProjector(keys, input), orders: make([]vector.Order, len(keys))}
}

// find lends those rows of b. The first row of the stream is one.
func (f *changeFinder) find(b *vector.Batch) ([]int32, error) {
	f.rows = f.rows[:0]
	if !f.begun {
		f.rows, f.begun = append(f.rows, 0), true
	}
	if len(f.orders) == 0 {
		return f.rows, nil
	}
	values, err := f.keys.eval(b)
	if err != nil {
		return nil, err
	}
	f.encoded.Reset()
	f.encoded.Append(values.Columns, f.orders)
	previous := f.last
	for i := range b.Len {
		key := f.encoded.At(i)
		if !bytes.Equal(key, previous) {
			f.rows = append(f.rows, int32(i))
		}
		previous = key
	}
	f.last, f.rows = append(f.last[:0], previous...), slices.Compact(f.rows)
	return f.rows, nil
}
