package types

import "slices"

// VECTOR, VARIANT, GEOMETRY and GEOGRAPHY have the kind of the type whose values
// they share, so whatever handles that kind handles them.

// VariantType is VARIANT: a ROW of the two parts of Parquet's variant encoding.
var VariantType = &Type{Kind: Row, Spelling: "VARIANT", Fields: []Field{
	{ID: 0, Name: "value", Type: BytesType.WithNotNull(true)},
	{ID: 1, Name: "metadata", Type: BytesType.WithNotNull(true)},
}}

// JSONType is text that a function has made JSON. No column has it.
var JSONType = &Type{Kind: VarChar, Length: MaxLength, Spelling: "JSON"}

// VectorOf returns VECTOR<element, length>: an ARRAY whose values all have that length.
func VectorOf(element *Type, length int) *Type {
	t := ArrayOf(element)
	t.Length = length
	return t
}

// Spatial returns the GEOMETRY or GEOGRAPHY with the given spelling: BYTES that hold WKB.
func Spatial(spelling string) *Type {
	return &Type{Kind: VarBinary, Length: MaxLength, Spelling: spelling}
}

// IsVector reports whether t is a VECTOR.
func (t *Type) IsVector() bool { return t.Kind == Array && t.Length > 0 }

// IsVariant reports whether t is VARIANT.
func (t *Type) IsVariant() bool { return t.Kind == Row && t.Spelling != "" }

// IsPlain reports whether every value of the kinds in t is a value of t.
func (t *Type) IsPlain() bool {
	return t.Spelling == "" && !t.IsVector() && !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.IsPlain() })
}
