package exec

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// joinTable is held rows, ready to be probed by many workers.
type joinTable struct {
	rows    int
	columns []*vector.Vector
	dicts   []*vector.Vector // by column: its plain strings as a dictionary, or nil
	widths  widths
	index   *joinIndex

	// With test keys, two indexes by the other keys find the pairs for which the
	// test may be NULL: of all rows, and of those with a NULL test key.
	anyTest, nullTest *joinIndex

	matched rowSet // nil unless the join yields held rows for matching or not
}

// rowSet is a set of rows that workers add to at once.
type rowSet []atomic.Uint32

func (s rowSet) has(row int32) bool { return s[row/32].Load()>>(row%32)&1 != 0 }

// add reports whether the row is new.
func (s rowSet) add(row int32) bool {
	bit := uint32(1) << (row % 32)
	return !s.has(row) && s[row/32].Or(bit)&bit == 0
}

// firstUnmatched returns the first row of a chain, from start on, that has not matched.
// It links start past those that have, so the chain serves only joins that need one match.
func (t *joinTable) firstUnmatched(start int32) int32 {
	row, steps := start, 0
	for ; row != noRow && t.matched.has(row); steps++ {
		row = atomic.LoadInt32(&t.index.next[row]) - 1
	}
	if steps > 1 {
		atomic.StoreInt32(&t.index.next[start], row+1)
	}
	return row
}

// newTable takes the batches of h.
func (j *join) newTable(ctx context.Context, h *holder) (*joinTable, error) {
	t := &joinTable{rows: h.rows, columns: make([]*vector.Vector, len(j.heldFields))}
	err := parallel.For(ctx, min(j.Workers, h.rows/rowsPerWorker+1), len(t.columns), func(_, c int) (err error) {
		parts := make([]*vector.Vector, len(h.batches))
		for i, b := range h.batches {
			parts[i], b.Columns[c] = b.Columns[c], nil
		}
		t.columns[c], err = concatenate(ctx, j.heldFields[c].Type, parts, h.rows)
		return err
	})
	if err != nil {
		return nil, err
	}
	t.dicts = plan.Map(t.columns, asDictionary)
	t.widths = measureWidths(t.columns[:len(j.heldIDs)]...)
	if j.yieldsHeld() {
		t.matched = make(rowSet, t.rows/32+1)
	}
	keys := j.keysOf(t.columns)
	if t.index, err = newJoinIndex(ctx, j.Workers, keys, j.nullsMatch, t.rows, nil); err != nil || !j.hashesTest() {
		return t, err
	}
	keys, tested := keys[:len(j.node.Keys)], keys[len(j.node.Keys):]
	if t.anyTest, err = newJoinIndex(ctx, j.Workers, keys, j.nullsMatch, t.rows, nil); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(tested, (*vector.Vector).HasNulls) {
		isNull := func(row int) bool { return hasNull(tested, row) }
		t.nullTest, err = newJoinIndex(ctx, j.Workers, keys, j.nullsMatch, t.rows, isNull)
	}
	return t, err
}

func (t *joinTable) bytes() (size int64) {
	for _, v := range t.columns {
		if v.Dict != nil {
			size += int64(len(v.Data) + len(v.Valid))
			v = v.Dict
		}
		size += v.Size(0, v.Len)
	}
	for _, index := range []*joinIndex{t.index, t.anyTest, t.nullTest} {
		if index != nil {
			size += index.bytes()
		}
	}
	return size
}

func asDictionary(v *vector.Vector) *vector.Vector {
	if v.Type.Layout() != types.Strings || v.Dict != nil || v.Len == 0 {
		return nil
	}
	dict := *v
	dict.Valid = nil
	return &dict
}

// concatenate makes one vector of parts that have rows in all.
func concatenate(ctx context.Context, t *types.Type, parts []*vector.Vector, rows int) (*vector.Vector, error) {
	if len(parts) > 0 && !slices.ContainsFunc(parts, func(v *vector.Vector) bool { return v.Dict == nil }) {
		return concatenateCodes(ctx, t, parts, rows)
	}
	all, size := vector.New(t), 0
	for _, part := range parts {
		size += len(part.Data)
	}
	all.Data = slices.Grow(all.Data, size)
	if len(all.Offsets) > 0 {
		all.Offsets = slices.Grow(all.Offsets, rows)
	}
	return all, parallel.For(ctx, 1, len(parts), func(_, i int) error {
		all.Append(parts[i])
		return nil
	})
}

// concatenateCodes gives strings one dictionary of distinct values, by which the
// operators after the join can group and filter.
func concatenateCodes(ctx context.Context, t *types.Type, parts []*vector.Vector, rows int) (*vector.Vector, error) {
	all := &vector.Vector{Type: t, Data: make([]byte, 0, 4*rows)}
	distinct := newKeyTable([]types.Field{{Type: t}})
	codes := map[*vector.Vector][]int32{}
	err := parallel.For(ctx, 1, len(parts), func(_, i int) error {
		part := parts[i]
		if codes[part.Dict] == nil {
			codes[part.Dict] = make([]int32, part.Dict.Len)
			distinct.intern(&vector.Batch{Len: part.Dict.Len, Columns: []*vector.Vector{part.Dict}}, codes[part.Dict])
		}
		if part.HasNulls() {
			copy(all.GrowValid(part.Len), part.Valid)
		} else {
			all.MarkValid(part.Len)
		}
		vector.Gather(vector.Extend[int32](all, part.Len), codes[part.Dict], vector.Values[int32](part))
		return nil
	})
	all.Dict = distinct.keys.Columns[0]
	return all, err
}
