package arrowconv

import (
	"sort"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Room for what does not grow with the rows: the header, padding, last offsets
// and the overrun of a shortString.
const (
	messageOverhead = 128
	vectorOverhead  = 192
)

// Bound is no less than the bytes, header and body, that rows [from, to) take as
// a message.
func Bound(b *vector.Batch, from, to int) int64 {
	return messageOverhead + sumBounds(b.Columns, from, to)
}

// Cut returns the end of a stretch of rows, starting at from, whose message takes
// at most limit bytes, and its Bound. It holds one row at least.
func Cut(b *vector.Batch, from int, limit int64) (to int, bound int64) {
	// Trying longer and longer stretches keeps the work in step with the rows cut.
	rest, rows := b.Len-from, vector.BatchRows
	for ; ; rows *= 2 {
		rows = min(rows, rest)
		if bound = Bound(b, from, from+rows); bound > limit {
			break
		}
		if rows == rest {
			return b.Len, bound
		}
	}
	to = from + max(1, sort.Search(rows, func(n int) bool { return Bound(b, from, from+n+1) > limit }))
	return to, Bound(b, from, to)
}

func sumBounds(vectors []*vector.Vector, from, to int) (sum int64) {
	for _, v := range vectors {
		sum += vectorOverhead + int64(to-from)/8 + valuesBound(v, from, to)
	}
	return sum
}

func valuesBound(v *vector.Vector, from, to int) int64 {
	rows := int64(to - from)
	switch layout := v.Type.Layout(); {
	case layout == types.Bools:
		return rows / 8
	case v.Type.Kind == types.Blob:
		return 8*rows + stringsBound(v, from, to)
	case layout == types.Strings:
		return 4*rows + stringsBound(v, from, to)
	case v.Type.IsVector():
		return fixedListBound(v.Type, rows)
	case layout == types.Lists:
		return 4*rows + sumBounds(v.Children, int(v.Offsets[from]), int(v.Offsets[to]))
	case layout == types.Structs:
		return sumBounds(v.Children, from, to)
	case isShortDecimal(v.Type):
		return 16 * rows
	default:
		return int64(layout.Width()) * rows
	}
}

func stringsBound(v *vector.Vector, from, to int) (size int64) {
	if v.Dict == nil {
		return v.Offsets[to] - v.Offsets[from]
	}
	if longest, ok := longestShortString(v.Dict, to-from); ok {
		return longest * int64(to-from)
	}
	offsets := v.Dict.Offsets
	for _, code := range vector.Values[int32](v)[from:to] {
		size += offsets[code+1] - offsets[code]
	}
	return size
}
