package exec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// numbered returns n rows of a key, the key as text, and the row's number.
func (r *rig) numbered(n int, keys int64) ([]*expr.Column, [][]types.Value) {
	rows := make([][]types.Value, n)
	for i := range rows {
		key := r.Int64N(keys)
		rows[i] = []types.Value{key << 20, fmt.Sprint("key ", key), int64(i)}
	}
	return []*expr.Column{r.column(types.BigIntType), r.column(types.StringType), r.column(types.BigIntType)}, rows
}

func (r *rig) measure(name string, args ...expr.Expr) plan.Measure {
	call, err := expr.NewAggregate(name, args...)
	if err != nil {
		r.Fatal(err)
	}
	return plan.Measure{Column: r.column(call.Type()), Call: call}
}

func (r *rig) expectSpill(limit int64) {
	r.Helper()
	if spilled := r.dir.Written.Swap(0) > 0; spilled != (limit < ampleBudget) {
		r.Errorf("with %d bytes, spilled is %t", limit, spilled)
	}
}

func TestAggregateSpills(t *testing.T) {
	r := newRig(t, 1)
	header, rows := r.numbered(40_000, 20_000)
	for key := range 2 {
		totals := map[types.Value][]types.Value{}
		for _, row := range rows {
			if total := totals[row[key]]; total == nil {
				totals[row[key]] = []types.Value{row[key], int64(1), row[2], row[2]}
			} else {
				total[1], total[2] = total[1].(int64)+1, total[2].(int64)+row[2].(int64)
			}
		}
		var want [][]types.Value
		for _, total := range totals {
			want = append(want, total)
		}
		node := &plan.Aggregate{
			Unary: plan.Unary{Input: r.rowsIn(header, rows, 3000)}, Keys: plan.Definitions{{Column: header[key], Expr: header[key]}},
			Measures: []plan.Measure{r.measure("count"), r.measure("sum", header[2]), r.measure("first", header[2])},
		}
		for _, limit := range []int64{ampleBudget, 1 << 20, 200 << 10} {
			r.expect(node, 3, limit, want)
			r.expectSpill(limit)
		}
	}
}

func TestWorkersSharePartitions(t *testing.T) {
	const rows, keys = 600_000, 200_000
	r := newRig(t, 2)
	input := r.count(rows)
	key := r.call("%", input.Column, expr.NewConstant(int64(keys), types.BigIntType))
	node := &plan.Aggregate{
		Unary: plan.Unary{Input: input}, Keys: plan.Definitions{{Column: r.column(key.Type()), Expr: key}},
		Measures: []plan.Measure{r.measure("sum", input.Column)},
	}
	for _, limit := range []int64{ampleBudget, 4 << 20} {
		seen := 0
		err := r.push(t.Context(), node, 64, limit, func(b *vector.Batch) error {
			for i := range b.Len {
				if key, sum := b.Columns[0].Int(i), b.Columns[1].Int(i); sum != 3*key+3*keys {
					return fmt.Errorf("key %d has the sum %d", key, sum)
				}
			}
			seen += b.Len
			return nil
		})
		if err != nil || seen != keys {
			t.Errorf("with %d bytes: %d groups and error %v", limit, seen, err)
		}
	}
}

func TestOneHugeGroupNamesTheLimit(t *testing.T) {
	r := newRig(t, 3)
	input := r.count(300_000)
	key := expr.NewConstant(int64(1), types.BigIntType)
	node := &plan.Aggregate{
		Unary: plan.Unary{Input: input}, Keys: plan.Definitions{{Column: r.column(key.Type()), Expr: key}},
		Measures: []plan.Measure{r.measure("array_agg", input.Column)},
	}
	if _, err := r.text(node, 2, 1<<20); fault.KindOf(err) != fault.Limit || !strings.Contains(err.Error(), "grouping") {
		t.Errorf("got %v", err)
	}
}

func TestSortSpillsAndIsStable(t *testing.T) {
	r := newRig(t, 4)
	for _, c := range []struct{ rows, batchRows, keys int }{{140_000, 8000, 50_000}, {30_000, 100, 7}} {
		header, rows := r.numbered(c.rows, int64(c.keys))
		node := &plan.Sort{
			Unary: plan.Unary{Input: r.rowsIn(header, rows, c.batchRows)},
			Keys:  []plan.SortKey{{Expr: header[1], Order: vector.Order{Descending: true}}},
		}
		slices.SortStableFunc(rows, func(a, b []types.Value) int { return cmp.Compare(b[1].(string), a[1].(string)) })
		want := vectortest.Text(batchOfRows(header, rows))
		for _, limit := range []int64{ampleBudget, int64(c.batchRows) * 200} {
			if got, err := r.text(node, 2, limit); err != nil || !slices.Equal(got, want) {
				t.Errorf("%d rows in %d bytes: error %v, or another order than a stable sort's", c.rows, limit, err)
			}
			r.expectSpill(limit)
		}
	}
}
