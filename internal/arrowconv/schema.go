package arrowconv

import (
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flightd/flightd/internal/types"
)

// A bare NULL goes as a boolean, whose layout it has. An opaque type appears
// only in listings.
var plainTypes = map[types.Kind]arrow.DataType{
	types.Null:      arrow.FixedWidthTypes.Boolean,
	types.Boolean:   arrow.FixedWidthTypes.Boolean,
	types.TinyInt:   arrow.PrimitiveTypes.Int8,
	types.SmallInt:  arrow.PrimitiveTypes.Int16,
	types.Int:       arrow.PrimitiveTypes.Int32,
	types.BigInt:    arrow.PrimitiveTypes.Int64,
	types.Float:     arrow.PrimitiveTypes.Float32,
	types.Double:    arrow.PrimitiveTypes.Float64,
	types.Char:      arrow.BinaryTypes.String,
	types.VarChar:   arrow.BinaryTypes.String,
	types.Binary:    arrow.BinaryTypes.Binary,
	types.VarBinary: arrow.BinaryTypes.Binary,
	types.Date:      arrow.FixedWidthTypes.Date32,
	types.Time:      arrow.FixedWidthTypes.Time32ms,
	types.Blob:      arrow.BinaryTypes.LargeBinary,
	types.Opaque:    arrow.BinaryTypes.Binary,
}

var timestampUnits = map[int64]arrow.TimeUnit{1e3: arrow.Millisecond, 1e6: arrow.Microsecond, 1e9: arrow.Nanosecond}

// Field returns the Arrow field in which an Encoder sends values of a type.
func Field(name string, t *types.Type) arrow.Field {
	return arrow.Field{Name: name, Type: dataType(t), Nullable: !t.NotNull}
}

func dataType(t *types.Type) arrow.DataType {
	switch t.Kind {
	case types.Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case types.Timestamp:
		return &arrow.TimestampType{Unit: timestampUnits[t.TicksPerSecond()]}
	case types.TimestampLTZ:
		return &arrow.TimestampType{Unit: timestampUnits[t.TicksPerSecond()], TimeZone: "UTC"}
	case types.Array:
		if t.IsVector() {
			return arrow.FixedSizeListOfField(int32(t.Length), Field("item", t.Fields[0].Type))
		}
		return arrow.ListOfField(Field("item", t.Fields[0].Type))
	case types.Map, types.Multiset:
		return arrow.MapOfFields(Field("key", t.Fields[0].Type.WithNotNull(true)), Field("value", t.Fields[1].Type))
	case types.Row:
		fields := make([]arrow.Field, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = Field(f.Name, f.Type)
		}
		return arrow.StructOf(fields...)
	}
	return plainTypes[t.Kind]
}

// Origin says where a column comes from. Its empty parts are not sent.
type Origin struct {
	Catalog, Database, Table string
	// Remarks is for listings only: in a result, JDBC takes it as the label.
	Remarks string
}

// Column is Field with the metadata that Flight SQL defines for a column.
func Column(name string, t *types.Type, origin Origin) arrow.Field {
	var keys, values []string
	add := func(key, value string) {
		if value != "" {
			keys, values = append(keys, "ARROW:FLIGHT:SQL:"+key), append(values, value)
		}
	}
	flag := func(on bool) string { return strconv.Itoa(types.Bit(on)) }

	add("TYPE_NAME", typeName(t))
	if precision, scale := precisionAndScale(t); precision > 0 {
		add("PRECISION", strconv.Itoa(precision))
		add("SCALE", strconv.Itoa(scale))
	}
	add("CATALOG_NAME", origin.Catalog)
	add("SCHEMA_NAME", origin.Database)
	add("TABLE_NAME", origin.Table)
	add("REMARKS", origin.Remarks)
	add("IS_AUTO_INCREMENT", flag(false))
	add("IS_CASE_SENSITIVE", flag(t.IsText()))
	add("IS_READ_ONLY", flag(origin.Table == ""))
	add("IS_SEARCHABLE", flag(searchability(t) != searchableNone))

	field := Field(name, t)
	field.Metadata = arrow.NewMetadata(keys, values)
	return field
}

// typeName has no parameters, since tools look it up in lists of types.
func typeName(t *types.Type) string {
	if t.IsVector() {
		return "VECTOR"
	}
	if name, _, _ := strings.Cut(t.Spelling, "("); name != "" {
		return name
	}
	return t.Kind.String()
}

var numberDigits = map[types.Kind]int{
	types.TinyInt: 3, types.SmallInt: 5, types.Int: 10, types.BigInt: 19, types.Float: 7, types.Double: 15,
}

// precisionAndScale follows JDBC: a number's digits, else the length as text.
func precisionAndScale(t *types.Type) (precision, scale int) {
	fraction := t.Precision + types.Bit(t.Precision > 0)
	switch {
	case t.Kind == types.Decimal:
		return t.Precision, t.Scale
	case t.IsText() || t.IsBinary():
		return t.Length, 0
	case t.Kind == types.Date:
		return len("2006-01-02"), 0
	case t.Kind == types.Time:
		return len("15:04:05") + fraction, t.Precision
	case t.IsTimestamp():
		return len("2006-01-02 15:04:05") + fraction, t.Precision
	}
	return numberDigits[t.Kind], 0
}

// Parameter returns the field that declares a parameter. JDBC builds its vector
// from it, so it is nullable and concrete, and a timestamp has milliseconds,
// which JDBC writes whatever the unit. An integer has 64 bits, since JDBC would
// silently cut a larger value to fit.
func Parameter(name string, t *types.Type) arrow.Field {
	switch {
	case t.Kind == types.Null:
		t = types.StringType
	case t.IsInteger():
		t = &types.Type{Kind: types.BigInt}
	case t.IsTimestamp():
		t = &types.Type{Kind: t.Kind, Precision: 3}
	}
	return Field(name, t.WithNotNull(false))
}
