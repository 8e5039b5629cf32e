package cast

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// numbers converts between booleans, integers, floats and decimals. It reads a
// column as int64, Int128 or float64 and writes it from one of them, so that a
// few loops serve all pairs.
type numbers struct {
	from, to *types.Type
	shorts   []int64
	wides    []types.Int128
	floats   []float64
}

func numberConverter(from, to *types.Type) converter {
	n := &numbers{from: from, to: to}
	switch {
	case to.Kind == types.Boolean:
		return n.toBoolean
	case to.IsFloating():
		return n.toFloat
	case from.IsFloating() && to.IsInteger():
		return n.floatToInteger
	case from.IsFloating():
		return n.floatToDecimal
	case from.Layout() == types.Int128s:
		return n.fromWide
	case to.Layout() != types.Int128s:
		return n.shortToShort
	case from.Scale <= to.Scale && to.Scale-from.Scale <= types.MaxShortDecimal && from.Kind != types.Boolean &&
		holdsAll(from, to):
		return n.shortToWide
	}
	return n.fromWide
}

func (n *numbers) readShorts(src *vector.Vector) []int64 {
	if src.Type.Kind == types.Boolean {
		vector.Convert(vector.Resize(&n.shorts, src.Len), vector.Values[int8](src))
		return n.shorts
	}
	return src.Int64s(&n.shorts)
}

func (n *numbers) readWides(src *vector.Vector) []types.Int128 {
	if src.Type.Layout() == types.Int128s {
		return vector.Values[types.Int128](src)
	}
	wides := vector.Resize(&n.wides, src.Len)
	for i, short := range n.readShorts(src) {
		wides[i] = types.Widen(short)
	}
	return wides
}

func (n *numbers) readFloats(src *vector.Vector) []float64 {
	if src.Type.Kind == types.Double {
		return vector.Values[float64](src)
	}
	n.putFloats(vector.Resize(&n.floats, src.Len), src)
	return n.floats
}

// putFloats converts any number but a DOUBLE.
func (n *numbers) putFloats(dst []float64, src *vector.Vector) {
	const exactBits = 53
	switch {
	case src.Type.Kind == types.Float:
		vector.Convert(dst, vector.Values[float32](src))
	case src.Type.Layout() == types.Int128s:
		for i, unscaled := range vector.Values[types.Int128](src) {
			dst[i] = decimalToFloat(unscaled, src.Type.Scale)
		}
	case src.Type.Scale == 0:
		vector.Convert(dst, n.readShorts(src))
	default:
		unit := math.Pow10(src.Type.Scale)
		for i, unscaled := range vector.Values[int64](src) {
			dst[i] = float64(unscaled) / unit
			if uint64(unscaled+1<<exactBits) > 2<<exactBits {
				dst[i] = decimalToFloat(types.Widen(unscaled), src.Type.Scale)
			}
		}
	}
}

// decimalToFloat converts the whole part and the fraction of a long number
// apart, so that a whole number stays one.
func decimalToFloat(unscaled types.Int128, scale int) float64 {
	if types.Within(unscaled, types.Widen(1<<53)) {
		return float64(int64(unscaled.LowBits())) / math.Pow10(scale)
	}
	whole, fraction := types.Divide(unscaled, types.Pow10(scale))
	return wideToFloat(whole) + wideToFloat(fraction)/math.Pow10(scale)
}

func wideToFloat(n types.Int128) float64 {
	size := n.Abs()
	return math.Copysign(float64(uint64(size.HighBits()))*(1<<64)+float64(size.LowBits()), float64(n.HighBits()))
}

func (n *numbers) toBoolean(dst, src *vector.Vector, _ []bool) {
	out := vector.Extend[bool](dst, src.Len)
	for i, f := range n.readFloats(src) {
		out[i] = f != 0
	}
}

func (n *numbers) toFloat(dst, src *vector.Vector, ok []bool) {
	switch {
	case n.to.Kind == types.Double:
		n.putFloats(vector.Extend[float64](dst, src.Len), src)
	case n.from.IsInteger():
		vector.Convert(vector.Extend[float32](dst, src.Len), n.readShorts(src))
	default:
		out := vector.Extend[float32](dst, src.Len)
		for i, f := range n.readFloats(src) {
			out[i] = float32(f)
			ok[i] = math.IsInf(float64(out[i]), 0) == math.IsInf(f, 0)
		}
	}
}

func (n *numbers) floatToInteger(dst, src *vector.Vector, ok []bool) {
	floats := n.readFloats(src)
	shorts := vector.Resize(&n.shorts, src.Len)
	for i, f := range floats {
		shorts[i], ok[i] = int64(math.RoundToEven(f)), f >= -(1<<63) && f < 1<<63
	}
	putShorts(dst, shorts, ok)
}

func (n *numbers) floatToDecimal(dst, src *vector.Vector, ok []bool) {
	floats := n.readFloats(src)
	wides := vector.Resize(&n.wides, src.Len)
	unit := math.Pow10(n.to.Scale)
	for i, f := range floats {
		size := math.Round(math.Abs(f) * unit)
		high := math.Floor(size / (1 << 64))
		wides[i] = decimal128.New(int64(high), uint64(size-high*(1<<64)))
		ok[i] = size < math.Pow10(n.to.Precision)
		if f < 0 {
			wides[i] = wides[i].Negate()
		}
	}
	n.putWides(dst, wides, ok)
}

func (n *numbers) shortToShort(dst, src *vector.Vector, ok []bool) {
	values := n.readShorts(src)
	if change := n.to.Scale - n.from.Scale; change != 0 {
		scaled := vector.Resize(&n.shorts, src.Len)
		rescale(scaled, values, change, ok)
		values = scaled
	}
	putShorts(dst, values, ok)
}

// rescale multiplies by a power of ten, rounding if the power is negative.
func rescale(dst, src []int64, power int, ok []bool) {
	if power < 0 {
		unit := types.ShortPow10(-power)
		for i, value := range src {
			dst[i] = types.ShortDivideRounding(value, unit)
		}
		return
	}
	multiply(dst, src, types.ShortPow10(power), ok)
}

func multiply(dst, src []int64, unit int64, ok []bool) {
	least, most := math.MinInt64/unit, math.MaxInt64/unit
	for i, value := range src {
		dst[i] = value * unit
		if value < least || value > most {
			ok[i] = false
		}
	}
}

func (n *numbers) shortToWide(dst, src *vector.Vector, _ []bool) {
	out := vector.Extend[types.Int128](dst, src.Len)
	unit := types.ShortPow10(n.to.Scale - n.from.Scale)
	for i, value := range n.readShorts(src) {
		out[i] = types.Product(value, unit)
	}
}

func (n *numbers) fromWide(dst, src *vector.Vector, ok []bool) {
	values := n.readWides(src)
	scaled := vector.Resize(&n.wides, src.Len)
	change := n.to.Scale - n.from.Scale
	unit := types.Pow10(max(change, -change))
	for i, value := range values {
		if change < 0 {
			scaled[i] = types.DivideRounding(value, unit)
		} else {
			scaled[i], ok[i] = types.Multiply(value, unit)
		}
	}
	n.putWides(dst, scaled, ok)
}

// putWides stores values in an integer or decimal vector, if they fit.
func (n *numbers) putWides(dst *vector.Vector, values []types.Int128, ok []bool) {
	if dst.Type.Layout() == types.Int128s {
		out, limit := vector.Extend[types.Int128](dst, len(values)), types.Pow10(dst.Type.Precision)
		for i, value := range values {
			out[i], ok[i] = value, ok[i] && types.Within(value, limit)
		}
		return
	}
	shorts := vector.Resize(&n.shorts, len(values))
	for i, value := range values {
		short, fits := types.Narrow(value)
		shorts[i], ok[i] = short, ok[i] && fits
	}
	putShorts(dst, shorts, ok)
}

// putShorts stores values in a vector of any integer layout, if they fit.
func putShorts(dst *vector.Vector, values []int64, ok []bool) {
	most := int64(math.MaxInt64) >> (64 - 8*dst.Type.Layout().Width())
	least := -most - 1
	if dst.Type.Kind == types.Decimal {
		most = types.ShortPow10(dst.Type.Precision) - 1
		least = -most
	}
	switch dst.Type.Layout() {
	case types.Int8s:
		putBetween(vector.Extend[int8](dst, len(values)), values, least, most, ok)
	case types.Int16s:
		putBetween(vector.Extend[int16](dst, len(values)), values, least, most, ok)
	case types.Int32s:
		putBetween(vector.Extend[int32](dst, len(values)), values, least, most, ok)
	default:
		putBetween(vector.Extend[int64](dst, len(values)), values, least, most, ok)
	}
}

func putBetween[T vector.Number](dst []T, values []int64, least, most int64, ok []bool) {
	for i, value := range values {
		dst[i] = T(value)
		if value < least || value > most {
			ok[i] = false
		}
	}
}
