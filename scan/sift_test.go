package scan_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
	"github.com/flightd/flightd/scan"
)

func TestSiftingKeepsTheRowsAndTheirParts(t *testing.T) {
	for name, def := range map[string]paimon.Definition{
		"append": {Options: map[string]string{"bucket": "4", "bucket-key": "id"}},
		"key":    {Options: map[string]string{"bucket": "4"}, PrimaryKeys: []string{"id", "part"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 0))
			def.PartitionKeys, def.Options["write-only"] = []string{"part"}, "true"
			def.Fields = []types.Field{{Name: "id", Type: types.IntType}, {Name: "part", Type: types.IntType}, {Name: "v", Type: types.IntType}}
			f := newFixture(t, def)
			for run := range int64(9) {
				f.insert(500, func(int) []types.Value {
					return []types.Value{5*run + r.Int64N(20), r.Int64N(32), 10*run + r.Int64N(10)}
				})
			}
			if !paimon.AreSiftable(must(f.table.Manifests(t.Context(), must(scan.Open(t.Context(), f.table)).Snapshot()))) {
				t.Fatal("the table has too few files to be sifted")
			}
			id, part, v := f.fields[0], f.fields[1], f.fields[2]
			shared := cache.New(64 << 20)
			f.check(r, shared, predicate.Leaf(predicate.Less, v, int64(25)), predicate.Leaf(predicate.Less, part, int64(9)))
			f.check(r, shared, predicate.Leaf(predicate.In, id, int64(22)))

			request := scan.Request{Columns: f.fields, Outputs: 3, Predicate: predicate.Leaf(predicate.Greater, id, int64(55))}
			firstPart := func(c *cache.Cache) (rows []string) {
				must(0, f.plan(c, request).Part(0, 3).Read(t.Context(), 1, func() ([]scan.Filter, vector.Sink) {
					return nil, func(b *vector.Batch) error { rows = append(rows, vectortest.Text(b)...); return nil }
				}))
				return rows
			}
			if sifted, whole := firstPart(nil), firstPart(shared); len(whole) == 0 || !slices.Equal(sifted, whole) {
				t.Errorf("the first part has %v when sifted, and else %v", sifted, whole)
			}
		})
	}
}
