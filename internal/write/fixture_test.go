package write

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
	"github.com/flightd/flightd/scan"
)

type row = []types.Value

// fixture is a table in a warehouse of its own.
type fixture struct {
	t      testing.TB
	table  *paimon.Table // its operations pass through faults
	plain  *paimon.Table // the same without
	faults *storagetest.Faulty
	dir    string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The usual tables have the columns part, id and value.
var (
	appended    = definition(types.StringType, nil)
	bucketed    = definition(types.StringType, nil, "bucket", "3", "bucket-key", "id")
	keyed       = definition(types.StringType, []string{"part", "id"}, "bucket", "2")
	withBlobs   = definition(types.BlobType, nil, "blob.target-file-size", "20 kb")
	definitions = map[string]paimon.Definition{"append": appended, "bucketed": bucketed, "key": keyed, "blob": withBlobs}
)

func definition(value *types.Type, key []string, options ...string) paimon.Definition {
	def := paimon.Definition{
		Fields: []types.Field{
			{Name: "part", Type: types.StringType}, {Name: "id", Type: types.BigIntType}, {Name: "value", Type: value},
		},
		PrimaryKeys: key, PartitionKeys: []string{"part"}, Options: map[string]string{},
	}
	for pair := range slices.Chunk(options, 2) {
		def.Options[pair[0]] = pair[1]
	}
	return def
}

func newFixture(t testing.TB, def paimon.Definition) *fixture {
	f := &fixture{t: t, dir: t.TempDir()}
	table := &paimon.Table{Database: "db", Name: "t", Dir: "db.db/t", FS: storagetest.Local(t, f.dir)}
	must(0, table.Create(t.Context(), def))
	f.plain, f.table = must(table.Load(t.Context())), must(table.Load(t.Context()))
	f.faults = storagetest.Wrap(table.FS)
	f.table.FS = f.faults
	return f
}

// roomy returns a writer that does not come back to a table in the background.
func roomy() *Writer {
	w := New(memory.NewBudget(1 << 30))
	w.firstRecheck = time.Hour
	return w
}

// cramped returns a writer that flushes after every batch.
func cramped() *Writer {
	w := roomy()
	w.bufferLimit = 1 << 10
	return w
}

func (f *fixture) batch(rows ...row) *vector.Batch {
	b := vector.NewBatch(f.table.Schema.Fields)
	b.Len = len(rows)
	for c, column := range b.Columns {
		for _, row := range rows {
			if payload, ok := row[c].(string); ok && column.Type.Kind == types.Blob {
				blob.AppendInline(column, []byte(payload))
			} else {
				column.AppendValue(row[c])
			}
		}
	}
	return b
}

func (f *fixture) tryInsert(w *Writer, table *paimon.Table, batches ...*vector.Batch) error {
	insert, err := w.Begin(f.t.Context(), table)
	if err != nil {
		return err
	}
	defer insert.Abort()
	var want int64
	for _, b := range batches {
		if err := insert.Write(f.t.Context(), b); err != nil {
			return err
		}
		want += int64(b.Len)
	}
	rows, err := insert.Commit(f.t.Context())
	if err == nil && rows != want {
		f.t.Errorf("Commit counts %d rows, want %d", rows, want)
	}
	return err
}

// insert commits rows, and meets no injected fault.
func (f *fixture) insert(w *Writer, rows ...row) {
	f.t.Helper()
	if err := f.tryInsert(w, f.plain, f.batch(rows...)); err != nil {
		f.t.Fatal(err)
	}
}

// scan returns the table's rows, with references for BLOBs.
func (f *fixture) scan() *vector.Batch {
	ctx, fields := f.t.Context(), f.plain.Schema.Fields
	plan := must(must(scan.Open(ctx, f.plain)).Plan(ctx, scan.Request{Columns: fields, Outputs: len(fields)}))
	all := vector.NewBatch(fields)
	must(0, plan.Read(ctx, 1, func() ([]scan.Filter, vector.Sink) {
		return nil, func(b *vector.Batch) error { all.Append(b); return nil }
	}))
	return all
}

// spell lists rows in sorted order, with the payloads of BLOBs.
func (f *fixture) spell(b *vector.Batch) []string {
	loader := blob.NewLoader(f.plain.FS)
	defer loader.Close()
	loaded := &vector.Batch{Len: b.Len, Columns: slices.Clone(b.Columns)}
	for c, v := range b.Columns {
		if v.Type.Kind == types.Blob {
			loaded.Columns[c] = vector.New(v.Type)
			must(0, loader.Load(f.t.Context(), loaded.Columns[c], v))
		}
	}
	return slices.Sorted(slices.Values(vectortest.Text(loaded)))
}

func (f *fixture) expect(rows ...row) {
	f.t.Helper()
	if got, want := f.spell(f.scan()), f.spell(f.batch(rows...)); !slices.Equal(got, want) {
		f.t.Fatalf("the table has %d rows, want %d:\n%.600s\n%.600s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (f *fixture) snapshot() *paimon.Snapshot { return must(f.plain.LatestSnapshot(f.t.Context())) }

func (f *fixture) manifests() []*paimon.Manifest {
	return must(f.plain.Manifests(f.t.Context(), f.snapshot()))
}

func (f *fixture) entries() []*paimon.Entry {
	return must(f.plain.LiveFiles(f.t.Context(), f.manifests()))
}

// files lists the files whose paths hold the given text.
func (f *fixture) files(text string) (paths []string) {
	must(0, fs.WalkDir(os.DirFS(f.dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.Contains(path, text) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// expectNoOrphans holds for a table whose snapshots all only add files.
func (f *fixture) expectNoOrphans() {
	f.t.Helper()
	if got, want := len(f.files("/data-")), len(f.entries()); got != want {
		f.t.Errorf("%d data files for %d entries", got, want)
	}
	if got, want := len(f.files("/manifest-list-")), 2*len(f.files("/snapshot-")); got != want {
		f.t.Errorf("%d manifest lists, want %d", got, want)
	}
}

// commitForeign commits entries as another engine might.
func (f *fixture) commitForeign(change func(*paimon.Snapshot), entries ...*paimon.Entry) {
	ctx, s := f.t.Context(), successor(f.snapshot(), f.plain.Schema.ID)
	var err error
	s.BaseManifestList, s.BaseManifestListSize, err = f.plain.WriteManifestList(ctx, f.manifests())
	must(0, err)
	delta := must(writeManifests(ctx, f.plain, entries))
	s.DeltaManifestList, s.DeltaManifestListSize, err = f.plain.WriteManifestList(ctx, delta)
	must(0, err)
	if change != nil {
		change(s)
	}
	must(0, f.plain.PublishSnapshot(ctx, s))
}
