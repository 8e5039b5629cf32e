package arrowconv

import (
	"fmt"
	"math"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/encoded"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Import copies a record into a new batch. It grows reserved before it
// allocates, since a small record can stand for a great deal of data.
func Import(record arrow.RecordBatch, reserved *memory.Reservation) (*vector.Batch, error) {
	fields, err := ImportFields(record.Schema().Fields())
	if err != nil {
		return nil, err
	}
	b := &vector.Batch{Len: int(record.NumRows()), Columns: make([]*vector.Vector, len(fields))}
	for i, f := range fields {
		if b.Columns[i], err = (importer{reserved}).column(record.Column(i), f.Type, b.Len); err != nil {
			return nil, fmt.Errorf("field %q: %w", f.Name, err)
		}
	}
	return b, nil
}

type importer struct{ reserved *memory.Reservation }

func (im importer) column(a arrow.Array, t *types.Type, rows int) (v *vector.Vector, err error) {
	defer func() {
		// Arrow's accessors panic on a buffer that is too short.
		if cause := recover(); cause != nil {
			err = fault.Invalidf("malformed Arrow data: %v", cause)
		}
	}()
	if a.Len() != rows {
		return nil, fault.Invalidf("malformed Arrow data: %d values for %d rows", a.Len(), rows)
	}
	return im.array(a, t)
}

func (im importer) array(a arrow.Array, t *types.Type) (*vector.Vector, error) {
	if uint(a.Len()) >= math.MaxInt32 {
		return nil, fault.New(fault.Limit, "an Arrow array of %d values is too long; send smaller batches", a.Len())
	}
	if err := im.reserved.Grow(int64(a.Len()) * int64(1+max(8, t.Layout().Width()))); err != nil {
		return nil, err
	}
	v := vector.New(t)
	var err error
	switch a := a.(type) {
	case array.ExtensionArray:
		return im.array(a.Storage(), t)
	case *array.Null:
		v.AppendNulls(a.Len())
	case *array.Dictionary:
		err = im.gather(v, a, a.Dictionary(), a.GetValueIndex)
	case *array.RunEndEncoded:
		err = im.gather(v, a, a.Values(), func(i int) int { return encoded.FindPhysicalIndex(a.Data(), a.Offset()+i) })
	case array.ListLike:
		err = im.list(v, a)
	case *array.Struct:
		err = im.row(v, a)
	default:
		err = im.scalars(v, a)
	}
	return v, err
}

// scalars is the only user of arrow-go's validation, which rejects the null
// arrays of its own IPC reader, and so whatever holds one.
func (im importer) scalars(v *vector.Vector, a arrow.Array) error {
	if err := array.ValidateFull(a); err != nil {
		return fault.Invalidf("malformed Arrow data: %w", err)
	}
	switch values := a.(type) {
	case interface{ Value(int) string }:
		return im.strings(v, a, func(i int) []byte { return viewBytes(values.Value(i)) })
	case interface{ Value(int) []byte }:
		return im.strings(v, a, values.Value)
	}
	return importFixed(v, a)
}

// importValidity finishes a vector whose values have been written.
func importValidity(v *vector.Vector, a arrow.Array) {
	v.Len = a.Len()
	if a.NullN() == 0 {
		return
	}
	for i := range vector.Resize(&v.Valid, v.Len) {
		v.Valid[i] = a.IsValid(i)
	}
}

func (im importer) strings(v *vector.Vector, a arrow.Array, valueAt func(int) []byte) error {
	for i := range a.Len() {
		if a.IsNull(i) {
			v.AppendNulls(1)
			continue
		}
		value := valueAt(i)
		if v.Type.IsText() && !utf8.Valid(value) {
			return fault.Invalidf("value %d is not valid UTF-8", i+1)
		}
		if err := im.reserved.Grow(int64(len(value))); err != nil {
			return err
		}
		v.AppendBytes(value)
	}
	return nil
}

// gather decodes an array whose row i is row indexAt(i) of values.
func (im importer) gather(v *vector.Vector, a, values arrow.Array, indexAt func(int) int) error {
	source, err := im.array(values, v.Type)
	if err != nil {
		return err
	}
	for i := range a.Len() {
		if a.IsNull(i) {
			v.AppendNulls(1)
			continue
		}
		index := indexAt(i)
		if err := im.appendRange(v, source, index, index+1); err != nil {
			return err
		}
	}
	return nil
}

func (im importer) appendRange(dst, src *vector.Vector, from, to int) error {
	if from < 0 || from > to || to > src.Len {
		return fault.Invalidf("malformed Arrow data: values %d to %d of %d", from, to, src.Len)
	}
	if err := im.reserved.Grow(src.Size(from, to)); err != nil {
		return err
	}
	dst.AppendRange(src, from, to)
	return nil
}

func (im importer) list(v *vector.Vector, a array.ListLike) error {
	parts := []arrow.Array{a.ListValues()}
	if m, ok := a.(*array.Map); ok {
		parts = []arrow.Array{m.Keys(), m.Items()}
	}
	for p, part := range parts {
		child := v.Children[p]
		source, err := im.array(part, child.Type)
		if err != nil {
			return err
		}
		v.Offsets = v.Offsets[:1] // every part gives the same offsets
		for i := range a.Len() {
			if a.IsValid(i) {
				from, to := a.ValueOffsets(i)
				if err := im.appendRange(child, source, int(from), int(to)); err != nil {
					return err
				}
			}
			v.Offsets = append(v.Offsets, int64(child.Len))
		}
	}
	importValidity(v, a)
	return nil
}

func (im importer) row(v *vector.Vector, a *array.Struct) error {
	for i, f := range v.Type.Fields {
		child, err := im.column(a.Field(i), f.Type, a.Len())
		if err != nil {
			return err
		}
		v.Children[i] = child
	}
	importValidity(v, a)
	return nil
}

// viewBytes returns the bytes of s, to be read only.
func viewBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
