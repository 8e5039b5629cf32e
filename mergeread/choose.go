package mergeread

import (
	"context"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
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

// Choose keeps the last version of each key (the first, for first-row) unless that
// is a retraction, and returns a result per file of the section. It serves the
// engines that fold too, if the section's files do not overlap.
func Choose(ctx context.Context, job Job) ([]Live, error) {
	m, live := newMerge(job), make([]Live, len(job.Section.Files))
	loser := int32(types.Bit(m.engine == paimon.FirstRow))
	err := m.run(ctx, func() error {
		for _, c := range m.active {
			rows, result := datafile.Range{From: c.first + int64(c.at), To: c.first + int64(c.to)}, &live[c.fileNumber]
			result.Rows, c.dropped = result.Rows.Add(rows), &result.Dropped
			c.dropped.Cover(rows)
			for row := c.at; row < c.to && len(c.unfit) > 0; row++ {
				if c.unfit[row] {
					c.dropped.Drop(c.first + int64(row))
				}
			}
		}
		for _, i := range m.superseded {
			r := m.record(m.items[i+loser])
			r.dropped.Drop(r.first + int64(r.row))
			if loser == 1 && (r.isRetract() || m.record(m.items[i]).isRetract()) {
				return m.refuseRetract()
			}
		}
		return nil
	})
	return live, err
}
