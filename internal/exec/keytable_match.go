package exec

import (
	"bytes"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// keyMatcher compares pairs of rows for one worker. The zero value is ready.
type keyMatcher struct {
	left, right []int32
	keys        vector.Keys
	touched     byte // keeps the loads that fetch strings from being compiled away
}

// match reports whether no row aRows[i] of a is distinct, in SQL's sense, from row
// bRows[i] of b. Both have one type.
func (m *keyMatcher) match(a *vector.Vector, aRows []int32, b *vector.Vector, bRows []int32) bool {
	if len(aRows) == 0 {
		return true
	}
	if a.HasNulls() || b.HasNulls() {
		left, right, n := vector.Resize(&m.left, len(aRows)), vector.Resize(&m.right, len(aRows)), 0
		for i, row := range aRows {
			null := a.IsNull(int(row))
			if null != b.IsNull(int(bRows[i])) {
				return false
			}
			left[n], right[n] = row, bRows[i]
			n += types.Bit(!null)
		}
		aRows, bRows = left[:n], right[:n]
	}
	var identical bool
	switch layout := a.Type.Layout(); layout.Width() {
	case 1:
		identical = sameBits[uint8](a, aRows, b, bRows)
	case 2:
		identical = sameBits[uint16](a, aRows, b, bRows)
	case 4:
		identical = sameBits[uint32](a, aRows, b, bRows)
	case 8:
		identical = sameBits[uint64](a, aRows, b, bRows)
	case 16:
		identical = sameBits[types.Int128](a, aRows, b, bRows)
	default:
		if layout == types.Strings {
			return m.sameStrings(a, aRows, b, bRows)
		}
	}
	return identical || m.sameKeys(a, aRows, b, bRows)
}

func sameBits[T vector.Fixed](a *vector.Vector, aRows []int32, b *vector.Vector, bRows []int32) bool {
	left, right := vector.Values[T](a), vector.Values[T](b)
	bRows = bRows[:len(aRows)]
	for i, row := range aRows {
		if left[row] != right[bRows[i]] {
			return false
		}
	}
	return true
}

func (m *keyMatcher) sameStrings(a *vector.Vector, aRows []int32, b *vector.Vector, bRows []int32) bool {
	const cachedBytes = 256 << 10
	if b.Dict == nil && len(b.Data) > cachedBytes { // a loop without branches lets the misses overlap
		data, offsets, last, touched := b.Data, b.Offsets, int64(len(b.Data)-1), byte(0)
		for _, row := range bRows {
			touched |= data[min(offsets[row], last)] | data[min(offsets[row+1], last)]
		}
		m.touched = touched
	}
	for i, row := range aRows {
		if !bytes.Equal(a.Bytes(int(row)), b.Bytes(int(bRows[i]))) {
			return false
		}
	}
	return true
}

// sameKeys is for nested values, and those that are equal in other bits, such as 0.0 and -0.0.
func (m *keyMatcher) sameKeys(a *vector.Vector, aRows []int32, b *vector.Vector, bRows []int32) bool {
	m.keys.Reset()
	both := vector.New(a.Type)
	both.AppendRows(a, aRows)
	both.AppendRows(b, bRows)
	m.keys.Append([]*vector.Vector{both}, []vector.Order{{}})
	for i := range aRows {
		if !bytes.Equal(m.keys.At(i), m.keys.At(len(aRows)+i)) {
			return false
		}
	}
	return true
}
