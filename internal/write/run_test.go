package write

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func TestReorderMovesWholeRows(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 3))
		fields := vectortest.Fields(r)
		b := vector.NewBatch(fields)
		b.Append(vectortest.Batch(r, fields, 200))
		before, order, want := vectortest.Text(b), []int32{}, []string{}
		for _, row := range r.Perm(b.Len) {
			order, want = append(order, int32(row)), append(want, before[row])
		}
		if reorder(b, order); !slices.Equal(vectortest.Text(b), want) || !slices.IsSorted(order) {
			t.Errorf("seed %d: the rows of %v are not in the given order", seed, fields)
		}
	}
}

func TestLastVersionWinsInALargeBuffer(t *testing.T) {
	t.Parallel()
	const keys = 20_000
	f := newFixture(t, definition(types.BigIntType, []string{"part", "id"}, "bucket", "1"))
	r, last := rand.New(rand.NewPCG(1, 4)), make([]row, keys)
	rows := make([]row, cachedBytes/16)
	for i := range rows {
		id := r.Int64N(keys)
		rows[i] = row{"p", id, int64(i)}
		last[id] = rows[i]
	}
	f.insert(roomy(), rows...)
	f.expect(slices.DeleteFunc(last, func(r row) bool { return r == nil })...)
}
