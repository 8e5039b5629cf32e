package arrowconv

import (
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/types"
)

// The codes of types in ODBC and JDBC.
const (
	xdbcBit           = -7
	xdbcTinyInt       = -6
	xdbcBigInt        = -5
	xdbcLongVarBinary = -4
	xdbcVarBinary     = -3
	xdbcBinary        = -2
	xdbcChar          = 1
	xdbcDecimal       = 3
	xdbcInteger       = 4
	xdbcSmallInt      = 5
	xdbcReal          = 7
	xdbcDouble        = 8
	xdbcDatetime      = 9
	xdbcVarChar       = 12
	xdbcDate          = 91
	xdbcTime          = 92
	xdbcTimestamp     = 93
	xdbcOther         = 1111
	xdbcStruct        = 2002
	xdbcArray         = 2003
)

// How a type may be used in WHERE.
const (
	searchableNone  = 0
	searchableBasic = 2 // but not with LIKE
	searchableFull  = 3
)

// xdbcType is a type that a column can have, with its largest parameters.
type xdbcType struct {
	code   int64
	widest *types.Type
	prefix string // of a literal, which then ends in a quote
	params []types.Value
}

var (
	lengthParam    = []types.Value{"length"}
	precisionParam = []types.Value{"precision"}
)

var xdbcTypes = []xdbcType{
	{code: xdbcBit, widest: types.BooleanType},
	{code: xdbcTinyInt, widest: types.TinyIntType},
	{code: xdbcSmallInt, widest: types.SmallIntType},
	{code: xdbcInteger, widest: types.IntType},
	{code: xdbcBigInt, widest: types.BigIntType},
	{code: xdbcReal, widest: types.FloatType},
	{code: xdbcDouble, widest: types.DoubleType},
	{xdbcDecimal, types.DecimalOf(types.MaxDecimalPrecision, types.MaxDecimalPrecision), "", []types.Value{"precision", "scale"}},
	{xdbcChar, &types.Type{Kind: types.Char, Length: types.MaxLength}, "'", lengthParam},
	{xdbcVarChar, types.StringType, "'", lengthParam},
	{xdbcBinary, &types.Type{Kind: types.Binary, Length: types.MaxLength}, "X'", lengthParam},
	{xdbcVarBinary, types.BytesType, "X'", lengthParam},
	{xdbcLongVarBinary, types.BlobType, "X'", nil},
	{xdbcDate, types.DateType, "DATE '", nil},
	{xdbcTime, &types.Type{Kind: types.Time, Precision: 3}, "TIME '", precisionParam},
	{xdbcTimestamp, types.TimestampOf(types.MaxTimePrecision), "TIMESTAMP '", precisionParam},
	// Its precision goes inside its name, which a list of parameters cannot say.
	{xdbcTimestamp, &types.Type{Kind: types.TimestampLTZ, Precision: types.MaxTimePrecision}, "TIMESTAMPTZ '", nil},
	{code: xdbcOther, widest: types.Spatial("GEOMETRY")},
	{code: xdbcOther, widest: types.Spatial("GEOGRAPHY")},
	{code: xdbcOther, widest: &types.Type{Kind: types.Map}},
	{code: xdbcOther, widest: &types.Type{Kind: types.Multiset}},
	{code: xdbcStruct, widest: types.RowOf()},
	{code: xdbcStruct, widest: types.VariantType},
	{code: xdbcArray, widest: &types.Type{Kind: types.Array}},
	{code: xdbcArray, widest: types.VectorOf(types.FloatType, 1)},
}

// TypeInfo returns the rows of Flight SQL's list of types, by code and then name:
// all, or those with one code. It has every TYPE_NAME that Column gives a known type.
func TypeInfo(code *int32) (rows [][]types.Value) {
	listed := slices.Clone(xdbcTypes)
	slices.SortFunc(listed, func(a, b xdbcType) int {
		return cmp.Or(cmp.Compare(a.code, b.code), cmp.Compare(typeName(a.widest), typeName(b.widest)))
	})
	for _, x := range listed {
		if code == nil || int64(*code) == x.code {
			rows = append(rows, x.row())
		}
	}
	return rows
}

func (x xdbcType) row() []types.Value {
	t := x.widest
	var size, suffix, params, unsigned, increments, minScale, maxScale, subcode, radix types.Value
	precision, scale := precisionAndScale(t)
	if precision > 0 {
		size = int64(precision)
	}
	if x.prefix != "" {
		suffix = "'"
	}
	if x.params != nil {
		params = x.params
	}
	if t.IsNumeric() {
		unsigned, increments, radix = false, false, int64(10)
	}
	if scale > 0 || t.IsInteger() {
		minScale, maxScale = int64(0), int64(scale)
	}
	sqlCode := x.code
	if x.code >= xdbcDate && x.code <= xdbcTimestamp {
		sqlCode, subcode = xdbcDatetime, x.code-xdbcDate+1
	}
	const nullable = int64(1)
	return []types.Value{
		typeName(t), x.code, size, types.TextOrNull(x.prefix), suffix, params, nullable, t.IsText(), searchability(t),
		unsigned, false, increments, typeName(t), minScale, maxScale, sqlCode, subcode, radix, nil,
	}
}

func searchability(t *types.Type) int64 {
	switch {
	case t.Kind == types.Blob || t.Kind == types.Opaque:
		return searchableNone
	case t.IsText():
		return searchableFull
	}
	return searchableBasic
}
