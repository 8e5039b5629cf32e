package cast_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// The cases whose answers come from DuckDB are SQL, in package expr's testdata.

var exactTypes = []*types.Type{
	types.TinyIntType, types.SmallIntType, types.IntType, types.BigIntType, types.DecimalOf(2, 0), types.DecimalOf(4, 4),
	types.DecimalOf(9, 2), types.DecimalOf(18, 0), types.DecimalOf(18, 17), types.DecimalOf(19, 0),
	types.DecimalOf(25, 3), types.DecimalOf(38, 0), types.DecimalOf(38, 30),
}

// check holds CAST and TRY_CAST of src to a model that gives nil for a failure.
func check(t *testing.T, src *vector.Vector, to *types.Type, model func(i int) types.Value) {
	t.Helper()
	try, err := cast.LookupTry(src.Type, to)
	if err != nil {
		t.Fatal(err)
	}
	got, err := try(src)
	if err != nil {
		t.Fatal(err)
	}
	fails := false
	for i := range src.Len {
		var want types.Value
		if !src.IsNull(i) {
			want = model(i)
			fails = fails || want == nil
		}
		if !vectortest.Same(got.Value(i), want) {
			t.Fatalf("%s (%s) as %s is %v, want %v", types.Literal(src.Type, src.Value(i)), src.Type, to, got.Value(i), want)
		}
	}
	plain, _ := cast.Lookup(src.Type, to)
	if _, err := plain(src); fails != (fault.KindOf(err) == fault.Invalid) {
		t.Fatalf("%s as %s: got %v, but failing should be %t", src.Type, to, err, fails)
	}
}

func asText(v *vector.Vector, spell func(types.Value) string) *vector.Vector {
	texts := vector.New(types.StringType)
	for i := range v.Len {
		if v.IsNull(i) {
			texts.AppendNulls(1)
		} else {
			texts.AppendValue(spell(v.Value(i)))
		}
	}
	return texts
}

func TestExactNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, from := range exactTypes {
		for _, to := range exactTypes {
			for range 12 {
				src := vectortest.Column(r, from, 1+r.IntN(20))
				model := func(i int) types.Value { return vectortest.Exact(to, vectortest.Rat(from, src.Value(i))) }
				check(t, src, to, model)
				texts := asText(src, func(v types.Value) string { return vectortest.Rat(from, v).FloatString(from.Scale) })
				check(t, vectortest.Disguise(r, texts), to, model)
				check(t, src, types.StringType, texts.Value)
			}
		}
	}
}

func TestFloats(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, exact := range exactTypes {
		for range 500 {
			value := vectortest.Value(r, exact, 0)
			want, _ := vectortest.Rat(exact, value).Float64()
			got, err := cast.Value(value, exact, types.DoubleType)
			if err != nil || math.Abs(got.(float64)-want) > math.Abs(want)*0x1p-51 {
				t.Fatalf("%s as DOUBLE is %v, %v", types.Format(exact, value), got, err)
			}
		}
		for range 10 * types.Bit(exact.IsInteger()) {
			src := vectortest.Column(r, types.DoubleType, 50)
			check(t, src, exact, func(i int) types.Value {
				if whole := new(big.Rat).SetFloat64(math.RoundToEven(src.Value(i).(float64))); whole != nil {
					return vectortest.Exact(exact, whole)
				}
				return nil
			})
		}
	}
}

func TestTextKeepsEveryValue(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for _, typ := range vectortest.Scalars {
		format, _ := cast.Lookup(typ, types.StringType)
		for range 10 {
			src := vectortest.Column(r, typ, 100)
			texts, err := format(src)
			if err != nil {
				t.Fatal(err)
			}
			check(t, vectortest.Disguise(r, texts), typ, src.Value)
		}
	}
}

func TestTimestamps(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	seconds := func(t *types.Type, v types.Value) *big.Rat { return big.NewRat(v.(int64), t.TicksPerSecond()) }
	for _, from := range []*types.Type{types.TimestampOf(3), types.TimestampOf(6), types.TimestampOf(9)} {
		for precision := range 10 {
			src, to := vectortest.Column(r, from, 100), &types.Type{Kind: types.TimestampLTZ, Precision: precision}
			check(t, src, to, func(i int) types.Value {
				rounded, _ := new(big.Rat).SetString(seconds(from, src.Value(i)).FloatString(precision))
				return vectortest.Exact(types.BigIntType, rounded.Mul(rounded, big.NewRat(to.TicksPerSecond(), 1)))
			})
			check(t, src, types.DateType, func(i int) types.Value {
				return from.ToTime(src.Int(i)).Truncate(24*time.Hour).Unix() / 86400
			})
		}
	}
}

func TestElementsThatNoRowShowsDoNotFail(t *testing.T) {
	type list = []types.Value
	nest := func(t *types.Type) *types.Type { return types.ArrayOf(types.RowOf(types.Field{Name: "x", Type: t})) }
	src := vector.Of(nest(types.StringType), list{list{"outside"}}, list{list{"1"}, nil}, list{list{"hidden"}}, list{})
	src.Valid = []bool{true, true, false, true}
	want := vector.Of(nest(types.IntType), list{list{int64(1)}, nil}, nil, list{})
	check(t, src.Slice(1, 4), want.Type, want.Value)
}

func TestCommon(t *testing.T) {
	zoned := &types.Type{Kind: types.TimestampLTZ, Precision: 3}
	for _, c := range []struct {
		a, b *types.Type
		want string
	}{
		{types.TinyIntType, types.IntType.WithNotNull(true), "INT"},
		{types.BigIntType, types.DecimalOf(5, 2), "DECIMAL(21, 2)"},
		{types.DecimalOf(38, 0), types.DecimalOf(5, 2), "DECIMAL(38, 2)"},
		{types.BigIntType, types.FloatType, "FLOAT"},
		{types.DecimalOf(5, 2), types.DoubleType, "DOUBLE"},
		{types.NullType, types.DateType, "DATE"},
		{types.DateType, types.TimestampOf(3), "TIMESTAMP(3)"},
		{types.TimestampOf(9), zoned, "TIMESTAMP(9) WITH LOCAL TIME ZONE"},
		{&types.Type{Kind: types.Char, Length: 2}, &types.Type{Kind: types.VarChar, Length: 1}, "STRING"},
		{types.ArrayOf(types.IntType), types.ArrayOf(types.DoubleType), "ARRAY<DOUBLE>"},
		{types.IntType, types.StringType, "<nil>"},
		{types.IntType, types.DateType, "<nil>"},
		{types.ArrayOf(types.IntType), types.ArrayOf(types.DateType), "<nil>"},
	} {
		for _, pair := range [][2]*types.Type{{c.a, c.b}, {c.b, c.a}} {
			if got, _ := cast.Common(pair[0], pair[1]); fmt.Sprint(got) != c.want {
				t.Errorf("%s and %s: got %v, want %s", pair[0], pair[1], got, c.want)
			}
		}
	}
}
