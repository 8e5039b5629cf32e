package exec

import (
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func TestLargeKeysAreGroupedFewAtATime(t *testing.T) {
	const rows, distinct, valueBytes = 600, 300, 100_000
	r := newRig(t, 1)
	numbers := r.count(rows)
	key := r.call("concat", r.call("%", numbers.Column, expr.NewConstant(int64(distinct), types.BigIntType)),
		expr.Text(strings.Repeat("x", valueBytes)))
	node := &plan.Aggregate{Unary: plan.Unary{Input: numbers}, Keys: plan.Definitions{{Column: r.column(key.Type()), Expr: key}}}
	for _, limit := range []int64{ampleBudget, 32 << 20} {
		seen := 0
		err := r.push(t.Context(), node, 2, limit, func(b *vector.Batch) error {
			if size := b.Size(0, b.Len); size > 10<<20 {
				t.Errorf("a batch of %d bytes", size)
			}
			seen += b.Len
			return nil
		})
		if err != nil || seen != distinct {
			t.Errorf("%d groups in %d bytes: %v", seen, limit, err)
		}
	}
}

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
		if err := runner.run(t.Context(), numbers, runner.computing(out, []expr.Expr{e}, numbers)); err != nil || seen != rows {
			t.Errorf("%.30s: %d rows: %v", e, seen, err)
		}
		if e.Type().Layout() != types.Strings && batches > 3 {
			t.Errorf("small values came in %d batches", batches)
		}
	}
}

func TestLargeKeysAreJoinedFewAtATime(t *testing.T) {
	const rows, valueBytes = 600, 100_000
	r := newRig(t, 1)
	left, right, long := r.count(rows), r.count(rows), expr.Text(strings.Repeat("x", valueBytes))
	node := &plan.Join{Kind: plan.Inner, Left: left, Right: right, Keys: []plan.JoinKey{
		{Left: r.call("concat", left.Column, long), Right: r.call("concat", right.Column, long)},
	}}
	for _, limit := range []int64{ampleBudget, 32 << 20} {
		seen := 0
		err := r.push(t.Context(), node, 2, limit, func(b *vector.Batch) error {
			if b.Len*valueBytes > 10<<20 {
				t.Errorf("%d keys at once", b.Len)
			}
			seen += b.Len
			return nil
		})
		if err != nil || seen != rows {
			t.Errorf("%d pairs in %d bytes: %v", seen, limit, err)
		}
	}
}
