package exec

import (
	"context"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// A run is sorted in one step that nothing interrupts, so it is kept short.
	runRows  = 1 << 17
	runBytes = 16 << 20
	// A merge holds one block of each run on disk, and takes so many at a time.
	spilledBlockBytes = 256 << 10
	mostSpilledRuns   = 64
)

// sort has each worker cut its rows into sorted runs, and merges all the runs. A
// worker that runs out of memory merges its own into one on disk. Equal rows keep
// the order in which one worker saw them.
func (r Runner) sort(ctx context.Context, node *plan.Sort, out consumer) error {
	fields := plan.Fields(node.Columns())
	s := &sorting{runner: r, node: node, fields: fields, memory: &pooledMemory{allowance: r.newAllowance("sorting")}, file: r.Spill.NewFile(fields)}
	defer s.file.Close()
	defer s.memory.shrink(0)
	if node.Top > 0 {
		r.top = newTopBound(node)
	}
	var sorters []*sorter
	err := r.run(ctx, node.Input, consumer{workers: r.Workers, newSink: func() vector.Sink {
		w := &sorter{sorting: s, ctx: ctx, keys: s.newEncoder(), open: s.newRun()}
		if sorters = append(sorters, w); node.Top > 0 {
			return newTopN(w, r.top)
		}
		return w.keys.values.paced(w.add)
	}})
	if err == nil {
		err = parallel.For(ctx, len(sorters), len(sorters), func(_, i int) error { return sorters[i].seal() })
	}
	if err != nil {
		return err
	}
	var cursors []*runCursor
	for _, w := range sorters {
		cursors = append(cursors, w.cursors(w.spilled, w.runs)...)
	}
	return s.merge(ctx, r.Workers, cursors, out.newSink())
}

// sorting is what the workers of a sort share.
type sorting struct {
	runner Runner
	node   *plan.Sort
	fields []types.Field
	memory *pooledMemory
	file   *spill.File
}

// run is rows and their sort keys.
type run struct {
	rows *vector.Batch
	keys vector.Keys
}

func (s *sorting) newRun() *run { return &run{rows: vector.NewBatch(s.fields)} }

func (r *run) size() int64 { return r.rows.Size(0, r.rows.Len) + r.keys.Size() }

// appendRows adds the given rows with their keys.
func (r *run) appendRows(b *vector.Batch, keys *vector.Keys, rows []int32) {
	r.rows.AppendRows(b, rows)
	for _, row := range rows {
		r.keys.Add(keys.At(int(row)))
	}
}

func (r *run) reset() {
	r.rows.Reset()
	r.keys.Reset()
}

// keyEncoder makes sort keys for one worker.
type keyEncoder struct {
	values *projector
	orders []vector.Order
}

func (s *sorting) newEncoder() keyEncoder {
	return keyEncoder{
		s.runner.newProjector(plan.Map(s.node.Keys, func(k plan.SortKey) expr.Expr { return k.Expr }), s.node.Input),
		plan.Map(s.node.Keys, func(k plan.SortKey) vector.Order { return k.Order }),
	}
}

// encode appends the sort key of each row of b to keys.
func (e keyEncoder) encode(keys *vector.Keys, b *vector.Batch) error {
	values, err := e.values.eval(b)
	if err == nil {
		keys.Append(values.Columns, e.orders)
	}
	return err
}

// sorter is one worker's part of a sort. Its rows are, from the first it saw, in
// spilled, runs and open.
type sorter struct {
	*sorting
	ctx  context.Context
	keys keyEncoder

	spilled            []*spill.Run
	runs               []*run
	open               *run // not sorted yet
	runsSize, reserved int64
}

func (w *sorter) add(b *vector.Batch) error {
	if err := w.keys.encode(&w.open.keys, b); err != nil {
		return err
	}
	w.open.rows.Append(b)
	if w.open.rows.Len >= runRows || w.open.size() >= runBytes {
		if err := w.seal(); err != nil {
			return err
		}
	}
	return w.account()
}

// account counts the open run twice, as sorting copies it, and spills what does not fit.
func (w *sorter) account() error {
	// The others may hold nearly all of the allowance, and a tiny run saves nothing.
	if w.memory.resize(&w.reserved, w.runsSize+2*w.open.size()) || w.reserved < w.memory.budget.Limit()/int64(mostSpilledRuns) {
		return nil
	}
	err := w.seal()
	if err == nil {
		err = w.spill(nil)
	}
	// Runs of like size are merged, so that a row is rewritten only a few times.
	for n := len(w.spilled) - mostSpilledRuns; err == nil && n >= 0 && w.spilled[n].Size() < 8*w.spilled[len(w.spilled)-1].Size(); {
		newest := w.spilled[n:]
		w.spilled, n = w.spilled[:n:n], n+1-mostSpilledRuns
		err = w.spill(newest)
	}
	w.memory.resize(&w.reserved, 0)
	return err
}

// seal turns the open rows into a sorted run.
func (w *sorter) seal() error {
	if w.open.rows.Len > 0 {
		sorted := w.newRun()
		sorted.appendRows(w.open.rows, &w.open.keys, w.open.keys.Sort())
		w.runs, w.runsSize = append(w.runs, sorted), w.runsSize+sorted.size()
		w.open.reset()
	}
	return w.ctx.Err()
}

// spill merges some runs on disk and all in memory into one on disk.
func (w *sorter) spill(spilled []*spill.Run) error {
	merged, cursors := w.file.NewRun(), w.cursors(spilled, w.runs)
	w.spilled, w.runs, w.runsSize = append(w.spilled, merged), nil, 0
	return w.merge(w.ctx, 1, cursors, func(b *vector.Batch) error {
		for from := 0; from < b.Len; {
			to := b.Cut(from, spilledBlockBytes)
			if err := merged.Write(b.Slice(from, to)); err != nil {
				return err
			}
			from = to
		}
		return nil
	})
}

func (w *sorter) cursors(spilled []*spill.Run, runs []*run) (cursors []*runCursor) {
	for _, r := range spilled {
		cursors = append(cursors, &runCursor{block: w.newRun(), spilled: r, keys: w.keys})
	}
	for _, r := range runs {
		cursors = append(cursors, &runCursor{block: r})
	}
	return cursors
}
