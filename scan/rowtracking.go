package scan

import (
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// trackingFields are the hidden columns of a table with row tracking, as files
// store them: a NULL stands for the value that the manifest implies.
var trackingFields = []types.Field{nullable(paimon.RowIDField), nullable(paimon.SequenceField)}

func nullable(field types.Field) types.Field {
	field.Type = field.Type.WithNotNull(false)
	return field
}

// HiddenFields returns the columns that a request may name but * leaves out.
func (s *Source) HiddenFields() []types.Field {
	if !s.table.Options.RowTracking() || s.companion != nil && !s.companion.table.Options.RowTracking() {
		return nil
	}
	return []types.Field{paimon.RowIDField, paimon.SequenceField}
}

func (s *Source) isTracking(field types.Field) bool {
	return s.rules == nil && indexOfID(trackingFields, field.ID) >= 0
}

// trackingColumn fills the NULLs of a stored column with start + step * position.
type trackingColumn struct {
	datafile.Column
	file  *file
	start *int64 // nil if the manifest implies nothing
	step  int64
	out   *vector.Vector
}

func (s *segment) trackingColumn(field types.Field, stored datafile.Column) datafile.Column {
	c := &trackingColumn{Column: stored, file: s.files[0], out: vector.New(field.Type)}
	if field.ID == paimon.RowIDField.ID {
		c.start, c.step = c.file.File.FirstRowID, 1
	} else {
		c.start = &c.file.File.MaxSequence
	}
	return c
}

func (c *trackingColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	stored, err := c.Column.Read(from, n, picks)
	if err != nil || !stored.HasNulls() {
		return stored, err
	}
	c.out.Reset()
	values := vector.Extend[int64](c.out, stored.Len)
	copy(values, vector.Values[int64](stored))
	for i, isStored := range stored.Valid {
		switch {
		case isStored:
		case c.start == nil:
			return nil, c.file.explain(fault.Corruptf("a row has no id"))
		case picks == nil:
			values[i] = *c.start + c.step*(from+int64(i))
		default:
			values[i] = *c.start + c.step*(from+int64(picks[i]))
		}
	}
	return c.out, nil
}
