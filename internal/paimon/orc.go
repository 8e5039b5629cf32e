package paimon

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/orc"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// LegacyORCInstants reports whether Java shifted the table's timestamps with local
// time zone by its own zone as it wrote them to ORC files.
func (o Options) LegacyORCInstants() bool { return o.isTrue("orc.timestamp-ltz.legacy.type") }

// decodeORC is avroFormat.decode for a file in ORC. Columns go to the fields of R by
// their Avro names, and must include those that the Avro schema requires.
func decodeORC[R any](data []byte, schema *avro.Schema) (records []*R, held int64, err error) {
	file, err := orc.Open(datafile.Input{ReaderAt: bytes.NewReader(data), Size: int64(len(data))}, orc.Options{})
	if err != nil {
		return nil, 0, err
	}
	fields := file.Fields()
	rowType := types.RowOf(fields...)
	if err := checkAvroFields(avroOutline(rowType), *schema.Root()); err != nil {
		return nil, 0, err
	}
	set, err := newSetter(reflect.TypeFor[R](), rowType)
	if err != nil {
		return nil, 0, err
	}
	columns := make([]datafile.Column, len(fields))
	for c, field := range fields {
		if columns[c], err = file.Column(field); err != nil {
			return nil, 0, err
		}
		defer columns[c].Close()
	}
	rows := vector.New(rowType)
	for from := int64(0); from < file.Rows(); from += vector.BatchRows {
		rows.Len = int(min(file.Rows()-from, vector.BatchRows))
		for c, column := range columns {
			if rows.Children[c], err = column.Read(from, rows.Len, nil); err != nil {
				return nil, 0, err
			}
		}
		if held += rows.Size(0, rows.Len); held > storage.MaxReadFileSize {
			return nil, 0, fmt.Errorf("it inflates to more than %d bytes", storage.MaxReadFileSize)
		}
		batch := make([]R, rows.Len)
		for i := range batch {
			set(reflect.ValueOf(&batch[i]).Elem(), rows, i)
			records = append(records, &batch[i])
		}
	}
	return records, held, nil
}

// avroOutline gives a type's field names in the shape of an Avro schema.
func avroOutline(t *types.Type) (node avro.SchemaNode) {
	if t.Kind == types.Array {
		return avroOutline(t.Fields[0].Type)
	}
	for _, field := range t.Fields {
		node.Fields = append(node.Fields, avro.SchemaField{Name: field.Name, Type: avroOutline(field.Type)})
	}
	return node
}

// A setter copies row i of v, which is not NULL, to dst.
type setter func(dst reflect.Value, v *vector.Vector, i int)

// unlessNull leaves dst zero for a NULL.
func (set setter) unlessNull(dst reflect.Value, v *vector.Vector, i int) {
	if !v.IsNull(i) {
		set(dst, v, i)
	}
}

func newSetter(to reflect.Type, from *types.Type) (setter, error) {
	isInt := to.Kind() == reflect.Int32 || to.Kind() == reflect.Int64
	switch {
	case to.Kind() == reflect.Pointer:
		set, err := newSetter(to.Elem(), from)
		return func(dst reflect.Value, v *vector.Vector, i int) {
			dst.Set(reflect.New(to.Elem()))
			set(dst.Elem(), v, i)
		}, err
	case isInt && from.IsInteger():
		return func(dst reflect.Value, v *vector.Vector, i int) { dst.SetInt(v.Int(i)) }, nil
	case isInt && from.IsTimestamp():
		return func(dst reflect.Value, v *vector.Vector, i int) { dst.SetInt(from.ToTime(v.Int(i)).UnixMilli()) }, nil
	case to.Kind() == reflect.String && from.IsText():
		return func(dst reflect.Value, v *vector.Vector, i int) { dst.SetString(string(v.Bytes(i))) }, nil
	case to == reflect.TypeFor[[]byte]() && from.IsBinary():
		return func(dst reflect.Value, v *vector.Vector, i int) { dst.SetBytes(append([]byte{}, v.Bytes(i)...)) }, nil
	case to.Kind() == reflect.Slice && from.Kind == types.Array:
		set, err := newSetter(to.Elem(), from.Fields[0].Type)
		return func(dst reflect.Value, v *vector.Vector, i int) {
			first, n := int(v.Offsets[i]), int(v.Offsets[i+1]-v.Offsets[i])
			dst.Set(reflect.MakeSlice(to, n, n))
			for j := range n {
				set.unlessNull(dst.Index(j), v.Children[0], first+j)
			}
		}, err
	case to.Kind() == reflect.Struct && from.Kind == types.Row:
		return newRecordSetter(to, from)
	}
	return nil, fmt.Errorf("it cannot be %s", from.Name())
}

func newRecordSetter(to reflect.Type, from *types.Type) (setter, error) {
	type binding struct {
		set    setter
		index  []int // of the Go field
		column int
	}
	var bindings []binding
	for _, field := range reflect.VisibleFields(to) {
		name, _, _ := strings.Cut(field.Tag.Get("avro"), ",")
		column := slices.IndexFunc(from.Fields, func(f types.Field) bool { return f.Name == name })
		if name == "" || column < 0 {
			continue
		}
		set, err := newSetter(field.Type, from.Fields[column].Type)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", name, err)
		}
		bindings = append(bindings, binding{set, field.Index, column})
	}
	return func(dst reflect.Value, v *vector.Vector, i int) {
		for _, b := range bindings {
			b.set.unlessNull(dst.FieldByIndex(b.index), v.Children[b.column], i)
		}
	}, nil
}
