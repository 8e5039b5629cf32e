package arrowconv

import (
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const millisPerDay = 86_400_000

// importFixed fills v from an array of fixed-width values.
func importFixed(v *vector.Vector, a arrow.Array) error {
	switch a := a.(type) {
	case *array.Boolean:
		return fill(v, a, func(i int) (bool, bool) { return a.Value(i), true })
	case *array.Uint8:
		return fill(v, a, func(i int) (int16, bool) { return int16(a.Value(i)), true })
	case *array.Uint16:
		return fill(v, a, func(i int) (int32, bool) { return int32(a.Value(i)), true })
	case *array.Uint32:
		return fill(v, a, func(i int) (int64, bool) { return int64(a.Value(i)), true })
	case *array.Uint64:
		return fill(v, a, func(i int) (types.Int128, bool) { return decimal128.FromU64(a.Value(i)), true })
	case *array.Float16:
		return fill(v, a, func(i int) (float32, bool) { return halfToFloat(a.Value(i).Uint16()), true })
	case *array.Decimal32:
		return fillDecimal(v, a, func(i int) *big.Int { return big.NewInt(int64(a.Value(i))) })
	case *array.Decimal64:
		return fillDecimal(v, a, func(i int) *big.Int { return big.NewInt(int64(a.Value(i))) })
	case *array.Decimal128:
		if int(a.DataType().(arrow.DecimalType).GetScale()) == v.Type.Scale {
			return fillUnscaled(v, a)
		}
		return fillDecimal(v, a, func(i int) *big.Int { return a.Value(i).BigInt() })
	case *array.Decimal256:
		return fillDecimal(v, a, func(i int) *big.Int { return a.Value(i).BigInt() })
	case *array.Date64:
		return fill(v, a, func(i int) (int32, bool) {
			days, _ := types.FloorDivMod(int64(a.Value(i)), millisPerDay)
			return int32(days), days == int64(int32(days))
		})
	case *array.Time32:
		return fillTime(v, a, func(i int) int64 { return int64(a.Value(i)) })
	case *array.Time64:
		return fillTime(v, a, func(i int) int64 { return int64(a.Value(i)) })
	case *array.Duration:
		nanos := int64(a.DataType().(*arrow.DurationType).Unit.Multiplier())
		return fill(v, a, func(i int) (int64, bool) {
			n := int64(a.Value(i))
			return n * nanos, n*nanos/nanos == n
		})
	case *array.Timestamp:
		if a.DataType().(*arrow.TimestampType).Unit == arrow.Second {
			return fill(v, a, func(i int) (int64, bool) { return v.Type.Ticks(int64(a.Value(i)), 0) })
		}
	}
	// The rest lie in Arrow as they do in a vector.
	if width, data := v.Type.Layout().Width(), a.Data(); a.Len() > 0 {
		v.Data = slices.Clip(slices.Clip(data.Buffers()[1].Bytes())[data.Offset()*width:][:a.Len()*width])
	}
	importValidity(v, a)
	return nil
}

// fill converts each value that is not NULL; convert reports whether it fits.
func fill[T vector.Fixed](v *vector.Vector, a arrow.Array, convert func(int) (T, bool)) error {
	values := vector.Extend[T](v, a.Len())
	clear(values)
	importValidity(v, a)
	for i := range values {
		if v.IsNull(i) {
			continue
		}
		var fits bool
		if values[i], fits = convert(i); !fits {
			return &badValue{i, "the value is out of range for " + v.Type.Name()}
		}
	}
	return nil
}

// fillUnscaled takes decimals that have v's scale already.
func fillUnscaled(v *vector.Vector, a *array.Decimal128) error {
	values, above := a.Values(), decimal128.GetScaleMultiplier(v.Type.Precision)
	below := above.Negate()
	if !isShortDecimal(v.Type) {
		return fill(v, a, func(i int) (types.Int128, bool) { return values[i], below.Less(values[i]) && values[i].Less(above) })
	}
	limit := int64(above.LowBits())
	return fill(v, a, func(i int) (int64, bool) {
		n := int64(values[i].LowBits())
		return n, values[i].HighBits() == n>>63 && -limit < n && n < limit
	})
}

func fillDecimal(v *vector.Vector, a arrow.Array, unscaledAt func(int) *big.Int) error {
	factor := powerOfTen(v.Type.Scale - int(a.DataType().(arrow.DecimalType).GetScale()))
	limit := powerOfTen(v.Type.Precision)
	convert := func(i int) (types.Int128, bool) {
		n := unscaledAt(i)
		if n.Mul(n, factor).CmpAbs(limit) >= 0 {
			return types.Int128{}, false
		}
		return decimal128.FromBigInt(n), true
	}
	if !isShortDecimal(v.Type) {
		return fill(v, a, convert)
	}
	return fill(v, a, func(i int) (int64, bool) {
		n, fits := convert(i)
		return int64(n.LowBits()), fits
	})
}

func powerOfTen(n int) *big.Int { return decimal128.GetScaleMultiplier(n).BigInt() }

// fillTime keeps milliseconds, which is all that Paimon stores of a TIME.
func fillTime(v *vector.Vector, a arrow.Array, ticksAt func(int) int64) error {
	nanosPerTick := int64(a.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier())
	return fill(v, a, func(i int) (int32, bool) {
		ticks := ticksAt(i)
		return int32(ticks * nanosPerTick / 1e6), ticks >= 0 && ticks < millisPerDay*1e6/nanosPerTick
	})
}

// halfToFloat is exact for subnormal numbers, which arrow-go gets wrong.
func halfToFloat(half uint16) float32 {
	sign := uint32(half&0x8000) << 16
	magnitude := uint32(half&0x7fff) << 13
	if half&0x7c00 == 0x7c00 { // infinite or NaN
		return math.Float32frombits(sign | 0x7f800000 | magnitude)
	}
	return math.Float32frombits(sign | math.Float32bits(math.Float32frombits(magnitude)*0x1p112))
}
