package write

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

// The tables of these tests have the columns part, id, order, amount and note.
const (
	atPart = iota
	atID
	atOrder
	atAmount
	atNote
)

func merging(key string, options ...string) paimon.Definition {
	def := definition(types.StringType, strings.Fields(key))
	def.Fields = append(def.Fields[:atOrder], types.Field{Name: "order", Type: types.IntType},
		types.Field{Name: "amount", Type: types.BigIntType}, types.Field{Name: "note", Type: types.StringType})
	for _, option := range strings.Fields(strings.Join(options, " ")) {
		key, value, _ := strings.Cut(option, "=")
		def.Options[key] = value
	}
	return def
}

// A mergeModel applies one record to a key's row, which is nil if there is none.
type mergeModel struct {
	options  string
	retracts bool
	apply    func(old, next row, kind byte) row
}

func lastWins(_, next row, kind byte) row {
	if isRetraction(kind) {
		return nil
	}
	return next
}

func orderedBy(sign int) func(old, next row, _ byte) row {
	return func(old, next row, _ byte) row {
		if old != nil && old[atOrder] != nil && (next[atOrder] == nil || sign*types.Compare(next[atOrder], old[atOrder]) < 0) {
			return old
		}
		return next
	}
}

func fillIn(old, next row, _ byte) row {
	merged := slices.Clone(next)
	for c := range old {
		merged[c] = cmp.Or(next[c], old[c])
	}
	return merged
}

var mergeModels = map[string]mergeModel{
	"deduplicate":      {"", true, lastWins},
	"deletion vectors": {"deletion-vectors.enabled=true", true, lastWins},
	"sequence field":   {"sequence.field=order", false, orderedBy(1)},
	"descending":       {"sequence.field=order sequence.field.sort-order=descending", false, orderedBy(-1)},
	"partial-update":   {"merge-engine=partial-update", false, fillIn},
	"first-row": {"merge-engine=first-row ignore-delete=true", true, func(old, next row, kind byte) row {
		if old != nil || isRetraction(kind) {
			return old
		}
		return next
	}},
	"ignore-update-before": {"ignore-update-before=true", true, func(old, next row, kind byte) row {
		if kind == UpdateBefore {
			return old
		}
		return lastWins(old, next, kind)
	}},
	"sequence group": {"merge-engine=partial-update fields.order.sequence-group=note", false, func(old, next row, kind byte) row {
		merged := fillIn(old, next, kind)
		winner := orderedBy(1)(old, next, kind)
		merged[atOrder], merged[atNote] = winner[atOrder], winner[atNote]
		return merged
	}},
	"aggregation": {
		"merge-engine=aggregation fields.amount.aggregate-function=sum fields.note.aggregate-function=listagg", false,
		func(old, next row, kind byte) row {
			merged := fillIn(old, next, kind)
			if old != nil && old[atAmount] != nil && next[atAmount] != nil {
				merged[atAmount] = old[atAmount].(int64) + next[atAmount].(int64)
			}
			if old != nil && old[atNote] != nil && next[atNote] != nil {
				merged[atNote] = old[atNote].(string) + "," + next[atNote].(string)
			}
			return merged
		},
	},
}

func randomRecord(random *rand.Rand, keys int) row {
	r := row{string(rune('a' + random.IntN(3))), random.Int64N(int64(keys)) - 5, random.Int64N(9), random.Int64N(100),
		string(rune('k' + random.IntN(9)))}
	if c := atAmount + random.IntN(4); c <= atNote {
		r[c] = nil
	}
	return r
}

func TestEnginesMatchModel(t *testing.T) {
	modes := map[string]struct{ key, options string }{
		"fixed":           {"part id", "bucket=2"},
		"dynamic":         {"part id", "dynamic-bucket.target-row-num=15 dynamic-bucket.max-buckets=3"},
		"cross-partition": {"id", "dynamic-bucket.target-row-num=15"},
	}
	for name, model := range mergeModels {
		for mode, m := range modes {
			if m.key == "id" && strings.Contains(model.options, "sequence.field") {
				continue
			}
			t.Run(name+"/"+mode, func(t *testing.T) {
				t.Parallel()
				checkModel(newFixture(t, merging(m.key, m.options, model.options)), model)
			})
		}
	}
}

func checkModel(f *fixture, model mergeModel) {
	random, ctx := rand.New(rand.NewPCG(5, 7)), f.t.Context()
	crosses, keepsPartition := f.table.Schema.CrossesPartitions(), f.table.Options.MergeEngine() != paimon.Deduplicate
	rows, writers := map[[2]types.Value]row{}, []*Writer{roomy(), roomy()}
	writers[1].bufferLimit = 16 << 10
	for step := range 5 {
		insert := must(writers[step%2].Begin(ctx, f.plain))
		for range 1 + random.IntN(3) {
			var records []row
			var kinds []byte
			for range 1 + random.IntN(80) {
				r, kind := randomRecord(random, 70), byte(random.IntN(4))
				if !model.retracts {
					kind &^= 1
				}
				records, kinds = append(records, r), append(kinds, kind)
				key := [2]types.Value{r[atID], r[atPart]}
				if crosses {
					key[1] = nil
				}
				if old := rows[key]; old != nil && keepsPartition {
					r = append(row{old[atPart]}, r[atID:]...)
				}
				if rows[key] = model.apply(rows[key], r, kind); rows[key] == nil {
					delete(rows, key)
				}
			}
			must(0, insert.WriteKinds(ctx, f.batch(records...), kinds))
		}
		must(insert.Commit(ctx))
		f.expect(slices.Collect(maps.Values(rows))...)
	}
}

func (f *fixture) writeKinds(kinds []byte, rows ...row) error {
	insert := must(roomy().Begin(f.t.Context(), f.plain))
	defer insert.Abort()
	_ = insert.WriteKinds(f.t.Context(), f.batch(rows...), kinds) // Commit repeats its error
	_, err := insert.Commit(f.t.Context())
	return err
}

func record(id, order, amount int64, note types.Value) row { return row{"a", id, order, amount, note} }

func TestRetractionsAreCountedAndApplied(t *testing.T) {
	f := newFixture(t, merging("part id", "bucket=1 rowkind.field=note"))
	f.insert(roomy(), record(1, 0, 0, "+I"), record(2, 0, 0, "+I"), record(3, 0, 0, "+I"))
	f.insert(roomy(), record(1, 0, 0, "-d"), record(2, 0, 0, "-U"), record(2, 0, 7, "+U"), record(4, 0, 0, "-U"))
	f.expect(record(2, 0, 7, "+U"), record(3, 0, 0, "+I"))
	if file := f.entries()[1].File; file.Rows != 3 || *file.DeleteRows != 2 {
		t.Errorf("the file has %d rows and %d retractions, want 3 and 2", file.Rows, *file.DeleteRows)
	}

	f = newFixture(t, merging("part id", "merge-engine=aggregation fields.amount.aggregate-function=sum"))
	f.insert(roomy(), record(1, 0, 10, nil))
	must(0, f.writeKinds([]byte{UpdateBefore, UpdateAfter}, record(1, 0, 10, nil), record(1, 2, 4, "x")))
	f.expect(record(1, 2, 4, "x"))
}

func TestUnreadableWritesAreRefused(t *testing.T) {
	const summed = "merge-engine=aggregation fields.amount.aggregate-function="
	for _, c := range []struct {
		key, options string
		kinds        []byte
		want         string
	}{
		{"", "", []byte{Inserted, Deleted}, "row 2: a table without a primary key takes no -D row"},
		{"part id", "merge-engine=first-row", []byte{Inserted, Deleted}, "row 2 is a -D row: the merge engine first-row"},
		{"part id", "merge-engine=partial-update", []byte{UpdateBefore, Inserted}, "row 1 is a -U row"},
		{"part id", summed + "max", []byte{Inserted, Deleted}, `row 2 is a -D row: merging column "amount"`},
		{"part id", summed + "sum fields.amount.sum.fail-on-overflow=true", nil, "overflow"},
		{"part id", "rowkind.field=note", nil, `row 2: column "note" is the 'rowkind.field'`},
	} {
		f := newFixture(t, merging(c.key, c.options))
		err := f.writeKinds(c.kinds, record(1, 0, 1<<62, "+I"), record(1, 0, 1<<62, nil))
		if err == nil || !strings.Contains(err.Error(), c.want) || f.snapshot() != nil || f.files("/data-") != nil {
			t.Errorf("%s: got %v, want %q and no files", c.options, err, c.want)
		}
	}
}

func TestDefaultsFillInsertedRows(t *testing.T) {
	def := merging("part id", "bucket=1")
	def.Defaults = map[string]string{"part": "'a'", "note": "'it's'", "amount": "7"}
	f := newFixture(t, def)
	must(0, f.writeKinds([]byte{Inserted, UpdateAfter, Inserted},
		row{nil, int64(1), int64(0), nil, nil}, record(2, 0, 0, nil), record(3, 0, 0, "own")))
	f.expect(record(1, 0, 7, "it's"), record(2, 0, 0, nil), record(3, 0, 0, "own"))
}

func TestSnapshotOrdering(t *testing.T) {
	f := newFixture(t, merging("part id", "bucket=1 sequence.snapshot-ordering=true write-only=true"))
	for n := range int64(3) {
		f.insert(roomy(), record(1, 0, -1, nil), record(1, 0, n, nil))
		if file := f.entries()[n].File; file.MinSequence != n+1 || file.MaxSequence != n+1 {
			t.Errorf("snapshot %d has the sequence numbers %d to %d", n+1, file.MinSequence, file.MaxSequence)
		}
	}
	twice := f.batch(record(1, 0, 8, nil))
	if err := f.tryInsert(cramped(), f.plain, twice, twice); err == nil || !strings.Contains(err.Error(), "must fit in memory") {
		t.Errorf("two files with one key and one number: %v", err)
	}
	f.expect(record(1, 0, 2, nil))
}

func TestConcurrentWritersOfOneInsert(t *testing.T) {
	for _, def := range []paimon.Definition{merging(""), merging("part id", "bucket=3"), merging("part id"), merging("id")} {
		f, w := newFixture(t, def), roomy()
		w.bufferLimit = 256 << 10
		insert := must(w.Begin(t.Context(), f.plain))
		var all []row
		for id := range int64(12_000) {
			all = append(all, record(id*7919%12_000, 0, id, "note"))
		}
		var writers sync.WaitGroup
		for part := range slices.Chunk(all, 3000) {
			writers.Go(func() {
				for rows := range slices.Chunk(part, 500) {
					_ = insert.Write(t.Context(), f.batch(rows...)) // Commit repeats its error
				}
			})
		}
		writers.Wait()
		must(insert.Commit(t.Context()))
		f.expect(all...)
	}
}

func TestSortByKeyIsStable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	f := newFixture(t, merging("part id order"))
	for _, spread := range []int64{1, 50, 1 << 30, 1<<63 - 1} {
		rows := make([]row, 3000)
		for i := range rows {
			rows[i] = record(random.Int64N(spread)-random.Int64N(spread), random.Int64N(5)-2, 0, nil)
		}
		compare := func(a, b int32) int {
			return slices.CompareFunc(rows[a][atID:atAmount], rows[b][atID:atAmount], types.Compare)
		}
		var want []int32
		for i := range int32(2000) {
			want = append(want, i+i/2)
		}
		order, isLast := sortByKey(newTarget(f.plain).key.of(f.batch(rows...)), want)
		if slices.SortStableFunc(want, compare); !slices.Equal(order, want) {
			t.Fatalf("spread %d: the order is wrong", spread)
		}
		for i := range want[1:] {
			if isLast[i] != (compare(want[i], want[i+1]) != 0) {
				t.Fatalf("spread %d: place %d is marked wrongly", spread, i)
			}
		}
	}
}
