package exec

import (
	"math/bits"
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// probedRows are looked up together. Their slots stay in the nearest cache meanwhile.
const probedRows = 512

// slotsFor is the power of two that holds n keys at most half full.
func slotsFor(n int) int { return 1 << bits.Len(uint(2*n-1)) }

// hashIndex maps keys to ids by open addressing, and holds no key itself.
//
// It works in passes over some rows, so that their cache misses overlap. Rows are first
// matched by hash alone, and then checked a column at a time. If two keys turn out to
// share a hash, those rows are done again, one by one.
type hashIndex struct {
	slots []hashSlot

	hasher  vector.Hasher
	matcher keyMatcher
	ints    []int64
	hashes  []uint32
	added   []int32              // the first row of each new key
	pairs   [4][probedRows]int32 // for confirm, where they would be allocated at each call
	touched int32                // keeps the loads that fetch slots from being compiled away
}

type hashSlot struct {
	hash uint32
	id   int32 // one more than the key's id, or 0 in an empty slot
}

func (x *hashIndex) size() int64 { return 8 * int64(len(x.slots)) }

// assign sets the id of each row of keys, and appends the unseen keys to known, whose
// row i has the id i.
func (x *hashIndex) assign(known, keys *vector.Batch, ids []int32) {
	x.hash(keys)
	x.added = x.added[:0]
	for from := 0; from < keys.Len; from += probedRows {
		to, before := min(from+probedRows, keys.Len), len(x.added)
		x.reserve(known.Len + before + to - from)
		x.fetch(x.hashes[from:to])
		x.probe(known.Len, ids, from, to, nil)
		if !x.confirm(known, keys, ids, from, to) {
			x.forget(known.Len, before)
			x.probe(known.Len, ids, from, to, func(row int) bool { return x.confirm(known, keys, ids, row, row+1) })
		}
	}
	if len(x.added) > 0 {
		known.AppendRows(keys, x.added)
	}
}

func (x *hashIndex) hash(keys *vector.Batch) {
	hashes := vector.Resize(&x.hashes, keys.Len)
	if first := keys.Columns[0]; len(keys.Columns) == 1 && first.Type.Layout().IsInt() {
		// Integers often come nearly in order, so each eight neighbours share a cache line.
		for i, key := range first.Int64s(&x.ints) {
			hashes[i] = uint32(vector.HashInt(uint64(key>>3))>>32) ^ uint32(key&7)
		}
		for i, valid := range first.Valid {
			hashes[i] |= uint32(types.Bit(valid) - 1)
		}
		return
	}
	for i, hash := range x.hasher.Hash(keys.Columns) {
		hashes[i] = uint32(hash >> 32)
	}
}

// fetch brings slots into the cache. With no branch between them, many are on their way at once.
func (x *hashIndex) fetch(hashes []uint32) {
	const cachedSlots = 1 << 14
	if slots := x.slots; len(slots) > cachedSlots {
		mask, touched := uint32(len(slots)-1), int32(0)
		for _, hash := range hashes {
			touched |= slots[hash&mask].id
		}
		x.touched = touched
	}
}

// probe gives each of the rows the first id that has its hash and that accept, if given,
// takes for it; or else a new one.
func (x *hashIndex) probe(known int, ids []int32, from, to int, accept func(row int) bool) {
	slots, mask := x.slots, uint32(len(x.slots)-1)
	for row := from; row < to; row++ {
		hash := x.hashes[row]
		for at, step := hash, uint32(1); ; at, step = at+step, step+1 {
			slot := &slots[at&mask]
			if slot.id == 0 {
				ids[row] = int32(known + len(x.added))
				*slot, x.added = hashSlot{hash, ids[row] + 1}, append(x.added, int32(row))
				break
			}
			if ids[row] = slot.id - 1; slot.hash == hash && (accept == nil || accept(row)) {
				break
			}
		}
	}
}

// confirm reports whether each of the rows equals the key of its id.
func (x *hashIndex) confirm(known, keys *vector.Batch, ids []int32, from, to int) bool {
	oldRows, oldIDs, repeats, firsts := &x.pairs[0], &x.pairs[1], &x.pairs[2], &x.pairs[3]
	var old, repeated int
	for row := from; row < to; row++ {
		id := ids[row]
		oldRows[old], oldIDs[old] = int32(row), id
		if n := int(id) - known.Len; n < 0 {
			old++
		} else {
			repeats[repeated], firsts[repeated] = int32(row), x.added[n]
			repeated += types.Bit(x.added[n] != int32(row))
		}
	}
	for c, column := range keys.Columns {
		if !x.matcher.match(column, oldRows[:old], known.Columns[c], oldIDs[:old]) ||
			!x.matcher.match(column, repeats[:repeated], column, firsts[:repeated]) {
			return false
		}
	}
	return true
}

// forget removes all added keys but the first kept.
func (x *hashIndex) forget(known, kept int) {
	for n, row := range slices.Backward(x.added[kept:]) {
		*x.find(x.hashes[row], int32(known+kept+n+1)) = hashSlot{}
	}
	x.added = x.added[:kept]
}

// find returns the first slot with an id on the way of a hash.
func (x *hashIndex) find(hash uint32, id int32) *hashSlot {
	for step := uint32(1); ; hash, step = hash+step, step+1 {
		if slot := &x.slots[hash&uint32(len(x.slots)-1)]; slot.id == id {
			return slot
		}
	}
}

func (x *hashIndex) reserve(keys int) {
	if 2*keys <= len(x.slots) {
		return
	}
	old, used := x.slots, 0
	for _, slot := range old {
		old[used] = slot
		used += types.Bit(slot.id != 0)
	}
	x.slots = make([]hashSlot, slotsFor(keys))
	clear(x.slots) // a fresh page that is read before it is written faults twice
	for _, slot := range old[:used] {
		*x.find(slot.hash, 0) = slot
	}
}
