package exec

import (
	"context"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// groups is some of an aggregation's keys, with the state of each measure.
type groups struct {
	node     *plan.Aggregate
	table    *keyTable // nil without keys: all rows are one group
	states   []expr.Accumulator
	reserved int64

	ids   []int32
	taken *vector.Batch
}

func newGroups(node *plan.Aggregate) *groups {
	g := &groups{node: node}
	if len(node.Keys) > 0 {
		fields := plan.Fields(node.Keys.Columns())
		g.table, g.taken = newKeyTable(fields), vector.NewBatch(fields)
	}
	g.states = plan.Map(node.Measures, func(m plan.Measure) expr.Accumulator { return m.Call.NewAccumulator() })
	g.grow()
	return g
}

func (g *groups) len() int {
	if g.table == nil {
		return 1
	}
	return g.table.keys.Len
}

func (g *groups) grow() {
	for _, state := range g.states {
		state.Grow(g.len())
	}
}

func (g *groups) size() (size int64) {
	if g.table != nil {
		size = g.table.size()
	}
	for _, state := range g.states {
		size += state.Size()
	}
	return size
}

// intern lends the group of each row of keys, and adds the groups that are new.
func (g *groups) intern(keys *vector.Batch) []int32 {
	g.table.intern(keys, vector.Resize(&g.ids, keys.Len))
	g.grow()
	return g.ids
}

// add takes rows that hold the keys, then the arguments of each measure.
func (g *groups) add(b *vector.Batch) {
	var ids []int32
	columns := b.Columns[len(g.node.Keys):]
	if g.table != nil {
		ids = g.intern(&vector.Batch{Len: b.Len, Columns: b.Columns[:len(g.node.Keys)]})
	}
	for i, m := range g.node.Measures {
		g.states[i].Add(ids, b.Len, columns[:len(m.Call.Args)])
		columns = columns[len(m.Call.Args):]
	}
}

// inBatches also cuts by the size of the keys, which whoever takes them copies to buffers that no budget counts.
func (g *groups) inBatches(ctx context.Context, f func(from, to int) error) error {
	const keyBytes = 8 << 20
	return inBatches(ctx, g.len(), func(from, to int) (err error) {
		if g.table == nil {
			return f(from, to)
		}
		keys := g.table.keys.Slice(from, to)
		for start := 0; start < keys.Len && err == nil; {
			end := keys.Cut(start, keyBytes)
			start, err = end, f(from+start, from+end)
		}
		return err
	})
}

func (g *groups) merge(ctx context.Context, other *groups) error {
	return other.inBatches(ctx, func(from, to int) error {
		ids := []int32{0}
		if g.table != nil {
			ids = g.intern(other.table.keys.Slice(from, to))
		}
		for i, state := range g.states {
			state.Merge(other.states[i], from, ids)
		}
		return nil
	})
}

// mergeRows merges the given rows of keys, which are other's groups from first on.
func (g *groups) mergeRows(other *groups, first int, keys *vector.Batch, rows []int32) {
	g.taken.Take(keys, rows)
	ids := g.intern(g.taken)
	for i, state := range g.states {
		for n, row := range rows {
			state.Merge(other.states[i], first+int(row), ids[n:n+1])
		}
	}
}

func (g *groups) emit(ctx context.Context, sink vector.Sink) error {
	results := plan.Map(g.node.Measures, func(m plan.Measure) *vector.Vector { return vector.New(m.Column.Type()) })
	return g.inBatches(ctx, func(from, to int) error {
		b := &vector.Batch{Len: to - from}
		if g.table != nil {
			b.Columns = append(b.Columns, g.table.keys.Slice(from, to).Columns...)
		}
		for i, result := range results {
			result.Reset()
			if err := g.states[i].Result(ctx, result, from, to); err != nil {
				return err
			}
		}
		b.Columns = append(b.Columns, results...)
		return sink(b)
	})
}
