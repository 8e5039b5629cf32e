package write

import (
	"github.com/flightd/flightd/blob"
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
