package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/variant"
	"github.com/flightd/flightd/internal/vector"
)

// shreddedVariant is a VARIANT that is read as the file stores it, then put together.
type shreddedVariant struct {
	variant.Unshredder
	stored, out *vector.Vector
}

func (c *nestedColumn) bindShredded(f *File, n *node, out *vector.Vector, slotDef, rep int32) (*shape, error) {
	t, err := shreddedType(n)
	if err != nil {
		return nil, err
	}
	v := &shreddedVariant{stored: vector.New(t), out: out}
	c.variants = append(c.variants, v)
	return c.bind(f, n, v.stored, slotDef, rep)
}

// shreddedType returns the type of a part of a shredded VARIANT, which only the file knows.
func shreddedType(n *node) (*types.Type, error) {
	if n.children == nil {
		if t := shreddedScalar(n); t != nil {
			return t, nil
		}
		return nil, fault.Unsupportedf("a VARIANT shredded as this kind of Parquet %s", n.Type.V)
	}
	if list := n.children[0]; list.isRepeated() && len(list.children) == 1 {
		element, err := shreddedType(list.children[0])
		return types.ArrayOf(element), err
	}
	fields := make([]types.Field, len(n.children))
	for i, child := range n.children {
		t, err := shreddedType(child)
		if err != nil {
			return nil, err
		}
		fields[i] = types.Field{Name: child.Name, Type: t}
	}
	return types.RowOf(fields...), nil
}

var unannotatedTypes = map[format.Type]*types.Type{
	format.Boolean: types.BooleanType, format.Int32: types.IntType, format.Int64: types.BigIntType,
	format.Float: types.FloatType, format.Double: types.DoubleType, format.ByteArray: types.BytesType,
}

func shreddedScalar(n *node) *types.Type {
	switch logical := n.LogicalType.Value.(type) {
	case nil:
		return unannotatedTypes[n.Type.V]
	case *format.IntType:
		if logical.IsSigned {
			return unannotatedTypes[n.Type.V]
		}
	case *format.StringType:
		return types.StringType
	case *format.DateType:
		return types.DateType
	case *format.DecimalType:
		if logical.Scale >= 0 && logical.Scale <= logical.Precision && logical.Precision <= types.MaxDecimalPrecision {
			return types.DecimalOf(int(logical.Precision), int(logical.Scale))
		}
	case *format.TimestampType:
		t := types.TimestampOf(6)
		if storedTicksPerSecond(n, 0) == 1e9 {
			t.Precision = 9
		}
		if logical.IsAdjustedToUTC {
			t.Kind = types.TimestampLTZ
		}
		return t
	}
	return nil
}
