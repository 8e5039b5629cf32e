package engine_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage/s3/s3test"
	"github.com/flightd/flightd/internal/vector"
)

func TestFollowersInAnObjectStoreShareTheirRequests(t *testing.T) {
	const followers = 50
	store := s3test.Start(t)
	writer := client{fs: s3test.Open(t, store.URL, s3test.Location, nil)}.reopen(t, ampleMemory)
	writer.mustExecute("CREATE TABLE t (id INT, v INT, PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '1')", nil)
	writer.mustExecute("INSERT INTO t VALUES (1, 10)", nil)
	// Another engine hears of no commit, and without a cache it must ask for all that it reads.
	other := engine.New(engine.Config{Catalog: catalog.NewFilesystem(writer.fs, nil), FS: writer.fs, Budget: memory.NewBudget(ampleMemory)})
	defer other.Close()
	reader := client{other.NewSession(auth.Everyone), t, writer.fs}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	values, ended := make(chan int64, 3*followers), make(chan error, followers)
	for range followers {
		q := reader.mustPlan("SELECT v FROM paimon_follow('t') LIMIT 3")
		go func() {
			ended <- each(ctx, q, func(b *vector.Batch) error {
				for row := range b.Len {
					values <- b.Columns[0].Int(row)
				}
				return nil
			})
		}()
	}
	sum := func(n int) (total int64) {
		for range n {
			select {
			case v := <-values:
				total += v
			case <-ctx.Done():
				t.Fatal("a row did not come")
			}
		}
		return total
	}
	first := sum(followers)
	var polls, fileReads atomic.Int64
	store.SetFilter(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/LATEST") {
			polls.Add(1)
		} else if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".parquet") {
			fileReads.Add(1)
		}
		store.ServeHTTP(w, r)
	})
	writer.mustExecute("INSERT INTO t VALUES (1, 11)", nil)
	if changes := sum(2 * followers); first != 10*followers || changes != (10+11)*followers {
		t.Errorf("the first rows add up to %d, and the changes to %d", first, changes)
	}
	for range followers {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}
	if p, f := polls.Load(), fileReads.Load(); p == 0 || f == 0 || p >= followers || f >= followers {
		t.Errorf("%d followers made %d polls and %d reads of data files", followers, p, f)
	}
}
