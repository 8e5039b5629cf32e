package arrowconv

import (
	"unsafe"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

type offset interface{ int32 | int64 }

func offsetBuffer[T offset](e *Encoder, rows int) []T {
	return vector.As[T](e.buffer((rows + 1) * int(unsafe.Sizeof(T(0)))))
}

func rebase[T offset](dst []T, src []int64) {
	first := src[0]
	for i, at := range src[:len(dst)] {
		dst[i] = T(at - first)
	}
}

func encodeStrings[T offset](e *Encoder, v *vector.Vector, shown []bool) {
	offsets := offsetBuffer[T](e, v.Len)
	offsets[0] = 0
	switch {
	case v == e.gap.of:
		rebase(offsets, v.Offsets)
		e.leaveGap(len(v.Data))
		return
	case v.Dict != nil:
		if longest, ok := longestShortString(v.Dict, v.Len); ok {
			expandShort(offsets[1:], e.free(), e.shortStrings(v.Dict), longest > 16, vector.Values[int32](v), shown)
		} else {
			expand(offsets[1:], e.free(), v.Dict, vector.Values[int32](v), shown)
		}
	case hidesContents(v, shown):
		copyShown(offsets[1:], e.free(), v, shown)
	default:
		rebase(offsets, v.Offsets)
		copy(e.free(), v.Data[v.Offsets[0]:v.Offsets[v.Len]])
	}
	e.buffer(int(offsets[v.Len]))
}

// copyShown writes the plain strings that are shown to dst, and where each ends to ends.
func copyShown[T offset](ends []T, dst []byte, v *vector.Vector, shown []bool) {
	at, hidden := int64(0), v.Offsets[0] // the bytes written, and those of Data that are left out
	for i, show := range shown {
		from, to := v.Offsets[i], v.Offsets[i+1]
		if !show && to > from {
			at += int64(copy(dst[at:], v.Data[at+hidden:from]))
			hidden += to - from
		}
		ends[i] = T(to - hidden)
	}
	copy(dst[at:], v.Data[at+hidden:v.Offsets[len(shown)]])
}

// expand writes the value of each code to dst, and where it ends to ends.
func expand[T offset](ends []T, dst []byte, dict *vector.Vector, codes []int32, valid []bool) {
	offsets, data := dict.Offsets, dict.Data
	ends = ends[:len(codes)]
	at := 0
	for i, code := range codes {
		if i >= len(valid) || valid[i] {
			start := offsets[code]
			n := int(offsets[code+1] - start)
			vector.CopyString(dst[at:], data[start:], n)
			at += n
		}
		ends[i] = T(at)
	}
}

// shortString is a value of up to maxShortString bytes, with its length in the
// last byte. It is copied whole, which needs no branch on the length.
type shortString [maxShortString + 1]byte

const maxShortString = 31

// longestShortString reports whether it pays to turn a dictionary into
// shortStrings for so many rows, and if so the length of its longest value.
func longestShortString(dict *vector.Vector, rows int) (longest int64, ok bool) {
	if dict.Len > rows/4 {
		return 0, false
	}
	for i := range dict.Len {
		longest = max(longest, dict.Offsets[i+1]-dict.Offsets[i])
	}
	return longest, longest <= maxShortString
}

func (e *Encoder) shortStrings(dict *vector.Vector) []shortString {
	values := vector.Resize(&e.short, dict.Len)
	for i := range values {
		values[i][maxShortString] = byte(copy(values[i][:], dict.Bytes(i)))
	}
	return values
}

// expandShort is expand for shortStrings. It writes up to one past the end. overHalf says
// whether any is longer than 16 bytes.
func expandShort[T offset](ends []T, dst []byte, values []shortString, overHalf bool, codes []int32, valid []bool) {
	ends = ends[:len(codes)]
	at := 0
	for i, code := range codes {
		value := &values[code]
		out := dst[at : at+len(value)]
		// Go moves 16 bytes inline, but calls memmove for 32 that may overlap.
		*(*[16]byte)(out) = [16]byte(value[:16])
		if overHalf {
			*(*[16]byte)(out[16:]) = [16]byte(value[16:])
		}
		n := int(value[maxShortString])
		if i < len(valid) {
			n &= -types.Bit(valid[i])
		}
		at += n
		ends[i] = T(at)
	}
}
