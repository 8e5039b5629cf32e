package parquet_test

import (
	"math/rand/v2"
	"testing"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// One page of these columns has too few repeats to pay for a dictionary, but a row group of the first has enough.
func TestALongFileForeseesRepeats(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for name, c := range map[string]struct {
		value func(row int64) int64
		coded bool
	}{
		"40,000 values":      {func(int64) int64 { return rng.Int64N(40_000) }, true},
		"a million values":   {func(int64) int64 { return rng.Int64N(1_000_000) }, false},
		"sorted, some twice": {func(row int64) int64 { return row * 9 / 10 }, false},
	} {
		v := vector.New(types.BigIntType)
		for row := range int64(600_000) {
			v.AppendValue(c.value(row))
		}
		meta := writeColumn(t, v).MetaData()
		for group, want := range []bool{false, c.coded} {
			if got := succeed(meta.RowGroup(group).ColumnChunk(0)).HasDictionaryPage(); got != want {
				t.Errorf("%s: row group %d has a dictionary: %v", name, group, got)
			}
		}
	}
}

func TestALongFileCodesOnlyTypesThatHaveDictionaries(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	fields := []types.Field{{Name: "n", Type: types.BigIntType}, {Name: "b", Type: types.BooleanType}}
	b := vector.NewBatch(fields)
	for b.Len = 0; b.Len < 560_000; b.Len++ {
		b.Columns[0].AppendValue(rng.Int64N(3000)) // leaves codes with many repeats in the shared buffer
		b.Columns[1].AppendValue(rng.IntN(2) == 0)
	}
	writeBatches(t, fields, b).expectRows(t, b)
}
