package avro

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// records is an inflated block whose structure was checked, so decoders trust it.
type records struct {
	stored, data []byte
	starts       []int32 // in data, of every row of the first field, then of the second...
	rows         int
}

var spareRecords = sync.Pool{New: func() any { return new(records) }}

var errRecords = fault.Corruptf("the rows of a block do not fit its schema")

func (r *records) load(in datafile.Input, c *contents, b Block) (err error) {
	if err := in.Fill(vector.Resize(&r.stored, int(b.Size)), b.Offset); err != nil {
		return err
	}
	if r.data, err = c.Inflate(r.data, r.stored); err != nil {
		return err
	}
	if r.rows = int(b.Records); r.rows*len(c.root.children) > len(r.data) || !r.findStarts(c.root) {
		return errRecords
	}
	return nil
}

func (r *records) findStarts(root *node) bool {
	data, at := r.data, 0
	starts := vector.Resize(&r.starts, r.rows*len(root.children))
	for row := range r.rows {
		if root.nullable { // as Paimon 0.9 wrote it
			if at >= len(data) || data[at] != root.present {
				return false
			}
			at++
		}
		for _, field := range root.children {
			starts[row] = int32(at)
			at = field.skip(data, at)
			row += r.rows
		}
	}
	return at == len(data)
}

// startsOf returns where a field of each row starts.
func (r *records) startsOf(field int) []int32 { return r.starts[field*r.rows : (field+1)*r.rows] }

func (r *records) size() int { return len(r.stored) + len(r.data) + 4*len(r.starts) }

// malformed is a position beyond any block.
const malformed = math.MaxInt32

// skip returns the end of the value that starts at a position. If the value is
// malformed, that lies beyond data.
func (n *node) skip(data []byte, at int) int {
	if at >= len(data) {
		return malformed
	}
	if n.nullable {
		switch at++; data[at-1] {
		case n.null:
			return at
		case n.present:
		default:
			return malformed
		}
	}
	switch n.kind {
	case kindInt, kindLong:
		for end := min(at+binary.MaxVarintLen64, len(data)); at < end; at++ {
			if data[at] < 0x80 {
				return at + 1
			}
		}
		return malformed
	case kindBytes:
		length, at := long(data, at)
		if uint64(length) > uint64(len(data)) {
			return malformed
		}
		return at + int(length)
	case kindRecord:
		return n.skipChildren(data, at)
	case kindArray, kindMap:
		return n.skipItems(data, at)
	}
	return at + n.width
}

func (n *node) skipChildren(data []byte, at int) int {
	for i := 0; i < len(n.children) && at != malformed; i++ {
		at = n.children[i].skip(data, at)
	}
	return at
}

func (n *node) skipItems(data []byte, at int) int {
	for {
		var count int64
		if count, at = itemCount(data, at); count == 0 {
			return at
		}
		for ; count > 0 && at != malformed; count-- {
			at = n.skipChildren(data, at)
		}
	}
}

// long returns a zigzag varint and its end, or 0 and malformed.
func long(data []byte, at int) (value int64, end int) {
	var bits uint64
	for shift := uint(0); at < len(data) && shift < 64; shift += 7 {
		next := data[at]
		bits |= uint64(next&0x7f) << shift
		if at++; next < 0x80 {
			return int64(bits>>1) ^ -int64(bits&1), at
		}
	}
	return 0, malformed
}

// itemCount reads the head of a run of an array's or a map's items. The last run is empty.
func itemCount(data []byte, at int) (count int64, end int) {
	if count, at = long(data, at); count < 0 { // the run's size follows
		_, at = long(data, at)
		return -count, at
	}
	return count, at
}
