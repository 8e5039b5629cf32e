package exec

import (
	"context"
	"slices"
	"sync"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// mostMergedGroups bounds the groups of all workers that one of them merges. Single
	// integers get more: they often come in order, which partitions would scatter.
	mostMergedGroups, mostMergedIntegers = 1 << 18, 1 << 21
	// lastLevel is the depth of partitioning at which groups must fit in memory.
	lastLevel = 3
)

// aggregate gives each worker its own groups, and merges them at the end. A worker
// with very many, or too little memory, moves them to partitions that all workers
// share. A partition that runs out of memory writes the rest of its rows to disk,
// and is finished alone, by an aggregation of its own.
func (r Runner) aggregate(ctx context.Context, node *plan.Aggregate, out consumer) error {
	if expand, ok := node.Input.(*plan.Expand); ok && node.SetsApart && len(expand.Sets) <= mostSetsApart {
		return r.aggregateSets(ctx, node, expand, out)
	}
	a := r.newAggregation(node, 0)
	defer a.close()
	err := r.run(ctx, node.Input, consumer{workers: r.Workers, newSink: func() vector.Sink { return a.newSink(ctx) }})
	if err != nil {
		return err
	}
	return a.finish(ctx, out)
}

// aggregation groups rows that hold the keys, then the arguments of each measure.
type aggregation struct {
	runner  Runner
	node    *plan.Aggregate
	inputs  []expr.Expr
	fields  []types.Field // of inputs
	level   int
	memory  *pooledMemory
	file    *spill.File
	workers []*groupWorker
	parts   [spill.Fanout]groupPartition
}

type groupPartition struct {
	mu sync.Mutex
	*groups
	spilled *spill.Run // rows that came after the groups outgrew their memory
}

func (r Runner) newAggregation(node *plan.Aggregate, level int) *aggregation {
	inputs := node.Keys.Values()
	for _, m := range node.Measures {
		inputs = append(inputs, m.Call.Args...)
	}
	fields := plan.Map(inputs, func(e expr.Expr) types.Field { return types.Field{Type: e.Type()} })
	return &aggregation{
		runner: r, node: node, inputs: inputs, fields: fields, level: level,
		memory: &pooledMemory{allowance: r.newAllowance("grouping")}, file: r.Spill.NewFile(fields),
	}
}

// newSink returns a worker's sink for the rows of the node's input.
func (a *aggregation) newSink(ctx context.Context) vector.Sink {
	w := a.newWorker(newGroups(a.node))
	return a.runner.newProjector(a.inputs, a.node.Input).into(func(b *vector.Batch) error { return w.add(ctx, b) })
}

func (a *aggregation) close() {
	a.memory.shrink(0)
	a.file.Close()
}

// account reports whether g may grow further. Where it cannot be partitioned, it may
// take all the memory there is.
func (a *aggregation) account(g *groups) (fits bool, err error) {
	if len(a.node.Keys) == 0 || a.level == lastLevel {
		return true, a.memory.require(&g.reserved, g.size())
	}
	return a.memory.resize(&g.reserved, g.size()), nil
}

// groupWorker is one worker's part of an aggregation.
type groupWorker struct {
	*aggregation
	own     *groups // nil once it uses the partitions
	divider spill.Divider
	pending [spill.Fanout]*vector.Batch
}

func (a *aggregation) newWorker(own *groups) *groupWorker {
	a.workers = append(a.workers, &groupWorker{aggregation: a, own: own})
	return a.workers[len(a.workers)-1]
}

func (w *groupWorker) add(ctx context.Context, b *vector.Batch) error {
	if w.own == nil {
		return w.route(b)
	}
	w.own.add(b)
	fits, err := w.account(w.own)
	if err != nil || fits && (w.level > 0 || w.runner.Workers == 1 || w.hasFewGroups()) {
		return err
	}
	return w.share(ctx)
}

// hasFewGroups also goes by their size, as sharing them holds them twice.
func (w *groupWorker) hasFewGroups() bool {
	keys, most := w.node.Keys, mostMergedGroups
	if len(keys) == 1 && keys[0].Column.Type().Layout().IsInt() {
		most = mostMergedIntegers
	}
	const fewBytes = 4 << 20
	mostBytes := max(fewBytes, w.runner.Budget.Limit()/8/int64(w.runner.Workers))
	return len(keys) == 0 || w.own.len() <= most/w.runner.Workers && w.own.reserved <= mostBytes
}

// share moves the worker's groups to the partitions.
func (w *groupWorker) share(ctx context.Context) error {
	own := w.own
	w.own = nil
	defer w.memory.resize(&own.reserved, 0)
	return own.inBatches(ctx, func(from, to int) error {
		keys := own.table.keys.Slice(from, to)
		for i, rows := range w.divider.Divide(keys.Columns, w.level) {
			if len(rows) > 0 {
				w.update(i, func(p *groupPartition) { p.mergeRows(own, from, keys, rows) })
			}
		}
		return nil
	})
}

// update changes a partition's groups, and stops it growing once they do not fit.
func (a *aggregation) update(i int, change func(*groupPartition)) {
	p := &a.parts[i]
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.groups == nil {
		p.groups = newGroups(a.node)
	}
	change(p)
	if !a.memory.resize(&p.reserved, p.size()) && p.spilled == nil {
		p.spilled = a.file.NewRun()
	}
}

// route gathers rows by partition, since a partition is best given many at once.
func (w *groupWorker) route(b *vector.Batch) error {
	const enoughRows, enoughBytes = vector.BatchRows / 4, 128 << 10
	for i, rows := range w.divider.Divide(b.Columns[:len(w.node.Keys)], w.level) {
		if w.pending[i] == nil {
			w.pending[i] = vector.NewBatch(w.fields)
		}
		pending := w.pending[i]
		if pending.AppendRows(b, rows); pending.Len >= enoughRows || pending.Size(0, pending.Len) >= enoughBytes {
			if err := w.flush(i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *groupWorker) flush(i int) (err error) {
	if rows := w.pending[i]; rows != nil && rows.Len > 0 {
		w.update(i, func(p *groupPartition) {
			if p.spilled != nil {
				err = p.spilled.Write(rows)
			} else {
				p.add(rows)
			}
		})
		rows.Reset()
	}
	return err
}

func (a *aggregation) finish(ctx context.Context, out consumer) error {
	if len(a.workers) == 0 { // the input asked for no sink
		a.newWorker(newGroups(a.node))
	}
	if slices.ContainsFunc(a.workers, func(w *groupWorker) bool { return w.own == nil }) {
		return a.finishPartitions(ctx, out)
	}
	// Merging into the largest adds the fewest keys.
	all := slices.MaxFunc(a.workers, func(x, y *groupWorker) int { return x.own.len() - y.own.len() }).own
	for _, w := range a.workers {
		if w.own != all {
			if err := all.merge(ctx, w.own); err != nil {
				return err
			}
			a.memory.resize(&w.own.reserved, 0)
			a.memory.resize(&all.reserved, all.size())
		}
		w.own = nil
	}
	return all.emit(ctx, out.newSink())
}

func (a *aggregation) finishPartitions(ctx context.Context, out consumer) error {
	err := parallel.For(ctx, len(a.workers), len(a.workers), func(_, n int) (err error) {
		w := a.workers[n]
		if w.own != nil {
			return w.share(ctx)
		}
		for i := 0; i < len(w.pending) && err == nil; i++ {
			err = w.flush(i)
		}
		return err
	})
	if a.workers = nil; err != nil {
		return err
	}
	sinks := make([]vector.Sink, min(out.workers, a.runner.Workers))
	for i := range sinks {
		sinks[i] = out.newSink()
	}
	// Those in memory go first, and leave their room to the others.
	for _, spilled := range []bool{false, true} {
		err := parallel.For(ctx, len(sinks), len(a.parts), func(worker, i int) error {
			if p := &a.parts[i]; p.groups != nil && (p.spilled != nil && p.spilled.Len() > 0) == spilled {
				return a.finishPartition(ctx, p, sinks[worker])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregation) finishPartition(ctx context.Context, p *groupPartition, sink vector.Sink) error {
	g := p.groups
	p.groups = nil
	if p.spilled == nil || p.spilled.Len() == 0 {
		defer a.memory.resize(&g.reserved, 0)
		return g.emit(ctx, sink)
	}
	a.memory.resize(&g.reserved, 0)
	inner := a.runner.newAggregation(a.node, a.level+1)
	defer inner.close()
	w := inner.newWorker(g)
	if err := p.spilled.Each(ctx, func(b *vector.Batch) error { return w.add(ctx, b) }); err != nil {
		return err
	}
	return inner.finish(ctx, consumer{workers: 1, newSink: func() vector.Sink { return sink }})
}
