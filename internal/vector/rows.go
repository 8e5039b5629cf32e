package vector

import (
	"math/bits"
	"unsafe"

	"github.com/flightd/flightd/internal/types"
)

// The loops over lists of rows, through which every filtered value passes. Each first
// offers its work to a kernel of vector instructions, and does what that leaves.

// lanes is the number of rows that a kernel takes at a time.
const lanes = 16

// Gather sets dst[i] to src[rows[i]].
func Gather[T Fixed | ~int](dst, src []T, rows []int32) {
	dst = dst[:len(rows)]
	// The kernel stops at rows that lie far apart. The more often it does, the less it is asked.
	for stretch := lanes; len(rows) > 0; {
		done := gatherNear(unsafe.Pointer(&dst[0]), unsafe.Pointer(unsafe.SliceData(src)), len(src), int(unsafe.Sizeof(dst[0])), rows)
		if stretch *= 4; done > 0 {
			stretch = lanes
		}
		end := min(done+stretch, len(rows))
		gatherEach(dst[done:end], src, rows[done:end])
		dst, rows = dst[end:], rows[end:]
	}
}

func gatherEach[T any](dst, src []T, rows []int32) {
	for ; len(rows) >= 4 && len(dst) >= 4; rows, dst = rows[4:], dst[4:] {
		dst[0], dst[1], dst[2], dst[3] = src[rows[0]], src[rows[1]], src[rows[2]], src[rows[3]]
	}
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// TrueRows appends to rows the positions at which flags is true.
func TrueRows(rows []int32, flags []bool) []int32 {
	old := len(rows)
	out := Grow(&rows, len(flags))
	done, n := trueRowsFast(out, flags)
	for i, flag := range flags[done:] {
		out[n] = int32(done + i)
		n += types.Bit(flag)
	}
	return rows[:old+n]
}

// SetRows appends to rows the positions of the set bits of words, from the lowest bit on.
func SetRows(rows []int32, words []uint64) []int32 {
	old := len(rows)
	out := Grow(&rows, 64*len(words))
	done, n := setRowsFast(out, words)
	for w := done; w < len(words); w++ {
		for word := words[w]; word != 0; word &= word - 1 {
			out[n] = int32(64*w + bits.TrailingZeros64(word))
			n++
		}
	}
	return rows[:old+n]
}

// Ranks sets ranks[i] to the number of true flags before flag i, or to most if that is less.
func Ranks(ranks []int32, flags []bool, most int32) {
	ranks = ranks[:len(flags)]
	done, rank := ranksFast(ranks, flags, most)
	for i, flag := range flags[done:] {
		ranks[done+i] = min(int32(rank), most)
		rank += types.Bit(flag)
	}
}
