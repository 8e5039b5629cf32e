package blob

import "github.com/flightd/flightd/internal/vector"

// Cut returns the end of the rows in [from, end) whose payloads take at most limit bytes,
// and those bytes. It takes one row at least.
func Cut(columns []*vector.Vector, from, end int, limit int64) (to int, size int64) {
	for to = from; to < end; to++ {
		var row int64
		for _, column := range columns {
			row += RowPayloadSize(column, to)
		}
		if to > from && size+row > limit {
			break
		}
		size += row
	}
	return to, size
}
