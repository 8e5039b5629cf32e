package write

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func logging(producer string, options ...string) paimon.Definition {
	options = append([]string{"bucket", "1", "changelog-producer", producer, paimon.UpkeepOption, "false"}, options...)
	return definition(types.BigIntType, []string{"part", "id"}, options...)
}

func pair(id, value int) row { return row{"a", int64(id), int64(value)} }

// changelog returns the records that the snapshots from first on have logged, each with its kind last.
func (f *fixture) changelog(first int64) (records []row) {
	ctx := f.t.Context()
	for id := first; id <= f.snapshot().ID; id++ {
		s, known := must(f.plain.Snapshot(ctx, id)), len(records)
		for _, m := range must(f.plain.ChangelogManifests(ctx, s)) {
			for _, e := range must(f.plain.Entries(ctx, m)) {
				name := path.Join(must(f.plain.BucketDir(e.Partition, e.Bucket)), e.File.Name)
				must(0, newTarget(f.plain).reread(ctx, name, func(b *vector.Batch) error {
					for i, kind := range kindsOf(b) {
						records = append(records, append(b.Row(i)[:3], kindNames[kind]))
					}
					return nil
				}))
			}
		}
		if count := s.ChangelogRecordCount; len(records) > known && *count != int64(len(records)-known) {
			f.t.Errorf("snapshot %d counts %d records, but has %d", id, *count, len(records)-known)
		}
	}
	return records
}

func (f *fixture) expectChangelog(first int64, want string) {
	f.t.Helper()
	if got := fmt.Sprint(f.changelog(first)); got != want {
		f.t.Errorf("the changelog is %s, want %s", got, want)
	}
}

func TestInputOfAGroupIsNotMerged(t *testing.T) {
	f, w := newFixture(t, logging("input", "changelog-file.prefix", "Log-")), roomy()
	for _, s := range f.gather(w, nil, pair(2, 1), pair(1, 2), pair(2, 3)) {
		must(0, <-s.result)
	}
	f.expectChangelog(1, "[[a 1 2 +I] [a 2 1 +I] [a 2 3 +I]]")
	if files := f.files("/Log-"); len(files) != 1 {
		t.Errorf("got the changelog files %q", files)
	}
}

func TestInputThatSpillsAndIsOvertaken(t *testing.T) {
	f, w := newFixture(t, logging("input")), cramped()
	insert := must(w.Begin(t.Context(), f.plain))
	for value := range 3 {
		must(0, insert.WriteKinds(t.Context(), f.batch(pair(1, value), pair(1, value)), []byte{Deleted, Inserted}))
	}
	must(0, insert.settle(t.Context()))
	f.insert(roomy(), pair(1, 9))
	must(insert.Commit(t.Context()))
	f.expect(pair(1, 2))
	f.expectChangelog(1, "[[a 1 9 +I] [a 1 0 -D] [a 1 0 +I] [a 1 1 -D] [a 1 1 +I] [a 1 2 -D] [a 1 2 +I]]")
	if logs, data := len(f.files("/changelog-")), len(f.entries()); logs != data || data < 3 {
		t.Errorf("%d changelog files for %d data files", logs, data)
	}
}

func TestRestoredInsertKeepsItsChangelog(t *testing.T) {
	f, w := newFixture(t, logging("input")), roomy()
	rename := f.prepareInsert(pair(1, 1))
	f.insert(w, pair(1, 2), pair(1, 3))
	rename()
	w.Close()
	f.expectChangelog(1, "[[a 1 1 +I] [a 1 2 +I] [a 1 3 +I]]")
}

func TestFullCompactionWaitsForItsCommitsOrTheEnd(t *testing.T) {
	def := logging("full-compaction", "full-compaction.delta-commits", "2", "changelog-producer.compaction-interval", "1 h")
	f, w := newFixture(t, def), roomy()
	f.insert(w, pair(1, 1))
	f.expectChangelog(1, "[]")
	f.insert(w, pair(1, 2))
	f.insert(w, pair(1, 3))
	f.expectChangelog(1, "[[a 1 2 +I]]")
	w.Close()
	f.expectChangelog(1, "[[a 1 2 +I] [a 1 2 -U] [a 1 3 +U]]")
}

func TestChangelogFilesGoWithTheirSnapshots(t *testing.T) {
	for _, producer := range []string{"input", "lookup", "full-compaction"} {
		f, w := newFixture(t, logging(producer)), roomy()
		for value := range 3 {
			f.insert(w, pair(1, value))
		}
		garbage, used := f.plain.NewGarbage(), f.plain.NewUsage()
		must(0, garbage.AddOlder(t.Context(), time.Now().Add(time.Hour)))
		must(0, used.AddSnapshots(t.Context(), f.plain, []int64{1, 2, 3, 4, 5, 6}[:f.snapshot().ID]))
		if orphans := garbage.Spare(used); orphans != 0 {
			t.Errorf("%s: %d orphans", producer, orphans)
		}
		must(w.Expire(t.Context(), f.plain, ExpireOptions{RetainMax: 1}))
		if files, kept := f.files("/changelog-"), f.changelog(f.snapshot().ID); len(files) != 1 || kept[len(kept)-1][2] != int64(2) {
			t.Errorf("%s: left the files %q with %v", producer, files, kept)
		}
	}
}

// The model is a map of sums. Large and small commits leave several levels, and files that only move.
func TestReplayedChangelogIsTheTable(t *testing.T) {
	t.Parallel()
	for _, producer := range []string{"lookup", "full-compaction"} {
		for _, sums := range []bool{false, true} {
			options := []string{"target-file-size", "2 kb", "compaction.small-file-ratio", "0.5"}
			if sums {
				options = append(options, "merge-engine", "aggregation", "fields.value.aggregate-function", "sum")
			}
			f, w, random := newFixture(t, logging(producer, options...)), roomy(), rand.New(rand.NewPCG(1, 2))
			model, replayed, next := map[int64]int64{}, map[int64]int64{}, int64(1)
			for step := range 14 {
				var rows []row
				var kinds []byte
				for range []int{1500, 5, 150, 5, 5}[step%5] {
					id, value := random.Int64N(1000), random.Int64N(100)
					rows, kinds = append(rows, row{"a", id, value}), append(kinds, Inserted)
					if sums {
						model[id] += value
					} else if model[id] = value; value < 30 {
						kinds[len(kinds)-1] = Deleted
						delete(model, id)
					}
				}
				insert := must(w.Begin(t.Context(), f.plain))
				must(0, insert.WriteKinds(t.Context(), f.batch(rows...), kinds))
				must(insert.Commit(t.Context()))
				for _, r := range f.changelog(next) {
					id, value := r[1].(int64), r[2].(int64)
					old, exists := replayed[id]
					retracts := isRetraction(byte(slices.Index(kindNames, r[3].(string))))
					if retracts != exists || retracts && old != value {
						t.Fatalf("%s: %v meets %d, %t", producer, r, old, exists)
					}
					if replayed[id] = value; retracts {
						delete(replayed, id)
					}
				}
				if next = f.snapshot().ID + 1; !maps.Equal(replayed, model) {
					t.Fatalf("%s: the replay differs at step %d", producer, step)
				}
				rows = nil
				for id, value := range model {
					rows = append(rows, row{"a", id, value})
				}
				f.expect(rows...)
			}
		}
	}
}

func TestLookupEndsOnlyAfterAFullCompaction(t *testing.T) {
	def := logging("lookup", "merge-engine", "aggregation", "fields.value.aggregate-function", "sum")
	f, w := newFixture(t, def), roomy()
	var rows []row
	for id := range 100 {
		rows = append(rows, pair(id, 1))
	}
	f.insert(w, rows...)
	f.insert(w, pair(0, 1))
	stop := func(d *paimon.Draft) error { return d.ResetOption("changelog-producer") }
	if err := f.plain.Alter(t.Context(), stop); fault.KindOf(err) != fault.Invalid {
		t.Fatalf("got %v", err)
	}
	must(0, w.Compact(t.Context(), f.plain, CompactOptions{Full: true}))
	must(0, f.plain.Alter(t.Context(), stop))
	f.plain, rows[0] = must(f.plain.Load(t.Context())), pair(0, 2)
	f.expect(rows...)
}
