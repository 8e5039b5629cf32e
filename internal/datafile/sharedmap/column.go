package sharedmap

import (
	"fmt"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const layoutKey = "paimon.map.storage-layout"

// Column is r.Column, for a column that may be a shredded map.
func Column(r datafile.Reader, field types.Field) (datafile.Column, error) {
	file, ok := r.(interface{ ArrowSchema() string })
	if !ok || field.Type.Kind != types.Map || !field.Type.Fields[0].Type.IsText() || file.ArrowSchema() == "" {
		return r.Column(field)
	}
	metadata, err := fieldMetadata(file.ArrowSchema(), field.Name)
	if err == nil && metadata[layoutKey] == "" {
		return r.Column(field)
	}
	c := &column{name: field.Name, out: vector.New(field.Type)}
	if err == nil {
		c.layout, err = parseLayout(metadata)
	}
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", field.Name, err)
	}
	field.Type = c.storedType(field.Type.Fields[1].Type)
	c.Column, err = r.Column(field)
	return c, err
}

type column struct {
	datafile.Column
	*layout
	name string
	out  *vector.Vector
}

func (l *layout) storedType(value *types.Type) *types.Type {
	fields := []types.Field{
		{Name: "__field_mapping", Type: types.ArrayOf(types.IntType)},
		{Name: "__overflow", Type: types.MapOf(types.IntType, value)},
	}
	for i := range l.columns {
		fields = append(fields, types.Field{Name: fmt.Sprint("__col_", i), Type: value})
	}
	return types.RowOf(fields...)
}

func (c *column) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	stored, err := c.Column.Read(from, n, picks)
	if err != nil {
		return nil, err
	}
	c.out.Reset()
	for row := range stored.Len {
		if stored.IsNull(row) {
			c.out.AppendNulls(1)
		} else if !c.appendMap(stored, row) {
			return nil, fault.Corruptf("column %q: a shredded map does not fit its description", c.name)
		}
	}
	return c.out, nil
}

func (c *column) appendMap(stored *vector.Vector, row int) bool {
	const unused = -1
	mapping, overflow, columns := stored.Children[0], stored.Children[1], stored.Children[2:]
	ids := vector.Values[int32](mapping.Children[0])[mapping.Offsets[row]:mapping.Offsets[row+1]]
	ok := len(ids) == len(columns)
	for i := 0; ok && i < len(ids); i++ {
		ok = ids[i] == unused || c.appendEntry(ids[i], columns[i], row)
	}
	for i := int(overflow.Offsets[row]); ok && i < int(overflow.Offsets[row+1]); i++ {
		ok = c.appendEntry(vector.Values[int32](overflow.Children[0])[i], overflow.Children[1], i)
	}
	c.out.MarkValid(1)
	c.out.Len++
	c.out.Offsets = append(c.out.Offsets, int64(c.out.Children[0].Len))
	return ok
}

func (c *column) appendEntry(id int32, values *vector.Vector, at int) bool {
	key, ok := c.keys[id]
	c.out.Children[0].AppendBytes(key)
	c.out.Children[1].AppendRange(values, at, at+1)
	return ok
}
