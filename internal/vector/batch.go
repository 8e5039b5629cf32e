package vector

import (
	"sort"

	"github.com/flightd/flightd/internal/types"
)

// Batch is some rows of several columns. It may have rows and no columns.
type Batch struct {
	Len     int
	Columns []*Vector
	// Movable, if not nil, is a column whose Data a sink may keep, if it leaves another
	// buffer or nil in its place. That Data is plain strings, and nothing but them.
	Movable *Vector
}

// Sink takes the batches that one worker produces. A batch is lent for the
// call, and is never empty.
type Sink func(*Batch) error

// NewBatch returns an empty batch of the given columns.
func NewBatch(fields []types.Field) *Batch {
	b := &Batch{Columns: make([]*Vector, len(fields))}
	for i, f := range fields {
		b.Columns[i] = New(f.Type)
	}
	return b
}

// Reset empties b and keeps its buffers.
func (b *Batch) Reset() {
	b.Len = 0
	for _, column := range b.Columns {
		column.Reset()
	}
}

// Append adds all rows of src.
func (b *Batch) Append(src *Batch) {
	b.Len += src.Len
	for i, column := range b.Columns {
		column.Append(src.Columns[i])
	}
}

// AppendRows adds the given rows of src.
func (b *Batch) AppendRows(src *Batch, rows []int32) {
	b.Len += len(rows)
	for i, column := range b.Columns {
		column.AppendRows(src.Columns[i], rows)
	}
}

// AppendValues adds one row.
func (b *Batch) AppendValues(row ...types.Value) {
	b.Len++
	appendValues(b.Columns, row)
}

// Take makes b the given rows of src, and keeps its dictionaries.
func (b *Batch) Take(src *Batch, rows []int32) {
	b.Len = len(rows)
	for i, column := range b.Columns {
		column.Take(src.Columns[i], rows)
	}
}

// Slice returns a read-only view of rows [from, to).
func (b *Batch) Slice(from, to int) *Batch {
	if from == 0 && to == b.Len {
		return b
	}
	view := &Batch{Len: to - from, Columns: make([]*Vector, len(b.Columns))}
	for i, column := range b.Columns {
		view.Columns[i] = column.Slice(from, to)
	}
	return view
}

// Row returns row i. It allocates, so it is not for inner loops.
func (b *Batch) Row(i int) []types.Value { return valuesAt(b.Columns, i) }

// Size is the number of bytes that rows [from, to) take without dictionaries.
func (b *Batch) Size(from, to int) int64 {
	var size int64
	for _, column := range b.Columns {
		size += column.Size(from, to)
	}
	return size
}

// Cut returns the end of the longest stretch of rows, starting at from, that
// takes at most limit bytes. It holds one row at least.
func (b *Batch) Cut(from int, limit int64) int {
	if b.Size(from, b.Len) <= limit {
		return b.Len
	}
	return from + max(1, sort.Search(b.Len-from, func(n int) bool { return b.Size(from, from+n+1) > limit }))
}
