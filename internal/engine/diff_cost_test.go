package engine_test

import (
	"fmt"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/vector"
)

// coldRead runs a query on an engine that has cached nothing.
func (c client) coldRead(query string) (rows int, bytes int64) {
	fs := &meteredFS{FS: c.fs, suffix: ".parquet"}
	rows = len(client{fs: fs}.reopen(c.t, ampleMemory).mustQuery(query))
	return rows, fs.bytes.Load()
}

const (
	createForDiff = "CREATE TABLE t (k BIGINT, a BIGINT, s STRING, PRIMARY KEY (k)) WITH ('bucket'='1', 'write-only'='true')"
	fillForDiff   = "INSERT INTO t SELECT k, k, 'a note on ' || (k * 7919 %% 1000003) FROM range(0, %d) AS r(k)"
)

func TestDiffCostsAsTheChangeDoes(t *testing.T) {
	c := newClient(t)
	for _, statement := range []string{
		createForDiff, fmt.Sprintf(fillForDiff, 400_000), "INSERT INTO t VALUES (222222, 0, 'new')", "CALL sys.compact('t')",
		"INSERT INTO t SELECT k, -1, 'x' FROM range(0, 400000, 250) AS r(k)", // more keys than one search takes
	} {
		c.mustExecute(statement, nil)
	}
	_, lookup := c.coldRead("SELECT * FROM t VERSION AS OF 1 WHERE k = 222222")
	_, all := c.coldRead("SELECT * FROM t VERSION AS OF 1")
	if lookup*8 > all {
		t.Fatalf("the table of %d bytes is too small to tell from a lookup of %d", all, lookup)
	}
	for _, want := range []struct {
		from, to, rows int
		most           int64
	}{{1, 2, 2, 2 * lookup}, {2, 3, 0, 0}, {1, 3, 2, 4 * lookup}, {3, 4, 3200, 2 * all}} {
		query := fmt.Sprintf("SELECT * FROM paimon_diff('t', %d, %d)", want.from, want.to)
		if rows, bytes := c.coldRead(query); rows != want.rows || bytes > want.most {
			t.Errorf("%s: %d rows from %d bytes, want %d from at most %d", query, rows, bytes, want.rows, want.most)
		}
	}
	remote := client{fs: storagetest.Remote(c.fs)}.reopen(t, ampleMemory)
	checkDiff(remote, "SELECT rowkind, k, a FROM paimon_diff('t', 1, 3)", []string{"-U[222222 222222]+U[222222 0]"})
}

func TestDiffOfBlobs(t *testing.T) {
	for definition, want := range map[string][]string{
		", PRIMARY KEY (k)) WITH ('bucket'='1')":     {"+I[4 four]", "-D[3 three]", "-U[2 two]+U[2 second]"},
		") WITH ('deletion-vectors.enabled'='true')": {"+I[2 second]", "+I[4 four]", "-D[2 two]", "-D[3 three]"},
	} {
		c := newClient(t)
		for _, statement := range []string{
			"CREATE TABLE t (k INT, image BLOB" + definition, "INSERT INTO t VALUES (1, 'one'), (2, 'two'), (3, 'three')",
			"UPDATE t SET image = 'second' WHERE k = 2", "DELETE FROM t WHERE k = 3", "INSERT INTO t VALUES (4, 'four')",
		} {
			c.mustExecute(statement, nil)
		}
		checkDiff(c, "SELECT rowkind, k, CAST(CAST(image AS BYTES) AS STRING) FROM paimon_diff('t', 1, 4)", want)
	}
}

// BenchmarkDiff sets the diff of a one-row commit beside a lookup of the row that it replaces.
func BenchmarkDiff(b *testing.B) {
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
	prepare := func(text string) *engine.Statement {
		st, err := e.NewSession(auth.Everyone).Prepare(b.Context(), text)
		check(err)
		return st
	}
	for _, text := range []string{createForDiff, fmt.Sprintf(fillForDiff, 10_000_000), "INSERT INTO t VALUES (5555555, 0, 'new')"} {
		_, err := prepare(text).Execute(b.Context(), nil)
		check(err)
	}
	for _, query := range [][2]string{
		{"lookup", "SELECT * FROM t VERSION AS OF 1 WHERE k = 5555555"}, {"diff", "SELECT * FROM paimon_diff('t', 1, 2)"},
	} {
		b.Run(query[0], func(b *testing.B) {
			st := prepare(query[1])
			b.ReportAllocs()
			for b.Loop() {
				q, err := st.Query(b.Context(), nil)
				check(err)
				check(each(b.Context(), q, func(*vector.Batch) error { return nil }))
			}
		})
	}
}
