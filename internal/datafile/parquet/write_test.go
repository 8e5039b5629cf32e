package parquet_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// written is a file of ours, opened by arrow-go.
type written struct {
	*file.Reader
	data  []byte
	stats []parquet.ColumnStats
}

func succeed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeBatches(t *testing.T, fields []types.Field, batches ...*vector.Batch) written {
	t.Helper()
	var out bytes.Buffer
	w := parquet.NewWriter(&out, fields)
	for _, b := range batches {
		if err := w.Write(b); err != nil {
			t.Fatal(err)
		}
	}
	stats := succeed(w.Close())
	if w.Size() != int64(out.Len()) {
		t.Errorf("Size is %d for a file of %d bytes", w.Size(), out.Len())
	}
	return written{succeed(file.NewParquetReader(bytes.NewReader(out.Bytes()))), out.Bytes(), stats}
}

func writeColumn(t *testing.T, v *vector.Vector) written {
	t.Helper()
	b := &vector.Batch{Len: v.Len, Columns: []*vector.Vector{v}}
	w := writeBatches(t, []types.Field{{Name: "c", Type: v.Type}}, b)
	w.expectRows(t, b)
	return w
}

func (w written) expectRows(t *testing.T, want *vector.Batch) {
	t.Helper()
	reader := succeed(pqarrow.NewFileReader(w.Reader, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
	table := succeed(reader.ReadTable(t.Context()))
	if table.NumRows() != int64(want.Len) {
		t.Fatalf("read %d rows, want %d", table.NumRows(), want.Len)
	}
	for c, column := range want.Columns {
		row := 0
		for _, chunk := range table.Column(c).Data().Chunks() {
			for i := range chunk.Len() {
				if got, want := valueFromArrow(chunk, i, column.Type), column.Value(row); !identical(got, want) {
					t.Fatalf("column %d %s, row %d: read %#v, want %#v", c, column.Type, row, got, want)
				}
				row++
			}
		}
	}
}

func identical(a, b types.Value) bool {
	switch a := a.(type) {
	case []types.Value:
		b, ok := b.([]types.Value)
		return ok && slices.EqualFunc(a, b, identical)
	case float64:
		b, ok := b.(float64)
		return ok && (math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b))
	}
	return a == b
}

func valueFromArrow(a arrow.Array, i int, t *types.Type) types.Value {
	if a.IsNull(i) {
		return nil
	}
	switch a := a.(type) {
	case *array.Boolean:
		return a.Value(i)
	case *array.String:
		return a.Value(i)
	case *array.Binary:
		return string(a.Value(i))
	case *array.Decimal128:
		if t.Layout() == types.Int128s {
			return a.Value(i)
		}
		return int64(a.Value(i).LowBits())
	case *array.Struct:
		parts := make([]types.Value, a.NumField())
		for f := range parts {
			parts[f] = valueFromArrow(a.Field(f), i, t.Fields[f].Type)
		}
		return parts
	case array.ListLike:
		item := t // a map's entry has the map's fields
		if t.Kind == types.Array {
			item = t.Fields[0].Type
		}
		items := []types.Value{}
		for from, to := a.ValueOffsets(i); from < to; from++ {
			items = append(items, valueFromArrow(a.ListValues(), int(from), item))
		}
		return items
	}
	raw := vector.Vector{Type: t, Data: a.Data().Buffers()[1].Bytes()}
	return raw.Value(a.Data().Offset() + i)
}

func TestArrowReadsRandomFiles(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		fields := vectortest.Fields(r)
		all, sizes := vector.NewBatch(fields), []int{1 + r.IntN(9), r.IntN(300), r.IntN(300)}
		if seed == 0 {
			sizes = []int{9000, 9000, 17000}
		}
		var batches []*vector.Batch
		for _, rows := range sizes[:1+(seed+2)%3] {
			b := vectortest.Batch(r, fields, rows+3).Slice(3, rows+3)
			batches = append(batches, b)
			all.Append(b)
		}
		w := writeBatches(t, fields, batches...)
		w.expectRows(t, all)
		w.expectStats(t, all)
		w.expectChecksums(t)
	}
}

func TestEmptyFile(t *testing.T) {
	writeColumn(t, vector.New(types.IntType))
}

func TestSchemaIsJavas(t *testing.T) {
	row := types.RowOf(types.Field{ID: 3, Name: "x", Type: types.ArrayOf(types.TinyIntType.WithNotNull(true))})
	w := writeBatches(t, []types.Field{
		{ID: 0, Name: "z", Type: types.IntType.WithNotNull(true)},
		{ID: 1, Name: "m", Type: types.MapOf(types.StringType, types.ArrayOf(types.DecimalOf(23, 2)))},
		{ID: 2, Name: "r", Type: types.ArrayOf(row)},
		{ID: 4, Name: "d", Type: types.DecimalOf(9, 0)},
		{ID: 5, Name: "t", Type: types.TimestampOf(7)},
	})
	want := `repeated group field_id=-1 paimon_schema {
		required int32 field_id=0 z;
		optional group field_id=1 m (Map) {
			repeated group field_id=-1 key_value {
				required byte_array field_id=536869886 key (String);
				optional group field_id=536871936 value (List) {
					repeated group field_id=-1 list {
						optional fixed_len_byte_array field_id=536871937 element (Decimal(precision=23, scale=2));
		} } } }
		optional group field_id=2 r (List) {
			repeated group field_id=-1 list {
				optional group field_id=536872960 element {
					optional group field_id=3 x (List) {
						repeated group field_id=-1 list {
							required int32 field_id=536873984 element (Int(bitWidth=8, isSigned=true));
		} } } } }
		optional int32 field_id=4 d (Decimal(precision=9, scale=0));
		optional int96 field_id=5 t;
	}`
	var got strings.Builder
	schema.PrintSchema(w.MetaData().Schema.Root(), &got, 2)
	if !slices.Equal(strings.Fields(got.String())[1:], strings.Fields(want)[1:]) {
		t.Errorf("got\n%s", &got)
	}
	for precision, want := range map[int]int{19: 9, 21: 9, 22: 10, 23: 10, 24: 11, 35: 15, 36: 16, 38: 16} {
		w := writeColumn(t, vector.New(types.DecimalOf(precision, 0)))
		if got := w.MetaData().Schema.Column(0).TypeLength(); got != want {
			t.Errorf("%d digits take %d bytes, want %d", precision, got, want)
		}
	}
}

func TestDictionaryOnlyWhereItPays(t *testing.T) {
	coded, plain := arrowparquet.Encodings.RLEDict, arrowparquet.Encodings.Plain
	for name, c := range map[string]struct {
		distinct func(row int) int
		want     []arrowparquet.Encoding
	}{
		"few":           {func(row int) int { return row % 10 }, []arrowparquet.Encoding{coded}},
		"many":          {func(row int) int { return row }, []arrowparquet.Encoding{plain}},
		"few then many": {func(row int) int { return max(row, 20_000) }, []arrowparquet.Encoding{coded, plain}},
	} {
		v := vector.New(types.StringType)
		for row := range 100_000 {
			v.AppendValue(fmt.Sprintf("%020d", c.distinct(row)))
		}
		var got []arrowparquet.Encoding
		for _, stats := range succeed(writeColumn(t, v).MetaData().RowGroup(0).ColumnChunk(0)).EncodingStats() {
			if stats.PageType.String() == "DATA_PAGE" {
				got = append(got, stats.Encoding)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: pages are %v, want %v", name, got, c.want)
		}
	}
}

func TestPagesAndRowGroupsAreBounded(t *testing.T) {
	numbers := vector.New(types.BigIntType)
	for i := range vector.Extend[int64](numbers, 600_000) {
		vector.Values[int64](numbers)[i] = int64(i / 3)
	}
	wide, random := vector.New(types.BytesType), rand.NewChaCha8([32]byte{})
	for range 450 {
		succeed(random.Read(wide.ExtendBytes(100_000)))
	}
	for _, v := range []*vector.Vector{numbers, wide} {
		w := writeColumn(t, v)
		if w.NumRowGroups() != 2 {
			t.Errorf("%s: %d row groups, want 2", v.Type, w.NumRowGroups())
		}
		w.expectStats(t, &vector.Batch{Len: v.Len, Columns: []*vector.Vector{v}})
		pages := succeed(w.RowGroup(0).GetColumnPageReader(0))
		for pages.Next() {
			if p, ok := pages.Page().(file.DataPage); ok && (p.NumValues() > 20_000 || p.UncompressedSize() > 1<<20) {
				t.Errorf("%s: a page has %d rows in %d bytes", v.Type, p.NumValues(), p.UncompressedSize())
			}
		}
	}
}

func TestWriterRefusals(t *testing.T) {
	deep := types.IntType
	for range 200 {
		deep = types.ArrayOf(deep)
	}
	for column, want := range map[*types.Type]fault.Kind{
		deep: fault.Limit, types.ArrayOf(types.BlobType): fault.Unsupported, types.RowOf(): fault.Unsupported,
	} {
		_, err := parquet.NewWriter(io.Discard, []types.Field{{Name: "c", Type: column}}).Close()
		if fault.KindOf(err) != want || !strings.Contains(err.Error(), `"c"`) {
			t.Errorf("%.20s: %v", column, err)
		}
	}
}

func BenchmarkWriter(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	fields := vectortest.Fields(r)[:12]
	for _, rows := range []int{1, 200_000} {
		batch := vectortest.Batch(r, fields, rows)
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			b.SetBytes(batch.Size(0, rows))
			for b.Loop() {
				w := parquet.NewWriter(io.Discard, fields)
				succeed(0, w.Write(batch))
				succeed(w.Close())
			}
		})
	}
}
