package scan

import (
	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// pointerColumn yields the stored bytes of a descriptor or view field as inline BLOBs.
// Only the planner, which knows the reader, has them followed.
type pointerColumn struct {
	datafile.Column
	toBlob cast.Func
}

func (s *segment) pointerColumn(field types.Field) (datafile.Column, error) {
	toBlob, err := cast.Lookup(types.BytesType, field.Type)
	if err != nil {
		return nil, err
	}
	for _, f := range s.files {
		if stored, ok := f.field(field.ID); ok && !f.isDedicated() {
			stored.Type = types.BytesType.WithNotNull(stored.Type.NotNull)
			column, err := f.column(stored, stored.Type)
			if err != nil {
				return nil, err
			}
			return pointerColumn{column, toBlob}, nil
		}
	}
	return newConstant(field.Type, nil), nil
}

func (c pointerColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	v, err := c.Column.Read(from, n, picks)
	if err != nil {
		return nil, err
	}
	return c.toBlob(v)
}

// BlobMode is that of a column in the schema that is read.
func (s *Source) BlobMode(field types.Field) paimon.BlobMode { return s.schema.BlobMode(field) }
