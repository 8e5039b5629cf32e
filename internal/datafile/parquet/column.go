package parquet

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Column starts to read a column.
func (f *File) Column(field types.Field) (datafile.Column, error) {
	n := f.root.byName[field.Name]
	switch {
	case n == nil:
		return nil, datafile.ErrNoColumn
	case field.Type.IsNested():
		return f.nestedColumn(n, field.Type)
	case n.isRepeated():
		return nil, mismatch(n, field.Type)
	}
	l, err := f.newLeaf(n, field.Type)
	out := &l.chunk.out
	out.Type = field.Type
	return &column{leaf: l, out: out}, err
}

// leaf is the state of reading one physical column, across row groups.
type leaf struct {
	chunk  chunk
	values values
	row    int64 // the position of the next row
}

func (f *File) newLeaf(n *node, t *types.Type) (leaf, error) {
	c, err := newConversion(n, t)
	held := leafBuffers.Get().(*buffers)
	return leaf{
		chunk:  chunk{file: f, node: n, conversion: c, buffers: held, group: -1},
		values: values{conversion: c, scratch: &held.scratch},
	}, err
}

// groupEnd is the position after the last row of the open row group.
func (l *leaf) groupEnd() int64 { return l.chunk.file.starts[l.chunk.group+1] }

// approach moves as near to a row as the footer and the page index allow, and
// reports whether that left the current page.
func (l *leaf) approach(row int64) (moved bool, err error) {
	f := l.chunk.file
	if row >= f.Rows() {
		return false, fault.Corruptf("it has no row %d", row)
	}
	if moved = row >= l.groupEnd(); moved {
		l.chunk.open(f.groupOf(row))
		l.row = f.starts[l.chunk.group]
	}
	// A jump also passes the dictionary's header, which the cache does not hold.
	if row-l.row > vector.BatchRows || f.pages != nil && l.chunk.offset == l.chunk.start {
		start := f.starts[l.chunk.group]
		first, ok, err := l.chunk.jump(row - start)
		if ok {
			l.row = start + first
		}
		return moved || ok, err
	}
	return moved, nil
}

func (l *leaf) RowSize() int64 {
	var size int64
	for _, group := range l.chunk.file.groups {
		size += group.Columns[l.chunk.node.leaf].MetaData.TotalUncompressedSize
	}
	return max(size/max(l.chunk.file.Rows(), 1), 4)
}

func (l *leaf) Close() {
	l.chunk.out.Dict = nil
	leafBuffers.Put(l.chunk.buffers)
	l.chunk.buffers = nil
}

func (l *leaf) explain(err error) error {
	return fmt.Errorf("column %q: %w", l.chunk.node.Name, err)
}

// column reads a column that is not nested.
type column struct {
	leaf
	page *page
	left int // rows of the current page
	defs rleDecoder
	out  *vector.Vector
	view vector.Vector
}

func (c *column) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	const nearRows = 64
	c.out.Reset()
	for done := 0; done < n && (picks == nil || len(picks) > 0); {
		// A few rows are read sooner than skipped, which would shift every pick.
		if picks != nil && int(picks[0])-done >= min(c.rowsInPage(from+int64(done)), nearRows) {
			done = int(picks[0])
		}
		if c.values.keepsCodes && from+int64(done) >= c.groupEnd() {
			c.values.flatten(c.out) // the next dictionary may take the memory of this one
		}
		if err := c.seek(from + int64(done)); err != nil {
			return nil, c.explain(err)
		}
		step := min(n-done, c.left)
		var inPage []int32
		if picks != nil {
			count, _ := slices.BinarySearch(picks, int32(done+step))
			inPage, picks = c.shift(picks[:count], done), picks[count:]
			step = int(inPage[count-1]) + 1
		}
		valid, err := c.advance(step)
		if v := &c.values; err == nil && step == n && inPage == nil && valid == nil &&
			v.dictionary == nil && v.width > 0 && v.apply == nil {
			c.view = vector.Vector{Type: v.to, Len: n}
			if c.view.Data, err = v.take(n); err == nil {
				return &c.view, nil
			}
		}
		if err == nil {
			err = c.values.read(c.out, step, valid, inPage)
		}
		if err != nil {
			return nil, c.explain(err)
		}
		done += step
	}
	return c.out, nil
}

// rowsInPage counts the rows of the current page from a row on.
func (c *column) rowsInPage(row int64) int { return int(c.row + int64(c.left) - row) }

// KeepCodes is what datafile.KeepCodes calls.
func (c *column) KeepCodes() { c.values.keepsCodes = c.values.width > 0 }

func (c *column) shift(picks []int32, by int) []int32 {
	if by == 0 {
		return picks
	}
	shifted := vector.Resize(&c.values.shifted, len(picks))[:len(picks)]
	for i, pick := range picks {
		shifted[i] = pick - int32(by)
	}
	return shifted
}

// advance passes n rows of the current page, and returns which are not NULL, or
// nil if all are. Their values are still to be consumed.
func (c *column) advance(n int) ([]bool, error) {
	c.left -= n
	c.row += int64(n)
	if c.chunk.node.def == 0 || c.defs.skipOnes(n) {
		return nil, nil
	}
	valid := vector.Resize(&c.values.valid, n)
	return valid, c.defs.readBools(valid)
}

// seek makes a row the next one of the current page.
func (c *column) seek(row int64) error {
	if row >= c.row+int64(c.left) {
		c.row += int64(c.left)
		if _, err := c.approach(row); err != nil {
			return err
		}
		p, skipped, err := c.chunk.nextPage(row - c.row)
		if err != nil {
			return err
		}
		if c.row += skipped; c.row+int64(p.count) > c.groupEnd() {
			return fault.Corruptf("row group %d has more values than rows", c.chunk.group)
		}
		if err := c.start(p); err != nil {
			return err
		}
	}
	if row <= c.row {
		return nil
	}
	count := int(row - c.row)
	if c.row, c.left = row, c.left-count; c.chunk.node.def > 0 {
		var skipped, set int
		if len(c.defs.data) == len(c.page.defs) {
			skipped, set = c.defs.leap(&c.page.marks.defs, c.page.count, count)
		}
		more, err := c.defs.skipBools(count - skipped)
		if err != nil {
			return err
		}
		count = set + more
	}
	return c.values.skip(count)
}

// start makes p, whose first row is c.row, the current page.
func (c *column) start(p *page) error {
	c.page, c.left, c.defs = p, p.count, rleDecoder{data: p.defs, width: 1}
	return c.values.start(p, &c.chunk)
}

func countTrue(flags []bool) int { return bytes.Count(vector.AsBytes(flags), []byte{1}) }
