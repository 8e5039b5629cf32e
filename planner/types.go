package planner

import (
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// typeDefaults is what the type names mean that engines read differently when
// they have no parameters.
type typeDefaults struct{ decimal, char, time *types.Type }

var (
	// A column is as in Paimon.
	columnDefaults = typeDefaults{
		types.DecimalOf(10, 0), &types.Type{Kind: types.Char, Length: 1}, &types.Type{Kind: types.Time},
	}
	// A cast is as in DuckDB.
	castDefaults = typeDefaults{types.DecimalOf(18, 3), types.StringType, &types.Type{Kind: types.Time, Precision: 3}}
)

const defaultTimestampPrecision = 6

var kindsByName = map[string]types.Kind{
	"BOOLEAN": types.Boolean, "BOOL": types.Boolean,
	"TINYINT": types.TinyInt, "INT1": types.TinyInt, "BYTE": types.TinyInt,
	"SMALLINT": types.SmallInt, "INT2": types.SmallInt, "SHORT": types.SmallInt,
	"INT": types.Int, "INTEGER": types.Int, "INT4": types.Int,
	"BIGINT": types.BigInt, "INT8": types.BigInt, "LONG": types.BigInt,
	"FLOAT": types.Float, "REAL": types.Float, "FLOAT4": types.Float,
	"DOUBLE": types.Double, "DOUBLE PRECISION": types.Double, "FLOAT8": types.Double,
	"DECIMAL": types.Decimal, "DEC": types.Decimal, "NUMERIC": types.Decimal,
	"CHAR": types.Char, "CHARACTER": types.Char, "NCHAR": types.Char,
	"VARCHAR": types.VarChar, "STRING": types.VarChar, "TEXT": types.VarChar, "NVARCHAR": types.VarChar,
	"CHARACTER VARYING": types.VarChar, "CHAR VARYING": types.VarChar,
	"BINARY":    types.Binary,
	"VARBINARY": types.VarBinary, "BYTES": types.VarBinary, "BYTEA": types.VarBinary, "BINARY VARYING": types.VarBinary,
	"BLOB": types.Blob,
	"DATE": types.Date,
	"TIME": types.Time, "TIME WITHOUT TIME ZONE": types.Time,
	"TIMESTAMP": types.Timestamp, "DATETIME": types.Timestamp, "TIMESTAMP_NTZ": types.Timestamp,
	"TIMESTAMP WITHOUT TIME ZONE": types.Timestamp,
	"TIMESTAMP_LTZ":               types.TimestampLTZ, "TIMESTAMPTZ": types.TimestampLTZ,
	"TIMESTAMP WITH TIME ZONE": types.TimestampLTZ, "TIMESTAMP WITH LOCAL TIME ZONE": types.TimestampLTZ,
	"ARRAY": types.Array, "MULTISET": types.Multiset, "MAP": types.Map, "ROW": types.Row,
}

// expressionTypes are what a cast may name but a column may not.
var expressionTypes = map[string]*types.Type{"INTERVAL": types.IntervalType, "JSON": types.JSONType}

// foreignTypes exist in Paimon or DuckDB.
var foreignTypes = []string{
	"VARIANT", "VECTOR", "INTERVAL", "JSON", "UUID", "HUGEINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT",
	"BIT", "GEOMETRY", "GEOGRAPHY", "TIMETZ", "TIME WITH TIME ZONE",
}

// Columns returns the fields that a table definition declares, without ids.
func Columns(written []sql.Field) ([]types.Field, error) { return columnDefaults.fields(written) }

func (d typeDefaults) fields(written []sql.Field) ([]types.Field, error) {
	fields := make([]types.Field, len(written))
	seen := map[string]bool{}
	for i, f := range written {
		if seen[f.Name.Name] {
			return nil, invalid(f.Name, "%q is declared twice", f.Name.Name)
		}
		seen[f.Name.Name] = true
		t, err := d.resolve(f.Type)
		if err != nil {
			return nil, err
		}
		fields[i] = types.Field{Name: f.Name.Name, Type: t, Comment: f.Comment}
	}
	return fields, nil
}

func (d typeDefaults) resolve(written *sql.Type) (t *types.Type, err error) {
	kind, known := kindsByName[written.Name]
	switch {
	case d == castDefaults && expressionTypes[written.Name] != nil:
		return expressionTypes[written.Name], nil
	case slices.Contains(foreignTypes, written.Name):
		return nil, unsupported(written, "the type %s", written.Name)
	case !known:
		return nil, invalid(written, "type %q not found%s", written.Name,
			fault.Suggest(written.Name, slices.Sorted(maps.Keys(kindsByName))))
	case (&types.Type{Kind: kind}).IsNested():
		t, err = d.nested(kind, written)
	case len(written.Params) == 0:
		t = d.plain(kind)
	default:
		t, err = withParams(kind, written)
	}
	if err != nil {
		return nil, err
	}
	return t.WithNotNull(written.NotNull), nil
}

func (d typeDefaults) plain(kind types.Kind) *types.Type {
	switch kind {
	case types.Decimal:
		return d.decimal
	case types.Char:
		return d.char
	case types.Time:
		return d.time
	case types.VarChar:
		return types.StringType
	case types.Binary, types.VarBinary: // Spark's BINARY has any length
		return types.BytesType
	case types.Timestamp, types.TimestampLTZ:
		return &types.Type{Kind: kind, Precision: defaultTimestampPrecision}
	}
	return &types.Type{Kind: kind}
}

func withParams(kind types.Kind, written *sql.Type) (*types.Type, error) {
	t, params := &types.Type{Kind: kind}, written.Params
	param := func(i int, what string, low, high int, value *int) error {
		if *value = params[i]; *value < low || *value > high {
			return invalid(written, "the %s of %s must be between %d and %d", what, written.Name, low, high)
		}
		return nil
	}
	switch {
	case kind == types.Decimal && len(params) <= 2:
		err := param(0, "precision", 1, types.MaxDecimalPrecision, &t.Precision)
		if err == nil && len(params) == 2 {
			err = param(1, "scale", 0, t.Precision, &t.Scale)
		}
		return t, err
	case len(params) > 1:
	case t.IsText() || t.IsBinary():
		return t, param(0, "length", 1, types.MaxLength, &t.Length)
	case t.IsTimestamp() || kind == types.Time:
		return t, param(0, "precision", 0, types.MaxTimePrecision, &t.Precision)
	}
	return nil, invalid(written, "the type %s has too many parameters", written.Name)
}

func (d typeDefaults) nested(kind types.Kind, written *sql.Type) (*types.Type, error) {
	if kind == types.Row && len(written.Fields) > 0 {
		fields, err := d.fields(written.Fields)
		return types.RowOf(fields...), err
	}
	if written.Elem == nil {
		return nil, invalid(written, "the type %s needs the types of its parts", written.Name)
	}
	elem, err := d.resolve(written.Elem)
	switch {
	case err != nil:
		return nil, err
	case kind == types.Array:
		return types.ArrayOf(elem), nil
	case kind == types.Multiset:
		return types.MultisetOf(elem), nil
	}
	key, err := d.resolve(written.Key)
	return types.MapOf(key, elem), err
}
