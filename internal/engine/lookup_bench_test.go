package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func BenchmarkLookups(b *testing.B) {
	const rows = 300_000
	for _, key := range []struct{ name, columns, test string }{
		{"integer", "id", "id = $1"},
		{"string", "name", "name = 'name-' || CAST($1 AS BIGINT)"},
		{"composite", "kind, id", "kind = CAST($1 AS BIGINT) % 7 AND id = $1"},
		{"list", "id", "id IN ($1, (CAST($1 AS BIGINT) + 100000) % 300000)"},
	} {
		b.Run(key.name, func(b *testing.B) {
			fs := storagetest.Local(b, b.TempDir())
			e := engine.New(engine.Config{
				Catalog: catalog.NewFilesystem(fs, cache.New(256<<20)), FS: fs, Budget: memory.NewBudget(ampleMemory), Workers: 2,
			})
			defer e.Close()
			check := func(err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			prepare := func(format string, arguments ...any) *engine.Statement {
				st, err := e.NewSession(auth.Everyone).Prepare(b.Context(), fmt.Sprintf(format, arguments...))
				check(err)
				return st
			}
			_, err := prepare(`CREATE TABLE t (id BIGINT, name STRING, kind BIGINT, price DOUBLE, note STRING, PRIMARY KEY (%s))
				WITH ('bucket' = '2', 'write-only' = 'true')`, key.columns).Execute(b.Context(), nil)
			check(err)
			for _, step := range []int{1, 7, 11, 13} {
				_, err := prepare(`INSERT INTO t SELECT i, 'name-' || i, i %% 7, i / 3, 'a note on ' || i
					FROM range(0, %d, %d) AS r(i)`, rows, step).Execute(b.Context(), nil)
				check(err)
			}
			lookup, random := prepare("SELECT * FROM t WHERE %s", key.test), rand.New(rand.NewPCG(1, 1))
			b.ReportAllocs()
			for b.Loop() {
				id, found := vector.Of(types.BigIntType, random.Int64N(rows)), 0
				query, err := lookup.Query(b.Context(), &vector.Batch{Len: 1, Columns: []*vector.Vector{id}})
				check(err)
				check(query.Run(b.Context(), func() vector.Sink {
					return func(batch *vector.Batch) error { found += batch.Len; return nil }
				}))
				if found == 0 {
					b.Fatalf("no row for %v", id.Value(0))
				}
			}
		})
	}
}
