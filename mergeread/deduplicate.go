package mergeread

import (
	"context"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/predicate"
)

// Live is the live rows of a file: those of Rows that are not dropped.
type Live struct {
	Rows    datafile.Ranges
	Dropped datafile.Mask
}

// Include adds the result of merging a later key range.
func (l *Live) Include(later *Live) {
	for _, r := range later.Rows {
		l.Rows = l.Rows.Add(r)
	}
	l.Dropped.Include(&later.Dropped)
}

// Deduplicate keeps the last version of each key of a range, unless that is a
// retraction, and returns a result per file of the section. For keys that fail p,
// which tests only key columns, the result may keep any version or none.
func Deduplicate(
	ctx context.Context, rules Rules, s *Section, open Opener, keys KeyRange, p *predicate.Predicate,
) ([]Live, error) {
	m := newMerge(rules, s, open, keys, p)
	err := m.run(ctx, func() {
		for _, i := range m.superseded {
			r := m.record(m.items[i])
			r.live.Dropped.Drop(r.first + int64(r.row))
		}
		for _, c := range m.active {
			for row := c.at; row < c.to && len(c.retracts) > 0; row++ {
				if c.retracts[row] {
					c.live.Dropped.Drop(c.first + int64(row))
				}
			}
		}
	})
	return m.live, err
}
