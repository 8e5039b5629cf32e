package exec

import (
	"math"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	maxDirectSlots = 1 << 21
	// Clearing more slots than this for a batch costs more than hashing its rows.
	directSlotsPerRow = 256
)

// directIndex remembers ids in an array with a slot for each combination of the
// key columns' codes. It forgets them whenever a column's codes change meaning.
type directIndex struct {
	domains []domain
	ids     []int32 // by slot: an id, unknownID or pendingID
	valid   bool    // ids is laid out for domains

	slots   []int32 // by row of the current batch
	missing []int32
	ints    []int64
}

const (
	unknownID = -1
	pendingID = -2 // reported as missing by the current lookup
)

// domain gives one column's values the codes from 1 to count, and NULL the code 0.
type domain struct {
	dict  *vector.Vector // of strings
	first int64          // of integers: the one with the code 1
	count uint64
}

// lookup sets the ids of the rows of keys, unless it reports that they have no
// small domain. It returns one row for each key that it does not know; if there
// are any, ids is complete only after learn.
func (d *directIndex) lookup(keys *vector.Batch, ids []int32) (missing []int32, ok bool) {
	if !d.valid || !d.findSlots(keys) {
		if !d.remap(keys) {
			return nil, false
		}
		d.findSlots(keys)
	}
	known, all := d.ids, int32(0)
	ids = ids[:len(d.slots)]
	for i, slot := range d.slots {
		id := known[slot]
		ids[i] = id
		all |= id
	}
	if all >= 0 {
		return nil, true
	}
	d.missing = d.missing[:0]
	for i, slot := range d.slots {
		if known[slot] == unknownID {
			known[slot] = pendingID
			d.missing = append(d.missing, int32(i))
		}
	}
	return d.missing, true
}

// learn takes the ids of the rows that lookup missed, and completes ids.
func (d *directIndex) learn(missing, missingIDs, ids []int32) {
	for i, row := range missing {
		d.ids[d.slots[row]] = missingIDs[i]
	}
	vector.Gather(ids, d.ids, d.slots)
}

// findSlots sets each row's slot, and reports whether all lie in the domains.
func (d *directIndex) findSlots(keys *vector.Batch) bool {
	slots := vector.Resize(&d.slots, keys.Len)
	clear(slots)
	for c, column := range keys.Columns {
		var inside bool
		switch in := d.domains[c]; {
		case column.Dict != in.dict:
		case column.Dict != nil:
			inside = addCodes(slots, vector.Values[int32](column), column.Valid, in)
		case column.Type.Layout() == types.Int32s:
			inside = addCodes(slots, vector.Values[int32](column), column.Valid, in)
		default:
			inside = addCodes(slots, column.Int64s(&d.ints), column.Valid, in)
		}
		if !inside {
			return false
		}
	}
	return true
}

// addCodes appends each value's code to its slot as one more digit, and reports
// whether all values lie in the domain.
func addCodes[T int32 | int64](slots []int32, values []T, valid []bool, in domain) bool {
	base, largest := int32(in.count+1), uint64(0)
	slots = slots[:len(values)]
	if len(valid) == 0 {
		for i, value := range values {
			offset := uint64(int64(value) - in.first)
			largest = max(largest, offset)
			slots[i] = slots[i]*base + int32(offset) + 1
		}
		return largest < in.count
	}
	valid = valid[:len(values)]
	for i, value := range values {
		present := types.Bit(valid[i])
		offset := uint64(int64(value)-in.first) * uint64(present)
		largest = max(largest, offset)
		slots[i] = slots[i]*base + int32(offset) + int32(present)
	}
	return largest < in.count
}

// remap fits the domains to keys and forgets all ids. It reports whether the
// array is small enough to pay.
func (d *directIndex) remap(keys *vector.Batch) bool {
	d.valid = false
	if d.domains == nil {
		d.domains = make([]domain, len(keys.Columns))
	}
	size := uint64(1)
	for c, column := range keys.Columns {
		in := &d.domains[c]
		switch {
		case column.Dict != nil:
			*in = domain{dict: column.Dict, count: uint64(column.Dict.Len)}
		case !column.Type.Layout().IsInt() || in.count > maxDirectSlots:
			return false
		default:
			in.widen(column.Int64s(&d.ints), column.Valid)
		}
		if size *= in.count + 1; size > maxDirectSlots {
			return false
		}
	}
	if size > uint64(keys.Len)*directSlotsPerRow {
		return false
	}
	vector.Fill(vector.Resize(&d.ids, int(size)), unknownID)
	d.valid = true
	return true
}

// widen makes an integer domain hold values too. It leaves room on a side that
// grows, so that rising keys remap a logarithmic number of times.
func (in *domain) widen(values []int64, valid []bool) {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for i, value := range values {
		if len(valid) == 0 || valid[i] {
			low, high = min(low, value), max(high, value)
		}
	}
	if low > high { // only NULLs
		low, high = in.first, in.first
	}
	if in.count > 0 {
		room, last := int64(in.count/4), in.first+int64(in.count-1)
		if low < in.first {
			low = max(low, math.MinInt64+room) - room
		}
		if high > last {
			high = min(high, math.MaxInt64-room) + room
		}
		low, high = min(low, in.first), max(high, last)
	}
	in.first, in.count = low, min(uint64(high-low), maxDirectSlots)+1
}
