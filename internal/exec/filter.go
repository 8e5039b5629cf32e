package exec

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

func (r Runner) filter(ctx context.Context, node *plan.Filter, out consumer) error {
	columns := node.Columns()
	layout, fields := plan.IDs(columns), plan.Fields(columns)
	return r.run(ctx, node.Input, out.after(func(next vector.Sink) vector.Sink {
		for _, conjunct := range slices.Backward(node.Conjuncts) {
			next = filterSink(r.compile(conjunct, layout), vector.NewBatch(fields), next)
		}
		return next
	}))
}

func filterSink(test scan.Filter, kept *vector.Batch, next vector.Sink) vector.Sink {
	return func(b *vector.Batch) error {
		rows, err := test.Select(b)
		switch {
		case err != nil || len(rows) == 0:
			return err
		case len(rows) == b.Len:
			return next(b)
		}
		kept.Take(b, rows)
		return next(kept)
	}
}
