package mergeread

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/vector"
)

// cursor walks one sorted run, a block at a time.
type cursor struct {
	merge      *merge
	pending    []int // the run's files that are still to be opened
	file       *File
	fileNumber int
	reader     Reader

	first       int64 // the position of the block's first row
	at, to, end int   // the window holds rows [at, to) of the block's [at, end)
	isLast      bool  // no block follows

	// The block's keys are in one of three forms.
	ints    []int64
	text    *vector.Vector
	encoded vector.Keys

	kinds []byte
	// Per row, or empty if the block has no such row: those that take no part in
	// the merge, and those and the retractions, none of which can be a result.
	hidden, unfit []bool
	// What orders versions is read only when it is needed.
	sequences []int64
	orderKeys vector.Keys

	run     int            // the cursor's place among the window's
	dropped *datafile.Mask // of the file, in Choose
	shared  []int32        // the window's rows whose keys have other versions, when folding
	chosen  []int32        // the window's rows that are results as they are, in Stream

	widened []int64
	picks   []int32
	columns []*vector.Vector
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
		c.at, c.end = m.Keys.within(leading)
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
		c.fileNumber, c.pending = c.pending[0], c.pending[1:]
		c.file = &m.Section.Files[c.fileNumber]
		if !m.Keys.startsAfter(c.file.MaxKey[0]) && !m.Keys.endsBefore(c.file.MinKey[0]) {
			c.reader, err = m.Open(c.fileNumber, m.columns, m.predicate)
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
	c.sequences = nil
	c.orderKeys.Reset()
	switch {
	case m.hasIntKey:
		c.ints = leading.Int64s(&c.widened)
	case m.hasTextKey:
		c.text = leading
	default:
		c.encoded.Reset()
		if err := c.encode(&c.encoded, m.keyColumns, vector.KeyOrder); err != nil {
			return err
		}
	}
	kinds, err := c.reader.Column(m.kindColumn)
	if err == nil {
		c.kinds = vector.Values[uint8](kinds)
		c.markRows()
	}
	return err
}

func (c *cursor) encode(keys *vector.Keys, columns []int, order vector.Order) error {
	c.columns = c.columns[:0]
	for _, i := range columns {
		column, err := c.reader.Column(i)
		if err != nil {
			return err
		}
		c.columns = append(c.columns, column)
	}
	keys.Append(c.columns, slices.Repeat([]vector.Order{order}, len(columns)))
	return nil
}

// markRows finds the deleted rows and the -U and -D rows, whose kinds are odd.
func (c *cursor) markRows() {
	n, m := len(c.kinds), c.merge
	kept := c.reader.Deleted().Picks(&c.picks, c.first, n)
	c.hidden, c.unfit = c.hidden[:0], c.unfit[:0]
	if kept == nil && bytes.IndexByte(c.kinds, 1) < 0 && bytes.IndexByte(c.kinds, deleteKind) < 0 {
		return
	}
	hidden, unfit := vector.Resize(&c.hidden, n), vector.Resize(&c.unfit, n)
	vector.Fill(hidden, kept != nil)
	for _, row := range kept {
		hidden[row] = false
	}
	for row, kind := range c.kinds {
		unfit[row] = hidden[row] || kind&1 == 1
	}
	if m.ignoresDelete && !m.Folds() {
		copy(hidden, unfit)
	} else if kept == nil {
		c.hidden = hidden[:0]
	}
}

// loadOrder reads what orders the versions of a key. Sequence numbers are left out
// if the order of the files says as much.
func (c *cursor) loadOrder(byFile bool) error {
	m := c.merge
	if len(m.orderColumns) > 0 && c.orderKeys.Len() == 0 {
		if err := c.encode(&c.orderKeys, m.orderColumns, m.order); err != nil {
			return err
		}
	}
	if byFile || c.sequences != nil || c.file.HasOneSequence {
		return nil
	}
	column, err := c.reader.Column(m.sequenceColumn)
	if err == nil {
		c.sequences = vector.Values[int64](column)
	}
	return err
}

// appendRows adds some rows of the block's source columns to dst.
func (c *cursor) appendRows(dst []*vector.Vector, sources []int, rows []int32) error {
	for i := 0; i < len(dst) && len(rows) > 0; i++ {
		column, err := c.reader.Column(sources[i])
		if err != nil {
			return err
		}
		dst[i].AppendRows(column, rows)
	}
	return nil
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

func (r record) isRetract() bool { return r.kinds[r.row]&1 == 1 }

func (r record) sequence() int64 {
	if r.file.HasOneSequence {
		return r.file.MinSequence
	}
	return r.sequences[r.row]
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
