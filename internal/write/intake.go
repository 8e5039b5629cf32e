package write

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// intake turns what a statement sends into what a bucket takes: it casts, fills in
// defaults, checks, adds row kinds and routes. It belongs to one goroutine at a time.
type intake struct {
	*target
	router
	columns  []columnIntake
	kinds    *vector.Vector
	kept     *vector.Batch
	combiner *mergeread.Combiner // made for the first retraction
}

type columnIntake struct {
	from   *types.Type
	cast   cast.Func
	filled *vector.Vector
}

func newIntake(t *target) *intake {
	return &intake{target: t, columns: make([]columnIntake, len(t.input)), kinds: vector.New(paimon.KindField.Type)}
}

// admit lends the rows of b that are to be stored. Errors number its first row as firstRow.
func (in *intake) admit(b *vector.Batch, kinds []byte, firstRow int64) (*vector.Batch, error) {
	rows := &vector.Batch{Len: b.Len, Columns: make([]*vector.Vector, len(in.input), len(in.buffered))}
	for c, field := range in.input {
		v, row, err := in.columns[c].assign(b.Columns[c], field.Type)
		if err != nil {
			return nil, fmt.Errorf("row %d: column %q: %w", firstRow+int64(row), field.Name, err)
		}
		rows.Columns[c] = in.columns[c].fill(v, in.defaults[c], kinds)
	}
	if err := checkNotNull(in.input, rows, firstRow); err != nil {
		return nil, err
	}
	return in.withKinds(rows, kinds, firstRow)
}

// assign casts v. With an error it returns the first row that fails.
func (c *columnIntake) assign(v *vector.Vector, to *types.Type) (_ *vector.Vector, row int, err error) {
	if c.from == nil || c.from != v.Type && !c.from.Equal(v.Type) {
		if c.cast, err = cast.LookupAssign(v.Type, to); err != nil {
			c.from = nil
			return nil, 0, err
		}
		c.from = v.Type
	}
	assigned, err := c.cast(v)
	for row := 0; row < v.Len && err != nil; row++ {
		if _, rowErr := c.cast(v.Slice(row, row+1)); rowErr != nil {
			return nil, row, rowErr
		}
	}
	return assigned, 0, err
}

// fill puts a column's default, if it has one, in place of each NULL of an inserted row.
func (c *columnIntake) fill(v, fallback *vector.Vector, kinds []byte) *vector.Vector {
	if fallback == nil || !slices.Contains(v.Valid, false) {
		return v
	}
	if c.filled == nil {
		c.filled = vector.New(fallback.Type)
	}
	c.filled.Reset()
	from := 0
	for row, valid := range v.Valid {
		if !valid && (kinds == nil || kinds[row] == Inserted) {
			c.filled.AppendRange(v, from, row)
			c.filled.Append(fallback)
			from = row + 1
		}
	}
	c.filled.AppendRange(v, from, v.Len)
	return c.filled
}
