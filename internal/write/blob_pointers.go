package write

import (
	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/vector"
)

// storedValues returns the value columns of rows, with descriptor and view fields as plain bytes.
func (t *target) storedValues(rows *vector.Batch) []*vector.Vector {
	columns := t.values.of(rows).Columns
	for c, field := range t.values.fields {
		if t.table.Schema.BlobMode(field).IsPointer() {
			stored := vector.New(blob.AsBytes(field.Type))
			blob.AppendPointers(stored, columns[c])
			columns[c] = stored
		}
	}
	return columns
}

// wrapPointers is the inverse, for all the columns of rows that are read back.
func (t *target) wrapPointers(columns []*vector.Vector) error {
	for c, field := range t.input {
		if !t.table.Schema.BlobMode(field).IsPointer() {
			continue
		}
		toBlob, err := cast.Lookup(columns[c].Type, field.Type)
		if err == nil {
			columns[c], err = toBlob(columns[c])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
