package modeltest

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/catalog/restserver"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage/storagetest"
)

// mishap is what becomes of a request on its way to the catalog or back.
type mishap int

const (
	none       mishap = iota
	refused           // 503, and the catalog sees nothing
	hungUp            // no reply, and the catalog sees nothing
	failedLate        // the catalog acts, and then 500
	replyLost         // the catalog acts, and then no reply
	repeated          // the catalog acts twice, and its second reply is sent
)

// link is the network between the REST client and the REST server.
type link struct {
	catalog http.Handler
	mu      sync.Mutex
	choose  func(*http.Request) mishap
	met     int
}

func (l *link) set(choose func(*http.Request) mishap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.choose = choose
}

func (l *link) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	m := l.choose(r)
	if m != none {
		l.met++
	}
	l.mu.Unlock()
	if m >= failedLate {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		l.catalog.ServeHTTP(httptest.NewRecorder(), r)
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	switch m {
	case none, repeated:
		l.catalog.ServeHTTP(w, r)
	case refused:
		w.WriteHeader(http.StatusServiceUnavailable)
	case failedLate:
		w.WriteHeader(http.StatusInternalServerError)
	default:
		panic(http.ErrAbortHandler)
	}
}

// spoiling spoils one in so many changes, and fewer reads, but no call twice in a row.
func spoiling(seed uint64, every int) func(*http.Request) mishap {
	random, spoilt := rand.New(rand.NewPCG(seed, 0)), map[string]bool{}
	return func(r *http.Request) mishap {
		call, odds, last := r.Method+r.URL.Path, every, replyLost
		if r.Method == http.MethodGet {
			odds = 50
		} else if strings.HasSuffix(call, "/commit") {
			last = repeated
		}
		if spoilt[call] = !spoilt[call] && random.IntN(odds) == 0; !spoilt[call] {
			return none
		}
		return 1 + mishap(random.IntN(int(last)))
	}
}

// throughREST puts a REST server and a REST client between a run and its warehouse.
func (r *run) throughREST(choose func(*http.Request) mishap) *link {
	r.fs = storagetest.Local(r.t, r.t.TempDir())
	hub := engine.New(engine.Config{Catalog: catalog.NewFilesystem(r.fs, cache.New(8<<20)), FS: r.fs, Budget: memory.NewBudget(64 << 20)})
	l := &link{catalog: restserver.Server{Engine: hub}, choose: choose}
	server := httptest.NewServer(l)
	r.t.Cleanup(func() {
		server.Close()
		hub.Close()
	})
	r.store = func() catalog.Store {
		store, err := catalog.NewREST(r.t.Context(), catalog.Main, map[string]string{
			"uri": server.URL, "warehouse": catalog.Main, "token.provider": "bear", "token": "unasked", catalog.LocationsOption: r.fs.URI("."),
		}, cache.New(8<<20))
		if err != nil {
			r.t.Fatal(err)
		}
		return store
	}
	return l
}

// One in restShare of the runs is also made through REST.
const restShare = 4

func TestTablesMatchTheModelThroughREST(t *testing.T) {
	for i, k := range kinds {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			if (seed+i)%restShare != 0 {
				continue
			}
			t.Run(fmt.Sprint(k.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				r := &run{t: t, kind: k, Rand: rand.New(rand.NewPCG(uint64(seed), uint64(i))), upkeep: seed%2 == 1}
				l := r.throughREST(spoiling(r.Uint64(), 3))
				r.create()
				for range *steps {
					r.step()
				}
				r.restart()
				l.set(func(*http.Request) mishap { return none })
				if l.met == 0 {
					t.Error("no request was spoilt")
				}
			})
		}
	}
}

func newRESTRun(t *testing.T, choose func(*http.Request) mishap) (*run, *link) {
	r := &run{t: t}
	l := r.throughREST(choose)
	r.open()
	t.Cleanup(r.close)
	return r, l
}

func (r *run) expect(text, want string) {
	r.t.Helper()
	columns, rows, err := r.query(text)
	if got := strings.TrimSpace(strings.Join(spell(columns, rows), "| ")); err != nil || got != want {
		r.fail("%s gives %q and %v, want %q", text, got, err, want)
	}
}

func (r *run) expectError(text string, kind fault.Kind, words string) {
	r.t.Helper()
	if _, err := r.try(text); fault.KindOf(err) != kind || err == nil || !strings.Contains(err.Error(), words) {
		r.fail("got %v, want an error of kind %d with %q", err, kind, words)
	}
}

func TestDefinitionsThroughRESTHappenOnce(t *testing.T) {
	for m := range repeated {
		t.Run(fmt.Sprint("mishap ", m), func(t *testing.T) {
			t.Parallel()
			spoilt := false
			r, _ := newRESTRun(t, func(q *http.Request) mishap {
				if q.Method == http.MethodGet {
					return none
				}
				if spoilt = !spoilt || m >= failedLate; !spoilt {
					return none
				}
				return m
			})
			for _, text := range []string{
				`CREATE DATABASE "a b+c"`,
				`CREATE TABLE "a b+c".first (a INT, b INT, r ROW<x INT, y INT>, l ARRAY<INT>) COMMENT 'hello'`,
				`INSERT INTO "a b+c".first (a, b) VALUES (1, 2)`,
				`ALTER TABLE "a b+c".FIRST RENAME TO default.t`,
				`DROP DATABASE "a b+c"`,
				`ALTER TABLE t RENAME COLUMN a TO c`,
				`ALTER TABLE t RENAME COLUMN b TO a`,
				`ALTER TABLE t RENAME COLUMN c TO b`,
				`ALTER TABLE t ADD COLUMN r.z STRING AFTER x`,
				`ALTER TABLE t ALTER COLUMN l TYPE ARRAY<BIGINT>`,
				`ALTER TABLE t ALTER COLUMN a SET DEFAULT 7`,
				`ALTER TABLE t SET ('target-file-size' = '1 mb')`,
				`ALTER TABLE t RESET ('target-file-size')`,
				`CALL sys.create_tag('default.t', 'one')`,
				`CALL sys.create_branch('default.t', 'dev', 'one')`,
				`INSERT INTO "t$branch_dev" (a, b) VALUES (3, 4)`,
				`CREATE VIEW v (n) AS SELECT a FROM t`,
				`CREATE OR REPLACE VIEW v (m) AS SELECT b FROM t`,
				`CREATE TABLE copy AS SELECT a FROM t`,
				`CREATE OR REPLACE TABLE copy AS SELECT a + 10 AS c FROM copy`,
			} {
				r.execute(text)
			}
			r.expect("SELECT a, b FROM t", "a=2 b=1")
			r.expect(`SELECT a FROM "t$branch_dev"`, "a=1 | a=3") // a branch starts with the schema of its tag
			r.expect("SELECT * FROM V", "m=1")
			r.expect("SELECT * FROM copy", "c=12")
			r.expect(`SELECT count(*) AS n FROM "t$schemas"`, "n=9")
			r.execute(`CALL sys.fast_forward('default.t', 'dev')`)
			r.expect("SELECT a FROM t", "a=1 | a=3")
			r.expectError("CREATE TABLE T (a INT)", fault.Exists, "already exists")
			r.expectError("CREATE TABLE bad AS SELECT 1 // (a - 1) AS a FROM t", fault.Invalid, "zero")
			r.expectError(`CALL sys.rename_tag('default.t', 'one', 'two')`, fault.Unsupported, "renaming a tag")
			r.expectError("CREATE TABLE e (a INT) WITH ('path' = '/elsewhere')", fault.Unsupported, "external")
			for _, text := range []string{`CALL sys.delete_branch('default.t', 'dev')`, "DROP VIEW v", "DROP TABLE t"} {
				r.execute(text)
			}
			entries, err := r.fs.List(t.Context(), "default.db")
			for _, e := range entries {
				if err != nil || e.Name != "copy" && e.Name[0] != '.' {
					t.Errorf("%s stays behind: %v", e.Name, err)
				}
			}
		})
	}
}

func TestACommitOfUnknownOutcomeKeepsItsFiles(t *testing.T) {
	t.Parallel()
	sound := func(*http.Request) mishap { return none }
	r, l := newRESTRun(t, sound)
	r.execute("CREATE TABLE t (a INT) WITH ('flightd.upkeep' = 'false')")
	down := false
	l.set(func(q *http.Request) mishap {
		if down {
			return refused
		}
		if down = strings.HasSuffix(q.URL.Path, "/commit"); down {
			return replyLost
		}
		return none
	})
	r.expectError("INSERT INTO t VALUES (1)", fault.Internal, "the outcome of the commit is unknown")
	l.set(sound)
	r.execute("INSERT INTO t VALUES (2)")
	r.expect("SELECT a FROM t", "a=1 | a=2")
}

func TestRacingClientsOfRESTLoseNothing(t *testing.T) {
	t.Parallel()
	r, _ := newRESTRun(t, spoiling(1, 3))
	r.execute("CREATE TABLE t (a INT)")
	var wg sync.WaitGroup
	for writer := range 3 {
		other := &run{t: t, fs: r.fs, store: r.store}
		other.open()
		t.Cleanup(other.close)
		wg.Go(func() {
			for i := range 15 {
				if _, err := other.try(fmt.Sprint("INSERT INTO t VALUES (", 15*writer+i, ")")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	r.expect("SELECT count(*) AS n, count(DISTINCT a) AS d FROM t", "n=45 d=45")
}
