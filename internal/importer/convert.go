package importer

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// converter turns the columns that one file gives into those that are stored. It belongs to one goroutine.
type converter struct {
	columns []columnConverter
}

type columnConverter struct {
	column
	constant, repeated *vector.Vector // of a column in a folder's name
	from               *types.Type
	cast, back         cast.Func // back is set if the cast may round
}

func (p *plan) newConverter(f *file) *converter {
	c := &converter{}
	for _, column := range p.columns {
		one := columnConverter{column: column}
		if column.inFolder {
			one.constant, one.repeated = vector.Of(types.StringType, f.folderValue(column.original)), vector.New(types.StringType)
		}
		c.columns = append(c.columns, one)
	}
	return c
}

// convert lends the result. With an error it returns the row at fault.
func (c *converter) convert(b *vector.Batch) (_ *vector.Batch, row int, err error) {
	out, rest := &vector.Batch{Len: b.Len, Columns: make([]*vector.Vector, len(c.columns))}, b.Columns
	for i := range c.columns {
		one := &c.columns[i]
		v := one.repeated
		if one.inFolder {
			v.Reset()
			v.Repeat(one.constant, b.Len)
		} else {
			v, rest = rest[0], rest[1:]
		}
		if out.Columns[i], err = one.convert(v); err == nil {
			continue
		}
		for row = range b.Len {
			if _, rowErr := one.convert(v.Slice(row, row+1)); rowErr != nil {
				err = rowErr
				break
			}
		}
		return nil, row, fmt.Errorf("column %q: %w", one.original, err)
	}
	return out, 0, nil
}

func (c *columnConverter) convert(v *vector.Vector) (_ *vector.Vector, err error) {
	if c.required && slices.Contains(v.Valid, false) {
		return nil, fault.Invalidf("it has no value, but is part of the primary key or NOT NULL")
	}
	if c.from == nil {
		if err := c.prepare(v.Type); err != nil {
			return nil, err
		}
	}
	if c.cast == nil {
		return v, nil
	}
	out, err := c.cast(v)
	if err != nil || c.back == nil {
		return out, err
	}
	again, err := c.back(out)
	for row := 0; row < v.Len && err == nil; row++ {
		if !v.IsNull(row) && types.Compare(v.Value(row), again.Value(row)) != 0 {
			err = fault.Invalidf("%s would become %s as %s", types.Format(v.Type, v.Value(row)), types.Format(c.Type, out.Value(row)), c.Type.Name())
		}
	}
	return out, err
}

func (c *columnConverter) prepare(from *types.Type) (err error) {
	to := cast.Nullable(c.Type)
	if c.from = from; from.Name() == to.Name() {
		return nil
	}
	if c.cast, err = cast.LookupAssign(from, to); err != nil {
		return err
	}
	if from.IsNumeric() && to.IsInteger() && !from.IsInteger() || from.IsInteger() && to.IsFloating() || from.IsTimestamp() && to.Kind == types.Date {
		c.back, err = cast.Lookup(to, from)
	}
	return err
}
