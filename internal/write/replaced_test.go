package write

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
)

// prepareForeign is another engine that has found the next id free and is about
// to rename its snapshot into place, which the result does.
func (f *fixture) prepareForeign(commit func()) (rename func()) {
	commit()
	s := f.snapshot()
	f.dropSnapshots(int(s.ID))
	s.CommitUser = "java"
	return func() {
		must(0, f.plain.FS.Overwrite(f.t.Context(), fmt.Sprint("db.db/t/snapshot/snapshot-", s.ID), must(json.Marshal(s))))
	}
}

func (f *fixture) prepareInsert(rows ...row) (rename func()) {
	return f.prepareForeign(func() { f.insert(roomy(), rows...) })
}

// renameOnce has rename follow the next publish.
func (f *fixture) renameOnce(rename func()) {
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if op.Name == "Published" && rename != nil {
			rename()
			rename = nil
		}
		return nil
	})
}

var theirs, ours, later = row{"a", int64(1), "theirs"}, row{"a", int64(2), "ours"}, row{"a", int64(3), "later"}

func TestReplacedInsertIsRestored(t *testing.T) {
	t.Parallel()
	for name, def := range definitions {
		for by, notice := range map[string]func(*fixture, *Writer){
			"the next commit": func(f *fixture, w *Writer) { f.insert(w, later) },
			"closing":         func(f *fixture, w *Writer) { w.Close(); f.insert(roomy(), later) },
			"the background": func(f *fixture, w *Writer) {
				must(0, w.queues.do(t.Context(), f.plain, func(q *queue) error { q.watch.timer.Reset(0); return nil }))
				for f.snapshot().ID < 2 {
					time.Sleep(time.Millisecond)
				}
				f.insert(w, later)
			},
		} {
			t.Run(name+"/"+by, func(t *testing.T) {
				f, w := newFixture(t, def), roomy()
				rename := f.prepareInsert(theirs)
				f.insert(w, ours)
				rename()
				f.expect(theirs)
				notice(f, w)
				f.expect(theirs, ours, later)
				w.Close()
				f.expect(theirs, ours, later)
			})
		}
	}
}

func TestReplacedBeforeAcknowledging(t *testing.T) {
	f, w := newFixture(t, oneBucket), roomy()
	f.prepareInsert(theirs)()
	f.renameOnce(f.prepareInsert(row{"a", int64(2), "theirs"}))
	must(0, f.tryInsert(w, f.table, f.batch(ours)))
	f.expect(theirs, ours)

	f.renameOnce(f.prepareInsert(later))
	if err := f.overwrite(w, nil, false); !errors.Is(err, errUnknown) || fault.KindOf(err) == fault.Conflict {
		t.Errorf("a replaced truncation: %v", err)
	}
	f.expect(theirs, ours, later)

	f.renameOnce(f.prepareInsert(later))
	f.expectConflict(f.commit(w, upgrade(f.entries()[0])), "replaced")
}

// twoForeign prepares a chain of two snapshots.
func (f *fixture) twoForeign(first, second func()) (renameFirst, renameSecond func()) {
	renameFirst = f.prepareForeign(func() {
		first()
		renameSecond = f.prepareForeign(second)
	})
	return renameFirst, renameSecond
}

func TestRestoringKeepsTheOrderOfCommits(t *testing.T) {
	f, w := newFixture(t, oneBucket), roomy()
	insert := func() { f.insert(roomy(), theirs, row{"a", int64(2), "theirs"}) }
	first, second := f.twoForeign(insert, insert)
	f.insert(w, row{"a", int64(2), "earlier"}, later)
	f.insert(w, ours)
	first()
	second()
	w.Close()
	f.expect(theirs, ours, later)
}

// The other writer puts a key of ours in another bucket, or in ours.
func TestRestoringDynamicBuckets(t *testing.T) {
	for _, theirKeys := range [][]int64{{1, 2}, {2, 1}} {
		f, w := newFixture(t, definition(types.StringType, []string{"part", "id"}, "dynamic-bucket.target-row-num", "1")), roomy()
		rename := f.prepareInsert(row{"a", theirKeys[0], "theirs"}, row{"a", theirKeys[1], "theirs"})
		f.insert(w, ours, later)
		rename()
		w.Close()
		f.expect(theirs, ours, later)
		again := []row{{"a", int64(3), "again"}, {"a", int64(2), "again"}, {"a", int64(1), "again"}}
		f.insert(roomy(), again...)
		f.expect(again...)
	}
}

func TestReplacedButBuiltOn(t *testing.T) {
	for name, buildOn := range map[string]func(*fixture, *Writer) []row{
		"by us":     func(f *fixture, w *Writer) []row { f.insert(w, later); return []row{ours, later} },
		"by others": func(f *fixture, _ *Writer) []row { f.insert(roomy(), later); return []row{ours, later} },
		"and deleted": func(f *fixture, _ *Writer) []row {
			must(0, f.overwrite(roomy(), nil, false, later))
			return []row{later}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, w := newFixture(t, appended), roomy()
			rename := f.prepareInsert(theirs)
			f.insert(w, ours)
			want := buildOn(f, w)
			rename()
			f.insert(roomy(), row{"b", int64(0), "x"})
			w.Close()
			f.expect(append(want, row{"b", int64(0), "x"})...)
		})
	}
}

// The restoring snapshot is replaced by one that was built on the original.
func TestRestoredInsertComesBackByItself(t *testing.T) {
	f, w := newFixture(t, oneBucket), roomy()
	replace := f.prepareInsert(theirs)
	f.insert(w, ours)
	builtOn := f.prepareInsert(later)
	replace()
	w.recheck(f.plain)
	f.expect(theirs, ours)
	builtOn()
	w.Close()
	if f.expect(ours, later); len(f.entries()) != 2 {
		t.Errorf("%d files", len(f.entries()))
	}
}

func TestWhatIsNotRestored(t *testing.T) {
	for name, lose := range map[string]func(*fixture, *Writer) []row{
		"rolled back": func(f *fixture, w *Writer) []row {
			f.insert(w, ours)
			f.dropSnapshots(2)
			return []row{theirs}
		},
		"rolled back, and the id reused": func(f *fixture, w *Writer) []row {
			f.insert(w, ours)
			f.dropSnapshots(2)
			f.commitForeign(func(s *paimon.Snapshot) { s.TimeMillis += 1000 })
			return []row{theirs}
		},
		"truncated since": func(f *fixture, w *Writer) []row {
			rename := f.prepareInsert(later)
			f.insert(w, ours)
			rename()
			must(0, f.overwrite(roomy(), nil, false))
			return nil
		},
		"taken by a compaction that was replaced too": func(f *fixture, w *Writer) []row {
			insert := func() { f.insert(roomy(), row{"b", int64(0), "x"}) }
			first, second := f.twoForeign(insert, insert)
			f.insert(w, ours)
			c := upgrade(f.entries()[1])
			c.added[0].File.Name = "rewritten.parquet"
			dir := must(f.plain.BucketDir(c.added[0].Partition, 0)) + "/"
			must(0, f.plain.FS.Publish(t.Context(), dir+"rewritten.parquet",
				must(storage.ReadFile(t.Context(), f.plain.FS, dir+c.deleted[0].File.Name))))
			must(0, f.commit(roomy(), c))
			f.insert(roomy(), later)
			first()
			second()
			return []row{theirs, ours, later}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, w := newFixture(t, oneBucket), roomy()
			f.insert(roomy(), theirs)
			want := lose(f, w)
			before := f.snapshot().ID
			w.Close()
			if f.expect(want...); f.snapshot().ID != before {
				t.Error("it was committed again")
			}
		})
	}
}

func TestFailureAtEveryOperationOfRestoring(t *testing.T) {
	t.Parallel()
	for n, reached := 1, true; reached; n++ {
		f, w := newFixture(t, oneBucket), roomy()
		rename := f.prepareInsert(theirs)
		must(0, f.tryInsert(w, f.table, f.batch(ours)))
		rename()
		f.faults.FailAt(n)
		err := f.tryInsert(w, f.table, f.batch(later))
		reached = len(f.faults.Ops()) >= n
		if f.faults.Intercept(nil); err != nil {
			f.insert(w, later)
		}
		if f.expect(theirs, ours, later); len(f.entries()) != 3 {
			t.Errorf("operation %d: %d files", n, len(f.entries()))
		}
	}
}
