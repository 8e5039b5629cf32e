package write

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func TestInsertsMatchModel(t *testing.T) {
	t.Parallel()
	partitions := []string{"a", "", "x/../../../out", "a long value: 100%"}
	for name, def := range definitions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			def.Options = maps.Clone(def.Options)
			def.Options["target-file-size"] = "8 kb"
			f, r := newFixture(t, def), rand.New(rand.NewPCG(1, 1))
			writers := []*Writer{roomy(), roomy()}
			writers[1].bufferLimit = 64 << 10
			model := map[string]row{}
			for range 8 {
				var batches []*vector.Batch
				for range 1 + r.IntN(3) {
					rows := make([]row, 1+r.IntN(1<<r.IntN(12)))
					for i := range rows {
						rows[i] = row{partitions[r.IntN(4)], r.Int64N(600) - 300, vectortest.Value(r, types.StringType, 0.1)}
						if name == "key" {
							model[fmt.Sprint(rows[i][:2])] = rows[i]
						} else {
							model[fmt.Sprint(len(model))] = rows[i]
						}
					}
					batches = append(batches, f.batch(rows...))
				}
				must(0, f.tryInsert(writers[r.IntN(2)], f.table, batches...))
				f.expect(slices.Collect(maps.Values(model))...)
			}
			f.expectNoOrphans()
			if used := writers[0].budget.Used() + writers[1].budget.Used(); used != 0 {
				t.Errorf("%d bytes stay reserved", used)
			}
		})
	}
}

func TestEveryTypeAsValueAndKey(t *testing.T) {
	t.Parallel()
	for seed, scalar := range vectortest.Scalars {
		r := rand.New(rand.NewPCG(uint64(seed), 2))
		fields := append([]types.Field{{Name: "k", Type: scalar.WithNotNull(true)}}, vectortest.Fields(r)...)
		fields = slices.DeleteFunc(fields, func(f types.Field) bool { return f.Type.Find(types.Multiset) != nil })
		f := newFixture(t, paimon.Definition{
			Fields: fields, PrimaryKeys: []string{"k"}, Options: map[string]string{"bucket": "2"},
		})
		b, model := vectortest.Batch(r, f.table.Schema.Fields, 100), map[string]row{}
		for i := range b.Len {
			model[fmt.Sprintf("%#v", b.Row(i)[0])] = b.Row(i)
		}
		// The second statement's files are overtaken, so they are also read and rewritten.
		w := roomy()
		insert := must(w.Begin(t.Context(), f.table))
		must(0, insert.Write(t.Context(), b.Slice(30, 90)))
		must(0, insert.spill(t.Context(), 0))
		must(0, f.tryInsert(w, f.table, b.Slice(0, 40)))
		must(0, insert.Write(t.Context(), b.Slice(90, 100)))
		must(insert.Commit(t.Context()))
		f.expect(slices.Collect(maps.Values(model))...)
	}
}

func TestKeyFileEntry(t *testing.T) {
	f := newFixture(t, definition(types.StringType, []string{"part", "id"}, "bucket", "1"))
	f.insert(roomy(), row{"p", int64(9), "old"})
	f.insert(roomy(), row{"p", int64(7), "z"}, row{"p", int64(-1), nil}, row{"p", int64(3), "b"}, row{"p", int64(7), "c"})
	s, e := f.plain.Schema, f.entries()[1]
	values := must(e.File.ValueStats.Decode(s.Fields, e.File.Rows))
	got := []any{
		e.TotalBuckets, e.File.Rows, e.File.Level, *e.File.DeleteRows, e.File.MinSequence, e.File.MaxSequence,
		must(paimon.DecodeRow(e.File.MinKey, s.KeyFields())), must(paimon.DecodeRow(e.File.MaxKey, s.KeyFields())),
		values[2].Min, values[2].Max, values[2].NoNulls, f.snapshot().TotalRecordCount, f.snapshot().DeltaRecordCount,
	}
	want := []any{
		int32(1), int64(3), int32(0), int64(0), int64(1), int64(1), row{int64(-1)}, row{int64(7)},
		"b", "c", false, int64(4), int64(3),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBucketedAppendFollowsJava(t *testing.T) {
	f := newFixture(t, definition(types.StringType, nil, "bucket", "10", "bucket-key", "id"))
	f.insert(roomy(), row{"p", int64(-1), "a"}, row{"p", int64(-1), "b"})
	f.insert(roomy(), row{"p", int64(-1), "c"})
	// Java puts BIGINT -1 in bucket 2 of 10, and numbers a bucket's rows on.
	if e := f.entries()[1]; e.Bucket != 2 || e.File.MinSequence != 2 || len(f.files("part=p/bucket-2/")) != 2 {
		t.Errorf("bucket %d, sequence %d, files %v", e.Bucket, e.File.MinSequence, f.files("/data-"))
	}
}

func TestBlobFilesRollAndTakeRowIDs(t *testing.T) {
	def := definition(types.BlobType, nil, "blob.target-file-size", "200 b")
	def.Fields = append(def.Fields, types.Field{Name: "small", Type: types.BlobType})
	f, large := newFixture(t, def), strings.Repeat("x", 100)
	rows := []row{{"a", int64(0), large, nil}, {"b", int64(1), "", "s"}, {"a", int64(2), large, "t"}, {"a", int64(3), nil, nil}}
	f.insert(roomy(), rows...)
	f.insert(roomy(), rows[0])
	var got []string
	for _, e := range f.entries() {
		got = append(got, fmt.Sprintf("%v %d+%d @%d", e.File.WriteColumns, *e.File.FirstRowID, e.File.Rows, e.File.MaxSequence))
	}
	want := []string{
		"[part id] 0+3 @1", "[value] 0+2 @1", "[value] 2+1 @1", "[small] 0+3 @1",
		"[part id] 3+1 @1", "[value] 3+1 @1", "[small] 3+1 @1",
		"[part id] 4+1 @2", "[value] 4+1 @2", "[small] 4+1 @2",
	}
	if !slices.Equal(got, want) || *f.snapshot().NextRowID != 5 {
		t.Errorf("got %q and next row id %d", got, *f.snapshot().NextRowID)
	}

	copied := newFixture(t, def)
	copied.plain.FS, copied.plain.Dir = f.plain.FS, "db.db/copy"
	must(0, copied.plain.Create(t.Context(), def))
	copied.plain = must(copied.plain.Load(t.Context()))
	must(0, copied.tryInsert(roomy(), copied.plain, f.scan()))
	for _, path := range f.files("db.db/t/") {
		must(0, f.plain.FS.Remove(t.Context(), path))
	}
	copied.expect(append(rows, rows[0])...)
}

func TestFilesRollAtTargetSize(t *testing.T) {
	t.Parallel()
	for _, key := range [][]string{nil, {"part", "id"}} {
		f := newFixture(t, definition(types.StringType, key, "target-file-size", "1 mb", "bucket", "1", "bucket-key", "id"))
		rows := make([]row, 5000)
		for i := range rows {
			rows[i] = row{"p", int64(i), strings.Repeat("x", 1000)}
		}
		f.insert(roomy(), rows...)
		f.expect(rows...)
		if n := len(f.entries()); n < 3 || n > 5 {
			t.Errorf("key %v: 5 MB make %d files", key, n)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	t.Parallel()
	for name, def := range definitions {
		for _, partitions := range []int{1, maxStreams + 1} {
			const limit = 6 << 20
			if name == "blob" {
				def = definition(types.BlobType, nil)
			}
			f, w := newFixture(t, def), New(memory.NewBudget(limit))
			insert, rows, most := must(w.Begin(t.Context(), f.table)), make([]row, 200), int64(0)
			for batch := range 15 {
				for i := range rows {
					rows[i] = row{fmt.Sprint(i % partitions), int64(batch*len(rows) + i), strings.Repeat("x", 2500)}
				}
				must(0, insert.Write(t.Context(), f.batch(rows...)))
				most = max(most, w.budget.Used())
			}
			must(insert.Commit(t.Context()))
			if got := f.scan().Len; got != 3000 || most == 0 || most > limit/2 || insert.streams.Load() != 0 {
				t.Errorf("%s, %d partitions: %d rows, with %d bytes reserved", name, partitions, got, most)
			}
		}
	}
}

func TestSpentBudget(t *testing.T) {
	f, w := newFixture(t, keyed), roomy()
	other, value := w.budget.Reserve("a query"), row{"p", int64(1), strings.Repeat("x", 100_000)}
	must(0, other.Resize(w.budget.Limit()))
	if err := f.tryInsert(w, f.table, f.batch(value)); fault.KindOf(err) != fault.Limit || f.files("/data-") != nil {
		t.Errorf("with no memory: %v, %v", err, f.files("/data-"))
	}
	must(0, other.Grow(-10_000))
	f.insert(w, value)
	f.expect(value)
}

func TestBadRowsCommitNothing(t *testing.T) {
	required := types.IntType.WithNotNull(true)
	record := types.RowOf(types.Field{Name: "x", Type: required})
	for _, c := range []struct {
		column    *types.Type
		good, bad row
		want      string
	}{
		{required, row{"p", int64(1), int64(1)}, row{"p", int64(2), nil}, `row 3: column "value" cannot be NULL`},
		{types.IntType, row{"p", int64(1), nil}, row{"p", nil, nil}, `row 3: column "id" cannot be NULL`},
		{record, row{"p", int64(1), nil}, row{"p", int64(2), row{nil}}, `"value.x"`},
		{types.ArrayOf(record), row{"p", int64(1), row{nil}}, row{"p", int64(2), row{nil, row{nil}}}, `"value.element.x"`},
		{types.MapOf(types.IntType, types.IntType), row{"p", int64(1), nil}, row{"p", int64(2), row{row{nil, nil}}}, `"value.key"`},
		{types.IntType, row{"p", int64(1), nil}, row{strings.Repeat("p", 300), int64(2), nil}, `partition column "part"`},
	} {
		f := newFixture(t, definition(c.column, keyed.PrimaryKeys, "bucket", "1"))
		insert := must(cramped().Begin(t.Context(), f.table))
		must(0, insert.Write(t.Context(), f.batch(c.good)))
		err := insert.Write(t.Context(), f.batch(c.good, c.bad))
		_, commitErr := insert.Commit(t.Context())
		if !strings.Contains(fmt.Sprint(err), c.want) || commitErr == nil || len(f.files("")) != 1 {
			t.Errorf("%s: %v, then %v; files %v", c.column, err, commitErr, f.files(""))
		}
	}
}

func TestNoRowsNoSnapshot(t *testing.T) {
	f := newFixture(t, keyed)
	f.insert(roomy())
	insert := must(cramped().Begin(t.Context(), f.table))
	must(0, insert.Write(t.Context(), f.batch(row{"p", int64(1), "aborted"})))
	spilled := f.files("/data-")
	insert.Abort()
	if _, err := insert.Commit(t.Context()); err == nil || spilled == nil || len(f.files("")) != 1 {
		t.Errorf("%v; wrote %v, left %v", err, spilled, f.files(""))
	}
}

func BenchmarkInsert(b *testing.B) {
	for _, size := range []int{1, 1 << 20} {
		for _, name := range []string{"append", "key"} {
			b.Run(fmt.Sprint(name, " ", size), func(b *testing.B) {
				f, w, rows := newFixture(b, definitions[name]), roomy(), make([]row, size)
				for i := range rows {
					rows[i] = row{"p", int64(i * 7919 % size), fmt.Sprint("value ", i)}
				}
				batch := f.batch(rows...)
				for b.Loop() {
					must(0, f.tryInsert(w, f.plain, batch))
				}
			})
		}
	}
}
