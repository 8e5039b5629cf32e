package fileindex

import (
	"fmt"
	"testing"
)

func TestSetsBecomeRangesWithoutSmallGaps(t *testing.T) {
	const rows = 5000
	of := func(members ...int) rowSet {
		set := rowSet{words: make([]uint64, (rows+63)/64)}
		for _, row := range members {
			set.words[row/64] |= 1 << (row % 64)
		}
		return set
	}
	for _, c := range []struct {
		set  rowSet
		want string
	}{
		{of(3, 4+smallGap, 6+2*smallGap, rows-1, rows), "[{3 1029} {2054 2055} {4999 5000}]"},
		{of(1, 2000).intersect(of(2000, 4000)), "[{2000 2001}]"},
		{of(1).union(of(4000)), "[{1 2} {4000 4001}]"},
		{of(1).intersect(allRows), "[{1 2}]"},
		{allRows.intersect(of(1)), "[{1 2}]"},
		{of(1).intersect(rowSet{}), "[]"},
		{rowSet{}.intersect(of(1)), "[]"},
		{of(1).union(rowSet{}), "[{1 2}]"},
		{rowSet{}.union(of(1)), "[{1 2}]"},
		{of(1).union(allRows), "[{0 5000}]"},
		{allRows.union(of(1)), "[{0 5000}]"},
	} {
		if got := fmt.Sprint(c.set.ranges(rows)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
