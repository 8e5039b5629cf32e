package exec

import (
	"math"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func (r *rig) sieveOf(keys *vector.Vector) *sieveFilter {
	s, err := newSieve(r.Context(), keys)
	if err == nil {
		err = s.fill(r.Context())
	}
	if err != nil {
		r.Fatal(err)
	}
	return &sieveFilter{sieve: s}
}

func TestSievesKeepEveryKey(t *testing.T) {
	r := newRig(t, 1)
	for range 300 {
		typ, pool := r.keyPool(1 + r.IntN(2*fewKeys))
		f := r.sieveOf(vectortest.Disguise(r.Rand, vector.Of(typ, pool...)))
		if typ == types.BigIntType && r.IntN(2) == 0 { // a narrower column
			typ = types.IntType
			pool = slices.DeleteFunc(pool, func(v types.Value) bool { n, _ := v.(int64); return n != int64(int32(n)) })
		}
		passed, implied := f.members(vectortest.Disguise(r.Rand, vector.Of(typ, pool...))), f.predicate(types.Field{Type: typ})
		for row, key := range pool {
			holds := vectortest.Holds(implied, func(types.Field) types.Value { return key })
			if key != nil && (!holds || !slices.Contains(passed, int32(row))) {
				t.Fatalf("%s %v is dropped; the predicate is %s", typ, key, implied)
			}
		}
	}
}

func TestSievesDropOthersOrRest(t *testing.T) {
	r := newRig(t, 2)
	multiples := func(step, offset int64) *vector.Batch {
		b := vector.NewBatch([]types.Field{{Type: types.BigIntType}})
		for i := range int64(sampleRows) {
			b.AppendValues(i*step + offset)
		}
		return b
	}
	for step, allowed := range map[int64]int{3: 0, math.MaxInt32: sampleRows / 50} {
		keys, others := multiples(step, 0), multiples(step, 1)
		f := r.sieveOf(keys.Columns[0])
		passing := func(b *vector.Batch) int {
			rows, _ := f.Select(b)
			return len(rows)
		}
		if n := passing(others); n > allowed || passing(keys) != keys.Len {
			t.Errorf("step %d: %d others pass, or a key does not", step, n)
		}
		for range restingRows / sampleRows {
			if passing(others) != others.Len {
				t.Fatalf("step %d: a filter that dropped nothing does not rest", step)
			}
		}
		if passing(others) > allowed {
			t.Errorf("step %d: the filter does not wake", step)
		}
	}
}
