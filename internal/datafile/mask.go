package datafile

import (
	"github.com/flightd/flightd/internal/vector"
)

// Mask marks the rows of a file that must not be read. It takes memory only for
// the stretch that it covers. The nil *Mask marks none.
type Mask struct {
	first int64 // the number of the first word
	words []uint64
}

// MaskOf returns the mask whose bits, from row 0 and the lowest bit on, are words.
func MaskOf(words []uint64) *Mask { return &Mask{words: words} }

// Cover makes room to drop the rows of r, which starts no earlier than any
// stretch covered before.
func (m *Mask) Cover(r Range) {
	if len(m.words) == 0 {
		m.first = r.From / 64
	}
	clear(vector.Grow(&m.words, max(0, int((r.To+63)/64-m.first)-len(m.words))))
}

// Drop marks a covered row.
func (m *Mask) Drop(row int64) { m.words[row>>6-m.first] |= 1 << (row & 63) }

// Include drops the rows that other drops. It starts no earlier than m does.
func (m *Mask) Include(other *Mask) {
	if other == nil || len(other.words) == 0 {
		return
	}
	m.Cover(Range{other.first * 64, (other.first + int64(len(other.words))) * 64})
	for i, word := range other.words {
		m.words[other.first-m.first+int64(i)] |= word
	}
}

// Beyond returns the rows that m marks and other does not: they are those of the
// ranges, which hold whole words, that the returned mask leaves.
func (m *Mask) Beyond(other *Mask) (rows Ranges, rest *Mask) {
	rest = &Mask{}
	for i, word := range m.words {
		from := (m.first + int64(i)) * 64
		if other != nil {
			word &^= other.word(from)
		}
		if word != 0 {
			rows = rows.Add(Range{from, from + 64})
			rest.Cover(Range{from, from + 64})
			rest.words[len(rest.words)-1] = ^word
		}
	}
	return rows, rest
}

// Size is the number of bytes held.
func (m *Mask) Size() int64 { return 8 * int64(cap(m.words)) }

// word returns the marks of the 64 rows that start at row.
func (m *Mask) word(row int64) (word uint64) {
	i, shift := row>>6-m.first, row&63
	if i >= 0 && i < int64(len(m.words)) {
		word = m.words[i] >> shift
	}
	if i+1 >= 0 && i+1 < int64(len(m.words)) {
		word |= m.words[i+1] << (64 - shift)
	}
	return word
}

// Picks lists, in *buffer, the offsets of the unmarked among the n rows that start
// at from. As for Column.Read, nil means all.
func (m *Mask) Picks(buffer *[]int32, from int64, n int) []int32 {
	var marked uint64
	for at := 0; m != nil && at < n && marked == 0; at += 64 {
		marked = m.word(from + int64(at))
	}
	if marked == 0 {
		return nil
	}
	kept := make([]uint64, 0, vector.BatchRows/64)
	for at := 0; at < n; at += 64 {
		kept = append(kept, ^m.word(from+int64(at))&(1<<min(n-at, 64)-1))
	}
	*buffer = vector.SetRows((*buffer)[:0], kept)
	return *buffer
}
