package mergeread

import (
	"bytes"
	"cmp"
	"sort"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/vector"
)

// cursor walks one sorted run, a block at a time.
type cursor struct {
	merge   *merge
	pending []int // the run's files that are still to be opened
	file    *File
	live    *Live
	reader  Reader

	first       int64 // the position of the block's first row
	at, to, end int   // the window holds rows [at, to) of the block's [at, end)
	isLast      bool  // no block follows

	// The block's keys are in one of three forms.
	ints    []int64
	text    *vector.Vector
	encoded vector.Keys

	widened   []int64
	columns   []*vector.Vector
	retracts  []bool  // per row; empty if the block has none
	sequences []int64 // nil until needed
}

// advance moves to the next block with rows in the key range, and reports
// whether there is one.
func (c *cursor) advance() (bool, error) {
	m := c.merge
	for !c.isLast {
		if c.reader == nil {
			if ok, err := c.openNext(); !ok {
				return false, err
			}
		}
		var n int
		if c.first, n = c.reader.Next(); n == 0 {
			c.close()
			continue
		}
		leading, err := c.reader.Column(0)
		if err != nil {
			return false, err
		}
		c.at, c.end = m.keyRange.within(leading)
		c.isLast = c.end < n || len(c.pending) == 0 && c.first+int64(n) == c.file.Rows
		if c.at < c.end {
			return true, c.loadBlock(leading)
		}
	}
	return false, nil
}

func (c *cursor) openNext() (ok bool, err error) {
	m := c.merge
	for len(c.pending) > 0 {
		next := c.pending[0]
		c.file, c.live, c.pending = &m.section.Files[next], &m.live[next], c.pending[1:]
		if !m.keyRange.startsAfter(c.file.MaxKey[0]) && !m.keyRange.endsBefore(c.file.MinKey[0]) {
			c.reader, err = m.open(next, m.columns, m.predicate)
			return err == nil, err
		}
	}
	return false, nil
}

func (c *cursor) close() {
	if c.reader != nil {
		c.reader.Close()
		c.reader = nil
	}
}

func (c *cursor) loadBlock(leading *vector.Vector) error {
	m := c.merge
	rows := datafile.Range{From: c.first + int64(c.at), To: c.first + int64(c.end)}
	c.live.Rows, c.sequences = c.live.Rows.Add(rows), nil
	c.live.Dropped.Cover(rows)
	switch {
	case m.hasIntKey:
		c.ints = leading.Int64s(&c.widened)
	case m.hasTextKey:
		c.text = leading
	default:
		c.columns = append(c.columns[:0], leading)
		for i := 1; i < len(m.KeyFields); i++ {
			column, err := c.reader.Column(i)
			if err != nil {
				return err
			}
			c.columns = append(c.columns, column)
		}
		c.encoded.Reset()
		c.encoded.Append(c.columns, keyOrders(m.KeyFields))
	}
	return c.loadRetracts()
}

// loadRetracts finds the -U and -D rows, whose kinds are odd.
func (c *cursor) loadRetracts() error {
	column, err := c.reader.Column(len(c.merge.KeyFields))
	if err != nil {
		return err
	}
	kinds := column.Data[:column.Len]
	if c.retracts = c.retracts[:0]; bytes.IndexByte(kinds, 1) >= 0 || bytes.IndexByte(kinds, 3) >= 0 {
		for _, kind := range kinds {
			c.retracts = append(c.retracts, kind&1 == 1)
		}
	}
	return nil
}

func (c *cursor) isRetract(row int) bool { return len(c.retracts) > 0 && c.retracts[row] }

func (c *cursor) loadSequences() error {
	if c.sequences != nil {
		return nil
	}
	column, err := c.reader.Column(len(c.merge.KeyFields) + 1)
	if err == nil {
		c.sequences = vector.Values[int64](column)
	}
	return err
}

// key returns a key that is not an integer, as bytes that compare as it does.
func (c *cursor) key(row int) []byte {
	if c.text != nil {
		return c.text.Bytes(row)
	}
	return c.encoded.At(row)
}

// record is a row of a cursor's block.
type record struct {
	*cursor
	row int
}

func compareKeys(a, b record) int {
	if a.ints != nil {
		return cmp.Compare(a.ints[a.row], b.ints[b.row])
	}
	return bytes.Compare(a.key(a.row), b.key(b.row))
}

// after returns the first of the block's remaining rows whose key exceeds bound's.
func (c *cursor) after(bound record) int {
	if compareKeys(record{c, c.at}, bound) > 0 {
		return c.at
	}
	return c.at + sort.Search(c.end-c.at, func(i int) bool { return compareKeys(record{c, c.at + i}, bound) > 0 })
}
