package arrowconv

import (
	"bytes"

	"github.com/flightd/flightd/internal/vector"
)

// both returns the rows that are set in shown, which is empty for all, and in flags.
func both(shown, flags []bool) []bool {
	if len(shown) == 0 {
		return flags
	}
	out := make([]bool, len(flags))
	dst, a, b := vector.AsBytes(out), vector.AsBytes(shown), vector.AsBytes(flags)
	for i := range dst {
		dst[i] = a[i] & b[i]
	}
	return out
}

// clearHidden zeroes the slots of the rows that are not shown.
func clearHidden(slots []byte, width int, shown []bool) {
	first := bytes.IndexByte(vector.AsBytes(shown), 0)
	if first < 0 {
		return
	}
	switch slots, shown = slots[first*width:], shown[first:]; width {
	case 1:
		mask(slots, shown)
	case 2:
		mask(vector.As[uint16](slots), shown)
	case 4:
		mask(vector.As[uint32](slots), shown)
	case 8:
		mask(vector.As[uint64](slots), shown)
	default:
		for i, show := range shown {
			if !show {
				clear(slots[i*width:][:width])
			}
		}
	}
}

func mask[T uint8 | uint16 | uint32 | uint64](slots []T, shown []bool) {
	slots = slots[:len(shown)]
	for i, show := range vector.AsBytes(shown) {
		slots[i] &= -T(show & 1)
	}
}

// hidesContents reports whether a plain string or a list that is not shown is not empty.
func hidesContents(v *vector.Vector, shown []bool) bool {
	var hidden int64
	offsets := v.Offsets[:len(shown)+1]
	for i, show := range vector.AsBytes(shown) {
		hidden |= (offsets[i+1] - offsets[i]) & (int64(show&1) - 1)
	}
	return hidden != 0
}

// withoutHidden returns the offsets and contents of lists, with the rows that are not shown
// empty. Mostly they are so already.
func withoutHidden(v *vector.Vector, shown []bool) *vector.Vector {
	if !hidesContents(v, shown) {
		return v
	}
	out := vector.New(v.Type)
	out.Len = v.Len
	var end int64
	for i, show := range shown {
		if from, to := v.Offsets[i], v.Offsets[i+1]; show {
			end += to - from
			for c, child := range v.Children {
				out.Children[c].AppendRange(child, int(from), int(to))
			}
		}
		out.Offsets = append(out.Offsets, end)
	}
	return out
}
