package fileindex

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// lookup is a search of a bitmap index, which gives each value of a column, and
// NULL, an offset: of a Roaring bitmap of its rows or, if negative, the complement
// of its only row.
type lookup struct {
	cursor
	typ     *types.Type
	wanted  map[string]bool // values, as they are stored
	offsets []int           // that were found
}

func matchBitmap(body []byte, rows int64, p *predicate.Predicate) (rowSet, error) {
	t := p.Field.Type
	if t.Kind == types.Decimal || t.IsBinary() || t.IsNested() || p.Op == predicate.NotIn && losesNanos(t) {
		return allRows, nil
	}
	l := &lookup{cursor: cursor{data: body}, typ: t, wanted: map[string]bool{}}
	version, indexed, values, hasNull := l.number(1), l.int(), l.count(), l.number(1) != 0
	switch {
	case l.failed:
		return rowSet{}, errMalformed
	case version != 1 && version != 2:
		return rowSet{}, fault.Unsupportedf("version %d of bitmap indexes", version)
	case int64(indexed) != rows:
		return rowSet{}, fault.Corruptf("it covers %d rows where the manifest says %d", indexed, rows)
	}
	if hasNull {
		if offset := l.int(); p.Op != predicate.In {
			l.offsets = append(l.offsets, offset)
		}
		l.take(4 * int(version-1)) // its length
	}
	listed := storedValues(p)
	for _, value := range listed {
		l.wanted[l.encode(value)] = true
	}
	if version == 1 {
		l.searchEntries(&l.cursor, values, 0)
	} else {
		l.searchBlocks(&predicate.Predicate{Op: predicate.In, Field: p.Field, Values: listed})
	}
	set, err := l.readRows(indexed)
	if p.Op == predicate.NotIn || p.Op == predicate.IsNotNull {
		for i := range set.words {
			set.words[i] = ^set.words[i]
		}
	}
	return set, err
}

func (l *lookup) encode(value types.Value) string {
	if text, ok := value.(string); ok {
		return text
	}
	return string(binary.BigEndian.AppendUint64(nil, uint64(javaBits(l.typ, value)))[8-l.typ.Layout().Width():])
}

// key reads a stored value.
func (l *lookup) key(c *cursor) []byte {
	if l.typ.IsText() {
		return c.take(c.int())
	}
	return c.take(l.typ.Layout().Width())
}

func (l *lookup) decode(key []byte) types.Value {
	if l.typ.IsText() {
		return string(key)
	}
	switch n := (&cursor{data: key}).number(l.typ.Layout().Width()); l.typ.Kind {
	case types.Boolean:
		return n != 0
	case types.Float:
		return float64(math.Float32frombits(uint32(n)))
	case types.Double:
		return math.Float64frombits(uint64(n))
	default:
		return n
	}
}

// searchEntries reads entries of a value, its offset and some more bytes.
func (l *lookup) searchEntries(c *cursor, count, more int) {
	for ; count > 0 && !c.failed; count-- {
		key, offset := l.key(c), c.int()
		if c.take(more); l.wanted[string(key)] {
			delete(l.wanted, string(key))
			l.offsets = append(l.offsets, offset)
		}
	}
}

// searchBlocks reads the entries of version 2, which are sorted and cut into blocks.
func (l *lookup) searchBlocks(in *predicate.Predicate) {
	var firsts []types.Value
	var starts []int
	for count := l.count(); count > 0 && !l.failed; count-- {
		firsts, starts = append(firsts, l.decode(l.key(&l.cursor))), append(starts, l.int())
	}
	starts, firsts = append(starts, l.int()), append(firsts, nil)
	blocks := &cursor{data: l.take(starts[len(starts)-1])}
	for i := 0; i < len(starts)-1 && len(l.wanted) > 0 && !l.failed; i++ {
		block := &cursor{data: blocks.take(starts[i+1] - starts[i])}
		if in.LeafMayMatch(predicate.Stats{Min: firsts[i], Max: firsts[i+1]}) {
			l.searchEntries(block, block.count(), 4)
			block.failed = block.failed || len(block.data) > 0
		}
		l.failed = blocks.failed || block.failed
	}
}

// readRows returns the rows of the offsets that were found. The cursor is at the bitmaps.
func (l *lookup) readRows(rows int) (rowSet, error) {
	if l.failed {
		return rowSet{}, errMalformed
	}
	set, unclaimed := rowSet{words: make([]uint64, (rows+63)/64)}, rows
	add := func(row uint32) bool {
		// No row has two values, so this bounds the work too.
		if unclaimed--; int(row) >= rows || unclaimed < 0 {
			l.failed = true
			return false
		}
		set.words[row/64] |= 1 << (row % 64)
		return true
	}
	bitmap := roaring.New()
	for _, offset := range l.offsets {
		if offset < 0 {
			add(uint32(^offset))
		} else if _, err := bitmap.ReadFrom(bytes.NewReader(l.data[min(offset, len(l.data)):])); err != nil {
			return rowSet{}, fault.Corruptf("a bitmap is malformed: %w", err)
		} else {
			bitmap.Iterate(add)
		}
	}
	return set, l.err()
}
