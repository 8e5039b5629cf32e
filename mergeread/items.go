package mergeread

import (
	"math/bits"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// makeItems makes a sorted list of items for each active cursor, and reports
// whether they hold their keys whole.
func (m *merge) makeItems() (isExact bool, err error) {
	low, high := record{m.active[0], m.active[0].at}, record{m.active[0], m.active[0].to - 1}
	rows := 0
	for run, c := range m.active {
		if first := (record{c, c.at}); compareKeys(first, low) < 0 {
			low = first
		}
		if last := (record{c, c.to - 1}); compareKeys(last, high) > 0 {
			high = last
		}
		c.run, rows = run, rows+c.to-c.at
	}
	m.refBits = rowBits + bits.Len(uint(len(m.active)-1))
	all := vector.Resize(&m.items, rows)
	if m.hasIntKey {
		isExact = m.putDistances(all, low.ints[low.row], high.ints[high.row])
	} else {
		isExact = m.putDifferences(all, low.key(low.row), high.key(high.row))
	}

	m.items = all[:0]
	for _, c := range m.active {
		items := all[:c.to-c.at]
		if all = all[len(items):]; !slices.IsSorted(items) {
			return false, Error{fault.Corruptf("file %s: its keys are not in order", c.file.Name)}
		}
		if len(c.hidden) > 0 {
			items = slices.DeleteFunc(items, func(item uint64) bool { return c.hidden[m.record(item).row] })
		}
		m.items = append(m.items, items...) // moves nothing unless rows are hidden
		m.ends = append(m.ends, len(m.items))
	}
	return isExact, nil
}

// firstRef names the cursor's first record in the window.
func (c *cursor) firstRef() uint64 { return uint64(c.run<<rowBits | c.at) }

// putDistances makes the items of integer keys, from their distance to the lowest.
func (m *merge) putDistances(items []uint64, low, high int64) (isExact bool) {
	down, up := uint(max(0, bits.Len64(uint64(high-low))+m.refBits-64))&63, uint(m.refBits)&63
	for _, c := range m.active {
		keys, ref := c.ints[c.at:c.to], c.firstRef()
		for i := range items[:len(keys)] {
			items[i] = uint64(keys[i]-low)>>down<<up | (ref + uint64(i))
		}
		items = items[len(keys):]
	}
	return down == 0
}

// putDifferences makes the items of keys that are bytes. Bits in which all of the window's keys
// agree cannot order them, so it packs the others. These may lie far apart: in two columns, or
// in two numbers within a text.
func (m *merge) putDifferences(items []uint64, low, high []byte) (isExact bool) {
	const mostBytes = 128 // beyond which comparing the ties costs less
	shared := 0
	for shared < min(len(low), len(high)) && low[shared] == high[shared] {
		shared++
	}
	for rest, i := items, 0; i < len(m.active); i++ {
		c := m.active[i]
		for row := range rest[:c.to-c.at] {
			rest[row] = c.firstRef() + uint64(row)
		}
		rest = rest[c.to-c.at:]
	}
	words, free := vector.Resize(&m.spare, len(items)), 64-m.refBits
	for offset := shared; offset < shared+mostBytes; offset += 8 {
		differing, shortest, longest := m.loadWords(words, offset)
		for differing != 0 {
			if free == 0 {
				return false
			}
			from, width := leadingField(differing, free)
			free -= width
			moveBits(items, words, from, m.refBits+free, width)
			differing &= 1<<from - 1
		}
		if longest <= offset+8 {
			// Zeros pad a short text, and could also be part of a longer one.
			return !m.hasTextKey || shortest == longest
		}
	}
	return false
}

// loadWords reads eight bytes of each of the window's keys, and finds the bits in which they differ.
func (m *merge) loadWords(words []uint64, offset int) (differing uint64, shortest, longest int) {
	first := m.active[0].key(m.active[0].at)
	model := vector.KeyWord(first, offset)
	shortest = len(first)
	for _, c := range m.active {
		for i := range words[:c.to-c.at] {
			key := c.key(c.at + i)
			words[i] = vector.KeyWord(key, offset)
			differing |= words[i] ^ model
			shortest, longest = min(shortest, len(key)), max(longest, len(key))
		}
		words = words[c.to-c.at:]
	}
	return differing, shortest, longest
}

// leadingField returns the lowest bit and the width of the highest stretch of set bits, cut to
// most. A stretch spans gaps of up to two bits, which are not worth another pass.
func leadingField(mask uint64, most int) (from, width int) {
	top := bits.Len64(mask)
	width = min(bits.LeadingZeros64(^((mask | mask>>1 | mask>>2) << (64 - top))), most)
	from = top - width
	from += bits.TrailingZeros64(mask >> from)
	return from, top - from
}

// moveBits copies a field of each word into its item.
func moveBits(items, words []uint64, from, to, width int) {
	mask := uint64(1)<<width - 1
	for i, word := range words[:len(items)] {
		items[i] |= word >> (from & 63) & mask << (to & 63)
	}
}
