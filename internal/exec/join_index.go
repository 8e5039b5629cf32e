package exec

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// indexRowBytes is the most that building a large joinIndex takes for a row.
const indexRowBytes = 36

// joinIndex finds the held rows that have a key. Rows with equal keys form a chain
// in ascending order; without keys, all rows do. Workers share it once built.
//
// How a word leads to its chain depends on how closely the words lie: it is a place
// in an array, or its rank in a bitmap is, or it is looked up in a hash table.
//
// A link is one more than a row, so that memory starts out as links to noRow.
type joinIndex struct {
	keyCoding
	keys []*vector.Vector

	heads []int32 // links, by word or by rank, and a last one to noRow
	ranks []rankBlock
	slots []joinSlot
	next  []int32 // links, by row; nil if no two rows have one key
}

// rankBlock says which of 64 words occur, and how many lower ones do.
type rankBlock struct {
	present uint64
	before  int32
}

// joinSlot holds its word in halves to take 12 bytes.
type joinSlot struct {
	low, high uint32
	head      int32
}

func (s *joinSlot) word() uint64 { return uint64(s.high)<<32 | uint64(s.low) }

// newJoinIndex indexes n rows, or those of them that include accepts.
func newJoinIndex(ctx context.Context, workers int, keys []*vector.Vector, nullsMatch []bool, n int,
	include func(row int) bool,
) (*joinIndex, error) {
	coding, err := newKeyCoding(ctx, keys, nullsMatch)
	if err != nil {
		return nil, err
	}
	x := &joinIndex{keyCoding: coding, keys: keys, next: make([]int32, n)}
	workers = min(workers, n/(4*rowsPerWorker)+1)
	words, coders := make([]uint64, n), make([]keyCoder, workers)
	err = parallel.For(ctx, workers, batchesOf(n), func(worker, i int) error {
		from, to := batchBounds(i, n)
		part := (&vector.Batch{Len: n, Columns: keys}).Slice(from, to)
		coders[worker].encode(&x.keyCoding, part.Columns, words[from:to])
		for row := from; include != nil && row < to; row++ {
			if !include(row) {
				words[row] = noKey
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	switch rows := uint64(n); {
	case x.hashed || x.size > max(64*rows, min(1024*rows, 1<<24)):
		err = x.fillSlots(ctx, workers, words)
	case x.size > max(2*rows, 1<<15):
		err = x.fillRanks(ctx, words)
	default:
		err = x.fillHeads(ctx, words, x.size)
	}
	if !slices.ContainsFunc(x.next, func(link int32) bool { return link != 0 }) {
		x.next = nil
	}
	return x, err
}

func (x *joinIndex) bytes() int64 {
	return int64(4*len(x.heads) + 16*len(x.ranks) + 12*len(x.slots) + 4*len(x.next))
}

// inReverse is inBatches from the last batch to the first.
func inReverse(ctx context.Context, n int, f func(from, to int)) error {
	return inBatches(ctx, n, func(from, to int) error {
		f(n-to, n-from)
		return nil
	})
}

// fillHeads chains rows whose places are below size.
func (x *joinIndex) fillHeads(ctx context.Context, places []uint64, size uint64) error {
	x.heads = make([]int32, size+1)
	return inReverse(ctx, len(places), func(from, to int) {
		for row := to - 1; row >= from; row-- {
			if place := places[row]; place < size {
				x.link(&x.heads[place], row)
			}
		}
	})
}

// link puts a row at the head of a chain.
func (x *joinIndex) link(head *int32, row int) {
	if *head != 0 {
		x.next[row] = *head
	}
	*head = int32(row) + 1
}

func (x *joinIndex) fillRanks(ctx context.Context, words []uint64) error {
	x.ranks = make([]rankBlock, x.size/64+1)
	err := inReverse(ctx, len(words), func(from, to int) {
		for _, word := range words[from:to] {
			if word != noKey {
				x.ranks[word/64].present |= 1 << (word % 64)
			}
		}
	})
	distinct := 0
	for i := range x.ranks {
		x.ranks[i].before = int32(distinct)
		distinct += bits.OnesCount64(x.ranks[i].present)
	}
	return cmp.Or(err, inReverse(ctx, len(words), func(from, to int) { x.rank(words[from:to]) }),
		x.fillHeads(ctx, words, uint64(distinct)))
}

// rank replaces each word by its rank, or by noKey if it does not occur.
func (x *joinIndex) rank(words []uint64) {
	ranks, size := x.ranks, x.size
	for i, word := range words {
		word = least(word, size)
		block := ranks[word/64]
		upTo := block.present << (63 - word%64)
		words[i] = uint64(int(block.before)+bits.OnesCount64(upTo)-1) | (upTo>>63 - 1)
	}
}

// least is min without a branch, which the compiler would use for an index.
func least(a, b uint64) uint64 { return b ^ (a^b)&-uint64(types.Bit(a < b)) }

// home is the slot at which the search for a word starts.
func (x *joinIndex) home(word uint64) int {
	slot, _ := bits.Mul64(vector.HashInt(word), uint64(len(x.slots)))
	return int(slot)
}

// fillSlots gives each worker a stretch of the slots, so that none takes a lock.
// The few rows that find no room before the end of their stretch are added last.
func (x *joinIndex) fillSlots(ctx context.Context, workers int, words []uint64) error {
	const mostStretches = 8 // each reads all words
	x.slots = make([]joinSlot, 2*len(words)+1)
	late := make([][]int32, min(workers, mostStretches))
	err := parallel.For(ctx, workers, len(late), func(_, i int) error {
		first, end := len(x.slots)*i/len(late), len(x.slots)*(i+1)/len(late)
		var rows, homes [256]int32
		return inReverse(ctx, len(words), func(from, to int) {
			for to > from {
				n := 0
				for ; to > from && n < len(rows); to-- {
					home := x.home(words[to-1])
					rows[n], homes[n] = int32(to-1), int32(home)
					n += types.Bit(uint(home-first) < uint(end-first)) & types.Bit(words[to-1] != noKey)
				}
				x.touch(homes[:n])
				for j, row := range rows[:n] {
					if !x.insert(words[row], int(row), int(homes[j]), end) {
						late[i] = append(late[i], row)
					}
				}
			}
		})
	})
	rows := slices.Concat(late...)
	return cmp.Or(err, inBatches(ctx, len(rows), func(from, to int) error {
		for _, row := range rows[from:to] {
			for at := x.home(words[row]); !x.insert(words[row], int(row), at, len(x.slots)); {
				at = 0
			}
		}
		return nil
	}))
}

// touch loads slots in a loop without branches, in which cache misses overlap.
//
//go:noinline
func (x *joinIndex) touch(slots []int32) (sum int32) {
	for _, at := range slots {
		sum += x.slots[at].head
	}
	return sum
}

// insert adds a row, unless it finds no place in the slots from at to end.
func (x *joinIndex) insert(word uint64, row, at, end int) bool {
	for ; at < end; at++ {
		if slot := &x.slots[at]; x.ends(slot, word, x.keys, row) {
			slot.low, slot.high = uint32(word), uint32(word>>32)
			x.link(&slot.head, row)
			return true
		}
	}
	return false
}

// ends reports whether the search for a row of keys ends at a slot.
func (x *joinIndex) ends(slot *joinSlot, word uint64, keys []*vector.Vector, row int) bool {
	return slot.head == 0 || slot.word() == word && (!x.hashed || sameRow(keys, row, x.keys, int(slot.head-1)))
}

// indexReader holds one worker's buffers for looking up keys.
type indexReader struct {
	keyCoder
	words                 []uint64
	heads, homes, pending []int32
}

// find lends, for each of n rows of keys, the first held row with its key, or noRow.
func (r *indexReader) find(x *joinIndex, keys []*vector.Vector, n int) []int32 {
	words, heads := vector.Resize(&r.words, n), vector.Resize(&r.heads, n)
	r.encode(&x.keyCoding, keys, words)
	if x.slots != nil {
		r.findSlots(x, keys)
		return heads
	}
	if x.ranks != nil {
		x.rank(words)
	}
	links, last := x.heads, uint64(len(x.heads)-1)
	for i, place := range words {
		heads[i] = links[least(place, last)] - 1
	}
	return heads
}

// findSlots settles most rows at their home slots, in a loop without branches.
func (r *indexReader) findSlots(x *joinIndex, keys []*vector.Vector) {
	words, heads, slots := r.words, r.heads, x.slots
	homes, pending := vector.Resize(&r.homes, len(words)), vector.Resize(&r.pending, len(words))
	for i, word := range words {
		homes[i] = int32(x.home(word))
	}
	n, hashed := 0, types.Bit(x.hashed)
	for i, home := range homes {
		slot := &slots[home]
		heads[i], pending[n] = slot.head-1, int32(i)
		n += types.Bit(slot.head != 0) & (types.Bit(slot.word() != words[i]) | hashed)
	}
	for _, i := range pending[:n] {
		at := int(homes[i])
		for !x.ends(&slots[at], words[i], keys, int(i)) {
			if at++; at == len(slots) {
				at = 0
			}
		}
		heads[i] = slots[at].head - 1
	}
}
