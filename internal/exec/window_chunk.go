package exec

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

const windowPurpose = "a window's partition"

// The bytes that a chunk needs for each row, besides values.
const (
	windowRowBytes   = 16 // its partition and its peers
	functionRowBytes = 4  // which value is its result
	framedRowBytes   = 32 // its frame, and the frames that it is in
)

// stretches cuts a chunk's rows into consecutive parts.
type stretches struct {
	starts []int32 // and, once they are numbered, the end of the last
	of     []int32 // for each row, the number of its part
}

// number completes s for n rows.
func (s *stretches) number(n int) {
	s.starts = append(s.starts, int32(n))
	of := vector.Resize(&s.of, n)
	for part, end := range s.starts[1:] {
		for row := s.starts[part]; row < end; row++ {
			of[row] = int32(part)
		}
	}
}

// around returns the bounds of a row's part.
func (s *stretches) around(row int) (first, end int) {
	part := s.of[row]
	return int(s.starts[part]), int(s.starts[part+1])
}

// windowChunk holds whole partitions, and is one worker's part of a window. Each
// function is evaluated over all of its rows at once.
type windowChunk struct {
	node   *plan.Window
	sink   vector.Sink
	runner Runner
	memory *memory.Reservation // for the rows

	rows              *vector.Batch
	partitions, peers stretches
	peerChanges       *changeFinder
	functions         []*windowFunction
	rowBytes          int64
}

func (r Runner) newWindowChunk(node *plan.Window, sink vector.Sink) *windowChunk {
	c := &windowChunk{node: node, sink: sink, runner: r, memory: r.Budget.Reserve(windowPurpose)}
	c.newBuffers()
	return c
}

func (c *windowChunk) newBuffers() {
	keys := plan.Map(c.node.OrderBy, func(k plan.SortKey) expr.Expr { return k.Expr })
	c.rows, c.peerChanges = vector.NewBatch(plan.Fields(c.node.Input.Columns())), c.runner.newChangeFinder(keys, c.node.Input)
	c.partitions, c.peers, c.functions, c.rowBytes = stretches{}, stretches{}, nil, windowRowBytes
	for _, f := range c.node.Functions {
		c.functions = append(c.functions, newWindowFunction(c, f))
		if c.rowBytes += functionRowBytes; f.Call.Framed() {
			c.rowBytes += framedRowBytes
		}
	}
}

func (c *windowChunk) size() int64 { return c.rows.Size(0, c.rows.Len) }

// reserve counts values twice, as their buffers grow by doubling.
func (c *windowChunk) reserve(values int64, rows int) error {
	return c.memory.Resize(2*values + c.rowBytes*int64(rows))
}

func (c *windowChunk) release() {
	c.memory.Release()
	for _, f := range c.functions {
		f.memory.Release()
	}
}

// evaluate pushes the rows with their results, and empties c.
func (c *windowChunk) evaluate(ctx context.Context) error {
	c.partitions.number(c.rows.Len)
	if slices.ContainsFunc(c.functions, (*windowFunction).needsPeers) {
		if err := c.findPeers(ctx); err != nil {
			return err
		}
	}
	for _, f := range c.functions {
		if err := f.evaluate(ctx); err != nil {
			return err
		}
	}
	if err := c.push(ctx); err != nil {
		return err
	}
	c.release()
	if c.rows.Len > 4*chunkRows || c.size() > 4*chunkBytes { // buffers of that size may not stay without a reservation
		c.newBuffers()
	}
	c.rows.Reset()
	c.partitions.starts = c.partitions.starts[:0]
	return nil
}

// findPeers cuts the partitions where the ORDER BY keys change.
func (c *windowChunk) findPeers(ctx context.Context) error {
	starts, partitions := c.peers.starts[:0], c.partitions.starts
	err := inBatches(ctx, c.rows.Len, func(from, to int) error {
		changes, err := c.peerChanges.find(c.rows.Slice(from, to))
		for row := int32(from); row < int32(to); row++ {
			changed, begins := len(changes) > 0 && changes[0] == row-int32(from), partitions[0] == row
			if changed {
				changes = changes[1:]
			}
			if begins {
				partitions = partitions[1:]
			}
			if changed || begins {
				starts = append(starts, row)
			}
		}
		return err
	})
	if c.peers.starts = starts; err == nil {
		c.peers.number(c.rows.Len)
	}
	return err
}

func (c *windowChunk) push(ctx context.Context) error {
	results := plan.Map(c.functions, func(f *windowFunction) picked { return picked{widths: measureWidths(f.values)} })
	return inBatches(ctx, c.rows.Len, func(first, end int) error {
		if len(results) == 0 {
			return c.sink(c.rows.Slice(first, end))
		}
		for i, f := range c.functions {
			results[i].rows = f.picks[first:end]
		}
		return inParts(ctx, results, func(from, to int) error {
			b := vector.Batch{Len: to - from, Columns: slices.Clone(c.rows.Slice(first+from, first+to).Columns)}
			for i, f := range c.functions {
				b.Columns = append(b.Columns, f.result.takeOrNull(f.values, nil, results[i].rows[from:to]))
			}
			return c.sink(&b)
		})
	})
}

// chunkColumns evaluates expressions for all rows of a chunk.
type chunkColumns struct {
	positions []int // in the chunk, or -1 for one that is computed
	computed  *projector
	buffers   *vector.Batch
}

func (r Runner) newChunkColumns(exprs []expr.Expr, input plan.Node) *chunkColumns {
	c, layout := &chunkColumns{buffers: &vector.Batch{}}, plan.IDs(input.Columns())
	var computed []expr.Expr
	for _, e := range exprs {
		position := -1
		if column, ok := e.(*expr.Column); ok {
			position = slices.Index(layout, column.ID)
		} else {
			computed, c.buffers.Columns = append(computed, e), append(c.buffers.Columns, vector.New(e.Type()))
		}
		c.positions = append(c.positions, position)
	}
	c.computed = r.newProjector(computed, input)
	return c
}

// eval lends the columns. It calls hold with the bytes that it is about to add.
func (c *chunkColumns) eval(ctx context.Context, rows *vector.Batch, hold func(int64) error) (*vector.Batch, error) {
	c.buffers.Reset()
	err := inBatches(ctx, rows.Len, func(from, to int) error {
		b, err := c.computed.eval(rows.Slice(from, to))
		if err == nil {
			err = hold(2 * b.Size(0, b.Len))
		}
		if err == nil {
			c.buffers.Append(b)
		}
		return err
	})
	all, computed := &vector.Batch{Len: rows.Len}, c.buffers.Columns
	for _, position := range c.positions {
		if position >= 0 {
			all.Columns = append(all.Columns, rows.Columns[position])
		} else {
			all.Columns, computed = append(all.Columns, computed[0]), computed[1:]
		}
	}
	return all, err
}
