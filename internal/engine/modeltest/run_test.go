package modeltest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/vector"
)

var (
	firstSeed = flag.Int("first", 0, "the first seed")
	seeds     = flag.Int("seeds", 2, "seeds for each kind of table")
	steps     = flag.Int("steps", 25, "statements for each seed")
)

func TestTablesMatchTheModel(t *testing.T) {
	for i, k := range kinds {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			t.Run(fmt.Sprint(k.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				r := &run{t: t, kind: k, Rand: rand.New(rand.NewPCG(uint64(seed), uint64(i))), upkeep: seed%2 == 1}
				r.create()
				for range *steps {
					r.step()
				}
				r.restart()
			})
		}
	}
}

// version is what a snapshot holds.
type version struct {
	schema int64
	rows   []row
	// hiding is set if the snapshot has files whose rows a compaction is yet to show.
	hiding bool
}

// run is one table and its model.
type run struct {
	*rand.Rand
	kind
	t      *testing.T
	upkeep bool
	log    []string

	fs      storage.FS
	store   func() catalog.Store // nil for the warehouse itself
	budget  *memory.Budget
	server  *engine.Engine
	session *engine.Session

	columns   []column
	rows      []row
	nextField int
	floor     int // of new values of a sequence.field
	schemas   map[int64][]column
	versions  map[int64]version
	newest    int64
	tags      map[string]int64

	followers    []*follower
	rolledBackTo int64 // by the last rollback
}

func (r *run) create() {
	if r.fs == nil {
		r.fs = storagetest.Local(r.t, r.t.TempDir())
	}
	r.open()
	r.t.Cleanup(r.close)
	r.schemas, r.versions, r.tags = map[int64][]column{}, map[int64]version{}, map[string]int64{}
	r.columns = []column{{fieldID, "id", "INT"}, {fieldP, "p", "STRING"}, {fieldN, "n", "BIGINT"}, {fieldM, "m", "INT"},
		{fieldS, "s", "STRING"}}
	r.nextField = len(r.columns)
	if r.blob {
		r.columns[fieldS].typ = "BLOB"
	}
	text := "CREATE TABLE t (id INT NOT NULL, " + joined(r.columns[1:], func(c column) string { return c.name + " " + c.typ })
	if r.key != "" {
		text += ", PRIMARY KEY (" + r.key + ") NOT ENFORCED"
	}
	if text += ")"; r.partitioned {
		text += " PARTITIONED BY (p)"
	}
	r.execute(text + " WITH (" + strings.Join(r.tableOptions(), ", ") + ")")
	r.schemas[0] = r.columns
}

func (r *run) tableOptions() []string {
	options := []string{fmt.Sprintf("'flightd.upkeep' = '%v'", r.upkeep)}
	if r.options != "" {
		options = append(options, r.options)
	}
	if r.engine != "" {
		options = append(options, "'merge-engine' = '"+r.engine+"'")
	}
	for _, option := range []string{
		"'manifest.merge-min-count' = '3'", "'target-file-size' = '1 kb'", "'num-sorted-run.compaction-trigger' = '2'",
		"'compaction.min.file-num' = '2'", "'snapshot.num-retained.min' = '5', 'snapshot.num-retained.max' = '8'",
	} {
		if r.IntN(2) == 0 {
			options = append(options, option)
		}
	}
	return options
}

func (r *run) open() {
	r.budget = memory.NewBudget(256 << 20)
	var store catalog.Store = catalog.NewFilesystem(r.fs, cache.New(8<<20))
	if r.store != nil {
		store = r.store()
	}
	r.server = engine.New(engine.Config{Catalog: store, FS: r.fs, Budget: r.budget, Workers: 2})
	r.session = r.server.NewSession(auth.Everyone)
}

func (r *run) close() {
	for _, f := range r.followers {
		f.stop()
	}
	r.server.Close()
	if used := r.budget.Used(); used != 0 {
		r.t.Errorf("%d bytes are still reserved", used)
	}
}

func (r *run) fail(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s\nafter:\n%s;", fmt.Sprintf(format, args...), strings.Join(r.log, ";\n"))
}

func (r *run) try(text string) (int64, error) {
	r.log = append(r.log, text)
	st, err := r.session.Prepare(r.t.Context(), text)
	if err != nil {
		return 0, err
	}
	return st.Execute(r.t.Context(), nil)
}

func (r *run) execute(text string) {
	r.t.Helper()
	if _, err := r.try(text); err != nil {
		r.fail("%v", err)
	}
}

// query returns a result whose fields are the positions of its columns.
func (r *run) query(text string) (columns []column, rows []row, err error) {
	st, err := r.session.Prepare(r.t.Context(), text)
	if err != nil {
		return nil, nil, err
	}
	q, err := st.Query(r.t.Context(), nil)
	if err != nil {
		return nil, nil, err
	}
	for i, c := range q.Columns() {
		columns = append(columns, column{field: i, name: c.Name})
	}
	var mu sync.Mutex
	err = q.Run(r.t.Context(), func() vector.Sink {
		return func(b *vector.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			for i := range b.Len {
				rows = append(rows, maps.Collect(slices.All(b.Row(i))))
			}
			return nil
		}
	})
	return columns, rows, err
}

func (r *run) mustQuery(text string) []row {
	r.t.Helper()
	_, rows, err := r.query(text)
	if err != nil {
		r.fail("%s: %v", text, err)
	}
	return rows
}

// differs says how a query's result is not the rows, or returns nil.
func (r *run) differs(text string, columns []column, rows []row) error {
	gotColumns, gotRows, err := r.query(text)
	if err != nil {
		return fmt.Errorf("%s: %w", text, err)
	}
	got, want := spell(gotColumns, gotRows), spell(columns, rows)
	if slices.Equal(got, want) {
		return nil
	}
	only := func(a, b []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(a), func(s string) bool { return slices.Contains(b, s) }), "\n")
	}
	return fmt.Errorf("%s: %d rows, want %d\nonly in the table:\n%s\nonly in the model:\n%s",
		text, len(got), len(want), only(got, want), only(want, got))
}

func (r *run) retained() (ids []int64) {
	for _, snapshot := range r.mustQuery(`SELECT snapshot_id FROM "t$snapshots" ORDER BY 1`) {
		ids = append(ids, snapshot[0].(int64))
	}
	return ids
}

// expired reports whether upkeep has removed a snapshot since it was listed.
func (r *run) expired(id int64, err error) bool {
	return r.upkeep && err != nil && fault.KindOf(err) != fault.Corrupt && !slices.Contains(r.retained(), id)
}

func (r *run) versionDiffers(name any, v version) error {
	return r.differs("SELECT * FROM t VERSION AS OF "+literal(name), r.schemas[v.schema], v.rows)
}

// settle makes rows the table's, and checks the snapshots that have appeared. The
// first that is no compaction holds all of a statement, though maybe hidden.
func (r *run) settle(rows []row) {
	r.t.Helper()
	listed := r.mustQuery(fmt.Sprintf(
		`SELECT snapshot_id, schema_id, commit_kind FROM "t$snapshots" WHERE snapshot_id > %d ORDER BY 1`, r.newest))
	committed := len(listed) > 0 && listed[0][0].(int64) > r.newest+1 // and expired already
	for _, snapshot := range listed {
		v := version{schema: snapshot[1].(int64), rows: r.rows}
		r.newest = snapshot[0].(int64)
		if snapshot[2] != "COMPACT" {
			committed, v.hiding = true, r.hidesNewFiles()
		}
		if committed && (!v.hiding || r.versionDiffers(r.newest, v) != nil) {
			v.rows = rows
		}
		if err := r.versionDiffers(r.newest, v); err != nil && !r.expired(r.newest, err) {
			r.fail("%v", err)
		}
		r.versions[r.newest] = v
	}
	r.rows = rows
	r.checkHead()
}

// checkHead also reads in the ways that rely on statistics.
func (r *run) checkHead() {
	r.t.Helper()
	where, holds := r.condition()
	kept := without(r.rows, func(x row) bool { return !holds(x) })
	for _, err := range []error{
		r.differs("SELECT * FROM t", r.columns, r.rows),
		r.differs("SELECT * FROM t WHERE "+where, r.columns, kept),
		r.differs("SELECT count(*) AS total FROM t", []column{{name: "total"}}, []row{{0: len(r.rows)}}),
	} {
		if err != nil {
			r.fail("%v", err)
		}
	}
}

// checkHistory reads every retained snapshot and every tag.
func (r *run) checkHistory() {
	r.t.Helper()
	r.settle(r.rows)
	for _, id := range r.retained() {
		if id > r.newest {
			break // upkeep has just made it
		}
		if err := r.versionDiffers(id, r.versions[id]); err != nil && !r.expired(id, err) {
			r.fail("%v", err)
		}
	}
	var tags []row
	for name, id := range r.tags {
		tags = append(tags, row{0: name})
		if err := r.versionDiffers(name, r.versions[id]); err != nil {
			r.fail("%v", err)
		}
	}
	if err := r.differs(`SELECT tag_name FROM "t$tags"`, []column{{name: "tag_name"}}, tags); err != nil {
		r.fail("%v", err)
	}
}
