package exec

import (
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func TestLargeComputedValuesComeFewAtATime(t *testing.T) {
	const rows, valueBytes = 1000, 100_000
	r := newRig(t, 1)
	numbers, long := r.count(rows), expr.Text(strings.Repeat("x", valueBytes))
	for _, e := range []expr.Expr{long, r.call("concat", numbers.Column, long), r.call("array", numbers.Column, numbers.Column)} {
		var seen, batches int
		runner := Runner{Workers: 1}
		out := consumer{workers: 1, newSink: func() vector.Sink {
			return func(b *vector.Batch) error {
				if size := b.Size(0, b.Len); size > 10<<20 {
					t.Errorf("%.30s: a batch of %d bytes", e, size)
				}
				seen, batches = seen+b.Len, batches+1
				return nil
			}
		}}
		if err := runner.run(t.Context(), numbers, out.computing([]expr.Expr{e}, numbers)); err != nil || seen != rows {
			t.Errorf("%.30s: %d rows: %v", e, seen, err)
		}
		if e.Type().Layout() != types.Strings && batches > 3 {
			t.Errorf("small values came in %d batches", batches)
		}
	}
}
