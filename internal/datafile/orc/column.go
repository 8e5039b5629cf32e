package orc

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// shortSkip is the most rows that are decoded and dropped without a look at the row index.
const shortSkip = 256

// column reads a top-level column, across stripes.
type column struct {
	session
	name    string
	root    *reader
	readers []*reader // root and all below it
	stripe  *stripe   // nil before the first read
	row     int64     // the position of the next row

	shifted              []int32
	part, picked, joined *vector.Vector
}

// Column starts to read a column.
func (f *File) Column(field types.Field) (datafile.Column, error) {
	n := f.nodes[0].byName[field.Name]
	if n == nil && f.nodes[0].byName["_col0"] != nil {
		return nil, fault.Unsupportedf("an ORC file without column names, as old versions of Hive wrote")
	}
	if n == nil {
		return nil, datafile.ErrNoColumn
	}
	t := field.Type
	c := &column{
		session: session{file: f, cache: f.chunks}, name: field.Name,
		part: vector.New(t), picked: vector.New(t), joined: vector.New(t),
	}
	var err error
	if c.root, err = c.newReader(n, t); err != nil {
		c.Close()
		return nil, c.explain(err)
	}
	return c, nil
}

func (c *column) explain(err error) error { return fmt.Errorf("column %q: %w", c.name, err) }

func (c *column) Close() { c.close() }

func (c *column) RowSize() (size int64) {
	for _, r := range c.readers {
		size += r.node.size / max(c.file.rows, 1)
	}
	return max(size, valueSize)
}

func (c *column) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	c.joined.Reset()
	for done := 0; done < n && (picks == nil || len(picks) > 0); {
		if picks != nil {
			done = int(picks[0])
		}
		if c.fail(c.seek(from + int64(done))); c.err != nil {
			return nil, c.explain(c.err)
		}
		step := int(min(int64(n-done), c.stripe.rows.To-c.row))
		var inStripe []int32
		if picks != nil {
			count, _ := slices.BinarySearch(picks, int32(done+step))
			inStripe = vector.Resize(&c.shifted, count)
			for i, pick := range picks[:count] {
				inStripe[i] = pick - int32(done)
			}
			picks, step = picks[count:], int(inStripe[count-1])+1
		}
		part := c.readPart(step, inStripe)
		if c.err != nil {
			return nil, c.explain(c.err)
		}
		if done += step; c.joined.Len == 0 && (done == n || picks != nil && len(picks) == 0) {
			return part, nil
		}
		c.joined.Append(part)
	}
	return c.joined, nil
}

// readPart reads n rows of the open stripe.
func (c *column) readPart(n int, picks []int32) *vector.Vector {
	c.part.Reset()
	c.row += int64(n)
	if len(picks) == n {
		picks = nil
	}
	if picks == nil || !c.part.Type.IsNested() {
		c.root.read(c.part, n, nil, picks)
		return c.part
	}
	if c.root.read(c.part, n, nil, nil); c.err == nil {
		c.picked.Take(c.part, picks)
	}
	return c.picked
}

// seek makes a row the next one.
func (c *column) seek(row int64) (err error) {
	if row >= c.file.rows {
		return fault.Corruptf("it has no row %d", row)
	}
	if c.stripe == nil || row >= c.stripe.rows.To {
		if c.stripe, err = c.file.stripe(c.file.stripeOf(row)); err != nil {
			return err
		}
		c.row = c.stripe.rows.From
		for _, r := range c.readers {
			r.open(c.stripe)
		}
	}
	if stride := c.file.stride; stride > 0 {
		group := (row - c.stripe.rows.From) / stride
		if first := c.stripe.rows.From + group*stride; first-c.row > shortSkip {
			err = c.jump(group, first)
		}
	}
	if err == nil {
		c.root.skip(row - c.row)
		c.row = row
	}
	return err
}

// jump moves to the first row of a row group, if every reader has a row index.
func (c *column) jump(group, first int64) error {
	starts := make([]positions, len(c.readers))
	for i, r := range c.readers {
		index, err := c.file.rowIndex(c.stripe, r.node)
		if index == nil {
			return err
		}
		starts[i].left = index[group].positions
	}
	for i, r := range c.readers {
		if r.seek(&starts[i]); starts[i].overrun {
			return fault.Corruptf("a row index lacks positions")
		}
	}
	c.row = first
	return nil
}
