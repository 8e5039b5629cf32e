package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Fields returns the columns as the file itself declares them, all nullable. One that
// has no type here is Opaque.
func (f *File) Fields() []types.Field { return f.root.fields() }

func (n *node) fields() []types.Field {
	fields := make([]types.Field, len(n.children))
	for i, child := range n.children {
		fields[i] = types.Field{ID: i, Name: child.Name, Type: child.declaredType()}
		if child.isRepeated() {
			fields[i].Type = opaque("a repeated field outside a list")
		}
	}
	return fields
}

func opaque(name string) *types.Type { return &types.Type{Kind: types.Opaque, Spelling: name} }

// is reports whether n has one of the older annotations.
func (n *node) is(annotations ...deprecated.ConvertedType) bool {
	for _, annotation := range annotations {
		if n.ConvertedType.Valid && n.ConvertedType.V == annotation {
			return true
		}
	}
	return false
}

func (n *node) declaredType() *types.Type {
	if n.children == nil {
		return n.scalarType()
	}
	if _, isVariant := n.LogicalType.Value.(*format.VariantType); isVariant {
		return types.VariantType
	}
	repeated := n.children[0]
	if len(n.children) > 1 || !repeated.isRepeated() {
		return types.RowOf(n.fields()...)
	}
	_, isMap := n.LogicalType.Value.(*format.MapType)
	switch parts := repeated.children; {
	case (isMap || n.is(deprecated.Map, deprecated.MapKeyValue)) && len(parts) == 2:
		return types.MapOf(parts[0].declaredType(), parts[1].declaredType())
	case repeated.isElementOf(n):
		return types.ArrayOf(repeated.declaredType())
	default:
		return types.ArrayOf(parts[0].declaredType())
	}
}

// isElementOf reports the older form of a list, in which the element itself repeats.
func (n *node) isElementOf(list *node) bool {
	return len(n.children) != 1 || n.Name == "array" || n.Name == list.Name+"_tuple"
}

// integer returns the width and the sign that an INT32 or INT64 is declared with.
func (n *node) integer() (bits int, unsigned bool) {
	if logical, ok := n.LogicalType.Value.(*format.IntType); ok {
		return int(logical.BitWidth), !logical.IsSigned
	}
	unsigned = n.is(deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64)
	switch {
	case n.is(deprecated.Int8, deprecated.Uint8):
		return 8, unsigned
	case n.is(deprecated.Int16, deprecated.Uint16):
		return 16, unsigned
	case n.Type.V == format.Int32:
		return 32, unsigned
	}
	return 64, unsigned
}

func (n *node) scalarType() *types.Type {
	timestamp := func(kind types.Kind) *types.Type {
		return &types.Type{Kind: kind, Precision: map[int64]int{1e3: 3, 1e6: 6, 1e9: 9}[storedTicksPerSecond(n, 1e6)]}
	}
	switch logical := n.LogicalType.Value.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return types.StringType
	case *format.DateType:
		return types.DateType
	case *format.TimeType:
		return &types.Type{Kind: types.Time, Precision: 3}
	case *format.DecimalType:
		return decimalType(int(logical.Precision), int(logical.Scale))
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return timestamp(types.TimestampLTZ)
		}
		return timestamp(types.Timestamp)
	case *format.Float16Type:
		return opaque("FLOAT16")
	case *format.NullType:
		return types.IntType
	}
	switch physical := n.Type.V; {
	case n.is(deprecated.UTF8, deprecated.Enum, deprecated.Json):
		return types.StringType
	case n.is(deprecated.Date):
		return types.DateType
	case n.is(deprecated.TimeMillis, deprecated.TimeMicros):
		return &types.Type{Kind: types.Time, Precision: 3}
	case n.is(deprecated.Decimal):
		return decimalType(int(n.Precision.V), int(n.Scale.V))
	case n.is(deprecated.TimestampMillis, deprecated.TimestampMicros):
		return timestamp(types.TimestampLTZ)
	case physical == format.Int96:
		return timestamp(types.Timestamp)
	case physical == format.Boolean:
		return types.BooleanType
	case physical == format.Float:
		return types.FloatType
	case physical == format.Double:
		return types.DoubleType
	case physical != format.Int32 && physical != format.Int64:
		return types.BytesType
	}
	bits, unsigned := n.integer()
	if unsigned {
		bits *= 2
	}
	if t := map[int]*types.Type{8: types.TinyIntType, 16: types.SmallIntType, 32: types.IntType, 64: types.BigIntType}[bits]; t != nil {
		return t
	}
	return types.DecimalOf(20, 0)
}

func decimalType(precision, scale int) *types.Type {
	if precision < 1 || precision > types.MaxDecimalPrecision || scale < 0 || scale > precision {
		return opaque("a DECIMAL of more than 38 digits")
	}
	return types.DecimalOf(precision, scale)
}

// unsignedConversion widens integers whose top bit is no sign.
func unsignedConversion(n *node, t *types.Type) (conversion, bool) {
	switch bits, unsigned := n.integer(); {
	case unsigned && bits == 32 && t.Layout() == types.Int64s:
		return conversion{t, 4, func(dst, src []byte) error {
			out := vector.As[int64](dst)
			for i, value := range vector.As[uint32](src) {
				out[i] = int64(value)
			}
			return nil
		}}, n.Type.V == format.Int32
	case unsigned && bits == 64 && t.Layout() == types.Int128s:
		return conversion{t, 8, func(dst, src []byte) error {
			words := vector.As[uint64](dst)
			for i, value := range vector.As[uint64](src) {
				words[2*i], words[2*i+1] = value, 0
			}
			return nil
		}}, n.Type.V == format.Int64
	}
	return conversion{}, false
}
