package fileindex

import (
	"math/bits"

	"github.com/flightd/flightd/internal/datafile"
)

// smallGap is the most rows between two matches that are read rather than
// skipped, since every range costs a batch.
const smallGap = 1024

// rowSet is all rows, or a bit for each row. The zero value has no row.
type rowSet struct {
	all   bool
	words []uint64 // nil, or enough for the whole file
}

var allRows = rowSet{all: true}

// intersect may change and return either set, as may union.
func (s rowSet) intersect(other rowSet) rowSet {
	if s.all || !other.all && other.words == nil {
		return other
	}
	for i := range min(len(s.words), len(other.words)) {
		s.words[i] &= other.words[i]
	}
	return s
}

func (s rowSet) union(other rowSet) rowSet {
	if other.all || !s.all && s.words == nil {
		return other
	}
	for i := range min(len(s.words), len(other.words)) {
		s.words[i] |= other.words[i]
	}
	return s
}

// ranges covers the set's rows, and the small gaps between them.
func (s rowSet) ranges(rows int64) (covered datafile.Ranges) {
	if s.all {
		return covered.Add(datafile.Range{To: rows})
	}
	for i, word := range s.words {
		r := datafile.Range{From: int64(64*i + bits.TrailingZeros64(word)), To: min(int64(64*i+bits.Len64(word)), rows)}
		if last := len(covered) - 1; r.From < r.To && last >= 0 && r.From-covered[last].To <= smallGap {
			r.From = covered[last].To
		}
		covered = covered.Add(r)
	}
	return covered
}
