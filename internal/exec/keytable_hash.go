package exec

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/flightd/flightd/internal/vector"
)

// bytesSeed differs by process, so that no data set collides every time. Ids follow
// the order of arrival and do not depend on it.
var bytesSeed = maphash.MakeSeed()

// slotsFor is the power of two that holds n keys at most half full.
func slotsFor(n int) int { return 1 << bits.Len(uint(2*n-1)) }

// intIndex is the hashIndex of one integer column.
type intIndex struct {
	slots []intSlot
	null  int32 // one more than NULL's id, or 0
	ints  []int64
}

type intSlot struct {
	key int64
	id  int32 // one more than the key's id, or 0 in an empty slot
}

func (x *intIndex) size() int64 { return 16 * int64(len(x.slots)) }

func (x *intIndex) assign(keys *vector.Batch, ids []int32, next int32, added []int32) []int32 {
	x.reserve(int(next) + keys.Len)
	column := keys.Columns[0]
	for i, key := range column.Int64s(&x.ints) {
		id := &x.null
		if !column.IsNull(i) {
			slot := x.find(key)
			if id = &slot.id; *id == 0 {
				slot.key = key
			}
		}
		if *id == 0 {
			next++
			*id = next
			added = append(added, int32(i))
		}
		ids[i] = *id - 1
	}
	return added
}

// find returns the slot that holds key, or the empty one where it belongs. Keys
// often come nearly in order, so each eight neighbours lie side by side, and step
// past others together.
func (x *intIndex) find(key int64) *intSlot {
	for at := vector.HashInt(uint64(key>>3))>>24 + uint64(key&7); ; at += 9 {
		if slot := &x.slots[at&uint64(len(x.slots)-1)]; slot.id == 0 || slot.key == key {
			return slot
		}
	}
}

func (x *intIndex) reserve(keys int) {
	if 2*keys <= len(x.slots) {
		return
	}
	old := x.slots
	x.slots = make([]intSlot, slotsFor(keys))
	for _, slot := range old {
		if slot.id != 0 {
			*x.find(slot.key) = slot
		}
	}
}

// bytesIndex is the hashIndex of any columns, by their normalised keys.
type bytesIndex struct {
	slots  []bytesSlot
	known  vector.Keys // by id
	orders []vector.Order

	batch  vector.Keys
	hashes []uint32
}

type bytesSlot struct {
	hash uint32
	id   int32 // one more than the key's id, or 0 in an empty slot
}

func newBytesIndex(columns int) *bytesIndex {
	return &bytesIndex{orders: make([]vector.Order, columns)}
}

func (x *bytesIndex) size() int64 { return 8*int64(len(x.slots)) + x.known.Size() }

func (x *bytesIndex) assign(keys *vector.Batch, ids []int32, next int32, added []int32) []int32 {
	x.reserve(int(next) + keys.Len)
	x.batch.Reset()
	x.batch.Append(keys.Columns, x.orders)
	// Hashing in a loop of its own lets the probes' cache misses overlap.
	hashes := vector.Resize(&x.hashes, keys.Len)
	for i := range hashes {
		hashes[i] = uint32(maphash.Bytes(bytesSeed, x.batch.At(i)))
	}
	for i, hash := range hashes {
		key := x.batch.At(i)
		slot := x.find(hash, key)
		if slot.id == 0 {
			next++
			*slot = bytesSlot{hash: hash, id: next}
			x.known.Add(key)
			added = append(added, int32(i))
		}
		ids[i] = slot.id - 1
	}
	return added
}

// find returns the slot that holds key, or the empty one where it belongs.
func (x *bytesIndex) find(hash uint32, key []byte) *bytesSlot {
	for at := hash; ; at++ {
		slot := &x.slots[at&uint32(len(x.slots)-1)]
		if slot.id == 0 || slot.hash == hash && bytes.Equal(x.known.At(int(slot.id-1)), key) {
			return slot
		}
	}
}

func (x *bytesIndex) reserve(keys int) {
	if 2*keys <= len(x.slots) {
		return
	}
	old := x.slots
	x.slots = make([]bytesSlot, slotsFor(keys))
	mask := uint32(len(x.slots) - 1)
	for _, slot := range old {
		if slot.id == 0 {
			continue
		}
		at := slot.hash & mask
		for x.slots[at].id != 0 {
			at = (at + 1) & mask
		}
		x.slots[at] = slot
	}
}
