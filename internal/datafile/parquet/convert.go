package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// julianEpoch is the Julian day of 1970-01-01, from which INT96 counts.
const julianEpoch = 2440588

// conversion turns a leaf's PLAIN values into a type's layout. Writers choose
// different physical types for one Paimon type, so the file decides.
type conversion struct {
	to    *types.Type
	width int // of a stored value; 0 for byte arrays
	// apply converts all of src, which is followed by padding. It is nil if the bytes are the same.
	apply func(dst, src []byte) error
}

func newConversion(n *node, t *types.Type) (conversion, error) {
	if c, ok := unsignedConversion(n, t); ok {
		return c, nil
	}
	c := conversion{to: t}
	layout := t.Layout()
	switch physical := n.Type.V; {
	case n.children != nil:
	case physical == format.Boolean && t.Kind == types.Boolean:
		c.width = 1
		return c, nil
	case physical == format.Float && t.Kind == types.Float, physical == format.Double && t.Kind == types.Double:
		c.width = layout.Width()
		return c, nil
	case physical == format.Float && t.Kind == types.Double:
		return conversion{t, 4, convertNumbers[float64, float32]}, nil
	case (physical == format.ByteArray || physical == format.FixedLenByteArray) && layout == types.Strings:
		return c, nil
	case physical == format.ByteArray && t.Kind == types.Decimal:
		return conversion{t, 16, convertBigEndian(16, layout)}, nil // see widenDecimals
	case physical == format.FixedLenByteArray && t.Kind == types.Decimal && n.TypeLength.V > 0:
		return conversion{t, int(n.TypeLength.V), convertBigEndian(int(n.TypeLength.V), layout)}, nil
	case physical == format.Int96 && t.IsTimestamp():
		return conversion{t, 12, convertInt96(t)}, nil
	case physical == format.Int64 && t.IsTimestamp():
		return conversion{t, 8, convertTicks(storedTicksPerSecond(n, t.TicksPerSecond()), t)}, nil
	case physical == format.Int64 && t.Kind == types.Time:
		return conversion{t, 8, convertTime(storedTicksPerSecond(n, 1e6) / 1e3)}, nil
	case physical == format.Int32 && (layout.IsInt() || layout == types.Int128s):
		return conversion{t, 4, convertIntegers[int32](layout, types.Int32s)}, nil
	case physical == format.Int64 && (layout == types.Int64s || layout == types.Int128s):
		return conversion{t, 8, convertIntegers[int64](layout, types.Int64s)}, nil
	}
	return c, mismatch(n, t)
}

func mismatch(n *node, t *types.Type) error {
	stored := "group"
	if n.children == nil {
		stored = n.Type.V.String()
	}
	return fault.Unsupportedf("reading Parquet %s %q as %s", stored, n.Name, t.Name())
}

func storedTicksPerSecond(n *node, otherwise int64) int64 {
	var unit format.TimeUnitValue
	switch logical := n.LogicalType.Value.(type) {
	case *format.TimestampType:
		unit = logical.Unit.Value
	case *format.TimeType:
		unit = logical.Unit.Value
	}
	switch {
	case unit != nil:
		return 1e9 / unit.Duration().Nanoseconds()
	case n.ConvertedType.V == deprecated.TimestampMillis:
		return 1e3
	case n.ConvertedType.V == deprecated.TimestampMicros:
		return 1e6
	}
	return otherwise
}

func convertNumbers[To, From vector.Number](dst, src []byte) error {
	vector.Convert(vector.As[To](dst), vector.As[From](src))
	return nil
}

func convertIntegers[From int32 | int64](to, from types.Layout) func(dst, src []byte) error {
	switch to {
	case from:
		return nil
	case types.Int8s:
		return convertNumbers[int8, From]
	case types.Int16s:
		return convertNumbers[int16, From]
	case types.Int64s:
		return convertNumbers[int64, From]
	}
	return func(dst, src []byte) error {
		words := vector.As[int64](dst)
		for i, n := range vector.As[From](src) {
			words[2*i], words[2*i+1] = int64(n), int64(n)>>63
		}
		return nil
	}
}

var errDecimalRange = fault.Corruptf("a decimal is too large for its type")

func convertBigEndian(width int, to types.Layout) func(dst, src []byte) error {
	if width <= 8 && to == types.Int64s {
		return func(dst, src []byte) error {
			out, padded, shift := vector.As[int64](dst), src[:cap(src)], uint(64-8*width)&63
			for i := range out {
				out[i] = int64(binary.BigEndian.Uint64(padded[i*width:])) >> shift
			}
			return nil
		}
	}
	return func(dst, src []byte) error {
		for i := range len(src) / width {
			n, fits := types.Int128FromBigEndian(src[i*width : (i+1)*width])
			if !fits || to == types.Int64s && n.HighBits() != int64(n.LowBits())>>63 {
				return errDecimalRange
			}
			if to == types.Int64s {
				vector.As[uint64](dst)[i] = n.LowBits()
			} else {
				vector.As[types.Int128](dst)[i] = n
			}
		}
		return nil
	}
}

func convertInt96(t *types.Type) func(dst, src []byte) error {
	return func(dst, src []byte) error {
		out := vector.As[int64](dst)
		for i := range out {
			nanos := int64(binary.LittleEndian.Uint64(src[12*i:]))
			day := int64(int32(binary.LittleEndian.Uint32(src[12*i+8:])))
			var fits bool
			if out[i], fits = t.Ticks((day-julianEpoch)*86400, nanos); !fits {
				return datafile.TimestampRange(t)
			}
		}
		return nil
	}
}

func convertTicks(perSecond int64, t *types.Type) func(dst, src []byte) error {
	if perSecond == t.TicksPerSecond() {
		return nil
	}
	return func(dst, src []byte) error {
		out := vector.As[int64](dst)
		for i, ticks := range vector.As[int64](src) {
			seconds, rest := types.FloorDivMod(ticks, perSecond)
			var fits bool
			if out[i], fits = t.Ticks(seconds, rest*(1e9/perSecond)); !fits {
				return datafile.TimestampRange(t)
			}
		}
		return nil
	}
}

func convertTime(perMilli int64) func(dst, src []byte) error {
	return func(dst, src []byte) error {
		out := vector.As[int32](dst)
		for i, ticks := range vector.As[int64](src) {
			out[i] = int32(ticks / perMilli)
		}
		return nil
	}
}
