package parquet

import (
	"bytes"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// shredder flattens a column to the levels and values of one of its leaves.
//
// It starts with a slot per row and walks down the leaf's path. A NULL or an
// empty list ends a slot, and any other list replaces it by a slot per element.
type shredder struct {
	slots, spare slotList
	present      []int32
	shared       vector.Vector // has offsets of its own, and another's data
}

type slotList struct {
	repeat, define []uint8
	position       []int32 // in the current vector, or endedSlot
}

const endedSlot = -1

func (l *slotList) resize(n int) {
	vector.Resize(&l.repeat, n)
	vector.Resize(&l.define, n)
	vector.Resize(&l.position, n)
}

func (l *slotList) add(repeat, define uint8, position int32) {
	l.repeat, l.define, l.position = append(l.repeat, repeat), append(l.define, define), append(l.position, position)
}

// leafPage is a page before encoding.
type leafPage struct {
	slots          int
	repeat, define []uint8        // meaningful if the leaf has such levels
	values         *vector.Vector // those that are not NULL
}

// shred returns the leaf's share of the rows of v. Values are gathered into
// scratch unless v has them ready.
func (s *shredder) shred(v *vector.Vector, steps []pathStep, scratch *vector.Vector) leafPage {
	if len(steps) == 1 {
		return s.shredFlat(v, steps[0].optional, scratch)
	}
	s.slots.resize(v.Len)
	clear(s.slots.repeat)
	clear(s.slots.define)
	for i := range s.slots.position {
		s.slots.position[i] = int32(i)
	}
	var lists uint8
	for _, step := range steps {
		if step.optional {
			s.passNulls(v)
		}
		if v.Type.Layout() == types.Lists {
			lists++
			s.enterLists(v.Offsets, lists)
		}
		if len(v.Children) > 0 {
			v = v.Children[step.child]
		}
	}
	s.present = s.present[:0]
	for _, position := range s.slots.position {
		if position != endedSlot {
			s.present = append(s.present, position)
		}
	}
	scratch.Take(v, s.present)
	return leafPage{slots: len(s.slots.define), repeat: s.slots.repeat, define: s.slots.define, values: scratch}
}

func (s *shredder) shredFlat(v *vector.Vector, optional bool, scratch *vector.Vector) leafPage {
	p := leafPage{slots: v.Len, values: v}
	if optional && v.HasNulls() {
		p.define, p.values = vector.AsBytes(v.Valid), s.withoutNulls(v, scratch)
	} else if optional {
		p.define = vector.Resize(&s.slots.define, v.Len)
		vector.Fill(p.define, 1)
	}
	return p
}

// withoutNulls copies the stretches between few NULLs, and else gathers. Strings it
// leaves in place, unless a NULL has bytes.
func (s *shredder) withoutNulls(v, scratch *vector.Vector) *vector.Vector {
	if v.Type.Layout() == types.Strings && s.shareStrings(v) {
		return &s.shared
	}
	flags := vector.AsBytes(v.Valid)
	if bytes.Count(flags, []byte{0}) > v.Len/32 {
		s.present = vector.TrueRows(s.present[:0], v.Valid)
		scratch.Take(v, s.present)
		return scratch
	}
	values := *v
	values.Valid = nil
	scratch.Reset()
	var to int
	for from := 0; from < v.Len; from = to + 1 {
		if to = from + bytes.IndexByte(flags[from:], 0); to < from {
			to = v.Len
		}
		scratch.AppendRange(&values, from, to)
	}
	return scratch
}

func (s *shredder) shareStrings(v *vector.Vector) bool {
	offsets, count, hidden := vector.Resize(&s.shared.Offsets, v.Len+1), 0, int64(0)
	for row, valid := range v.Valid {
		bit := types.Bit(valid)
		offsets[count], count = v.Offsets[row], count+bit
		hidden |= (v.Offsets[row+1] - v.Offsets[row]) & int64(bit-1)
	}
	offsets[count] = v.Offsets[v.Len]
	s.shared = vector.Vector{Type: v.Type, Len: count, Data: v.Data, Offsets: offsets[:count+1]}
	return hidden == 0
}

func (s *shredder) passNulls(v *vector.Vector) {
	for i, position := range s.slots.position {
		if position == endedSlot || v.IsNull(int(position)) {
			s.slots.position[i] = endedSlot
		} else {
			s.slots.define[i]++
		}
	}
}

func (s *shredder) enterLists(offsets []int64, level uint8) {
	s.spare.resize(0)
	for i, position := range s.slots.position {
		repeat, define := s.slots.repeat[i], s.slots.define[i]
		if position == endedSlot || offsets[position] == offsets[position+1] {
			s.spare.add(repeat, define, endedSlot)
			continue
		}
		for element := offsets[position]; element < offsets[position+1]; element++ {
			s.spare.add(repeat, define+1, int32(element))
			repeat = level
		}
	}
	s.slots, s.spare = s.spare, s.slots
}
