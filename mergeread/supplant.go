package mergeread

import (
	"bytes"
	"context"
	"slices"

	"github.com/flightd/flightd/internal/vector"
)

// Supplant is Java's incremental diff. Unlike [Diff] it merges the files Before and the
// files After as if the table had no others, and retractions count as rows. A key yields its
// record After, with its stored kind, unless that Before has the same values and adds or
// retracts alike. A key that only Before adds yields that row as -D.
func Supplant(ctx context.Context, job Job, out Changes) error {
	d, err := newDiff(job, out)
	if err != nil {
		return err
	}
	d.KeepRetractions = true
	return d.run(ctx, func() error {
		if err := d.chooseSides(); err != nil || len(d.results) == 0 {
			return err
		}
		if err := d.fillPool(); err != nil {
			return err
		}
		d.chooseSupplanting()
		for rows := range slices.Chunk(d.rows, vector.BatchRows) {
			d.out.Take(d.pool, rows)
			if err := d.Sink(d.out); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *diff) chooseSupplanting() {
	kinds := vector.Values[uint8](d.pool.Columns[len(d.Fields)+1])
	d.encoded.Reset()
	if len(d.results) > len(d.keyEnds) { // some key is on both sides
		for i, column := range d.compared {
			d.values.Columns[i] = d.pool.Columns[column]
		}
		d.encoded.Append(d.values.Columns, slices.Repeat([]vector.Order{vector.KeyOrder}, len(d.compared)))
	}
	rowOf := func(result int32) int32 { return d.starts[d.results[result].run+1] + d.results[result].row }
	d.rows = d.rows[:0]
	from := int32(0)
	for _, to := range d.keyEnds {
		switch first, last := rowOf(from), rowOf(to-1); {
		case d.sides[to-1] == Before && kinds[last]&1 == 0:
			kinds[last] = deleteKind
			d.rows = append(d.rows, last)
		case d.sides[to-1] == Before:
		case first == last || kinds[first]&1 != kinds[last]&1 || !bytes.Equal(d.encoded.At(int(first)), d.encoded.At(int(last))):
			d.rows = append(d.rows, last)
		}
		from = to
	}
}
