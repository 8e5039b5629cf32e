package exec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// keyColumn makes one column of the batch with the given number.
type keyColumn func(r *rand.Rand, batch, rows int) *vector.Vector

func keysOf(t *types.Type, value func(r *rand.Rand, batch int) types.Value) keyColumn {
	return func(r *rand.Rand, batch, rows int) *vector.Vector {
		v := vector.New(t)
		for range rows {
			if batch%3 == 2 && r.IntN(10) == 0 {
				v.AppendNulls(1)
			} else {
				v.AppendValue(value(r, batch))
			}
		}
		return v
	}
}

func intKeys(t *types.Type, first, count int64) keyColumn {
	return keysOf(t, func(r *rand.Rand, _ int) types.Value { return first + r.Int64N(count) })
}

// dictKeys changes its dictionary every few batches, and now and then has none.
func dictKeys() keyColumn {
	var dict *vector.Vector
	return func(r *rand.Rand, batch, rows int) *vector.Vector {
		if batch%4 == 0 {
			dict = vector.New(types.StringType)
			for range 12 { // with repeats: two codes may name one string
				dict.AppendValue(fmt.Sprint("s", r.IntN(20)))
			}
		}
		codes := intKeys(types.IntType, 0, int64(dict.Len))(r, batch, rows)
		codes.Type, codes.Dict = types.StringType, dict
		if batch%7 == 5 {
			return codes.Flat(vector.New(types.StringType))
		}
		return codes
	}
}

func TestKeyTableNumbersKeysAsAMapDoes(t *testing.T) {
	rising := keysOf(types.BigIntType, func(r *rand.Rand, batch int) types.Value { return int64(batch*300 + r.IntN(400)) })
	extremes := keysOf(types.BigIntType, func(r *rand.Rand, batch int) types.Value {
		return []int64{math.MaxInt64 - 9, math.MinInt64, -5}[r.IntN(1+batch/10)] + r.Int64N(10)
	})
	doubles := keysOf(types.DoubleType, func(r *rand.Rand, _ int) types.Value { return float64(r.IntN(3000)) })
	for _, c := range []struct {
		name    string
		columns []keyColumn
		direct  bool // the last batch is answered by the direct index
	}{
		{"dictionary", []keyColumn{dictKeys()}, true},
		{"two dictionaries", []keyColumn{dictKeys(), dictKeys()}, true},
		{"dictionary and integer", []keyColumn{dictKeys(), intKeys(types.TinyIntType, -3, 9)}, true},
		{"small integers", []keyColumn{intKeys(types.IntType, -50, 100)}, true},
		{"rising integers", []keyColumn{rising}, true},
		{"least integers", []keyColumn{intKeys(types.BigIntType, math.MinInt64, 2000)}, true},
		{"greatest integers", []keyColumn{intKeys(types.BigIntType, math.MaxInt64-1999, 2000)}, true},
		{"extreme integers", []keyColumn{extremes}, false},
		{"wide integers", []keyColumn{intKeys(types.BigIntType, -1<<40, 1<<41)}, false},
		{"two wide integers", []keyColumn{intKeys(types.IntType, 0, 5000), intKeys(types.IntType, 0, 5000)}, false},
		{"doubles", []keyColumn{doubles}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			var table *keyTable
			model := map[string]int32{}
			for batch := range 30 {
				b := &vector.Batch{Len: 200 + r.IntN(400)}
				var fields []types.Field
				for _, column := range c.columns {
					v := column(r, batch, b.Len)
					b.Columns, fields = append(b.Columns, v), append(fields, types.Field{Type: v.Type})
				}
				if table == nil {
					table = newKeyTable(fields)
				}
				ids := make([]int32, b.Len)
				table.intern(b, ids)
				for i, id := range ids {
					key := fmt.Sprint(b.Row(i))
					if _, seen := model[key]; !seen {
						model[key] = int32(len(model))
					}
					if id != model[key] || fmt.Sprint(table.keys.Row(int(id))) != key {
						t.Fatalf("batch %d: key %s has id %d, want %d", batch, key, id, model[key])
					}
				}
			}
			if table.keys.Len != len(model) || table.direct.valid != c.direct {
				t.Errorf("%d keys, direct %t; want %d, %t", table.keys.Len, table.direct.valid, len(model), c.direct)
			}
		})
	}
}

// Among so many keys, dozens of pairs share their 32 bits of hash.
func TestKeyTableTellsApartKeysOfOneHash(t *testing.T) {
	const distinct = 400_000
	for _, kind := range []*types.Type{types.BigIntType, types.StringType, types.DoubleType} {
		r := rand.New(rand.NewPCG(3, 4))
		fields := []types.Field{{Type: kind}}
		table, b := newKeyTable(fields), vector.NewBatch(fields)
		for seen := 0; seen < distinct; {
			var want []int32
			for b.Reset(); b.Len < 3000; {
				id := seen
				if r.IntN(3) == 0 { // an earlier key, of this batch or another
					id -= r.IntN(min(seen, 1<<r.IntN(20)) + 1)
				}
				seen, want = max(seen, id+1), append(want, int32(id))
				switch kind {
				case types.BigIntType:
					b.AppendValues(int64(id) << 30)
				case types.StringType:
					b.AppendValues(strconv.Itoa(id))
				default:
					b.AppendValues(float64(id))
				}
			}
			ids := make([]int32, b.Len)
			if table.intern(b, ids); !slices.Equal(ids, want) || table.keys.Len != seen {
				t.Fatalf("%s: wrong ids among %d keys, of %d", kind, table.keys.Len, seen)
			}
		}
	}
}
