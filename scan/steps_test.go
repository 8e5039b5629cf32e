package scan_test

import (
	"math/rand/v2"
	"testing"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

// The file is long enough for steps to change places, and has several dictionaries for a column.
func TestFiltersOnCodesKeepTheRows(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 0))
	f, shared := newFixture(t, paimon.Definition{
		Fields: []types.Field{
			{Name: "few", Type: types.IntType}, {Name: "holes", Type: types.BigIntType},
			{Name: "drifting", Type: types.DecimalOf(15, 2)}, {Name: "spreading", Type: types.BigIntType},
		},
		Options: map[string]string{"file.block-size": "256 kb", "parquet.page.size": "20000"},
	}), cache.New(64<<20)
	f.insert(45_000, func(i int) []types.Value {
		row := []types.Value{r.Int64N(20), r.Int64N(300), int64(i/500) + r.Int64N(40), r.Int64N(int64(1 + i*i/5000))}
		if r.IntN(1+i/1000) == 0 {
			row[1] = nil
		}
		return row
	})
	for range 12 {
		f.check(r, shared, append(f.randomTests(r), f.randomTests(r)...)...)
	}
}
