package vector

import (
	"slices"
	"unsafe"

	"github.com/flightd/flightd/internal/types"
)

// BatchRows is the usual most rows in a batch: a few columns of it fit in a
// core's cache.
const BatchRows = 8192

// Vector is a column of values of one type. The slot of a NULL holds some
// value that is safe to read.
type Vector struct {
	Type *types.Type
	Len  int
	// Valid says which rows are not NULL. It is empty when all are.
	Valid []bool
	// Data holds fixed-width values, the bytes of strings, or, when Dict is
	// set, an int32 code per row.
	Data []byte
	// Offsets has Len+1 positions in Data or in the children, for the layouts
	// Strings and Lists. The first need not be 0.
	Offsets  []int64
	Children []*Vector // one per Type.Fields
	// Dict, only for the layout Strings, holds the values that the codes name.
	// It has no NULLs and no dictionary of its own, and is not empty.
	Dict *Vector
}

// Fixed is the Go type of a fixed-width layout, or an unsigned one as wide.
type Fixed interface {
	bool | int8 | int16 | int32 | int64 | float32 | float64 | types.Int128 | uint8 | uint16 | uint32 | uint64
}

// New returns an empty vector.
func New(t *types.Type) *Vector {
	v := &Vector{Type: t}
	for _, f := range t.Fields {
		v.Children = append(v.Children, New(f.Type))
	}
	v.Reset()
	return v
}

// Reset empties v and keeps its buffers.
func (v *Vector) Reset() {
	v.Len, v.Valid, v.Data, v.Dict = 0, v.Valid[:0], v.Data[:0], nil
	if layout := v.Type.Layout(); layout == types.Strings || layout == types.Lists {
		v.Offsets = append(v.Offsets[:0], 0)
	}
	for _, child := range v.Children {
		child.Reset()
	}
}

// As views bytes as values.
func As[T Fixed](data []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(zero)))
}

// AsBytes views values as bytes.
func AsBytes[T Fixed](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

// Values views the values of a fixed-width vector, or a dictionary vector's
// codes.
func Values[T Fixed](v *Vector) []T { return As[T](v.Data)[:v.Len] }

// Extend adds n rows to a fixed-width vector and returns their slots, which
// hold anything. It leaves Valid to the caller.
func Extend[T Fixed](v *Vector, n int) []T {
	var zero T
	v.Len += n
	return As[T](Grow(&v.Data, n*int(unsafe.Sizeof(zero))))
}

// Grow lengthens *s by n elements, which hold anything, and returns them.
func Grow[T any](s *[]T, n int) []T {
	old := len(*s)
	if old+n > cap(*s) {
		*s = slices.Grow(*s, max(n, old)) // doubling: append's 1.25 copies large columns too often
	}
	*s = (*s)[:old+n]
	return (*s)[old:]
}

// Resize gives *s the length n, with any contents, and returns it.
func Resize[T any](s *[]T, n int) []T {
	*s = (*s)[:0]
	return Grow(s, n)
}

// Fill sets every element of s.
func Fill[T any](s []T, value T) {
	if len(s) == 0 {
		return
	}
	s[0] = value
	for done := 1; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

// HasNulls reports whether v may hold a NULL.
func (v *Vector) HasNulls() bool { return len(v.Valid) != 0 }

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return len(v.Valid) != 0 && !v.Valid[i] }

// Bytes returns row i of a vector of the layout Strings.
func (v *Vector) Bytes(i int) []byte {
	if v.Dict != nil {
		v, i = v.Dict, int(As[int32](v.Data)[i])
	}
	return v.Data[v.Offsets[i]:v.Offsets[i+1]]
}

// Slice returns a read-only view of rows [from, to).
func (v *Vector) Slice(from, to int) *Vector {
	view := *v
	view.Len = to - from
	if v.HasNulls() {
		view.Valid = v.Valid[from:to:to]
	}
	switch layout := v.Type.Layout(); {
	case v.Dict != nil:
		view.Data = v.Data[from*4 : to*4 : to*4]
	case layout == types.Strings || layout == types.Lists:
		view.Offsets = v.Offsets[from : to+1 : to+1]
	case layout == types.Structs:
		view.Children = make([]*Vector, len(v.Children))
		for i, child := range v.Children {
			view.Children[i] = child.Slice(from, to)
		}
	default:
		w := layout.Width()
		view.Data = v.Data[from*w : to*w : to*w]
	}
	return &view
}

// Size is the number of bytes that rows [from, to) take without a dictionary.
func (v *Vector) Size(from, to int) int64 {
	n := int64(to - from)
	size := int64(0)
	if v.HasNulls() {
		size = n
	}
	switch layout := v.Type.Layout(); {
	case v.Dict != nil:
		offsets := v.Dict.Offsets
		for _, code := range As[int32](v.Data)[from:to] {
			size += offsets[code+1] - offsets[code]
		}
		return size + 8*n
	case layout == types.Strings:
		return size + 8*n + v.Offsets[to] - v.Offsets[from]
	case layout == types.Lists:
		size += 8 * n
		from, to = int(v.Offsets[from]), int(v.Offsets[to])
	default:
		size += n * int64(layout.Width())
	}
	for _, child := range v.Children {
		size += child.Size(from, to)
	}
	return size
}
