package exec

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// mostSetsApart bounds the aggregations that run side by side, each with its own buffers.
const mostSetsApart = 8

// aggregateSets gives each set of an Expand an aggregation of its own, without the keys and
// measures that are all NULL in that set.
func (r Runner) aggregateSets(ctx context.Context, node *plan.Aggregate, expand *plan.Expand, out consumer) error {
	sets := make([]*aggregation, len(expand.Sets))
	for i, present := range expand.Sets {
		absent := func(e expr.Expr) bool {
			key := slices.IndexFunc(expand.Keys, func(d plan.Definition) bool { return expr.Equal(d.Column, e) })
			return key >= 0 && !slices.Contains(present, key)
		}
		own := &plan.Aggregate{
			Unary: node.Unary,
			Keys:  slices.DeleteFunc(slices.Clone(node.Keys), func(d plan.Definition) bool { return absent(d.Expr) }),
			Measures: slices.DeleteFunc(slices.Clone(node.Measures), func(m plan.Measure) bool {
				return slices.ContainsFunc(m.Call.Args, absent)
			}),
		}
		sets[i] = r.newAggregation(own, 0)
		defer sets[i].close()
	}
	err := r.run(ctx, expand, consumer{workers: r.Workers, newSink: func() vector.Sink {
		sinks := plan.Map(sets, func(a *aggregation) vector.Sink { return a.newSink(ctx) })
		return func(b *vector.Batch) error { return sinks[vector.Values[int32](b.Columns[len(b.Columns)-1])[0]](b) }
	}})
	again := out.reusable()
	for i := 0; i < len(sets) && err == nil; i++ {
		own := sets[i].node
		values := plan.Map(node.Columns(), func(c *expr.Column) expr.Expr {
			if slices.Contains(own.Columns(), c) {
				return c
			}
			return expr.NewConstant(nil, c.Type())
		})
		err = sets[i].finish(ctx, r.computing(again(), values, own))
		sets[i].memory.shrink(0)
	}
	return err
}
