package exec

import (
	"cmp"
	"context"

	"github.com/flightd/flightd/internal/fair"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// noRow stands for a row of NULLs in a list of rows.
	noRow = -1
	// gatheredBytes is the most that an operator which repeats rows puts in a batch of several.
	gatheredBytes = 4 << 20
)

// gatherer picks rows of columns into a buffer that it reuses.
type gatherer struct {
	out     *vector.Vector
	clamped []int32
}

func (g *gatherer) reset(t *types.Type) *vector.Vector {
	if g.out == nil {
		g.out = vector.New(t)
	}
	g.out.Reset()
	return g.out
}

// nulls lends n NULLs.
func (g *gatherer) nulls(t *types.Type, n int) *vector.Vector {
	g.reset(t).AppendNulls(n)
	return g.out
}

// take lends rows of src. If src never changes, it may pass its own strings as
// dict, which become the result's dictionary and are not copied.
func (g *gatherer) take(src, dict *vector.Vector, rows []int32) *vector.Vector {
	out := g.reset(src.Type)
	if dict == nil {
		out.Take(src, rows)
		return out
	}
	if src.HasNulls() {
		vector.Gather(out.GrowValid(len(rows)), src.Valid, rows)
	}
	out.Dict = dict
	copy(vector.Extend[int32](out, len(rows)), rows)
	return out
}

// takeOrNull is take for rows among which may be noRow.
func (g *gatherer) takeOrNull(src, dict *vector.Vector, rows []int32) *vector.Vector {
	lowest, highest := int32(0), int32(noRow)
	for _, row := range rows {
		lowest, highest = min(lowest, row), max(highest, row)
	}
	switch {
	case lowest != noRow:
		return g.take(src, dict, rows)
	case highest == noRow:
		return g.nulls(src.Type, len(rows))
	case src.Type.Layout().Width() == 0 && src.Dict == nil && dict == nil:
		return g.takeRuns(src, rows)
	}
	clamped := vector.Resize(&g.clamped, len(rows))
	for i, row := range rows {
		clamped[i] = max(row, 0)
	}
	out := g.take(src, dict, clamped)
	if !out.HasNulls() {
		vector.Fill(vector.Resize(&out.Valid, len(rows)), true)
	}
	for i, row := range rows {
		out.Valid[i] = types.Bit(out.Valid[i])&types.Bit(row != noRow) != 0
	}
	return out
}

// takeRuns is takeOrNull for values that may be too large to copy under a NULL.
func (g *gatherer) takeRuns(src *vector.Vector, rows []int32) *vector.Vector {
	out := g.reset(src.Type)
	for len(rows) > 0 {
		n, null := 1, rows[0] == noRow
		for n < len(rows) && (rows[n] == noRow) == null {
			n++
		}
		if null {
			out.AppendNulls(n)
		} else {
			out.AppendRows(src, rows[:n])
		}
		rows = rows[n:]
	}
	return out
}

// widths knows how many bytes the rows of some columns take.
type widths struct {
	fixed, widest int64
	varying       []*vector.Vector
}

func measureWidths(columns ...*vector.Vector) (w widths) {
	for _, v := range columns {
		if width := int64(v.Type.Layout().Width()); width > 0 {
			w.fixed += width
		} else {
			w.varying = append(w.varying, v)
			w.widest += widestValue(v)
		}
	}
	w.widest += w.fixed
	return w
}

func widestValue(v *vector.Vector) (widest int64) {
	switch {
	case v.Dict != nil && v.Dict.Len <= v.Len:
		return widestValue(v.Dict)
	case v.Dict == nil && v.Type.Layout() == types.Strings:
		for i, end := range v.Offsets[1:] {
			widest = max(widest, end-v.Offsets[i])
		}
		return widest + 8
	}
	for i := range v.Len {
		widest = max(widest, v.Size(i, i+1))
	}
	return widest
}

// picked is the rows that are about to be gathered from some columns.
type picked struct {
	widths
	rows []int32
}

// inParts calls f for consecutive ranges of the picked rows, which lie side by
// side, such that each takes at most gatheredBytes or is one row.
func inParts(ctx context.Context, sides []picked, f func(from, to int) error) error {
	n, widest := len(sides[0].rows), int64(0)
	for _, side := range sides {
		widest += side.widest
	}
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	fair.Yield(n)
	if int64(n)*widest <= gatheredBytes {
		return f(0, n)
	}
	from, total := 0, int64(0)
	for i := range n {
		var size int64
		for s := range sides {
			size += sides[s].sizeAt(i)
		}
		if total += size; total > gatheredBytes && i > from {
			if err := cmp.Or(f(from, i), ctx.Err()); err != nil {
				return err
			}
			from, total = i, size
		}
	}
	return f(from, n)
}

func (p *picked) sizeAt(i int) int64 {
	size := p.fixed
	if row := int(p.rows[i]); row != noRow {
		for _, v := range p.varying {
			size += v.Size(row, row+1)
		}
	}
	return size
}

// sequence lends the rows from 0 to n. Nothing else may write to *buffer.
func sequence(buffer *[]int32, n int) []int32 {
	for row := len(*buffer); row < n; row++ {
		*buffer = append(*buffer, int32(row))
	}
	return (*buffer)[:n]
}
