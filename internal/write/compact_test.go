package write

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
	"github.com/flightd/flightd/scan"
)

// untended is a table of the columns part, id and a number, without upkeep unless
// the options ask for it.
func untended(key []string, options ...string) paimon.Definition {
	return definition(types.BigIntType, key, slices.Concat([]string{paimon.UpkeepOption, "false"}, options)...)
}

func untendedKeys(options ...string) paimon.Definition {
	return untended([]string{"part", "id"}, slices.Concat([]string{"bucket", "1"}, options)...)
}

// engineModel says what an addition does to a key's number. A deletion removes the key.
type engineModel struct {
	options []string
	add     func(old, added types.Value) types.Value
	deletes bool
}

var engineModels = map[string]engineModel{
	"deduplicate": {nil, func(_, added types.Value) types.Value { return added }, true},
	"first-row":   {[]string{"merge-engine", "first-row"}, func(old, _ types.Value) types.Value { return old }, false},
	"sequence field": {[]string{"sequence.field", "value"}, func(old, added types.Value) types.Value {
		if added == nil || old != nil && old.(int64) > added.(int64) {
			return old
		}
		return added
	}, false},
	"partial-update": {
		[]string{"merge-engine", "partial-update", "partial-update.remove-record-on-delete", "true"},
		func(old, added types.Value) types.Value {
			if added == nil {
				return old
			}
			return added
		}, true,
	},
	"sum": {
		[]string{"merge-engine", "aggregation", "fields.value.aggregate-function", "sum", "aggregation.remove-record-on-delete", "true"},
		func(old, added types.Value) types.Value {
			switch {
			case old == nil:
				return added
			case added == nil:
				return old
			}
			return old.(int64) + added.(int64)
		}, true,
	},
}

func (f *fixture) insertKinds(w *Writer, rows []row, kinds []byte) {
	f.t.Helper()
	insert := must(w.Begin(f.t.Context(), f.plain))
	defer insert.Abort()
	must(0, insert.WriteKinds(f.t.Context(), f.batch(rows...), kinds))
	must(insert.Commit(f.t.Context()))
}

func (f *fixture) compact(w *Writer, full bool) {
	f.t.Helper()
	if err := w.Compact(f.t.Context(), f.plain, CompactOptions{Full: full}); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) vectors() map[paimon.FileID]*paimon.DeletionVector {
	return must(f.plain.DeletionVectors(f.t.Context(), f.snapshot()))
}

// expectLevels checks what Java requires of a table with the key (part, id).
func (f *fixture) expectLevels() {
	f.t.Helper()
	options, live := f.plain.Options, map[paimon.FileID]bool{}
	id := func(key []byte) int64 { return must(paimon.DecodeRow(key, f.plain.Schema.KeyFields()))[0].(int64) }
	entries := f.entries()
	for i, e := range entries {
		live[e.FileID()] = true
		level := e.File.Level
		if level > options.TopLevel() || level == 0 && options.HidesLevel0() {
			f.t.Fatalf("a file is at level %d", level)
		}
		if level > 0 && options.HasUniqueLevels() && *e.File.DeleteRows > 0 {
			f.t.Fatalf("a file at level %d holds retractions", level)
		}
		for _, other := range entries[:i] {
			if level > 0 && other.File.Level == level && bucketOfEntry(other) == bucketOfEntry(e) &&
				id(e.File.MinKey) <= id(other.File.MaxKey) && id(other.File.MinKey) <= id(e.File.MaxKey) {
				f.t.Fatalf("two files of level %d overlap", level)
			}
		}
	}
	for file := range f.vectors() {
		if !live[file] {
			f.t.Fatalf("file %s is gone but has a deletion vector", file.Name)
		}
	}
}

func TestCompactionMatchesAModel(t *testing.T) {
	variants := map[string][]string{
		"plain":         nil,
		"small files":   {"target-file-size", "2 kb", "num-sorted-run.compaction-trigger", "3", "num-levels", "6"},
		"vectors":       {"deletion-vectors.enabled", "true"},
		"wide vectors":  {"deletion-vectors.enabled", "true", "deletion-vectors.bitmap64", "true", "target-file-size", "1 kb"},
		"merge on read": {"deletion-vectors.enabled", "true", "deletion-vectors.merge-on-read", "true"},
	}
	for engine, model := range engineModels {
		for variant, options := range variants {
			if engine == "first-row" && slices.Contains(options, "deletion-vectors.enabled") {
				continue
			}
			t.Run(engine+"/"+variant, func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(uint64(len(engine)), uint64(len(variant))))
				runCompactionModel(newFixture(t, untendedKeys(slices.Concat(model.options, options)...)), model, r)
			})
		}
	}
}

func runCompactionModel(f *fixture, model engineModel, r *rand.Rand) {
	const keys = 600
	w, numbers := roomy(), map[int64]types.Value{}
	for step := range 30 {
		var rows []row
		var kinds []byte
		count, from := 1+r.IntN(1<<r.IntN(8)), r.IntN(keys-128)
		if step == 0 {
			count, from = keys, 0
		}
		for _, n := range r.Perm(max(count, 128))[:count] {
			id, value, kind := int64(from+n), types.Value(r.Int64N(1e9)), Inserted
			if r.IntN(6) == 0 {
				value = nil
			}
			switch old, exists := numbers[id]; {
			case model.deletes && r.IntN(4) == 0:
				value, kind = nil, Deleted
				delete(numbers, id)
			case exists:
				numbers[id] = model.add(old, value)
			default:
				numbers[id] = value
			}
			rows, kinds = append(rows, row{"p", id, value}), append(kinds, kind)
		}
		f.insertKinds(w, rows, kinds)
		switch action := r.IntN(20); {
		case step == 0 || step == 29 || action == 0:
			f.compact(w, true)
			if entries := f.entries(); storedRows(entries) != int64(len(numbers)) || len(sortedRuns(entries)) != 1 || len(f.vectors()) > 0 {
				f.t.Fatalf("a full compaction leaves %d rows for %d keys", storedRows(entries), len(numbers))
			}
		case action < 12:
			f.compact(w, false)
		}
		var want []row
		for id, value := range numbers {
			want = append(want, row{"p", id, value})
		}
		f.expect(want...)
		f.expectLevels()
	}
}

func numberedRows(from, to int64, value types.Value) (rows []row) {
	for id := from; id < to; id++ {
		rows = append(rows, row{"p", id, value})
	}
	return rows
}

func TestCompactionOfManyBlocks(t *testing.T) {
	for _, vectors := range []string{"false", "true"} {
		options := slices.Concat(engineModels["sum"].options, []string{"deletion-vectors.enabled", vectors})
		f, w := newFixture(t, untendedKeys(options...)), roomy()
		f.insert(w, numberedRows(0, 40_000, int64(1))...)
		f.insert(w, numberedRows(15_000, 35_000, int64(2))...)
		want := slices.Concat(numberedRows(0, 15_000, int64(1)), numberedRows(15_000, 35_000, int64(3)), numberedRows(35_000, 40_000, int64(1)))
		f.expect(want...)
		f.compact(w, true)
		f.expect(want...)
	}
}

func TestLargeFilesAreUpgraded(t *testing.T) {
	for _, vectors := range []string{"false", "true"} {
		f, w := newFixture(t, untendedKeys("compaction.small-file-ratio", "0.000001", "deletion-vectors.enabled", vectors)), roomy()
		for from := int64(0); from < 30; from += 10 {
			f.insert(w, numberedRows(from, from+10, from)...)
		}
		f.compact(w, true)
		if runs := sortedRuns(f.entries()); len(f.files("/data-")) != 3 || len(runs) != 1 || runs[0].level() != 5 {
			t.Errorf("got %d runs and %d files on disk, want the three inserted at the top level", len(runs), len(f.files("/data-")))
		}
	}
}

func TestSmallStatementReadsLittleOfALargeTable(t *testing.T) {
	f, w := newFixture(t, untendedKeys("deletion-vectors.enabled", "true", "target-file-size", "8 kb")), roomy()
	rows, r := numberedRows(0, 20_000, nil), rand.New(rand.NewPCG(1, 1))
	for _, row := range rows {
		row[2] = r.Int64()
	}
	f.insert(w, rows...)
	stored := len(f.entries())
	rows[5][2], rows[19_990][2] = int64(1), int64(2)
	must(0, f.tryInsert(w, f.table, f.batch(rows[5], rows[19_990])))
	opened := map[string]bool{}
	for _, op := range f.faults.Ops() {
		if op.Name == "Open" && strings.Contains(op.Path, "/data-") {
			opened[op.Path] = true
		}
	}
	if stored < 10 || len(opened) != 3 || len(f.vectors()) != 2 {
		t.Errorf("of %d files it opened %d and marked %d, want two and its own", stored, len(opened), len(f.vectors()))
	}
	f.expect(rows...)
}

func TestManyRunsAreMergedInStepsWithinTheBudget(t *testing.T) {
	f, w := newFixture(t, untendedKeys(engineModels["sum"].options...)), roomy()
	for range 24 {
		f.insert(w, numberedRows(0, 5000, int64(1))...)
	}
	budget := memory.NewBudget(3 << 20)
	f.compact(New(budget), true)
	f.expect(numberedRows(0, 5000, int64(24))...)
	if steps := f.snapshot().ID - 24; steps < 2 || len(sortedRuns(f.entries())) != 1 || budget.Used() != 0 {
		t.Errorf("%d steps leave %d runs and %d bytes reserved", steps, len(sortedRuns(f.entries())), budget.Used())
	}
}

// inOrder spells the rows as one worker reads them, with their row ids if they have any.
func (f *fixture) inOrder() (rows []string) {
	ctx := f.t.Context()
	source := must(scan.Open(ctx, f.plain))
	fields := source.Fields()
	if hidden := source.HiddenFields(); hidden != nil {
		fields = append(fields, hidden[:2-types.Bit(f.plain.Options.DataEvolution())]...)
	}
	plan := must(source.Plan(ctx, scan.Request{Columns: fields, Outputs: len(fields)}))
	must(0, plan.Read(ctx, 1, func() ([]scan.Filter, vector.Sink) {
		return nil, func(b *vector.Batch) error { rows = append(rows, vectortest.Text(b)...); return nil }
	}))
	return rows
}

// deleteFirstRow marks the first row of one of the files that are no blob files.
func (f *fixture) deleteFirstRow(w *Writer, file int) {
	must(0, w.commit(f.t.Context(), f.plain, nil, func(ctx context.Context, head *state, _ int) (c change, err error) {
		id := head.buckets()[0]
		d := newDeletions(id, head.indexes(id))
		d.mark(slices.DeleteFunc(slices.Clone(head.files(id)), isBlobFile)[file].File.Name, 0)
		c.kind = paimon.CommitOverwrite
		c.addedIndexes, c.deletedIndexes, err = d.write(ctx, f.plain, head.files(id))
		return c, err
	}))
}

func TestAppendCompactionKeepsRowsOrderAndIDs(t *testing.T) {
	for name, options := range map[string][]string{
		"unaware": nil, "bucketed": {"bucket", "1", "bucket-key", "id"}, "row tracking": {"row-tracking.enabled", "true"},
		"data evolution": {"row-tracking.enabled", "true", "data-evolution.enabled", "true"}, "blob": nil,
	} {
		t.Run(name, func(t *testing.T) {
			def := untended(nil, append(options, "deletion-vectors.enabled", "true")...)
			value := types.Value(int64(7))
			if name == "blob" {
				def.Fields[2].Type, value = types.BlobType, "payload"
			}
			f, w, r := newFixture(t, def), roomy(), rand.New(rand.NewPCG(2, 2))
			mainFiles := func() int { return len(slices.DeleteFunc(f.entries(), isBlobFile)) }
			for step := range int64(30) {
				f.insert(w, numberedRows(100*step, 100*step+2+r.Int64N(1<<r.IntN(7)), value)...)
				if step%3 == 0 {
					f.deleteFirstRow(w, r.IntN(mainFiles()))
				}
				before := f.inOrder()
				f.compact(w, step == 29)
				after := f.inOrder()
				if name == "unaware" || name == "row tracking" {
					slices.Sort(before)
					slices.Sort(after)
				}
				if !slices.Equal(before, after) || mainFiles() > 12 {
					t.Fatalf("step %d: %d files hold\n%.500s, want\n%.500s", step, mainFiles(), fmt.Sprint(after), fmt.Sprint(before))
				}
			}
			if vectors := types.Bit(f.plain.Options.DataEvolution()); mainFiles() != 1 || len(f.vectors()) != vectors {
				t.Errorf("a full compaction leaves %d files and %d deletion vectors", mainFiles(), len(f.vectors()))
			}
		})
	}
}

func TestCompactChoosesPartitions(t *testing.T) {
	f, w := newFixture(t, untended(nil)), roomy()
	for id := range int64(2) {
		f.insert(w, row{"a", id, id}, row{"b", id, id})
	}
	must(0, w.Compact(t.Context(), f.plain, CompactOptions{Full: true, Partitions: func(v []types.Value) bool { return v[0] == "b" }}))
	if a, b := f.files("part=a"), f.files("part=b"); len(a) != 2 || len(b) != 3 || len(f.entries()) != 3 {
		t.Errorf("got the files %q and %q, want only b compacted", a, b)
	}
}

func TestCompactionIsRefusedByName(t *testing.T) {
	for key, value := range map[string]string{
		"lookup.remote-file.enabled": "true",
	} {
		for _, hides := range []bool{false, true} {
			f, w := newFixture(t, untendedKeys(key, value, "deletion-vectors.enabled", fmt.Sprint(hides))), roomy()
			err := f.tryInsert(w, f.plain, f.batch(row{"p", int64(1), int64(1)}))
			if !hides {
				must(0, err)
				err = w.Compact(t.Context(), f.plain, CompactOptions{Full: true})
			}
			if fault.KindOf(err) != fault.Unsupported || !strings.Contains(err.Error(), key) || hides && f.snapshot() != nil {
				t.Errorf("%s: got %v", key, err)
			}
		}
	}
}

func TestCompactionSurvivesAFailureOfAnyCall(t *testing.T) {
	for name, def := range map[string]paimon.Definition{
		"key": untendedKeys(), "append": untended(nil),
		"vectors": untendedKeys("deletion-vectors.enabled", "true", "deletion-vectors.merge-on-read", "true",
			"num-sorted-run.compaction-trigger", "3"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var f *fixture
			var want []string
			for n := 1; ; n++ {
				if f == nil {
					f = newFixture(t, def)
					f.insert(roomy(), numberedRows(0, 3000, int64(0))...)
					f.compact(roomy(), true)
					f.insert(roomy(), numberedRows(1, 5, int64(1))...)
					f.insert(roomy(), numberedRows(3, 7, int64(2))...)
					want = f.spell(f.scan())
				}
				before, files := f.snapshot().ID, f.files("db.db")
				f.faults.FailAt(n)
				w := roomy()
				err := w.Compact(t.Context(), f.table, CompactOptions{Full: name != "vectors"})
				w.Close()
				if !slices.Equal(f.spell(f.scan()), want) {
					t.Fatalf("failing call %d (%v) changed the rows", n, err)
				}
				switch isDone := f.snapshot().ID > before; {
				case isDone && len(f.faults.Ops()) < n:
					return
				case isDone:
					f = nil
				case err == nil || !slices.Equal(f.files("db.db"), files):
					t.Fatalf("failing call %d gives %v and leaves %q", n, err, f.files("db.db"))
				}
			}
		})
	}
}

func TestCompactionThatLosesARaceStartsAgain(t *testing.T) {
	f, w := newFixture(t, untendedKeys(engineModels["sum"].options...)), roomy()
	for range 2 {
		f.insert(w, numberedRows(0, 10, int64(1))...)
	}
	var rival sync.Once
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if op.Name == "Create" {
			rival.Do(func() {
				other := roomy()
				f.compact(other, true)
				f.insert(other, numberedRows(0, 10, int64(1))...)
			})
		}
		return nil
	})
	must(0, w.Compact(t.Context(), f.table, CompactOptions{Full: true}))
	f.expect(numberedRows(0, 10, int64(3))...)
	if files := f.files("/data-"); len(files) != 5 || len(f.entries()) != 1 {
		t.Errorf("got %d files, want those of three inserts and two compactions", len(files))
	}
}

func TestCompactionsRaceWithInsertsOfTwoWriters(t *testing.T) {
	const clients, statements = 4, 15
	for _, vectors := range []string{"false", "true"} {
		f := newFixture(t, untendedKeys(append([]string{paimon.UpkeepOption, "true", "deletion-vectors.enabled", vectors},
			engineModels["sum"].options...)...))
		writers := map[int]*Writer{0: roomy(), 1: roomy()}
		var group sync.WaitGroup
		for client := range clients {
			group.Go(func() {
				for n := range statements {
					w := writers[client%2]
					err := f.tryInsert(w, f.plain, f.batch(numberedRows(0, 5, int64(1))...))
					if err == nil && n%7 == client {
						err = w.Compact(t.Context(), f.plain, CompactOptions{Full: true})
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		for w := range maps.Values(writers) {
			w.Close()
		}
		f.expect(numberedRows(0, 5, int64(clients*statements))...)
		f.expectLevels()
	}
}

func TestFoldThatNeedsOlderVersionsTakesAllRuns(t *testing.T) {
	options := slices.Concat(engineModels["sum"].options, []string{"num-sorted-run.compaction-trigger", "2", "target-file-size", "1 kb"})
	f, w, rows := newFixture(t, untendedKeys(options...)), roomy(), numberedRows(0, 2000, int64(1))
	f.insert(w, rows...)
	f.compact(w, true)
	// Folded alone, these two would be an addition of 5 to the old 1.
	f.insertKinds(w, []row{{"p", int64(1999), nil}}, []byte{Deleted})
	rows[1999][2] = int64(5)
	f.insert(w, rows[1999])
	f.compact(w, false)
	if f.expect(rows...); len(sortedRuns(f.entries())) != 1 {
		t.Errorf("%d runs stay", len(sortedRuns(f.entries())))
	}
}
