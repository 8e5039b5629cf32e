package types

// Layout is how a type's values lie in memory. Kernels switch on it, so that
// one loop serves all types that share a layout.
type Layout uint8

// The layouts.
const (
	Bools Layout = iota // one byte each
	Int8s
	Int16s
	Int32s // also DATE and TIME
	Int64s // also timestamps and decimals of up to 18 digits
	Float32s
	Float64s
	Int128s // wider decimals, and intervals
	Strings // offsets into bytes
	Lists   // offsets into children of equal length
	Structs // children, each as long as the vector
)

var kindLayouts = [...]Layout{
	Null: Bools, Boolean: Bools, TinyInt: Int8s, SmallInt: Int16s, Int: Int32s, BigInt: Int64s,
	Float: Float32s, Double: Float64s, Decimal: Int64s, Char: Strings, VarChar: Strings,
	Binary: Strings, VarBinary: Strings, Date: Int32s, Time: Int32s, Timestamp: Int64s,
	TimestampLTZ: Int64s, Blob: Strings, Array: Lists, Multiset: Lists, Map: Lists, Row: Structs,
	Opaque: Strings, Interval: Int128s,
}

var layoutWidths = [...]int{
	Bools: 1, Int8s: 1, Int16s: 2, Int32s: 4, Int64s: 8, Float32s: 4, Float64s: 8, Int128s: 16, Structs: 0,
}

// Layout returns the type's layout.
func (t *Type) Layout() Layout {
	if t.Kind == Decimal && t.Precision > MaxShortDecimal {
		return Int128s
	}
	return kindLayouts[t.Kind]
}

// Width is the size of one value in bytes, or 0 where values differ in size.
func (l Layout) Width() int { return layoutWidths[l] }

// IsInt reports whether values are signed integers of at most 64 bits.
func (l Layout) IsInt() bool { return l >= Int8s && l <= Int64s }
