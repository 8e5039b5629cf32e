package arrowconv

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/types"
)

func fromJSON(t arrow.DataType, text string) arrow.Array {
	a, _, err := array.FromJSON(arrowmemory.DefaultAllocator, t, strings.NewReader(text))
	return must(a, err)
}

// retyped gives the buffers of a another type, with no check of the values.
func retyped(a arrow.Array, t arrow.DataType) arrow.Array {
	return array.MakeFromData(array.NewData(t, a.Len(), a.Data().Buffers(), nil, a.NullN(), 0))
}

func recordOf(a arrow.Array) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "0", Type: a.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{a}, int64(a.Len()))
}

var (
	prim, fixed, text = arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	int64s            = func(values string) arrow.Array { return fromJSON(prim.Int64, values) }
)

func TestImport(t *testing.T) {
	views := &arrow.DictionaryType{IndexType: prim.Uint32, ValueType: text.StringView}
	for _, c := range []struct {
		array arrow.Array
		want  string
	}{
		{array.NewNull(2), "NULL: NULL NULL"},
		{fromJSON(arrow.ListOf(arrow.Null), `[[], [null]]`), "ARRAY<NULL>: [] [NULL]"},
		{fromJSON(prim.Uint8, `[255, null]`), "SMALLINT: 255 NULL"},
		{fromJSON(prim.Uint16, `[65535]`), "INT: 65535"},
		{fromJSON(prim.Uint32, `[4294967295]`), "BIGINT: 4294967295"},
		{retyped(int64s(`[-1]`), prim.Uint64), "DECIMAL(20, 0): 18446744073709551615"},
		{array.NewSlice(int64s(`[1, null, 3, 4]`), 1, 3), "BIGINT: NULL 3"},
		{retyped(fromJSON(prim.Uint16, `[48640, 1, 31744]`), fixed.Float16), "FLOAT: -1.5 5.9604645e-08 inf"},
		{fromJSON(&arrow.Decimal32Type{Precision: 4, Scale: 1}, `["-1.5"]`), "DECIMAL(4, 1): -1.5"},
		{retyped(int64s(`[12]`), &arrow.Decimal64Type{Precision: 2, Scale: -3}), "DECIMAL(5, 0): 12000"},
		{fromJSON(&arrow.Decimal256Type{Precision: 50, Scale: 2}, `["-1.25", null]`), "DECIMAL(38, 2): -1.25 NULL"},
		{fromJSON(text.LargeString, `["é", null, ""]`), "STRING: é NULL "},
		{fromJSON(text.StringView, `["short", "longer than twelve bytes"]`), "STRING: short longer than twelve bytes"},
		{fromJSON(text.BinaryView, `["YWI="]`), "BYTES: ab"},
		{fromJSON(&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["YWI=", null]`), "BYTES: ab NULL"},
		{retyped(int64s(`[-86400000]`), fixed.Date64), "DATE: 1969-12-31"},
		{fromJSON(fixed.Time32s, `["01:02:03"]`), "TIME(3): 01:02:03"},
		{fromJSON(fixed.Time64us, `["23:59:59.999999"]`), "TIME(3): 23:59:59.999"},
		{retyped(int64s(`[-1]`), &arrow.TimestampType{}), "TIMESTAMP(0): 1969-12-31 23:59:59"},
		{
			retyped(int64s(`[1]`), &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"}),
			"TIMESTAMP(9) WITH LOCAL TIME ZONE: 1970-01-01 00:00:00.000000001+00",
		},
		{fromJSON(arrow.LargeListOf(prim.Int8), `[[1, null], null, []]`), "ARRAY<TINYINT>: [1, NULL] NULL []"},
		{fromJSON(arrow.FixedSizeListOf(1, prim.Int8), `[[1], null, [2]]`), "ARRAY<TINYINT>: [1] NULL [2]"},
		{fromJSON(arrow.ListViewOf(prim.Int8), `[[1, 2], [3]]`), "ARRAY<TINYINT>: [1, 2] [3]"},
		{
			array.NewDictionaryArray(views, fromJSON(prim.Uint32, `[1, null, 0]`), fromJSON(text.StringView, `["a", "b"]`)),
			"STRING: b NULL a",
		},
		{array.NewRunEndEncodedArray(fromJSON(prim.Int32, `[2, 3]`), int64s(`[7, null]`), 3, 0), "BIGINT: 7 7 NULL"},
	} {
		stream := written(recordOf(c.array))
		b, err := Import(must(must(flight.NewRecordReader(&stream)).Read()), 0, unlimited())
		if err != nil {
			t.Errorf("%s: %v", c.array.DataType(), err)
			continue
		}
		v := b.Columns[0]
		got := v.Type.String() + ":"
		for i := range v.Len {
			got += " " + types.Format(v.Type, v.Value(i))
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.array.DataType(), got, c.want)
		}
	}
}

func TestImportRefuses(t *testing.T) {
	codes := &arrow.DictionaryType{IndexType: prim.Int64, ValueType: text.String}
	long := fromJSON(text.String, `["`+strings.Repeat("x", 300_000)+`"]`)
	for name, c := range map[string]struct {
		array arrow.Array
		want  fault.Kind
	}{
		"not UTF-8":        {retyped(fromJSON(text.Binary, `["/w=="]`), text.String), fault.Invalid},
		"too many digits":  {retyped(int64s(`[100]`), &arrow.Decimal64Type{Precision: 2}), fault.Invalid},
		"time after a day": {retyped(int64s(`[86400000000]`), fixed.Time64us), fault.Invalid},
		"distant seconds":  {retyped(int64s(`[9007199254740992000]`), fixed.Timestamp_s), fault.Invalid},
		"distant date":     {retyped(int64s(`[9007199254740992000]`), fixed.Date64), fault.Invalid},
		"code past values": {array.NewDictionaryArray(codes, int64s(`[1]`), long), fault.Invalid},
		"long duration":    {retyped(int64s(`[9300000000]`), fixed.Duration_s), fault.Invalid},
		"wide decimal": {retyped(fromJSON(&arrow.Decimal128Type{Precision: 30}, `["18446744073709551617"]`),
			&arrow.Decimal128Type{Precision: 9}), fault.Invalid},
		"split character": {retyped(fromJSON(text.Binary, `["ww==", "qQ=="]`), text.String), fault.Invalid},
		"interval":        {retyped(int64s(`[1]`), fixed.DayTimeInterval), fault.Unsupported},
		"countless nulls": {array.NewNull(1 << 30), fault.Limit},
		"repeated value":  {array.NewDictionaryArray(codes, int64s(`[0, 0, 0, 0]`), long), fault.Limit},
	} {
		if _, err := Import(recordOf(c.array), 0, memory.NewBudget(1<<20).Reserve("a test")); fault.KindOf(err) != c.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func written(record arrow.RecordBatch) (stream messages) {
	if err := flight.NewRecordWriter(&stream, ipc.WithSchema(record.Schema())).Write(record); err != nil {
		panic(err)
	}
	return stream
}

func TestDeepTypeIsRefused(t *testing.T) {
	deep := prim.Int8
	for range maxTypeDepth + 1 {
		deep = arrow.ListOf(deep)
	}
	schema := flight.SerializeSchema(arrow.NewSchema([]arrow.Field{{Type: deep}}, nil), arrowmemory.DefaultAllocator)
	if err := CheckHeader(schema[8:]); fault.KindOf(err) != fault.Limit {
		t.Errorf("got %v", err)
	}
}

// Without CheckHeader, some of these streams end the process.
func TestDamagedStreamsAreErrors(t *testing.T) {
	nested := arrow.StructOf(
		arrow.Field{Name: "views", Type: arrow.ListOf(text.StringView)},
		arrow.Field{Name: "map", Type: arrow.MapOf(text.String, fixed.Timestamp_us)},
		arrow.Field{Name: "codes", Type: &arrow.DictionaryType{IndexType: prim.Int8, ValueType: text.String}},
	)
	intact := written(recordOf(fromJSON(nested,
		`[{"views": ["longer than twelve bytes"], "map": [{"key": "k", "value": 1}], "codes": "a"}, null]`)))
	read := func(stream messages) error {
		for _, message := range stream {
			if err := CheckHeader(message.DataHeader); err != nil {
				return err
			}
		}
		reader, err := flight.NewRecordReader(&stream)
		if err != nil {
			return err
		}
		if !reader.Next() {
			return reader.Err()
		}
		b, err := Import(reader.RecordBatch(), 0, memory.NewBudget(1<<20).Reserve("a test"))
		for i := 0; err == nil && len(b.Columns) > 0 && i < b.Len; i++ {
			b.Row(i) // panics on a vector that is not sound
		}
		return err
	}
	if err := read(intact); err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(1, 1))
	refused := 0
	for range 5000 {
		var stream messages
		for _, m := range intact {
			stream = append(stream, &flight.FlightData{DataHeader: bytes.Clone(m.DataHeader), DataBody: bytes.Clone(m.DataBody)})
		}
		target := stream[r.IntN(len(stream))]
		data := [][]byte{target.DataHeader, target.DataBody}[r.IntN(2)*min(1, len(target.DataBody))]
		data[r.IntN(len(data))] = byte(r.Uint32())
		refused += types.Bit(read(stream) != nil)
	}
	if refused < 1000 {
		t.Errorf("only %d damaged streams were refused", refused)
	}
}
