package parquet

import (
	"bytes"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// boundLength is how many characters or bytes of a string a bound keeps.
const boundLength = 64

// valueRange bounds some values. Without bounds there are no values, or, if
// unknown is set, values that cannot be bounded.
type valueRange struct {
	min, max types.Value
	unknown  bool
}

func (r *valueRange) include(other valueRange) {
	switch {
	case r.unknown || other.unknown:
		*r = valueRange{unknown: true}
	case r.min == nil:
		*r = other
	case other.min != nil:
		r.min, r.max = extremeOf(r.min, other.min, -1), extremeOf(r.max, other.max, 1)
	}
}

// extremeOf returns the value that lies further in the direction of sign. It
// tells the two zeros apart, as Java does.
func extremeOf(a, b types.Value, sign int) types.Value {
	order := types.Compare(b, a) * sign
	if zero, isFloat := b.(float64); order > 0 || order == 0 && isFloat && math.Signbit(zero) == (sign < 0) {
		return b
	}
	return a
}

// rangeOfValues returns the exact bounds of v, which has no NULLs. Readers
// disagree on where NaN sorts, so one makes the bounds unknown.
func rangeOfValues(v *vector.Vector) valueRange {
	if v.Len == 0 {
		return valueRange{}
	}
	switch v.Type.Layout() {
	case types.Bools:
		flags := vector.Values[bool](v)
		return valueRange{min: !slices.Contains(flags, false), max: slices.Contains(flags, true)}
	case types.Int8s:
		return rangeOfNumbers[int8, int64](v)
	case types.Int16s:
		return rangeOfNumbers[int16, int64](v)
	case types.Int32s:
		return rangeOfNumbers[int32, int64](v)
	case types.Int64s:
		return rangeOfNumbers[int64, int64](v)
	case types.Float32s:
		return rangeOfNumbers[float32, float64](v)
	case types.Float64s:
		return rangeOfNumbers[float64, float64](v)
	case types.Int128s:
		values := vector.Values[types.Int128](v)
		return valueRange{min: slices.MinFunc(values, types.Int128.Cmp), max: slices.MaxFunc(values, types.Int128.Cmp)}
	}
	return rangeOfStrings(v)
}

func rangeOfNumbers[T vector.Number, Wide int64 | float64](v *vector.Vector) valueRange {
	values := vector.Values[T](v)
	low, high := values[0], values[0]
	for _, n := range values {
		if n > low && n < high {
			continue // spares most values min and max, which are slow on floats
		}
		low, high = min(low, n), max(high, n)
	}
	if math.IsNaN(float64(low)) {
		return valueRange{unknown: true}
	}
	return valueRange{min: Wide(low), max: Wide(high)}
}

func rangeOfStrings(v *vector.Vector) valueRange {
	low := v.Bytes(0)
	high, lowWord := low, vector.KeyWord(low, 0)
	highWord := lowWord
	for i, from := range v.Offsets[:v.Len] {
		value := v.Data[from:v.Offsets[i+1]]
		// The first eight bytes decide for most values.
		word := vector.KeyWord(v.Data, int(from)) &^ (math.MaxUint64 >> (8 * min(len(value), 8)))
		if word < lowWord || word == lowWord && bytes.Compare(value, low) < 0 {
			low, lowWord = value, word
		}
		if word > highWord || word == highWord && bytes.Compare(value, high) > 0 {
			high, highWord = value, word
		}
	}
	return valueRange{min: string(low), max: string(high)}
}

// storedBounds widens exact bounds to those that the file holds.
func (c *chunkWriter) storedBounds(r valueRange) valueRange {
	if r.min == nil && c.physical != format.Int96 {
		return r
	}
	r.min, r.max = types.StoredBounds(c.valueType, r.min, r.max, boundLength)
	if r.max == nil || c.physical == format.Int96 { // INT96 has no agreed order
		return valueRange{unknown: true}
	}
	return r
}

// encodeBound spells a bound as PLAIN does, but for a string's length.
func (c *chunkWriter) encodeBound(bound types.Value) []byte {
	if text, isString := bound.(string); isString || bound == nil {
		return append([]byte{}, text...) // thrift leaves out nil
	}
	return c.plain(vector.Of(c.valueType, bound), new([]byte))
}

func (c *chunkWriter) chunkStatistics() (stats format.Statistics) {
	var all valueRange
	for _, p := range c.pages {
		all.include(p.bounds)
		stats.NullCount += p.nulls
	}
	if all.min != nil {
		stats.MinValue, stats.MaxValue = c.encodeBound(all.min), c.encodeBound(all.max)
	}
	return stats
}

// boundsIndex returns the column index, or nil if a page's bounds are unknown.
func (c *chunkWriter) boundsIndex() *format.ColumnIndex {
	index := &format.ColumnIndex{BoundaryOrder: format.Ascending}
	var last valueRange
	for _, p := range c.pages {
		r := p.bounds
		if r.unknown {
			return nil
		}
		index.NullPages, index.NullCounts = append(index.NullPages, r.min == nil), append(index.NullCounts, p.nulls)
		index.MinValues = append(index.MinValues, c.encodeBound(r.min))
		index.MaxValues = append(index.MaxValues, c.encodeBound(r.max))
		if r.min == nil {
			continue
		}
		if last.min != nil && (types.Compare(r.min, last.min) < 0 || types.Compare(r.max, last.max) < 0) {
			index.BoundaryOrder = format.Unordered
		}
		last = r
	}
	return index
}
