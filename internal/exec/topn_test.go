package exec

import (
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func TestTopNIsTheStartOfASort(t *testing.T) {
	for seed := range uint64(200) {
		r := newRig(t, seed)
		fields := vectortest.Fields(r.Rand)
		header := plan.Map(fields, func(f types.Field) *expr.Column { return r.column(f.Type) })
		b := vectortest.Batch(r.Rand, fields, 200)
		rows := make([][]types.Value, b.Len)
		for i := range rows {
			rows[i] = b.Row(i)
			rows[i][0] = b.Columns[0].Value(r.IntN(20)) // ties leave it to the next key
		}
		node := &plan.Sort{Unary: plan.Unary{Input: r.rowsIn(header, rows, 10)}}
		for _, c := range header[:1+r.IntN(len(header))] {
			node.Keys = append(node.Keys, plan.SortKey{Expr: c, Order: vector.Order{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}})
		}
		want, err := r.text(node, 1, ampleBudget)
		if err != nil {
			t.Fatal(err)
		}
		node.Top = 1 + r.IntN(30)
		if got, err := r.text(node, 1, ampleBudget); err != nil || !slices.Equal(got[:node.Top], want[:node.Top]) {
			t.Fatalf("seed %d: %s over %v: error %v, or other rows than a sort's", seed, node, fields, err)
		}
	}
}
