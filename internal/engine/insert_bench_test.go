package engine_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage/storagetest"
)

func BenchmarkSingleRowInserts(b *testing.B) {
	for _, table := range [][2]string{{"append", ")"}, {"key", ", PRIMARY KEY (id)) WITH ('bucket' = '1')"}} {
		for _, clients := range []int{1, 64} {
			b.Run(fmt.Sprint(table[0], "/", clients), func(b *testing.B) {
				fs := storagetest.Local(b, b.TempDir())
				e := engine.New(engine.Config{
					Catalog: catalog.NewFilesystem(fs, cache.New(64<<20)), FS: fs, Budget: memory.NewBudget(ampleMemory), Workers: 2,
				})
				defer e.Close()
				execute := func(s *engine.Session, text string) {
					st, err := s.PrepareToRun(b.Context(), text)
					if err == nil {
						_, err = st.Execute(b.Context(), nil)
					}
					if err != nil {
						b.Error(err)
					}
				}
				execute(e.NewSession(auth.Everyone), "CREATE TABLE t (id BIGINT, name STRING, price DOUBLE"+table[1])
				b.ReportAllocs()
				b.ResetTimer()
				var group sync.WaitGroup
				var next atomic.Int64
				for range clients {
					group.Go(func() {
						for s, id := e.NewSession(auth.Everyone), next.Add(1); id <= int64(b.N); id = next.Add(1) {
							execute(s, fmt.Sprintf("INSERT INTO t VALUES (%d, 'some name', 1.5)", id))
						}
					})
				}
				group.Wait()
			})
		}
	}
}
