package parquet

import (
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// writtenElement is format.SchemaElement, but can hold the field id 0.
type writtenElement struct {
	Type           thrift.Null[format.Type]                `thrift:"1,optional"`
	TypeLength     thrift.Null[int32]                      `thrift:"2,optional"`
	RepetitionType thrift.Null[format.FieldRepetitionType] `thrift:"3,optional"`
	Name           string                                  `thrift:"4,required"`
	NumChildren    thrift.Null[int32]                      `thrift:"5,optional"`
	ConvertedType  thrift.Null[deprecated.ConvertedType]   `thrift:"6,optional"`
	Scale          thrift.Null[int32]                      `thrift:"7,optional"`
	Precision      thrift.Null[int32]                      `thrift:"8,optional"`
	FieldID        thrift.Null[int32]                      `thrift:"9,optional"`
	LogicalType    format.LogicalType                      `thrift:"10,optional"`
}

// writtenFooter is format.FileMetaData with such elements.
type writtenFooter struct {
	Version      int32                            `thrift:"1,required"`
	Schema       thrift.Slice[writtenElement]     `thrift:"2,required"`
	NumRows      int64                            `thrift:"3,required"`
	RowGroups    thrift.Slice[format.RowGroup]    `thrift:"4,required"`
	CreatedBy    string                           `thrift:"6,optional"`
	ColumnOrders thrift.Slice[format.ColumnOrder] `thrift:"7,optional"`
}

// The parts of a collection take their ids from that of the field that owns
// it: base ± (stride * id + depth), with minus for a map's keys.
const (
	partIDBase   = 536870911
	partIDStride = 1024
)

// maxWrittenDepth keeps levels within a byte: a nullable list takes two.
const maxWrittenDepth = 127

// fileSchema is a file's elements in depth-first order, with a writer for each
// leaf.
type fileSchema struct {
	elements []writtenElement
	chunks   []*chunkWriter
}

// leafPath is the way from a column down to an element.
type leafPath struct {
	column int
	names  []string
	steps  []pathStep
}

// pathStep is one vector on a leafPath.
type pathStep struct {
	optional bool
	child    int // where the path goes on
}

func (s *fileSchema) build(fields []types.Field) error {
	s.elements = []writtenElement{{Name: "paimon_schema", NumChildren: thrift.New(int32(len(fields)))}}
	for i, f := range fields {
		if err := s.add(leafPath{column: i}, f, f.ID, 0); err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return nil
}

func (s *fileSchema) firstChunk(column int) *chunkWriter {
	at, _ := slices.BinarySearchFunc(s.chunks, column, func(c *chunkWriter, column int) int { return c.column - column })
	return s.chunks[at]
}

// add adds f, which lies inside depth collections of the field whose id is owner.
func (s *fileSchema) add(path leafPath, f types.Field, owner, depth int) error {
	if len(path.steps) == maxWrittenDepth {
		return fault.New(fault.Limit, "its type is nested more than %d deep", maxWrittenDepth)
	}
	e := writtenElement{Name: f.Name, FieldID: thrift.New(int32(f.ID)), RepetitionType: thrift.New(format.Optional)}
	if f.Type.NotNull {
		e.RepetitionType.Set(format.Required)
	}
	path.names = append(slices.Clip(path.names), f.Name)
	path.steps = append(slices.Clip(path.steps), pathStep{optional: !f.Type.NotNull})
	if len(f.Type.Fields) == 0 {
		if err := e.describeScalar(f.Type); err != nil {
			return err
		}
		s.elements, s.chunks = append(s.elements, e), append(s.chunks, newChunkWriter(path, f.Type, e))
		return nil
	}
	parts := s.addGroup(&path, e, f.Type, owner, depth+1)
	for i, part := range parts {
		path.steps = slices.Clone(path.steps)
		path.steps[len(path.steps)-1].child = i
		partOwner, partDepth := owner, depth+1
		if f.Type.Kind == types.Row {
			partOwner, partDepth = part.ID, 0
		}
		if err := s.add(path, part, partOwner, partDepth); err != nil {
			return err
		}
	}
	return nil
}

// addGroup adds the elements of a nested type, and returns the fields in them.
func (s *fileSchema) addGroup(path *leafPath, e writtenElement, t *types.Type, owner, depth int) []types.Field {
	count := thrift.New(int32(len(t.Fields)))
	if t.Kind == types.Row {
		e.NumChildren = count
		s.elements = append(s.elements, e)
		return t.Fields
	}
	e.NumChildren.Set(1)
	repeated := writtenElement{Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: count}
	keyID, valueID := CollectionPartIDs(owner, depth-1)
	parts := []types.Field{{ID: valueID, Name: "element", Type: t.Fields[0].Type}}
	e.annotate(deprecated.List, &format.ListType{})
	if t.Kind != types.Array {
		repeated.Name = "key_value"
		parts = []types.Field{
			{ID: keyID, Name: "key", Type: t.Fields[0].Type.WithNotNull(true)},
			{ID: valueID, Name: "value", Type: t.Fields[1].Type},
		}
		e.annotate(deprecated.Map, &format.MapType{})
	}
	s.elements = append(s.elements, e, repeated)
	path.names = append(path.names, repeated.Name)
	return parts
}

func (e *writtenElement) annotate(converted deprecated.ConvertedType, logical format.LogicalTypeValue) {
	e.ConvertedType.Set(converted)
	e.LogicalType.Value = logical
}

var writtenTypes = map[types.Kind]format.Type{
	types.Boolean: format.Boolean, types.TinyInt: format.Int32, types.SmallInt: format.Int32, types.Int: format.Int32,
	types.BigInt: format.Int64, types.Float: format.Float, types.Double: format.Double, types.Decimal: format.Int64,
	types.Char: format.ByteArray, types.VarChar: format.ByteArray, types.Binary: format.ByteArray,
	types.VarBinary: format.ByteArray, types.Date: format.Int32, types.Time: format.Int32,
	types.Timestamp: format.Int64, types.TimestampLTZ: format.Int64,
}

func (e *writtenElement) describeScalar(t *types.Type) error {
	physical, ok := writtenTypes[t.Kind]
	if !ok {
		return fault.Unsupportedf("writing %s to Parquet", t.Name())
	}
	e.Type.Set(physical)
	switch t.Kind {
	case types.TinyInt:
		e.annotate(deprecated.Int8, &format.IntType{BitWidth: 8, IsSigned: true})
	case types.SmallInt:
		e.annotate(deprecated.Int16, &format.IntType{BitWidth: 16, IsSigned: true})
	case types.Char, types.VarChar:
		e.annotate(deprecated.UTF8, &format.StringType{})
	case types.Date:
		e.annotate(deprecated.Date, &format.DateType{})
	case types.Time:
		unit := format.TimeUnit{Value: &format.MilliSeconds{}}
		e.annotate(deprecated.TimeMillis, &format.TimeType{IsAdjustedToUTC: true, Unit: unit})
	case types.Timestamp, types.TimestampLTZ:
		e.describeTimestamp(t)
	case types.Decimal:
		e.describeDecimal(t)
	}
	return nil
}

func (e *writtenElement) describeTimestamp(t *types.Type) {
	logical := &format.TimestampType{IsAdjustedToUTC: t.Kind == types.TimestampLTZ}
	switch t.TicksPerSecond() {
	case 1e3:
		logical.Unit.Value = &format.MilliSeconds{}
		e.annotate(deprecated.TimestampMillis, logical)
	case 1e6:
		logical.Unit.Value = &format.MicroSeconds{}
		e.annotate(deprecated.TimestampMicros, logical)
	default:
		e.Type.Set(format.Int96)
	}
}

func (e *writtenElement) describeDecimal(t *types.Type) {
	const int32Digits = 9
	e.Precision.Set(int32(t.Precision))
	e.Scale.Set(int32(t.Scale))
	e.annotate(deprecated.Decimal, &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V})
	if t.Precision <= int32Digits {
		e.Type.Set(format.Int32)
	} else if t.Precision > types.MaxShortDecimal {
		signAndDigits := 1 + float64(t.Precision)*math.Log2(10)
		e.Type.Set(format.FixedLenByteArray)
		e.TypeLength.Set(int32(math.Ceil(signAndDigits / 8)))
	}
}
