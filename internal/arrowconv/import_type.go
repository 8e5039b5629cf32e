package arrowconv

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

var timeType = &types.Type{Kind: types.Time, Precision: 3}

// An unsigned integer becomes the next wider signed type, and a duration, which Paimon
// lacks, its nanoseconds. Bytes never become BLOB here: a statement casts them.
var importedTypes = map[arrow.Type]*types.Type{
	arrow.NULL: types.NullType, arrow.BOOL: types.BooleanType,
	arrow.INT8: types.TinyIntType, arrow.INT16: types.SmallIntType,
	arrow.INT32: types.IntType, arrow.INT64: types.BigIntType,
	arrow.UINT8: types.SmallIntType, arrow.UINT16: types.IntType,
	arrow.UINT32: types.BigIntType, arrow.UINT64: types.DecimalOf(20, 0),
	arrow.FLOAT16: types.FloatType, arrow.FLOAT32: types.FloatType, arrow.FLOAT64: types.DoubleType,
	arrow.STRING: types.StringType, arrow.LARGE_STRING: types.StringType, arrow.STRING_VIEW: types.StringType,
	arrow.BINARY: types.BytesType, arrow.LARGE_BINARY: types.BytesType, arrow.BINARY_VIEW: types.BytesType,
	arrow.FIXED_SIZE_BINARY: types.BytesType,
	arrow.DATE32:            types.DateType, arrow.DATE64: types.DateType,
	arrow.TIME32: timeType, arrow.TIME64: timeType,
	arrow.DURATION: types.BigIntType,
}

// ImportFields returns the columns that Import makes of Arrow fields. All are
// nullable, since senders do not keep to what they declare.
func ImportFields(fields []arrow.Field) ([]types.Field, error) {
	imported := make([]types.Field, len(fields))
	for i, f := range fields {
		t, err := importType(f.Type)
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", f.Name, err)
		}
		imported[i] = types.Field{Name: f.Name, Type: t}
	}
	return imported, nil
}

func importType(dataType arrow.DataType) (*types.Type, error) {
	switch t := dataType.(type) {
	case arrow.ExtensionType:
		return importType(t.StorageType())
	case *arrow.DictionaryType:
		return importType(t.ValueType)
	case *arrow.RunEndEncodedType:
		return importType(t.Encoded())
	case arrow.DecimalType:
		return importDecimalType(t)
	case *arrow.TimestampType:
		kind := types.Timestamp
		if t.TimeZone != "" {
			kind = types.TimestampLTZ
		}
		return &types.Type{Kind: kind, Precision: 3 * int(t.Unit)}, nil
	case *arrow.MapType:
		fields, err := ImportFields([]arrow.Field{t.KeyField(), t.ItemField()})
		if err != nil {
			return nil, err
		}
		return types.MapOf(fields[0].Type, fields[1].Type), nil
	case arrow.ListLikeType:
		element, err := importType(t.Elem())
		return types.ArrayOf(element), err
	case *arrow.StructType:
		fields, err := ImportFields(t.Fields())
		return types.RowOf(fields...), err
	}
	if t, ok := importedTypes[dataType.ID()]; ok {
		return t, nil
	}
	return nil, fault.Unsupportedf("the Arrow type %s", dataType)
}

// importDecimalType takes a precision above 38 too, since only values that use
// it are out of range, and a negative scale, which Python gives to 1E+3.
func importDecimalType(t arrow.DecimalType) (*types.Type, error) {
	precision, scale := int(t.GetPrecision()), int(t.GetScale())
	if precision < 1 || max(scale, -scale) > types.MaxDecimalPrecision {
		return nil, fault.Unsupportedf("the Arrow type %s", t)
	}
	if scale < 0 {
		precision, scale = precision-scale, 0
	}
	return types.DecimalOf(min(max(precision, scale), types.MaxDecimalPrecision), scale), nil
}
