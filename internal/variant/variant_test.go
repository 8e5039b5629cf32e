package variant

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	other "github.com/parquet-go/parquet-go/variant"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// build encodes a value with another library.
func build(t *testing.T, write func(*other.Builder)) (value, metadata []byte) {
	t.Helper()
	var b other.Builder
	write(&b)
	metadata, value, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return value, metadata
}

func writeEveryType(b *other.Builder) {
	b.BeginObject()
	b.Field("z\"")
	b.String(strings.Repeat("é", 40))
	b.Field("a")
	b.BeginArray()
	b.Null()
	b.Bool(false)
	b.Int8(-1)
	b.Int16(-300)
	b.Int32(70000)
	b.Int64(math.MinInt64)
	b.Float(0.1)
	b.Double(math.Inf(-1))
	b.Decimal4(-1500, 3)
	b.Decimal8(1000, 2)
	b.Decimal16([16]byte{8: 1}, 0)
	b.Date(-1)
	b.Time(3_600_000_001)
	b.Timestamp(-500_000)
	b.TimestampNTZ(0)
	b.TimestampNTZNanos(1)
	b.Binary([]byte{0xff})
	b.UUID(uuid.UUID{15: 1})
	b.String("\n\x01")
	b.EndArray()
	b.EndObject()
}

func TestJSON(t *testing.T) {
	value, metadata := build(t, writeEveryType)
	want := `{"a":[null,false,-1,-300,70000,-9223372036854775808,0.1,"-Infinity",-1.5,10,18446744073709551616,` +
		`"1969-12-31","01:00:00.000001","1969-12-31 23:59:59.5+00:00","1970-01-01 00:00:00",` +
		`"1970-01-01 00:00:00.000000001","/w==","00000000-0000-0000-0000-000000000001","\n\u0001"],` +
		`"z\"":"` + strings.Repeat("é", 40) + `"}`
	if got, err := AppendJSON(nil, value, metadata); err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestDamageIsAnError(t *testing.T) {
	value, metadata := build(t, writeEveryType)
	whole := slices.Concat(value, metadata)
	for i := range whole {
		cutValue, cutMetadata := value[:min(i, len(value))], metadata
		if i >= len(value) {
			cutMetadata = metadata[:i-len(value)]
		}
		if _, err := AppendJSON(nil, cutValue, cutMetadata); err == nil {
			t.Errorf("a cut at byte %d goes unnoticed", i)
		}
		for bit := range 8 {
			flipped := slices.Clone(whole)
			flipped[i] ^= 1 << bit
			if _, err := AppendJSON(nil, flipped[:len(value)], flipped[len(value):]); err != nil && fault.KindOf(err) == fault.Internal {
				t.Errorf("a flip in byte %d: %v", i, err)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	noKeys := []byte{1, 0, 0}
	deep, overlapping := []byte{0}, []byte{0}
	for range maxDepth + 1 {
		deep = append([]byte{1<<2 | array, 1, 0, 0, byte(len(deep)), byte(len(deep) >> 8)}, deep...)
	}
	for range 45 { // each array has the next one twice
		overlapping = append([]byte{array, 2, 0, 0, byte(len(overlapping))}, overlapping...)
	}
	if _, err := AppendJSON(nil, deep, noKeys); fault.KindOf(err) != fault.Limit {
		t.Errorf("a deep value: %v", err)
	}
	if _, err := AppendJSON(nil, overlapping, noKeys); fault.KindOf(err) != fault.Corrupt {
		t.Errorf("overlapping values: %v", err)
	}
}

func TestUnshreddedScalarsAreEncodedAsByAnotherLibrary(t *testing.T) {
	instant := &types.Type{Kind: types.TimestampLTZ, Precision: 6}
	for _, c := range []struct {
		typ   *types.Type
		value types.Value
		write func(*other.Builder)
	}{
		{types.BooleanType, true, func(b *other.Builder) { b.Bool(true) }},
		{types.BigIntType, int64(-128), func(b *other.Builder) { b.Int8(-128) }},
		{types.BigIntType, int64(128), func(b *other.Builder) { b.Int16(128) }},
		{types.BigIntType, int64(1 << 31), func(b *other.Builder) { b.Int64(1 << 31) }},
		{types.FloatType, 0.5, func(b *other.Builder) { b.Float(0.5) }},
		{types.DoubleType, 0.1, func(b *other.Builder) { b.Double(0.1) }},
		{types.DecimalOf(18, 2), int64(-1e9), func(b *other.Builder) { b.Decimal8(-1e9, 2) }},
		{types.DecimalOf(38, 20), types.Widen(1), func(b *other.Builder) { b.Decimal16([16]byte{1}, 20) }},
		{types.DateType, int64(-1), func(b *other.Builder) { b.Date(-1) }},
		{instant, int64(7), func(b *other.Builder) { b.Timestamp(7) }},
		{types.TimestampOf(6), int64(7), func(b *other.Builder) { b.TimestampNTZ(7) }},
		{types.TimestampOf(9), int64(7), func(b *other.Builder) { b.TimestampNTZNanos(7) }},
		{types.BytesType, "ab", func(b *other.Builder) { b.Binary([]byte("ab")) }},
	} {
		want, metadata := build(t, c.write)
		shredded := types.RowOf(types.Field{Name: "metadata", Type: types.BytesType}, types.Field{Name: TypedValue, Type: c.typ})
		out := vector.New(types.VariantType)
		err := new(Unshredder).Unshred(out, vector.Of(shredded, nil, []types.Value{string(metadata), c.value}))
		if err != nil || !out.IsNull(0) || !bytes.Equal(out.Children[0].Bytes(1), want) {
			t.Errorf("%s %v: %v; the values are %x, want %x", c.typ, c.value, err, out.Children[0].Data, want)
		}
	}
}
