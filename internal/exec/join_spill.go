package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// overflow is one side of a join on disk: partitions by the keys or, without any, one run.
type overflow struct {
	file         *spill.File
	runs         []*spill.Run
	keys         int
	partitions   *spill.Partitions
	partitioners []*spill.Partitioner
}

func (j *join) newOverflow(fields []types.Field, level int) *overflow {
	// The operands of a Test are left out, as a NULL among them concerns every partition.
	o := &overflow{file: j.Spill.NewFile(fields), keys: len(j.node.Keys)}
	if o.keys == 0 {
		o.runs = []*spill.Run{o.file.NewRun()}
	} else {
		o.partitions = o.file.NewPartitions(level)
		o.runs = o.partitions.Runs[:]
	}
	return o
}

// newWriter returns the sink of one worker.
func (o *overflow) newWriter(keysOf func(*vector.Batch) ([]*vector.Vector, error)) vector.Sink {
	if o.keys == 0 {
		return o.runs[0].Write
	}
	partitioner := o.partitions.NewPartitioner()
	o.partitioners = append(o.partitioners, partitioner)
	return func(b *vector.Batch) error {
		keys, err := keysOf(b)
		if err != nil {
			return err
		}
		return partitioner.Write(b, keys[:o.keys])
	}
}

// finish makes the runs complete, and returns how many rows they have.
func (o *overflow) finish() (rows int64, err error) {
	for _, partitioner := range o.partitioners {
		if err := partitioner.Flush(); err != nil {
			return 0, err
		}
	}
	o.partitioners = nil
	for _, run := range o.runs {
		rows += run.Rows()
	}
	return rows, nil
}

// joinSpilled partitions the streaming rows like the held ones, and joins each pair
// of partitions. One that hashing hardly made smaller is mostly one key.
func (j *join) joinSpilled(ctx context.Context, held *overflow, stream source, level int) error {
	heldRows, err := held.finish()
	if err != nil {
		return err
	}
	if held.keys == 0 {
		return j.joinBlocks(ctx, held.runs[0], stream)
	}
	streamed := j.newOverflow(j.streamFields, level)
	defer streamed.file.Close()
	err = stream(consumer{workers: j.out().workers, newSink: func() vector.Sink {
		keys := j.newProjector(j.streamKeys[:held.keys], j.stream)
		return keys.paced(streamed.newWriter(func(b *vector.Batch) ([]*vector.Vector, error) {
			_, err := keys.eval(b)
			return keys.result.Columns, err
		}))
	}})
	if err == nil {
		_, err = streamed.finish()
	}
	for i := 0; i < len(held.runs) && err == nil; i++ {
		switch run, other := held.runs[i], streamed.runs[i]; {
		case j.isEmpty(run.Rows() > 0, other.Rows() > 0):
		case run.Rows() > 0 && (run.Rows() > heldRows*3/4 || level+1 == spill.Levels):
			err = j.joinBlocks(ctx, run, replay(ctx, other))
		default:
			err = j.joinSources(ctx, replay(ctx, run), replay(ctx, other), level+1)
		}
	}
	return err
}

// joinBlocks holds as many rows at a time as fit, and streams all others past each
// such block. Between blocks, streaming rows lie on disk with their states as a last column.
func (j *join) joinBlocks(ctx context.Context, held *spill.Run, stream source) error {
	fields := append(slices.Clip(j.streamFields), types.Field{Type: types.TinyIntType})
	var files [2]*spill.File // the one that is read, and the one that is written
	for i := range files {
		files[i] = j.Spill.NewFile(fields)
		defer func() { files[i].Close() }()
	}
	for next := 0; next < held.Len(); {
		first := next == 0
		table, err := j.readBlock(ctx, held, &next)
		if err != nil {
			return err
		}
		last, written := next == held.Len(), files[1].NewRun()
		rewrites := !last && (first || j.yieldsStream())
		err = j.probe(ctx, table, stream, func(p *prober, b *vector.Batch) error {
			b, states := p.resume(b, first)
			switch err := p.match(ctx, b); {
			case err == nil && last:
				return p.yieldStream(ctx, b)
			case err == nil && rewrites:
				return written.Write(&vector.Batch{Len: b.Len, Columns: append(slices.Clip(b.Columns), states)})
			default:
				return err
			}
		})
		if err != nil {
			return err
		}
		if rewrites {
			files[0].Close()
			files[0], files[1], stream = files[1], j.Spill.NewFile(fields), replay(ctx, written)
		}
	}
	return nil
}

// readBlock makes a table of the batches from *next on that fit, and moves past them.
func (j *join) readBlock(ctx context.Context, run *spill.Run, next *int) (*joinTable, error) {
	var reader spill.Reader
	h := j.newHolder()
	for ; *next < run.Len(); *next++ {
		b, err := reader.Read(run, *next)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if !h.keep(b) {
			break
		}
	}
	return j.newTable(ctx, h)
}

// resume takes the states from a batch of joinBlocks, unless this is the first block.
// It returns the rest of the batch, and a view of p.states.
func (p *prober) resume(b *vector.Batch, first bool) (rest *vector.Batch, states *vector.Vector) {
	clear(vector.Resize(&p.states, b.Len))
	if !first {
		last := len(b.Columns) - 1
		copy(p.states, vector.Values[matchState](b.Columns[last]))
		b = &vector.Batch{Len: b.Len, Columns: b.Columns[:last]}
	}
	return b, &vector.Vector{Type: types.TinyIntType, Len: b.Len, Data: vector.AsBytes(p.states)}
}
