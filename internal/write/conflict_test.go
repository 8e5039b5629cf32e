package write

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
)

func (f *fixture) commit(w *Writer, c change) error {
	return w.commit(f.t.Context(), f.table, nil, func(context.Context, *state, int) (change, error) { return c, nil })
}

// alter stores schema 1, which is schema 0 with a piece of text replaced.
func (f *fixture) alter(from, to string) {
	schema := string(must(storage.ReadFile(f.t.Context(), f.plain.FS, "db.db/t/schema/schema-0")))
	if !strings.Contains(schema, from) {
		f.t.Fatalf("no %s in %s", from, schema)
	}
	schema = strings.Replace(strings.Replace(schema, `"id": 0`, `"id": 1`, 1), from, to, 1)
	must(0, f.plain.FS.Publish(f.t.Context(), "db.db/t/schema/schema-1", []byte(schema)))
}

func (f *fixture) reload() {
	f.plain, f.table = must(f.plain.Load(f.t.Context())), must(f.table.Load(f.t.Context()))
}

// dropSnapshots rolls back, or expires, as another engine might.
func (f *fixture) dropSnapshots(ids ...int) {
	for _, id := range ids {
		must(0, f.plain.FS.Retract(f.t.Context(), fmt.Sprint("db.db/t/snapshot/snapshot-", id)))
	}
}

func indexOf(e *paimon.Entry, kind, name string, files ...string) *paimon.IndexEntry {
	index := &paimon.IndexEntry{Partition: e.Partition, Bucket: e.Bucket, Type: kind, Name: name}
	for _, file := range files {
		index.DeletionVectors = append(index.DeletionVectors, &paimon.DeletionVectorRange{DataFile: file})
	}
	return index
}

func (f *fixture) indexNames() string {
	var names []string
	for _, e := range must(f.plain.IndexFiles(f.t.Context(), f.snapshot())) {
		names = append(names, e.Name)
	}
	return fmt.Sprint(names)
}

// upgrade moves a file up to level 1, which compacts it without reading it.
func upgrade(e *paimon.Entry) change {
	moved := *e
	moved.File.Level = 1
	return change{kind: paimon.CommitCompact, deleted: []*paimon.Entry{e}, added: []*paimon.Entry{&moved}}
}

var oneBucket = definition(types.StringType, []string{"part", "id"}, "bucket", "1")

func (f *fixture) expectConflict(err error, about string) {
	f.t.Helper()
	if fault.KindOf(err) != fault.Conflict || !strings.Contains(err.Error(), about) {
		f.t.Errorf("got %v, want a conflict about %q", err, about)
	}
}

func TestFileConflicts(t *testing.T) {
	f, w := newFixture(t, oneBucket), roomy()
	for _, keys := range [][2]int64{{1, 5}, {5, 6}, {2, 3}, {6, 9}} {
		f.insert(w, row{"a", keys[0], "x"}, row{"a", keys[1], "x"})
	}
	files := f.entries()
	must(0, f.commit(roomy(), upgrade(files[0])))
	if s := f.snapshot(); s.CommitKind != paimon.CommitCompact || s.DeltaRecordCount != 0 || s.TotalRecordCount != 8 {
		t.Errorf("got %+v", s)
	}
	f.expectConflict(f.commit(w, upgrade(files[0])), "removed")
	f.expectConflict(f.commit(w, upgrade(files[1])), "level 1")
	f.expectConflict(f.commit(w, upgrade(files[2])), "level 1")
	f.expectConflict(f.commit(w, change{kind: paimon.CommitAppend, added: files[1:2]}), "already")
	must(0, f.commit(w, upgrade(files[3])))
	must(0, f.commit(w, change{kind: paimon.CommitAppend, deleted: files[1:2]}))
	if s := f.snapshot(); s.ID != 7 || s.CommitKind != paimon.CommitOverwrite || s.DeltaRecordCount != -2 {
		t.Errorf("got %+v", s)
	}
}

func TestIndexConflicts(t *testing.T) {
	f, w := newFixture(t, appended), roomy()
	f.insert(w, row{"a", int64(1), "x"})
	file := f.entries()[0]
	unknown := indexOf(file, "future", "unknown")
	unknown.Global = &paimon.GlobalIndex{LastRowID: 7, FieldID: 1, ExtraFieldIDs: []int32{2}, Meta: []byte("m")}
	vectors := func(name string, files ...string) *paimon.IndexEntry {
		return indexOf(file, paimon.DeletionVectorIndex, name, files...)
	}
	swap := func(old, added *paimon.IndexEntry) error {
		c := change{kind: paimon.CommitAppend, addedIndexes: []*paimon.IndexEntry{added}}
		if old != nil {
			c.deletedIndexes = []*paimon.IndexEntry{old}
		}
		return f.commit(w, c)
	}
	must(0, swap(nil, unknown))
	must(0, swap(nil, indexOf(file, paimon.HashIndex, "hash")))
	f.expectConflict(swap(nil, indexOf(file, paimon.HashIndex, "second")), "HASH")
	must(0, swap(nil, vectors("v1", file.File.Name)))
	f.expectConflict(swap(nil, vectors("v2", file.File.Name)), "deletion vector")
	f.expectConflict(swap(nil, vectors("v2", "gone")), "deletion vector")
	must(0, swap(vectors("v1"), vectors("v2", file.File.Name)))
	f.expectConflict(swap(vectors("v1"), vectors("v3", file.File.Name)), "replaced")
	f.expectConflict(f.commit(w, change{kind: paimon.CommitCompact, deleted: []*paimon.Entry{file}}), "deletion vector")
	stored := must(f.plain.IndexFiles(t.Context(), f.snapshot()))
	if f.indexNames() != "[unknown hash v2]" || !reflect.DeepEqual(stored[0], unknown) || f.snapshot().CommitKind != paimon.CommitOverwrite {
		t.Errorf("got %s, %+v, %s", f.indexNames(), stored[0], f.snapshot().CommitKind)
	}
}

func TestRacingAlter(t *testing.T) {
	const last, options = `"name": "value",`, `"options": {`
	for _, test := range []struct{ from, to, conflict string }{
		{last, `"name": "renamed",`, ""},
		{last, `"name": "value", "type": "STRING"}, {"id": 3, "name": "added",`, ""},
		{options, options + `"snapshot.num-retained.min": "3",`, ""},
		{options, options + `"sequence.field": "value",`, "sequence.field"},
		{last, `"name": "value", "type": "STRING NOT NULL"}, {"id": 3, "name": "added",`, "NOT NULL"},
	} {
		f := newFixture(t, keyed)
		f.beforePublish(1, func() {
			f.insert(roomy(), row{"a", int64(2), "x"})
			f.alter(test.from, test.to)
		})
		err := f.tryInsert(roomy(), f.table, f.batch(row{"a", int64(1), "x"}))
		if test.conflict != "" {
			f.expectConflict(err, test.conflict)
		} else if err != nil || f.snapshot().SchemaID != 1 || f.entries()[1].File.SchemaID != 0 {
			t.Errorf("%s: %v", test.to, err)
		}
		f.expectNoOrphans()
	}
}

func TestStateFollowsRollbackAndRecreation(t *testing.T) {
	f, w, ctx := newFixture(t, oneBucket), roomy(), t.Context()
	overtake := func() {
		f.insert(roomy(), row{"a", int64(1), "rival"})
		f.commitForeign(nil, &paimon.Entry{Kind: paimon.Delete, File: paimon.DataFile{Name: "none"}, Partition: f.entries()[0].Partition})
	}
	check := func() {
		t.Helper()
		must(0, w.inspect(ctx, f.plain, func(head *state) error {
			if got, want := head.files(head.buckets()[0]), f.entries(); !reflect.DeepEqual(identities(got), identities(want)) {
				t.Errorf("the state has %d files, the table %d others", len(got), len(want))
			}
			return nil
		}))
		f.insert(w, row{"a", int64(1), "mine"})
		f.expect(row{"a", int64(1), "mine"})
	}
	for range 3 {
		f.insert(w, row{"a", int64(1), "x"})
	}
	f.dropSnapshots(3, 2)
	overtake()
	check()

	must(0, os.RemoveAll(filepath.Join(f.dir, f.plain.Dir)))
	old := f.plain
	must(0, f.plain.Create(ctx, oneBucket))
	f.reload()
	overtake()
	overtake()
	f.expectConflict(f.tryInsert(w, old, f.batch(row{"a", int64(2), "x"})), "recreated")
	check()
}

func TestTouchedSince(t *testing.T) {
	f, w, ctx := newFixture(t, oneBucket), roomy(), t.Context()
	f.insert(w, row{"a", int64(1), "x"})
	file, read := f.entries()[0], f.snapshot()
	expect := func(after string, want bool) {
		t.Helper()
		must(0, w.inspect(ctx, f.plain, func(head *state) error {
			got, err := head.touchedSince(ctx, read, func(id bucketID) bool { return id == bucketOfEntry(file) })
			if got != want {
				t.Errorf("after %s: got %v", after, got)
			}
			return err
		}))
	}
	expect("nothing", false)
	f.insert(w, row{"b", int64(1), "x"})
	must(0, f.commit(w, upgrade(file)))
	expect("another bucket and a compaction", false)
	must(0, f.commit(w, change{kind: paimon.CommitAppend, addedIndexes: []*paimon.IndexEntry{indexOf(file, "any", "i")}}))
	expect("an index", true)
	read = f.snapshot()
	f.insert(w, row{"a", int64(1), "x"})
	expect("an insert", true)
	f.dropSnapshots(5, 4)
	expect("a rollback", true)
	f.insert(w, row{"b", int64(1), "x"})
	expect("a rollback and a reused id", true)
}

func TestIdleStatesAreBounded(t *testing.T) {
	qs := queues{limit: 10 * new(state).size()}
	table := &paimon.Table{FS: must(storage.NewLocal(t.TempDir()))}
	for i := range 100 {
		table.Dir = fmt.Sprint(i)
		qs.release(qs.acquire(table))
	}
	if len(qs.byKey) != 11 || qs.byKey[table.BranchKey()] == nil {
		t.Errorf("%d queues are kept", len(qs.byKey))
	}
}

func TestDeletionsDoNotPileUp(t *testing.T) {
	t.Parallel()
	f, w := newFixture(t, appended), roomy()
	f.insert(w, row{"a", int64(1), "x"})
	const live = 200
	template, next := f.entries()[0], 0
	files := func(n int) (entries []*paimon.Entry) {
		for range n {
			e := *template
			e.File.Name, next = fmt.Sprint(next), next+1
			entries = append(entries, &e)
		}
		return entries
	}
	must(0, f.commit(w, change{kind: paimon.CommitAppend, added: files(live - 1)}))
	for range 60 {
		must(0, f.commit(w, change{kind: paimon.CommitCompact, deleted: f.entries()[:50], added: files(50)}))
		var entries int64
		for _, m := range f.manifests() {
			entries += m.Added + m.Deleted
		}
		if entries > 2*live+100 || len(f.entries()) != live {
			t.Fatalf("%d entries for %d files", entries, len(f.entries()))
		}
	}
}
