package scan_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// The files have several pages, with dictionaries and without, and NULLs among the values.
func TestSearchingFindsListedKeys(t *testing.T) {
	const ids = 40_000
	keys := map[string]func(id int64) []types.Value{
		"integer":   func(id int64) []types.Value { return []types.Value{3*id - ids} },
		"string":    func(id int64) []types.Value { return []types.Value{fmt.Sprint("é", id)} },
		"composite": func(id int64) []types.Value { return []types.Value{fmt.Sprint(id % 11), id / 11} },
	}
	for name, keyOf := range keys {
		t.Run(name, func(t *testing.T) {
			def := paimon.Definition{Options: map[string]string{"bucket": "1", "write-only": "true"}}
			for i, value := range keyOf(0) {
				field := types.Field{Name: fmt.Sprint("k", i), Type: types.BigIntType}
				if _, isText := value.(string); isText {
					field.Type = types.StringType
				}
				def.Fields, def.PrimaryKeys = append(def.Fields, field), append(def.PrimaryKeys, field.Name)
			}
			def.Fields = append(def.Fields, types.Field{Name: "note", Type: types.StringType})
			r, f, shared := rand.New(rand.NewPCG(1, 2)), newFixture(t, def), cache.New(64<<20)
			for _, rows := range []int{ids, ids / 3, ids / 3} {
				f.insert(rows, func(int) []types.Value {
					if key := keyOf(r.Int64N(ids)); r.IntN(10) > 0 {
						return append(key, fmt.Sprint(r.Int64()))
					}
					return append(keyOf(r.Int64N(ids)), nil)
				})
			}
			for _, count := range []int{1, 1, 1, 1, 1, 1, 1, 1, 2, 20, 300} {
				columns := make([][]types.Value, 1+r.IntN(len(def.PrimaryKeys)))
				for range count {
					for c, value := range keyOf(r.Int64N(ids))[:len(columns)] {
						columns[c] = append(columns[c], value)
					}
				}
				var tests []*predicate.Predicate
				for c, values := range columns {
					tests = append(tests, predicate.Leaf(predicate.In, f.fields[c], values...))
				}
				f.check(r, shared, tests...)
			}
		})
	}
}
