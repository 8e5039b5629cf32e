package types

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

func randomWide(r *rand.Rand) Int128 {
	n := new(big.Int).Lsh(big.NewInt(r.Int64()), 64)
	n.Or(n, new(big.Int).SetUint64(r.Uint64())).Rsh(n, r.UintN(128))
	if r.IntN(2) == 0 {
		n.Neg(n)
	}
	return decimal128.FromBigInt(n)
}

func TestWideArithmeticAgreesWithBigInt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 30_000 {
		a, b := randomWide(r), randomWide(r)
		x, y := a.BigInt(), b.BigInt()
		check := func(what string, got Int128, want *big.Int) {
			if got.BigInt().Cmp(want) != 0 {
				t.Fatalf("%s of %s and %s is %s, want %s", what, x, y, got.BigInt(), want)
			}
		}
		want := new(big.Int).Mul(x, y)
		if got, ok := Multiply(a, b); ok != (want.BitLen() <= 127) {
			t.Fatalf("%s * %s: fits is %t", x, y, ok)
		} else if ok {
			check("Multiply", got, want)
		}
		shortA, okA := Narrow(a)
		shortB, okB := Narrow(b)
		if okA != x.IsInt64() || Compare(a, b) != x.Cmp(y) || Within(a, b.Abs()) != (x.CmpAbs(y) < 0) {
			t.Fatalf("%s and %s compare wrongly", x, y)
		}
		if okA && okB {
			check("Product", Product(shortA, shortB), want)
		}
		if y.Sign() != 0 {
			quotient, remainder := Divide(a, b)
			check("quotient", quotient, new(big.Int).Quo(x, y))
			check("remainder", remainder, new(big.Int).Rem(x, y))
		}
		if y.Sign() > 0 {
			want.SetString(new(big.Rat).SetFrac(x, y).FloatString(0), 10)
			check("DivideRounding", DivideRounding(a, b), want)
			if okA && okB {
				check("ShortDivideRounding", Widen(ShortDivideRounding(shortA, shortB)), want)
			}
		}
		encoded := Int128ToBigEndian(a)
		decoded, _ := Int128FromBigEndian(encoded[15-x.BitLen()/8:])
		check("the shortest bytes", decoded, x)
	}
}

func TestInt128FromLongBytes(t *testing.T) {
	ones := bytes.Repeat([]byte{0xff}, 16)
	if n, ok := Int128FromBigEndian(append([]byte{0xff}, ones...)); !ok || n != Widen(-1) {
		t.Errorf("17 bytes of ones give %v, %t", n, ok)
	}
	if _, ok := Int128FromBigEndian(append([]byte{0}, ones...)); ok {
		t.Error("2^128 - 1 fits")
	}
}

func TestCompareFloats(t *testing.T) {
	ascending := []float64{math.Inf(-1), -1, 0, 1, math.Inf(1), math.NaN()}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := Compare(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%v and %v give %d", a, b, got)
			}
		}
	}
	if Compare(math.Copysign(0, -1), 0.0) != 0 {
		t.Error("the zeros differ")
	}
}

func TestTicks(t *testing.T) {
	moment := time.Date(1969, 12, 31, 23, 59, 59, 123456789, time.UTC)
	for precision, want := range map[int]int64{3: moment.UnixMilli(), 6: moment.UnixMicro(), 9: moment.UnixNano()} {
		typ := TimestampOf(precision)
		got, ok := typ.Ticks(moment.Unix(), int64(moment.Nanosecond()))
		if !ok || got != want || !typ.ToTime(got).Equal(moment.Truncate(time.Second/time.Duration(typ.TicksPerSecond()))) {
			t.Errorf("%s: got %d, %t; want %d", typ, got, ok, want)
		}
	}
	last := time.Unix(0, math.MaxInt64)
	for extra, want := range []bool{true, false} {
		if _, ok := TimestampOf(9).Ticks(last.Unix(), int64(last.Nanosecond()+extra)); ok != want {
			t.Errorf("%d ns past the last tick: fits is %t", extra, ok)
		}
	}
}

func TestSpellings(t *testing.T) {
	row := RowOf(Field{Name: "a`b", Type: IntType.WithNotNull(true)})
	for _, c := range []struct {
		typ           *Type
		value         Value
		name, literal string
	}{
		{DecimalOf(5, 3), int64(-5), "DECIMAL(5, 3)", "-0.005"},
		{DecimalOf(38, 0), Pow10(20), "DECIMAL(38, 0)", "100000000000000000000"},
		{FloatType, float64(float32(0.1)), "FLOAT", "0.1"},
		{DoubleType, 1e16, "DOUBLE", "1e+16"},
		{StringType, "it's", "STRING", "'it''s'"},
		{&Type{Kind: Binary, Length: 3}, "a\x00'", "BINARY(3)", `'a\x00\x27'`},
		{DateType, int64(-1), "DATE", "'1969-12-31'"},
		{&Type{Kind: TimestampLTZ, Precision: 3}, int64(-500), "TIMESTAMP(3) WITH LOCAL TIME ZONE", "'1969-12-31 23:59:59.5+00'"},
		{ArrayOf(row), []Value{[]Value{int64(1)}, nil}, "ARRAY<ROW<`a``b` INT NOT NULL>>", "[{'a`b': 1}, NULL]"},
		{MapOf(StringType, BooleanType), []Value{[]Value{"k", true}}, "MAP<STRING, BOOLEAN>", "{k=true}"},
	} {
		if name, literal := c.typ.String(), Literal(c.typ, c.value); name != c.name || literal != c.literal {
			t.Errorf("got %s of %s, want %s of %s", literal, name, c.literal, c.name)
		}
	}
}

func TestEqualIgnoresOnlyNullabilityAndIDs(t *testing.T) {
	row := func(id int, name string, t *Type) *Type { return RowOf(Field{ID: id, Name: name, Type: t}) }
	base := row(1, "a", DecimalOf(5, 2))
	if !base.Equal(row(2, "a", DecimalOf(5, 2).WithNotNull(true))) ||
		base.Equal(row(1, "b", DecimalOf(5, 2))) || base.Equal(row(1, "a", DecimalOf(5, 1))) {
		t.Error("Equal is wrong")
	}
}
