package parquet_test

import (
	"bytes"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// modelStats describes rows one value at a time.
func modelStats(v *vector.Vector, from, to int64) (stats parquet.ColumnStats) {
	var values []types.Value
	for row := from; row < to; row++ {
		if value := v.Value(int(row)); value != nil {
			values = append(values, value)
		}
	}
	stats.Nulls = to - from - int64(len(values))
	if len(values) > 0 && !v.Type.IsNested() {
		stats.Min, stats.Max = slices.MinFunc(values, types.Compare), slices.MaxFunc(values, types.Compare)
	}
	if identical(stats.Max, math.NaN()) {
		stats.Min, stats.Max = nil, nil
	}
	return stats
}

func (w written) expectStats(t *testing.T, rows *vector.Batch) {
	t.Helper()
	for c, v := range rows.Columns {
		if want := modelStats(v, 0, int64(v.Len)); w.stats[c] != want {
			t.Errorf("%s: statistics are %#v, want %#v", v.Type, w.stats[c], want)
		}
		if v.Type.IsNested() { // these come last, so scalar columns and leaves have the same numbers
			continue
		}
		var first int64
		for g := range w.NumRowGroups() {
			end := first + w.RowGroup(g).NumRows()
			w.expectChunkStats(t, g, c, v.Slice(int(first), int(end)))
			first = end
		}
	}
}

func (w written) expectChunkStats(t *testing.T, group, column int, v *vector.Vector) {
	t.Helper()
	want := modelStats(v, 0, int64(v.Len))
	indexes := succeed(w.GetPageIndexReader().RowGroup(group))
	bounds := succeed(indexes.GetColumnIndex(column))
	if v.Type.IsTimestamp() && v.Type.Precision > 6 {
		return
	}
	stats := succeed(succeed(w.MetaData().RowGroup(group).ColumnChunk(column)).Statistics())
	if stats.NullCount() != want.Nulls || stats.HasMinMax() != (want.Min != nil) {
		t.Fatalf("%s: the chunk has %d NULLs and bounds %v, want %#v", v.Type, stats.NullCount(), stats.HasMinMax(), want)
	}
	if want.Min == nil && want.Nulls < int64(v.Len) {
		if bounds != nil {
			t.Errorf("%s: a chunk with a NaN has a column index", v.Type)
		}
		return
	}
	expectBounds(t, v.Type, stats.EncodeMin(), stats.EncodeMax(), want)
	pages := succeed(indexes.GetOffsetIndex(column)).GetPageLocations()
	for i, p := range pages {
		end := int64(v.Len)
		if i+1 < len(pages) {
			end = pages[i+1].FirstRowIndex
		}
		want := modelStats(v, p.FirstRowIndex, end)
		if bounds.GetNullCounts()[i] != want.Nulls || bounds.GetNullPages()[i] != (want.Min == nil) {
			t.Errorf("%s: page %d has the wrong count of NULLs", v.Type, i)
		}
		expectBounds(t, v.Type, bounds.GetMinValues()[i], bounds.GetMaxValues()[i], want)
	}
}

// expectBounds wants exact bounds, but for long strings short and safe ones.
func expectBounds(t *testing.T, column *types.Type, low, high []byte, want parquet.ColumnStats) {
	t.Helper()
	if want.Min == nil {
		return
	}
	for sign, stored := range map[int][]byte{-1: low, 1: high} {
		exact := map[int]types.Value{-1: want.Min, 1: want.Max}[sign]
		got := plainValue(column, stored)
		text, _ := exact.(string)
		order := types.Compare(got, exact)
		if order != 0 && (order != sign || len(text) <= 64) || len(stored) > 4*64 || column.IsText() && !utf8.Valid(stored) {
			t.Errorf("%s: %#v is stored as the bound of %#v", column, got, exact)
		}
	}
}

func plainValue(t *types.Type, data []byte) types.Value {
	switch {
	case t.Layout() == types.Strings:
		return string(data)
	case t.Layout() == types.Int128s:
		n, _ := types.Int128FromBigEndian(data)
		return n
	case t.Layout().IsInt() && len(data) == 4:
		t = types.IntType
	}
	return (&vector.Vector{Type: t, Data: slices.Clone(data)}).Value(0)
}

// expectChecksums follows the offset indexes to each data page.
func (w written) expectChecksums(t *testing.T) {
	t.Helper()
	indexes := succeed(w.GetPageIndexReader().RowGroup(0))
	for leaf := range w.MetaData().Schema.NumColumns() {
		for _, p := range succeed(indexes.GetOffsetIndex(leaf)).GetPageLocations() {
			data := w.data[p.Offset:][:p.CompressedPageSize]
			var header format.PageHeader
			succeed(0, thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(bytes.NewReader(data))).Decode(&header))
			if body := data[len(data)-int(header.CompressedPageSize):]; crc32.ChecksumIEEE(body) != uint32(header.CRC) {
				t.Errorf("leaf %d: the page at %d has a wrong checksum", leaf, p.Offset)
			}
		}
	}
}

func TestAwkwardBounds(t *testing.T) {
	chunkStats := func(w written) metadata.TypedStatistics {
		return succeed(succeed(w.MetaData().RowGroup(0).ColumnChunk(0)).Statistics())
	}
	for _, zero := range []float64{0, math.Copysign(0, -1)} {
		stats := chunkStats(writeColumn(t, vector.Of(types.DoubleType, zero))).(*metadata.Float64Statistics)
		if !math.Signbit(stats.Min()) || math.Signbit(stats.Max()) {
			t.Errorf("%v is bounded by %v and %v", zero, stats.Min(), stats.Max())
		}
	}
	unbounded := writeColumn(t, vector.Of(types.BytesType, "a", strings.Repeat("\xff", 100)))
	if chunkStats(unbounded).HasMinMax() {
		t.Error("a string that no shorter one exceeds has bounds")
	}
	empty := writeColumn(t, vector.Of(types.StringType, "", "a"))
	empty.expectChunkStats(t, 0, 0, vector.Of(types.StringType, "", "a"))
}
