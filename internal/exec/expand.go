package exec

import (
	"context"
	"sync/atomic"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// expand pushes each batch once for each set, and copies none of its columns.
func (r Runner) expand(ctx context.Context, node *plan.Expand, out consumer) error {
	return r.run(ctx, node.Input, out.after(func(next vector.Sink) vector.Sink {
		keys := r.newProjector(node.Keys.Values(), node.Input)
		absent := vector.NewBatch(plan.Fields(node.Keys.Columns()))
		number := vector.New(types.IntType)
		var expanded vector.Batch
		return keys.paced(func(b *vector.Batch) error {
			present, err := keys.eval(b)
			if err != nil {
				return err
			}
			if absent.Len != b.Len {
				absent.Reset()
				absent.Len = b.Len
				for _, column := range absent.Columns {
					column.AppendNulls(b.Len)
				}
			}
			for i := 0; i < len(node.Sets) && err == nil; i++ {
				number.Reset()
				vector.Fill(vector.Extend[int32](number, b.Len), int32(i))
				expanded = vector.Batch{Len: b.Len, Columns: append(expanded.Columns[:0], b.Columns...)}
				expanded.Columns = append(append(expanded.Columns, absent.Columns...), number)
				for _, key := range node.Sets[i] {
					expanded.Columns[len(b.Columns)+key] = present.Columns[key]
				}
				if err = ctx.Err(); err == nil {
					err = next(&expanded)
				}
			}
			return err
		})
	}))
}

func (r Runner) ifEmpty(ctx context.Context, node *plan.IfEmpty, out consumer) error {
	var seen atomic.Bool
	again := out.reusable()
	err := r.run(ctx, node.Input, again().after(func(next vector.Sink) vector.Sink {
		return func(b *vector.Batch) error {
			seen.Store(true)
			return next(b)
		}
	}))
	if err != nil || seen.Load() {
		return err
	}
	columns := node.Columns()
	rows := vector.NewBatch(plan.Fields(columns))
	for _, values := range node.Rows {
		rows.AppendValues(plan.Map(columns, func(c *expr.Column) types.Value { return values[c.ID] })...)
	}
	return emit(ctx, rows, again().newSink())
}
