package exec

import (
	"context"
	"math"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// maxGroups keeps group ids within 32 bits.
const maxGroups = math.MaxInt32 / 2

// aggregate gives each worker its own groups, and merges them into the first's.
func (r Runner) aggregate(ctx context.Context, node *plan.Aggregate, out consumer) error {
	all := []*groups{newGroups(node, r.Budget)} // the input may ask for no sink
	defer func() {
		for _, g := range all {
			g.memory.Release()
		}
	}()
	started := 0
	err := r.run(ctx, node.Input, consumer{workers: r.Workers, newSink: func() vector.Sink {
		if started++; started > len(all) {
			all = append(all, newGroups(node, r.Budget))
		}
		return all[started-1].add
	}})
	if err != nil {
		return err
	}
	for _, other := range all[1:] {
		if err := all[0].merge(ctx, other); err != nil {
			return err
		}
		other.memory.Release()
		*other = groups{memory: other.memory}
	}
	return all[0].emit(ctx, out.newSink())
}

// groups is one worker's part of an aggregation.
type groups struct {
	keys     *projector
	table    *keyTable // nil without keys: all rows are one group
	measures []measure
	memory   *memory.Reservation
	ids      []int32
}

type measure struct {
	args   *projector
	state  expr.Accumulator
	result *vector.Vector
}

func newGroups(node *plan.Aggregate, budget *memory.Budget) *groups {
	g := &groups{memory: budget.Reserve("grouping")}
	if len(node.Keys) > 0 {
		g.keys = newProjector(node.Keys.Values(), node.Input)
		g.table = newKeyTable(plan.Fields(node.Keys.Columns()))
	}
	for _, m := range node.Measures {
		state := m.Call.NewAccumulator()
		state.Grow(g.len())
		g.measures = append(g.measures, measure{newProjector(m.Call.Args, node.Input), state, vector.New(m.Column.Type())})
	}
	return g
}

func (g *groups) len() int {
	if g.table == nil {
		return 1
	}
	return g.table.keys.Len
}

func (g *groups) add(b *vector.Batch) error {
	var ids []int32
	if g.table != nil {
		keys, err := g.keys.eval(b)
		if err != nil {
			return err
		}
		ids = vector.Resize(&g.ids, b.Len)
		g.table.intern(keys, ids)
	}
	for _, m := range g.measures {
		args, err := m.args.eval(b)
		if err != nil {
			return err
		}
		m.state.Grow(g.len())
		m.state.Add(ids, b.Len, args.Columns)
	}
	return g.reserve()
}

func (g *groups) reserve() error {
	if g.len() > maxGroups {
		return fault.New(fault.Limit, "a query may have at most %d groups", maxGroups)
	}
	var size int64
	if g.table != nil {
		size = g.table.size()
	}
	for _, m := range g.measures {
		size += m.state.Size()
	}
	return g.memory.Resize(size)
}

func (g *groups) merge(ctx context.Context, other *groups) error {
	ids := make([]int32, other.len())
	if g.table != nil {
		err := inBatches(ctx, len(ids), func(from, to int) error {
			g.table.intern(other.table.keys.Slice(from, to), ids[from:to])
			return g.reserve()
		})
		if err != nil {
			return err
		}
	}
	for i, m := range g.measures {
		m.state.Grow(g.len())
		m.state.Merge(other.measures[i].state, 0, ids)
	}
	return g.reserve()
}

func (g *groups) emit(ctx context.Context, sink vector.Sink) error {
	return inBatches(ctx, g.len(), func(from, to int) error {
		b := &vector.Batch{Len: to - from}
		if g.table != nil {
			b.Columns = append(b.Columns, g.table.keys.Slice(from, to).Columns...)
		}
		for _, m := range g.measures {
			m.result.Reset()
			if err := m.state.Result(m.result, from, to); err != nil {
				return err
			}
			b.Columns = append(b.Columns, m.result)
		}
		return sink(b)
	})
}
