package types

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds. CHAR and VARCHAR are both text, BINARY and VARBINARY both bytes.
const (
	Null Kind = iota // the type of a bare NULL; no column has it
	Boolean
	TinyInt
	SmallInt
	Int
	BigInt
	Float
	Double
	Decimal
	Char
	VarChar
	Binary
	VarBinary
	Date         // days since 1970
	Time         // milliseconds of the day, whatever the precision
	Timestamp    // ticks since 1970; see TicksPerSecond
	TimestampLTZ // the same, in UTC
	Blob         // see package blob for what a value holds
	Array
	Multiset
	Map
	Row
	Opaque   // a type whose name flightd does not know: it is listed but not read
	Interval // of expressions only; see Span
)

// Bounds of type parameters.
const (
	MaxLength           = math.MaxInt32 // of STRING and BYTES
	MaxDecimalPrecision = 38
	MaxShortDecimal     = 18 // digits that fit in 64 bits
	MaxTimePrecision    = 9
)

// Type is a data type.
type Type struct {
	Kind      Kind
	NotNull   bool
	Length    int // of text, bytes and VECTOR
	Precision int // of DECIMAL, TIME and timestamps
	Scale     int
	// Fields are a ROW's fields, an ARRAY's element, a MAP's key and value, or
	// a MULTISET's element and count.
	Fields   []Field
	Spelling string // of a type that its kind does not name, such as VARIANT
}

// Field is a column, or a part of a nested type.
type Field struct {
	ID      int // Paimon's field id; meaningful for columns and ROW fields only
	Name    string
	Type    *Type
	Comment string
}

// The nullable types that need no parameters.
var (
	NullType     = &Type{Kind: Null}
	BooleanType  = &Type{Kind: Boolean}
	TinyIntType  = &Type{Kind: TinyInt}
	SmallIntType = &Type{Kind: SmallInt}
	IntType      = &Type{Kind: Int}
	BigIntType   = &Type{Kind: BigInt}
	FloatType    = &Type{Kind: Float}
	DoubleType   = &Type{Kind: Double}
	StringType   = &Type{Kind: VarChar, Length: MaxLength}
	BytesType    = &Type{Kind: VarBinary, Length: MaxLength}
	DateType     = &Type{Kind: Date}
	BlobType     = &Type{Kind: Blob}
)

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) *Type {
	return &Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// TimestampOf returns TIMESTAMP(precision).
func TimestampOf(precision int) *Type { return &Type{Kind: Timestamp, Precision: precision} }

// ArrayOf returns ARRAY<element>.
func ArrayOf(element *Type) *Type {
	return &Type{Kind: Array, Fields: []Field{{Name: "element", Type: element}}}
}

// MapOf returns MAP<key, value>.
func MapOf(key, value *Type) *Type {
	return &Type{Kind: Map, Fields: []Field{{Name: "key", Type: key}, {Name: "value", Type: value}}}
}

// MultisetOf returns MULTISET<element>, which is laid out as a map to counts.
func MultisetOf(element *Type) *Type {
	t := MapOf(element, IntType.WithNotNull(true))
	t.Kind = Multiset
	return t
}

// RowOf returns ROW<fields>.
func RowOf(fields ...Field) *Type { return &Type{Kind: Row, Fields: fields} }

// WithNotNull returns t with the given nullability.
func (t *Type) WithNotNull(notNull bool) *Type {
	if t.NotNull == notNull {
		return t
	}
	changed := *t
	changed.NotNull = notNull
	return &changed
}

// IsInteger reports whether t is TINYINT, SMALLINT, INT or BIGINT.
func (t *Type) IsInteger() bool { return t.Kind >= TinyInt && t.Kind <= BigInt }

// IsFloating reports whether t is FLOAT or DOUBLE.
func (t *Type) IsFloating() bool { return t.Kind == Float || t.Kind == Double }

// IsNumeric reports whether t is an integer, floating or decimal type.
func (t *Type) IsNumeric() bool { return t.Kind >= TinyInt && t.Kind <= Decimal }

// IsText reports whether t is CHAR or VARCHAR.
func (t *Type) IsText() bool { return t.Kind == Char || t.Kind == VarChar }

// IsBinary reports whether t is BINARY or VARBINARY.
func (t *Type) IsBinary() bool { return t.Kind == Binary || t.Kind == VarBinary }

// IsTimestamp reports whether t is a timestamp of either kind.
func (t *Type) IsTimestamp() bool { return t.Kind == Timestamp || t.Kind == TimestampLTZ }

// IsNested reports whether t is made of other types.
func (t *Type) IsNested() bool { return t.Kind >= Array && t.Kind <= Row }

// Find returns t or the first type inside it that is of the kind, else nil.
func (t *Type) Find(kind Kind) *Type {
	if t.Kind == kind {
		return t
	}
	for _, f := range t.Fields {
		if found := f.Type.Find(kind); found != nil {
			return found
		}
	}
	return nil
}

// Replace returns t with each type in it that is not nested changed by replace.
func (t *Type) Replace(replace func(*Type) *Type) *Type {
	if !t.IsNested() {
		return replace(t)
	}
	changed := *t
	changed.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		changed.Fields[i].Type = f.Type.Replace(replace)
	}
	return &changed
}

// TicksPerSecond gives a timestamp's unit: milliseconds up to precision 3,
// microseconds up to 6, else nanoseconds.
func (t *Type) TicksPerSecond() int64 {
	switch {
	case t.Precision <= 3:
		return 1e3
	case t.Precision <= 6:
		return 1e6
	}
	return 1e9
}

// Equal reports whether two types are the same but for nullability, field ids
// and comments.
func (t *Type) Equal(other *Type) bool {
	return t.Kind == other.Kind && t.Length == other.Length && t.Precision == other.Precision &&
		t.Scale == other.Scale && t.Spelling == other.Spelling &&
		slices.EqualFunc(t.Fields, other.Fields, func(a, b Field) bool {
			return a.Name == b.Name && a.Type.Equal(b.Type)
		})
}

var kindNames = [...]string{
	Null: "NULL", Boolean: "BOOLEAN", TinyInt: "TINYINT", SmallInt: "SMALLINT", Int: "INT",
	BigInt: "BIGINT", Float: "FLOAT", Double: "DOUBLE", Decimal: "DECIMAL", Char: "CHAR",
	VarChar: "VARCHAR", Binary: "BINARY", VarBinary: "VARBINARY", Date: "DATE", Time: "TIME",
	Timestamp: "TIMESTAMP", TimestampLTZ: "TIMESTAMP WITH LOCAL TIME ZONE", Blob: "BLOB",
	Array: "ARRAY", Multiset: "MULTISET", Map: "MAP", Row: "ROW", Opaque: "OPAQUE",
	Interval: "INTERVAL",
}

func (k Kind) String() string { return kindNames[k] }

// String spells the type as Paimon does.
func (t *Type) String() string {
	if t.NotNull {
		return t.Name() + " NOT NULL"
	}
	return t.Name()
}

// Name spells the type without its own nullability.
func (t *Type) Name() string {
	if t.Spelling != "" {
		return t.Spelling
	}
	if t.IsVector() {
		return fmt.Sprintf("VECTOR<%s, %d>", t.Fields[0].Type, t.Length)
	}
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case Char, VarChar, Binary, VarBinary:
		if t.Length == MaxLength && t.Kind == VarChar {
			return "STRING"
		}
		if t.Length == MaxLength && t.Kind == VarBinary {
			return "BYTES"
		}
		return fmt.Sprintf("%s(%d)", t.Kind, t.Length)
	case Time, Timestamp:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Precision)
	case TimestampLTZ:
		return fmt.Sprintf("TIMESTAMP(%d) WITH LOCAL TIME ZONE", t.Precision)
	case Array, Multiset:
		return fmt.Sprintf("%s<%s>", t.Kind, t.Fields[0].Type)
	case Map:
		return fmt.Sprintf("MAP<%s, %s>", t.Fields[0].Type, t.Fields[1].Type)
	case Row:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = "`" + strings.ReplaceAll(f.Name, "`", "``") + "` " + f.Type.String()
		}
		return "ROW<" + strings.Join(fields, ", ") + ">"
	}
	return t.Kind.String()
}

// Names lists the names of fields.
func Names(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
