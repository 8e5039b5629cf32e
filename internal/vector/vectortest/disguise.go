package vectortest

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Disguise returns the values of v in one of the other forms that a kernel must
// take: with other values in the slots of NULLs, as a slice of a longer vector,
// and, for strings, with a dictionary that has entries no row uses.
func Disguise(r *rand.Rand, v *vector.Vector) *vector.Vector {
	before := r.IntN(2) * r.IntN(12)
	long := vector.New(v.Type)
	for i := -before; i < v.Len+3; i++ {
		if i < 0 || i >= v.Len || v.IsNull(i) {
			long.AppendValue(Value(r, v.Type.WithNotNull(true), 0))
		} else {
			long.AppendRange(v, i, i+1)
		}
	}
	if v.Type.Layout() == types.Strings && r.IntN(2) == 0 {
		long = withDictionary(long)
	}
	disguised := long.Slice(before, before+v.Len)
	disguised.Valid = slices.Clone(v.Valid)
	return disguised
}

func withDictionary(v *vector.Vector) *vector.Vector {
	coded := &vector.Vector{Type: v.Type, Dict: vector.New(v.Type)}
	known := map[string]int32{}
	for i := range v.Len {
		code, ok := known[string(v.Bytes(i))]
		if !ok {
			code = int32(len(known))
			known[string(v.Bytes(i))] = code
			coded.Dict.AppendBytes(v.Bytes(i))
		}
		vector.Extend[int32](coded, 1)[0] = code
	}
	return coded
}

// Column returns random values of one type, disguised.
func Column(r *rand.Rand, t *types.Type, rows int) *vector.Vector {
	return Disguise(r, Batch(r, []types.Field{{Type: t}}, rows).Columns[0])
}

// Same reports whether two values are identical, NaNs and the signs of zeros included.
func Same(a, b types.Value) bool { return fmt.Sprintf("%#v", a) == fmt.Sprintf("%#v", b) }

// Rat returns the exact value of an integer or a decimal.
func Rat(t *types.Type, v types.Value) *big.Rat {
	if short, ok := v.(int64); ok {
		v = decimal128.FromI64(short)
	}
	return new(big.Rat).SetFrac(v.(types.Int128).BigInt(), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil))
}

// Exact returns n as a value of an integer or decimal type, with a half rounded
// away from zero, or nil if it does not fit.
func Exact(t *types.Type, n *big.Rat) types.Value {
	unscaled, _ := new(big.Int).SetString(strings.Replace(n.FloatString(t.Scale), ".", "", 1), 10)
	switch bits := 8 * t.Layout().Width(); {
	case t.IsInteger() && (!unscaled.IsInt64() || unscaled.Int64()<<(64-bits)>>(64-bits) != unscaled.Int64()),
		t.Kind == types.Decimal && len(new(big.Int).Abs(unscaled).String()) > t.Precision:
		return nil
	case bits > 64:
		return decimal128.FromBigInt(unscaled)
	}
	return unscaled.Int64()
}
