package mergeread

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// mergeAll merges the sorted lists of items that end at ends, using spare, which
// is as long. It returns the result and the other buffer.
func mergeAll(items, spare []uint64, ends []int) (merged, other []uint64) {
	mergeLists(items, spare, 0, ends, true)
	return spare, items
}

// mergeLists leaves the merged lists in spare if toSpare is set, else in items.
// It halves by the number of items, so that a large run is passed over least.
func mergeLists(items, spare []uint64, from int, ends []int, toSpare bool) {
	to := ends[len(ends)-1]
	if len(ends) == 1 {
		if toSpare {
			copy(spare[from:to], items[from:to])
		}
		return
	}
	half := 1
	for half < len(ends)-1 && ends[half-1]+ends[half] < from+to {
		half++
	}
	middle := ends[half-1]
	mergeLists(items, spare, from, ends[:half], !toSpare)
	mergeLists(items, spare, middle, ends[half:], !toSpare)
	if toSpare {
		items, spare = spare, items
	}
	mergeTwo(items[from:to], spare[from:to], middle-from)
}

// mergeTwo merges src[:middle] and src[middle:] into dst. It works from both ends
// at once, because each step waits for the load that the last one chose.
func mergeTwo(dst, src []uint64, middle int) {
	a, aLast, b, bLast := 0, middle-1, middle, len(src)-1
	front, back := 0, len(src)-1
	for a <= aLast && b <= bLast {
		for stop := front + min(aLast-a, bLast-b) + 1; front < stop; front, back = front+1, back-1 {
			x, y := src[a], src[b]
			dst[front] = min(x, y)
			fromA := types.Bit(x < y)
			a, b = a+fromA, b+1-fromA

			x, y = src[aLast], src[bLast]
			dst[back] = max(x, y)
			fromA = types.Bit(x > y)
			aLast, bLast = aLast-fromA, bLast-1+fromA
		}
	}
	front += copy(dst[front:], src[a:aLast+1])
	copy(dst[front:], src[b:bLast+1])
}

// findTies lists, in *buffer, the items that agree with the next above the low bits.
func findTies(buffer *[]int32, items []uint64, lowBits int) []int32 {
	ties, n, limit := vector.Resize(buffer, len(items)), 0, uint64(1)<<lowBits
	for i := 1; i < len(items); i++ {
		ties[n] = int32(i - 1)
		n += types.Bit(items[i-1]^items[i] < limit)
	}
	return ties[:n]
}
