package mergeread

import (
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

// MergeFields returns the columns that putting a section's records in order is likely to read.
func (r *Rules) MergeFields(s *Section) []types.Field {
	fields := slices.Concat(r.KeyFields, r.orderFields, []types.Field{paimon.KindField})
	if !s.isOrderedByFile() {
		fields = append(fields, paimon.SequenceField)
	}
	return fields
}

// isOrderedByFile reports whether, of any two files in different runs, one is wholly the older.
func (s *Section) isOrderedByFile() bool {
	var earlier []int
	for _, run := range s.runs {
		for _, i := range run {
			for _, j := range earlier {
				if a, b := &s.Files[i], &s.Files[j]; !a.precedes(b) && !b.precedes(a) {
					return false
				}
			}
		}
		earlier = append(earlier, run...)
	}
	return true
}
