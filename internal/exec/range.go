package exec

import (
	"context"

	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

func runRange(ctx context.Context, node *plan.Range, out consumer) error {
	rows := int(node.Count)
	return out.spread(ctx, batchesOf(rows), node.Count, func() func(int) (*vector.Batch, error) {
		b := vector.NewBatch(plan.Fields(node.Columns()))
		return func(i int) (*vector.Batch, error) {
			from, to := batchBounds(i, rows)
			b.Reset()
			b.Len = to - from
			values, value := vector.Extend[int64](b.Columns[0], b.Len), node.Start+int64(from)*node.Step
			for i := range values {
				values[i] = value
				value += node.Step
			}
			return b, nil
		}
	})
}
