package arrowconv

import (
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flightd/flightd/internal/vector"
)

// stringAt returns value i of an array, or false for a NULL.
type stringAt func(i int) ([]byte, bool)

// stringsOf reads an array of text or bytes. The function panics on offsets that
// are unsound.
func stringsOf(a arrow.Array) (stringAt, bool) {
	var value func(int) []byte
	switch a := a.(type) {
	case interface{ Value(int) string }:
		value = func(i int) []byte { return viewBytes(a.Value(i)) }
	case interface{ Value(int) []byte }:
		value = a.Value
	default:
		return nil, false
	}
	return func(i int) ([]byte, bool) {
		if uint(i) >= uint(a.Len()) {
			panic("an index is outside its dictionary")
		}
		if a.IsNull(i) {
			return nil, false
		}
		return value(i), true
	}, true
}

// strings copies n values one by one.
func (im importer) strings(v *vector.Vector, n int, valueAt stringAt) error {
	const step = 64 << 10 // reserving is too slow to do for each value
	owed := 0
	for i := range n {
		value, ok := valueAt(i)
		if !ok {
			v.AppendNulls(1)
			continue
		}
		if v.Type.IsText() && !utf8.Valid(value) {
			return &badValue{i, "the text is not valid UTF-8"}
		}
		if owed += len(value); owed >= step {
			if err := im.reserved.Grow(int64(owed)); err != nil {
				return err
			}
			owed = 0
		}
		v.AppendBytes(value)
	}
	return im.reserved.Grow(int64(owed))
}

// shareStrings makes v share the bytes of an array with offsets, if all of them
// are sound.
func shareStrings(v *vector.Vector, a arrow.Array) bool {
	buffers, first := a.Data().Buffers(), a.Data().Offset()
	if a.Len() == 0 || len(buffers) != 3 || buffers[1] == nil || buffers[2] == nil {
		return false
	}
	var offsets []int64
	data, stored := buffers[2].Bytes(), buffers[1].Bytes()
	switch a.DataType().ID() {
	case arrow.STRING, arrow.BINARY:
		offsets = make([]int64, a.Len()+1)
		for i, offset := range vector.As[int32](stored)[first:][:len(offsets)] {
			offsets[i] = int64(offset)
		}
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		offsets = slices.Clip(vector.As[int64](stored)[first:][:a.Len()+1])
	default:
		return false
	}
	if offsets[0] < 0 || offsets[a.Len()] > int64(len(data)) || !slices.IsSorted(offsets) {
		return false
	}
	data = slices.Clip(data[:offsets[a.Len()]])
	if v.Type.IsText() && !allUTF8(data, offsets) {
		return false
	}
	v.Data, v.Offsets = data, offsets
	importValidity(v, a)
	return true
}

// allUTF8 checks all values at once: together they must be UTF-8, and none may
// start inside a character.
func allUTF8(data []byte, offsets []int64) bool {
	for _, offset := range offsets {
		if offset < int64(len(data)) && !utf8.RuneStart(data[offset]) {
			return false
		}
	}
	return utf8.Valid(data[offsets[0]:])
}

// viewBytes returns the bytes of s, to be read only.
func viewBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
