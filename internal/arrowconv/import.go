package arrowconv

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/encoded"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Import makes a batch of a record, whose buffers it may share. It grows reserved
// before it allocates, since a small record can stand for a great deal of data.
// Errors count rows from the number that came before the record.
func Import(record arrow.RecordBatch, before int64, reserved *memory.Reservation) (*vector.Batch, error) {
	fields, err := ImportFields(record.Schema().Fields())
	if err != nil {
		return nil, err
	}
	b := &vector.Batch{Len: int(record.NumRows()), Columns: make([]*vector.Vector, len(fields))}
	for i, f := range fields {
		b.Columns[i], err = (importer{reserved}).column(record.Column(i), f.Type, b.Len)
		if bad, ok := errors.AsType[*badValue](err); ok {
			return nil, fault.Invalidf("row %d: column %q: %w", before+int64(bad.index)+1, f.Name, bad)
		} else if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return b, nil
}

// badValue is the error of one value of an array.
type badValue struct {
	index int
	cause string
}

func (b *badValue) Error() string { return b.cause }

// blame moves the error of a value to the first row of a that holds the value.
func blame(err error, a arrow.Array, holds func(row, value int) bool) error {
	bad, ok := errors.AsType[*badValue](err)
	if !ok {
		return err
	}
	for row := range a.Len() {
		if a.IsValid(row) && holds(row, bad.index) {
			return &badValue{row, bad.cause}
		}
	}
	return fault.Invalidf("%s", bad.cause)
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
	if valueAt, ok := stringsOf(a); ok {
		if shareStrings(v, a) {
			return nil
		}
		return im.strings(v, a.Len(), valueAt)
	}
	if err := array.ValidateFull(a); err != nil {
		return fault.Invalidf("malformed Arrow data: %w", err)
	}
	return importFixed(v, a)
}

// importValidity finishes a vector whose values have been written.
func importValidity(v *vector.Vector, a arrow.Array) {
	v.Len = a.Len()
	bits, first := a.NullBitmapBytes(), uint(a.Data().Offset())
	if a.NullN() == 0 || len(bits) == 0 {
		return
	}
	valid := vector.Resize(&v.Valid, v.Len)
	for i := range valid {
		at := first + uint(i)
		valid[i] = bits[at/8]>>(at%8)&1 != 0
	}
}

// gather decodes an array whose row i is row indexAt(i) of values.
func (im importer) gather(v *vector.Vector, a, values arrow.Array, indexAt func(int) int) error {
	if valueAt, ok := stringsOf(values); ok { // a long dictionary is not read again for each batch
		return im.strings(v, a.Len(), func(i int) ([]byte, bool) {
			if a.IsNull(i) {
				return nil, false
			}
			return valueAt(indexAt(i))
		})
	}
	source, err := im.array(values, v.Type)
	if err != nil {
		return blame(err, a, func(row, value int) bool { return indexAt(row) == value })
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
			return blame(err, a, func(row, value int) bool {
				from, to := a.ValueOffsets(row)
				return from <= int64(value) && int64(value) < to
			})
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
