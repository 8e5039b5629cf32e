package datafile

import (
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/predicate"
)

// Range is the rows at positions [From, To).
type Range struct{ From, To int64 }

// Ranges are ascending, disjoint and not empty.
type Ranges []Range

// Add appends r, which starts no earlier than the last range does.
func (rs Ranges) Add(r Range) Ranges {
	if r.From >= r.To {
		return rs
	}
	if last := len(rs) - 1; last >= 0 && r.From <= rs[last].To {
		rs[last].To = max(rs[last].To, r.To)
		return rs
	}
	return append(rs, r)
}

// Rows counts the rows.
func (rs Ranges) Rows() (n int64) {
	for _, r := range rs {
		n += r.To - r.From
	}
	return n
}

// Intersect returns the rows that are in both.
func (rs Ranges) Intersect(other Ranges) (both Ranges) {
	for len(rs) > 0 && len(other) > 0 {
		both = both.Add(Range{max(rs[0].From, other[0].From), min(rs[0].To, other[0].To)})
		if rs[0].To < other[0].To {
			rs = rs[1:]
		} else {
			other = other[1:]
		}
	}
	return both
}

// Cut returns the first n rows and the others.
func (rs Ranges) Cut(n int64) (head, rest Ranges) {
	for i, r := range rs {
		if n < r.To-r.From {
			return slices.Clone(rs[:i]).Add(Range{r.From, r.From + n}), append(Ranges{{r.From + n, r.To}}, rs[i+1:]...)
		}
		n -= r.To - r.From
	}
	return rs, nil
}

// Match returns the rows of all that may satisfy p, given those that may satisfy
// each of its tests of one column.
func Match(p *predicate.Predicate, all Ranges, leaf func(*predicate.Predicate) (Ranges, error)) (Ranges, error) {
	if p == nil || len(all) == 0 {
		return all, nil
	}
	if p.Children == nil {
		rows, err := leaf(p)
		return rows.Intersect(all), err
	}
	var alternatives []Range
	for _, child := range p.Children {
		rows, err := Match(child, all, leaf)
		if err != nil {
			return nil, err
		}
		if p.Op == predicate.And {
			all = rows
		} else {
			alternatives = append(alternatives, rows...)
		}
	}
	if p.Op == predicate.And {
		return all, nil
	}
	return Union(alternatives), nil
}

// Union returns the rows of ranges that are in any order, and sorts them.
func Union(ranges []Range) (union Ranges) {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
	for _, r := range ranges {
		union = union.Add(r)
	}
	return union
}
