package scan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
	"github.com/flightd/flightd/internal/write"
	"github.com/flightd/flightd/scan"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a table and the rows that it should hold.
type fixture struct {
	*testing.T
	dir    string
	table  *paimon.Table
	fields []types.Field
	rows   map[string][]types.Value // by key

	isRemote, isSimple bool
}

func newFixture(t *testing.T, def paimon.Definition) *fixture {
	f := &fixture{T: t, dir: t.TempDir(), rows: map[string][]types.Value{}}
	fs := must(storage.NewLocal(f.dir))
	t.Cleanup(func() { fs.Close() })
	warehouse := catalog.NewFilesystem(fs, nil)
	if err := warehouse.CreateTable(t.Context(), "default", "t", def); err != nil {
		t.Fatal(err)
	}
	f.table = must(warehouse.Table(t.Context(), "default", "t"))
	f.fields = f.table.Schema.Fields
	return f
}

// insert commits n rows. A key, if the table has one, is the leading columns.
func (f *fixture) insert(n int, row func(i int) []types.Value) {
	batch := vector.NewBatch(f.fields)
	for i := range n {
		values := row(i)
		batch.AppendValues(values...)
		if keys := len(f.table.Schema.PrimaryKeys); keys > 0 {
			f.rows[fmt.Sprintln(values[:keys]...)] = values
		} else {
			f.rows[fmt.Sprint(len(f.rows))] = values
		}
	}
	insert := must(write.New(memory.NewBudget(1<<30)).Begin(f.Context(), f.table))
	if err := insert.Write(f.Context(), batch); err != nil {
		f.Fatal(err)
	}
	must(insert.Commit(f.Context()))
}

// rowFilter applies a predicate a row at a time.
type rowFilter struct {
	test    *predicate.Predicate
	columns []types.Field
}

func position(fields []types.Field, field types.Field) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.ID == field.ID })
}

func (f rowFilter) Columns() (used []int) {
	if f.test.Children == nil {
		return []int{position(f.columns, f.test.Field)}
	}
	for _, child := range f.test.Children {
		used = append(used, rowFilter{child, f.columns}.Columns()...)
	}
	return used
}

func (f rowFilter) Select(b *vector.Batch) (rows []int32, _ error) {
	for i := range b.Len {
		if vectortest.Holds(f.test, func(field types.Field) types.Value { return b.Columns[position(f.columns, field)].Value(i) }) {
			rows = append(rows, int32(i))
		}
	}
	return rows, nil
}

func (f *fixture) plan(c *cache.Cache, request scan.Request) *scan.Plan {
	table := *f.table
	if table.Cache = c; f.isRemote {
		table.FS = storagetest.Remote(table.FS)
	}
	return must(must(scan.Open(f.Context(), &table)).Plan(f.Context(), request))
}

func (f *fixture) read(c *cache.Cache, workers int, request scan.Request, tests ...*predicate.Predicate) (rows []string, err error) {
	var mu sync.Mutex
	err = f.plan(c, request).Read(f.Context(), workers, func() (filters []scan.Filter, _ vector.Sink) {
		for _, test := range tests {
			var filter scan.Filter = rowFilter{test, request.Columns}
			if f.isSimple {
				filter = scan.Simple{Filter: filter}
			}
			filters = append(filters, filter)
		}
		return filters, func(b *vector.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			rows = append(rows, vectortest.Text(b)...)
			return nil
		}
	})
	slices.Sort(rows)
	return rows, err
}

// check reads some columns under the tests with pruning and the cache on and off.
func (f *fixture) check(r *rand.Rand, shared *cache.Cache, tests ...*predicate.Predicate) {
	f.Helper()
	request := scan.Request{Columns: slices.Clone(f.fields), Outputs: r.IntN(min(len(f.fields), 4))}
	r.Shuffle(len(f.fields), func(i, j int) { request.Columns[i], request.Columns[j] = request.Columns[j], request.Columns[i] })
	all, expected := predicate.AllOf(tests...), vector.NewBatch(request.Columns[:request.Outputs])
	for _, row := range f.rows {
		if vectortest.Holds(all, func(field types.Field) types.Value { return row[position(f.fields, field)] }) {
			expected.Len++
			for c, column := range expected.Columns {
				column.AppendValue(row[position(f.fields, request.Columns[c])])
			}
		}
	}
	f.isRemote, f.isSimple = !f.isRemote, r.IntN(4) > 0
	want := slices.Sorted(slices.Values(vectortest.Text(expected)))
	for _, request.Predicate = range []*predicate.Predicate{all, nil} {
		for _, c := range []*cache.Cache{nil, shared} {
			if got, err := f.read(c, 1+r.IntN(4), request, tests...); err != nil || !slices.Equal(got, want) {
				f.Fatalf("WHERE %s, pruning by %s, cache %t: %d rows and error %v, want the model's %d",
					all, request.Predicate, c != nil, len(got), err, len(want))
			}
		}
	}
}

func (f *fixture) randomTests(r *rand.Rand) (tests []*predicate.Predicate) {
	keys := slices.Sorted(maps.Keys(f.rows))
	leaf := func() *predicate.Predicate {
		for {
			c := r.IntN(1 + r.IntN(len(f.fields)))
			if !f.fields[c].Type.IsNested() {
				return vectortest.Test(r, f.fields[c], f.rows[keys[r.IntN(len(keys))]][c])
			}
		}
	}
	for range r.IntN(4) {
		if r.IntN(3) == 0 {
			tests = append(tests, predicate.AnyOf(leaf(), predicate.AllOf(leaf(), leaf())))
		} else {
			tests = append(tests, leaf())
		}
	}
	return tests
}

func TestPruningAndCachesKeepTheRows(t *testing.T) {
	definitions := map[string]paimon.Definition{
		"append":   {PartitionKeys: []string{"part"}},
		"bucketed": {Options: map[string]string{"bucket": "3", "bucket-key": "id,name"}},
		"int key":  {PrimaryKeys: []string{"id"}, Options: map[string]string{"bucket": "2"}},
		"composite key": {
			PrimaryKeys: []string{"id", "part", "name"}, PartitionKeys: []string{"part"}, Options: map[string]string{"bucket": "2"},
		},
	}
	for name, def := range definitions {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(len(name)), 0))
			def.Fields = []types.Field{
				{Name: "id", Type: types.IntType}, {Name: "part", Type: types.IntType}, {Name: "name", Type: types.StringType},
				{Name: "list", Type: types.ArrayOf(types.StringType)},
			}
			for i, scalar := range vectortest.Scalars {
				def.Fields = append(def.Fields, types.Field{Name: fmt.Sprint("c", i), Type: scalar})
			}
			f, shared := newFixture(t, def), cache.New(64<<20)
			for range 6 {
				from, nulls := r.Int64N(60), r.Float64()
				f.insert(1+r.IntN(40), func(int) []types.Value {
					row := []types.Value{from + r.Int64N(25), r.Int64N(3), strings.Repeat("é", 15+r.IntN(3))}
					for _, field := range f.fields[len(row):] {
						row = append(row, vectortest.Value(r, field.Type, nulls))
					}
					return row
				})
				for range 8 {
					f.check(r, shared, f.randomTests(r)...)
				}
			}
		})
	}
}

func keyTable(t *testing.T, buckets string) *fixture {
	return newFixture(t, paimon.Definition{
		Fields:      []types.Field{{Name: "id", Type: types.BigIntType}, {Name: "v", Type: types.IntType}},
		PrimaryKeys: []string{"id"}, Options: map[string]string{"bucket": buckets},
	})
}

func TestLargeSectionIsMergedInKeyRanges(t *testing.T) {
	r, f := rand.New(rand.NewPCG(1, 0)), keyTable(t, "1")
	for run, n := range []int{110_000, 15_000, 15_000} {
		f.insert(n, func(i int) []types.Value { return []types.Value{int64(i * (1 + 6*run) % 115_001), int64(run)} })
	}
	shared, id, v := cache.New(64<<20), f.fields[0], f.fields[1]
	f.check(r, shared, predicate.Leaf(predicate.In, id, int64(7), int64(91), int64(98_000)))
	f.check(r, shared, predicate.Leaf(predicate.Greater, id, int64(500)), predicate.Leaf(predicate.In, v, int64(1)))
}

func TestStatsCountWhatIsPruned(t *testing.T) {
	f := keyTable(t, "4")
	for run := range int64(2) {
		f.insert(100, func(i int) []types.Value { return []types.Value{1000*run + int64(i), run} })
	}
	got := must(f.plan(nil, scan.Request{Predicate: predicate.Leaf(predicate.In, f.fields[0], int64(1050))}).Stats(t.Context()))
	if got.Buckets != (scan.Count{Kept: 1, Pruned: 3}) || got.Files != (scan.Count{Kept: 1, Pruned: 7}) {
		t.Errorf("got %+v, want one of 4 buckets and one of 8 files", got)
	}
}

func TestDamagedFileIsNamed(t *testing.T) {
	damages := map[string]func(path string) error{
		"missing": os.Remove,
		"cut":     func(path string) error { return os.Truncate(path, 100) },
		"blank":   func(path string) error { return os.WriteFile(path, make([]byte, must(os.Stat(path)).Size()), 0o600) },
	}
	for name, damage := range damages {
		f := keyTable(t, "1")
		f.insert(10, func(i int) []types.Value { return []types.Value{int64(i), nil} })
		path := must(filepath.Glob(filepath.Join(f.dir, "default.db/t/bucket-0/*")))[0]
		must(0, damage(path))
		_, err := f.read(nil, 1, scan.Request{Columns: f.fields, Outputs: 2})
		if fault.KindOf(err) != fault.Corrupt || !strings.Contains(err.Error(), filepath.Base(path)) || !strings.Contains(err.Error(), "default.t") {
			t.Errorf("%s file: got %v, want an error that names the table and the file", name, err)
		}
	}
}

func TestManyFilesArePrunedByCachedStatistics(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	f := newFixture(t, paimon.Definition{
		Fields:  []types.Field{{Name: "id", Type: types.BigIntType}, {Name: "v", Type: types.IntType}},
		Options: map[string]string{"bucket": "2", "bucket-key": "id"},
	})
	shared := cache.New(64 << 20)
	for commit := range int64(22) {
		f.insert(8, func(i int) []types.Value { return []types.Value{8*commit + int64(i), r.Int64N(3) - commit} })
		for i := 0; commit >= 20 && i < 15; i++ {
			f.check(r, shared, f.randomTests(r)...)
		}
	}
}
