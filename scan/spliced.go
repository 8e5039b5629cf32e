package scan

import (
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// splicedColumn reads a column from .vector. files, each of which covers a part of
// the segment. A row comes from the newest file that covers it, else it is NULL.
type splicedColumn struct {
	field   types.Field
	pieces  []piece // newest first
	current *piece
	column  datafile.Column // of current
	out     *vector.Vector
	shifted []int32
}

type piece struct {
	*file
	rows datafile.Range // within the segment
}

// pieces returns the dedicated files that hold a column.
func (s *segment) pieces(field types.Field) (pieces []piece) {
	for _, f := range s.files {
		if _, ok := f.field(field.ID); ok && f.isDedicated() {
			from := *f.File.FirstRowID - *s.files[0].File.FirstRowID
			pieces = append(pieces, piece{f, datafile.Range{From: from, To: from + f.File.Rows}})
		}
	}
	return pieces
}

func (c *splicedColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	c.out.Reset()
	for row, end := from, from+int64(n); row < end; {
		p, stop := c.pieceAt(row, end)
		count, part := int(stop-row), []int32(nil)
		if picks != nil {
			count, _ = slices.BinarySearch(picks, int32(stop-from))
			part = vector.Resize(&c.shifted, count)
			for i := range part {
				part[i] = picks[i] - int32(row-from)
			}
			picks = picks[count:]
		}
		if p == nil || count == 0 {
			c.out.AppendNulls(count)
		} else if err := c.appendPiece(p, row, int(stop-row), part); err != nil {
			return nil, err
		}
		row = stop
	}
	return c.out, nil
}

// pieceAt returns the piece that supplies a row, or nil, and how far before end that holds.
func (c *splicedColumn) pieceAt(row, end int64) (*piece, int64) {
	for i := range c.pieces {
		if p := &c.pieces[i]; row < p.rows.From {
			end = min(end, p.rows.From)
		} else if row < p.rows.To {
			return p, min(end, p.rows.To)
		}
	}
	return nil, end
}

func (c *splicedColumn) appendPiece(p *piece, row int64, n int, picks []int32) (err error) {
	if p != c.current {
		c.Close()
		stored, _ := p.field(c.field.ID)
		if c.column, err = p.column(stored, c.field.Type); err != nil {
			return err
		}
		c.current = p
	}
	v, err := c.column.Read(row-p.rows.From, n, picks)
	if err == nil {
		c.out.Append(v)
	}
	return err
}

func (c *splicedColumn) RowSize() int64 { return 8 * int64(cmp.Or(c.field.Type.Length, 256)) }

func (c *splicedColumn) Close() {
	if c.current != nil {
		c.column.Close()
		c.current = nil
	}
}
