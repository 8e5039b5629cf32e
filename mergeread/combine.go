package mergeread

import (
	"bytes"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Combiner merges versions of keys that lie in memory, as a write buffer must
// before it becomes a file. Its batches have the table's columns and then the row
// kind. It belongs to one goroutine.
type Combiner struct {
	*Rules
	folder *Folder // nil unless the engine folds

	// The versions of the keys that have several, and where each key's end.
	shared     *vector.Batch
	rows, ends []int32

	orderKeys   vector.Keys
	merged, out *vector.Batch
}

// NewCombiner fails if the table names an aggregate function that cannot be used.
func (r *Rules) NewCombiner() (*Combiner, error) {
	fields := append(slices.Clone(r.schema.Fields), paimon.KindField)
	c := &Combiner{Rules: r, shared: vector.NewBatch(fields), merged: vector.NewBatch(fields), out: vector.NewBatch(fields)}
	var err error
	if r.Folds() {
		c.folder, err = r.NewFolder(r.schema.Fields)
	}
	return c, err
}

func (c *Combiner) find(b *vector.Batch, fields []types.Field) (columns []*vector.Vector) {
	for _, f := range fields {
		columns = append(columns, b.Columns[indexOfField(c.schema.Fields, f)])
	}
	return columns
}

// TakesRetractions reports whether the engine has a rule for -U and -D records.
// Its aggregate functions may still have none.
func (r *Rules) TakesRetractions() bool {
	if r.engine == paimon.PartialUpdate {
		return r.removesOnDelete || len(r.groups) > 0
	}
	return r.engine != paimon.FirstRow
}

// Combine lends one record per key. Key k's versions are the rows
// order[ends[k-1]:ends[k]] of b, in order of arrival. A key's only version passes
// as it is.
func (c *Combiner) Combine(b *vector.Batch, order, ends []int32) (*vector.Batch, error) {
	if n := len(order); n == len(ends) {
		if n > 0 && int(order[n-1]-order[0]) == n-1 && slices.IsSorted(order) {
			return b.Slice(int(order[0]), int(order[0])+n), nil
		}
		c.out.Take(b, order)
		return c.out, nil
	}
	c.sortVersions(b, order, ends)
	if !c.Folds() {
		c.out.Take(b, c.choose(order, ends))
		return c.out, nil
	}
	c.rows, c.ends = c.rows[:0], c.ends[:0]
	var lone []int32
	places, from := make([]int32, len(ends)), int32(0) // in merged, where the folded keys follow the lone ones
	for key, to := range ends {
		if to-from == 1 {
			places[key], lone = int32(len(lone)), append(lone, order[from])
		} else {
			c.rows = append(c.rows, order[from:to]...)
			places[key], c.ends = ^int32(len(c.ends)), append(c.ends, int32(len(c.rows)))
		}
		from = to
	}
	for key, place := range places {
		if place < 0 {
			places[key] = int32(len(lone)) + ^place
		}
	}
	c.merged.Reset()
	c.merged.AppendRows(b, lone)
	if err := c.fold(b); err != nil {
		return nil, err
	}
	c.out.Take(c.merged, places)
	return c.out, nil
}

// sortVersions orders each key's versions by 'sequence.field'.
func (c *Combiner) sortVersions(b *vector.Batch, order, ends []int32) {
	if len(c.orderFields) == 0 {
		return
	}
	values := vector.NewBatch(c.orderFields)
	values.Take(&vector.Batch{Len: b.Len, Columns: c.find(b, c.orderFields)}, order)
	c.orderKeys.Reset()
	c.orderKeys.Append(values.Columns, slices.Repeat([]vector.Order{c.order}, len(values.Columns)))
	places := vector.Resize(&c.rows, len(order))
	for i := range places {
		places[i] = int32(i)
	}
	compare := func(x, y int32) int { return bytes.Compare(c.orderKeys.At(int(x)), c.orderKeys.At(int(y))) }
	from := int32(0)
	for _, to := range ends {
		slices.SortStableFunc(places[from:to], compare)
		from = to
	}
	vector.Gather(order, slices.Clone(order), places)
}

// choose returns the version that wins each key.
func (c *Combiner) choose(order, ends []int32) []int32 {
	winners, from := vector.Resize(&c.rows, len(ends)), int32(0)
	for key, to := range ends {
		if winners[key] = order[to-1]; c.engine == paimon.FirstRow {
			winners[key] = order[from]
		}
		from = to
	}
	return winners
}

// fold adds to merged a record for each key that has several versions.
func (c *Combiner) fold(b *vector.Batch) error {
	c.shared.Reset()
	c.shared.AppendRows(b, c.rows)
	for i := range c.rows {
		c.rows[i] = int32(i)
	}
	n := len(c.schema.Fields)
	kinds, err := c.folder.Fold(c.merged.Columns, Versions{c.shared.Columns[:n], c.shared.Columns[n].Data, c.rows, c.ends})
	copy(vector.Extend[byte](c.merged.Columns[n], len(kinds)), kinds)
	c.merged.Len += len(kinds)
	return err
}
