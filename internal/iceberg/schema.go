package iceberg

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

// object is a piece of JSON.
type object = map[string]any

const firstPartitionID = 1000

var typeNames = map[types.Kind]string{
	types.Boolean: "boolean", types.TinyInt: "int", types.SmallInt: "int", types.Int: "int", types.BigInt: "long",
	types.Float: "float", types.Double: "double", types.Char: "string", types.VarChar: "string",
	types.Binary: "binary", types.VarBinary: "binary", types.Date: "date",
	types.Timestamp: "timestamp", types.TimestampLTZ: "timestamptz",
}

func schemaOf(s *paimon.Schema) object {
	schema := structOf(s.Fields)
	schema["schema-id"] = s.ID
	return schema
}

func structOf(fields []types.Field) object {
	list := make([]object, len(fields))
	for i, f := range fields {
		list[i] = object{"id": f.ID, "name": f.Name, "required": f.Type.NotNull, "type": typeOf(f.Type, f.ID, 0)}
		if f.Comment != "" {
			list[i]["doc"] = f.Comment
		}
	}
	return object{"type": "struct", "fields": list}
}

// typeOf spells a type that lies inside depth collections of the field whose id is owner.
func typeOf(t *types.Type, owner, depth int) any {
	keyID, valueID := parquet.CollectionPartIDs(owner, depth)
	part := func(i int) any { return typeOf(t.Fields[i].Type, owner, depth+1) }
	switch t.Kind {
	case types.Decimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case types.Row:
		return structOf(t.Fields)
	case types.Array:
		return object{"type": "list", "element-id": valueID, "element-required": t.Fields[0].Type.NotNull, "element": part(0)}
	case types.Map, types.Multiset:
		return object{
			"type": "map", "key-id": keyID, "key": part(0),
			"value-id": valueID, "value-required": t.Fields[1].Type.NotNull, "value": part(1),
		}
	}
	return typeNames[t.Kind]
}

func partitionSpec(s *paimon.Schema) []object {
	fields := []object{}
	for i, f := range s.PartitionFields() {
		fields = append(fields, object{"name": f.Name, "transform": "identity", "source-id": f.ID, "field-id": firstPartitionID + i})
	}
	return fields
}

// checkPromotions refuses fields whose stored values Paimon casts, and Iceberg does not.
func checkPromotions(stored, current []types.Field) error {
	for _, to := range current {
		for _, from := range stored {
			if from.ID == to.ID && !promotes(from.Type, to.Type) {
				return fault.Unsupportedf("Iceberg metadata for column %q as %s, while files hold it as %s,", to.Name, to.Type, from.Type)
			}
		}
	}
	return nil
}

func promotes(from, to *types.Type) bool {
	isInteger := func(t *types.Type) bool { return t.Kind >= types.TinyInt && t.Kind <= types.BigInt }
	switch {
	case to.NotNull && !from.NotNull, paimon.LacksInIceberg(from) != nil:
		return false
	case isInteger(from) && isInteger(to):
		return to.Kind >= from.Kind
	case from.Kind == types.Float && to.Kind == types.Double:
		return true
	case from.Kind == types.Char && to.Kind == types.VarChar, from.Kind == types.Binary && to.Kind == types.VarBinary:
		return to.Length >= from.Length
	case from.Kind != to.Kind:
		return false
	case to.Kind == types.Char, to.Kind == types.Binary: // a cast pads them
		return to.Length == from.Length
	case to.Kind == types.Row:
		return checkPromotions(from.Fields, to.Fields) == nil
	}
	for i, f := range to.Fields {
		if !promotes(from.Fields[i].Type, f.Type) {
			return false
		}
	}
	return to.Length >= from.Length && to.Precision >= from.Precision && to.Scale == from.Scale
}

// bound encodes a value as Iceberg's bounds are, or returns nil if it cannot be one.
func bound(t *types.Type, value types.Value) []byte {
	le := binary.LittleEndian
	switch v := value.(type) {
	case bool:
		return []byte{byte(types.Bit(v))}
	case string:
		return append([]byte{}, v...)
	case types.Int128:
		return shortestBigEndian(v)
	case float64:
		if math.IsNaN(v) {
			return nil
		}
		if t.Kind == types.Float {
			return le.AppendUint32(nil, math.Float32bits(float32(v)))
		}
		return le.AppendUint64(nil, math.Float64bits(v))
	case int64:
		switch {
		case t.Kind == types.Decimal:
			return shortestBigEndian(types.Widen(v))
		case t.IsTimestamp() && t.TicksPerSecond() == 1e3:
			return le.AppendUint64(nil, uint64(v*1000))
		case t.Kind == types.BigInt, t.IsTimestamp():
			return le.AppendUint64(nil, uint64(v))
		}
		return le.AppendUint32(nil, uint32(v))
	}
	return nil
}

func shortestBigEndian(n types.Int128) []byte {
	all := types.Int128ToBigEndian(n)
	b := all[:]
	for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 { // the first byte only repeats the sign
		b = b[1:]
	}
	return b
}
