package parquet

import (
	"cmp"
	"math/bits"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/variant"
	"github.com/flightd/flightd/internal/vector"
)

// nestedColumn reads an ARRAY, MAP, MULTISET or ROW: each leaf fills its vector
// and keeps its levels, from which the vectors above it are rebuilt.
type nestedColumn struct {
	root        *shape
	leaves      []*nestedLeaf
	variants    []*shreddedVariant
	out, picked *vector.Vector
}

// shape ties a vector of a nested column to levels. A pair of levels starts a
// slot of the vector if it repeats at most at rep and is defined to slotDef.
type shape struct {
	out          *vector.Vector
	slotDef, rep int32
	def          int32       // at which a slot is not NULL
	levels       *nestedLeaf // the first leaf below; nil for a field that the file lacks
	children     []*shape
}

func (f *File) nestedColumn(n *node, t *types.Type) (datafile.Column, error) {
	c := &nestedColumn{out: vector.New(t), picked: vector.New(t)}
	var err error
	c.root, err = c.bind(f, n, c.out, 0, 0)
	return c, err
}

func (c *nestedColumn) bind(f *File, n *node, out *vector.Vector, slotDef, rep int32) (*shape, error) {
	s, t := &shape{out: out, slotDef: slotDef, rep: rep}, out.Type
	if n == nil {
		return s, nil
	}
	s.def = n.def
	var parts []*node
	switch {
	case n.rep != rep:
		return nil, mismatch(n, t)
	case !t.IsNested():
		l, err := f.newLeaf(n, t)
		s.levels = &nestedLeaf{leaf: l, shape: s}
		c.leaves = append(c.leaves, s.levels)
		return s, err
	case t.IsVariant() && n.byName[variant.TypedValue] != nil:
		return c.bindShredded(f, n, out, slotDef, rep)
	case t.Kind == types.Row:
		for _, field := range t.Fields {
			parts = append(parts, n.byName[field.Name])
		}
	case len(n.children) == 1 && n.children[0].isRepeated():
		repeated := n.children[0]
		parts, slotDef, rep = repeated.children, repeated.def, repeated.rep
		if t.Kind == types.Array && repeated.isElementOf(n) {
			parts = []*node{repeated}
		}
	}
	if len(parts) != len(out.Children) {
		return nil, mismatch(n, t)
	}
	for i, part := range parts {
		child, err := c.bind(f, part, out.Children[i], slotDef, rep)
		if err != nil {
			return nil, err
		}
		if s.children = append(s.children, child); s.levels == nil {
			s.levels = child.levels
		}
	}
	if s.levels == nil {
		return nil, mismatch(n, t)
	}
	return s, nil
}

func (c *nestedColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	c.out.Reset()
	for _, v := range c.variants {
		v.stored.Reset()
	}
	for _, l := range c.leaves {
		if err := l.read(from, n); err != nil {
			return nil, l.explain(err)
		}
	}
	if !c.root.assemble(n) {
		return nil, c.root.levels.explain(fault.Corruptf("the parts of a nested value disagree"))
	}
	for _, v := range c.variants {
		if err := v.Unshred(v.out, v.stored); err != nil {
			return nil, err
		}
	}
	if picks == nil {
		return c.out, nil
	}
	c.picked.Take(c.out, picks)
	return c.picked, nil
}

func (c *nestedColumn) RowSize() (size int64) {
	for _, l := range c.leaves {
		size += l.RowSize()
	}
	return size
}

func (c *nestedColumn) Close() {
	for _, l := range c.leaves {
		l.Close()
	}
}

// assemble fills in the vectors above the leaves, and reports whether s then has
// the number of slots that its parent expects.
func (s *shape) assemble(slots int) bool {
	out := s.out
	if s.levels == nil {
		out.AppendNulls(slots)
	}
	if s.children == nil {
		return out.Len == slots
	}
	elements := s.findSlots()
	if out.Type.Kind == types.Row {
		out.Offsets, elements = out.Offsets[:0], out.Len
	}
	for _, child := range s.children {
		if !child.assemble(elements) {
			return false
		}
	}
	return out.Len == slots
}

// findSlots gives s.out its length, validity and offsets, and returns the number of its elements.
// Each pair of levels is written to the next slot, which only a pair that starts one then leaves.
func (s *shape) findSlots() (elements int) {
	defs, out, slots := s.levels.defs, s.out, 0
	reps, valid, offsets := s.levels.reps[:len(defs)], vector.Resize(&out.Valid, len(defs)), vector.Resize(&out.Offsets, len(defs)+1)
	slotDef, ownDef, ownRep := s.slotDef, s.def, s.rep
	for i, def := range defs {
		valid[slots], offsets[slots] = def >= ownDef, int64(elements)
		slots += types.Bit(reps[i] <= ownRep) & types.Bit(def >= slotDef)
		elements += types.Bit(reps[i] <= ownRep+1) & types.Bit(def > ownDef)
	}
	offsets[slots] = int64(elements)
	out.Len, out.Valid, out.Offsets = slots, valid[:slots], offsets[:slots+1]
	if countTrue(out.Valid) == slots {
		out.Valid = valid[:0]
	}
	return elements
}

// nestedLeaf reads the levels and values of whole rows, which may span pages.
type nestedLeaf struct {
	leaf
	shape              *shape
	defRuns, repRuns   rleDecoder
	undecoded          int     // levels of the page
	pageDefs, pageReps []int32 // its stretch that was decoded last
	at                 int     // the levels of that stretch that were consumed
	defs, reps         []int32 // of the last read
	valid              []bool
}

func (l *nestedLeaf) read(from int64, n int) error {
	l.defs, l.reps = l.defs[:0], l.reps[:0]
	for row, end := from, from+int64(n); row < end; row = l.row {
		moved, err := l.approach(row)
		if moved {
			l.at, l.undecoded = len(l.pageDefs), 0
		}
		if err == nil {
			err = l.consume(row, false)
		}
		if err == nil {
			err = l.consume(min(end, l.groupEnd()), true)
		}
		if err != nil {
			return err
		}
	}
	l.values.flatten(l.shape.out)
	return nil
}

// consume goes on to the start of row end, which is at most the group's end.
func (l *nestedLeaf) consume(end int64, keep bool) error {
	for {
		if l.at == len(l.pageDefs) {
			if l.row == end && (l.undecoded == 0 && l.chunk.offset >= l.chunk.end || l.chunk.node.rep == 0) {
				return nil
			}
			if err := l.decodeMore(); err != nil {
				return err
			}
		}
		from := l.at
		l.passRows(end)
		l.findValues(l.pageDefs[from:l.at])
		var err error
		if keep {
			l.defs, l.reps = append(l.defs, l.pageDefs[from:l.at]...), append(l.reps, l.pageReps[from:l.at]...)
			err = l.values.read(l.shape.out, len(l.valid), l.valid, nil)
		} else {
			err = l.values.skip(countTrue(l.valid))
		}
		if err != nil || l.at < len(l.pageDefs) {
			return err
		}
	}
}

// passRows goes on in the page, at most to the start of row end.
func (l *nestedLeaf) passRows(end int64) {
	reps, at, left := l.pageReps, l.at, end-l.row
	for left > 0 && at < len(reps) { // so many levels cannot start too many rows
		stretch := reps[at:min(int64(at)+left, int64(len(reps)))]
		for _, rep := range stretch {
			left -= int64(types.Bit(rep == 0))
		}
		at += len(stretch)
	}
	for at < len(reps) && reps[at] != 0 {
		at++
	}
	l.at, l.row = at, end-left
}

// findValues sets valid for the slots that some levels give the leaf.
func (l *nestedLeaf) findValues(defs []int32) {
	valid, slots, slotDef, ownDef := vector.Resize(&l.valid, len(defs)), 0, l.shape.slotDef, l.shape.def
	for _, def := range defs {
		valid[slots] = def == ownDef
		slots += types.Bit(def >= slotDef)
	}
	l.valid = valid[:slots]
}

// decodeMore decodes the next levels, no more than stay in a core's cache.
func (l *nestedLeaf) decodeMore() error {
	const stretch = 4096
	if l.undecoded == 0 {
		p, _, err := l.chunk.nextPage(0)
		if err != nil {
			return err
		}
		l.undecoded, l.repRuns, l.defRuns = p.count, levelRuns(p.reps, l.chunk.node.rep), levelRuns(p.defs, l.chunk.node.def)
		if err := l.values.start(p, &l.chunk); err != nil {
			return err
		}
	}
	n := min(l.undecoded, stretch)
	l.at, l.undecoded = 0, l.undecoded-n
	return cmp.Or(decodeLevels(vector.Resize(&l.pageReps, n), &l.repRuns), decodeLevels(vector.Resize(&l.pageDefs, n), &l.defRuns))
}

func levelRuns(runs []byte, maxLevel int32) rleDecoder {
	return rleDecoder{data: runs, width: uint(bits.Len32(uint32(maxLevel)))}
}

func decodeLevels(dst []int32, runs *rleDecoder) error {
	if runs.width == 0 {
		clear(dst)
		return nil
	}
	return runs.read(dst)
}
