package mergeread

import (
	"sort"

	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// KeyRange is the keys whose first column lies between two values; NULL is below
// all. A key's versions are on one side of a bound, so ranges can be merged apart.
type KeyRange struct {
	Min, Max   types.Value // nil for no bound
	ExcludeMax bool
}

// Predicate returns a test that every key of the range passes.
func (r KeyRange) Predicate(first types.Field) *predicate.Predicate {
	var tests []*predicate.Predicate
	if r.Min != nil {
		tests = append(tests, predicate.Leaf(predicate.GreaterOrEqual, first, r.Min))
	}
	if r.Max != nil {
		test := predicate.Leaf(predicate.LessOrEqual, first, r.Max)
		if !first.Type.NotNull {
			test = predicate.AnyOf(test, predicate.Leaf(predicate.IsNull, first))
		}
		tests = append(tests, test)
	}
	return predicate.AllOf(tests...)
}

func (r KeyRange) startsAfter(value types.Value) bool {
	return r.Min != nil && (value == nil || types.Compare(value, r.Min) < 0)
}

func (r KeyRange) endsBefore(value types.Value) bool {
	return r.Max != nil && value != nil && types.Compare(value, r.Max) >= 1-types.Bit(r.ExcludeMax)
}

// within returns the rows of an ascending column that are in the range.
func (r KeyRange) within(column *vector.Vector) (from, to int) {
	if to = column.Len; r.Min != nil && r.startsAfter(column.Value(0)) {
		from = sort.Search(to, func(i int) bool { return !r.startsAfter(column.Value(i)) })
	}
	if r.Max != nil && r.endsBefore(column.Value(to-1)) {
		to = sort.Search(to, func(i int) bool { return r.endsBefore(column.Value(i)) })
	}
	return from, to
}

// Split cuts r at those of the ascending values that lie inside it.
func (r KeyRange) Split(values []types.Value) []KeyRange {
	var parts []KeyRange
	for _, value := range values {
		if value != nil && (r.Min == nil || types.Compare(value, r.Min) > 0) && !r.endsBefore(value) {
			parts = append(parts, KeyRange{Min: r.Min, Max: value, ExcludeMax: true})
			r.Min = value
		}
	}
	return append(parts, r)
}
