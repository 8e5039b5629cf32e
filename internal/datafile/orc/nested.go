package orc

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func (c *column) newNested(n *node, t *types.Type) (values, error) {
	children := make([]*reader, len(t.Fields))
	for i, field := range t.Fields {
		child := n.byName[field.Name]
		if n.kind != kindStruct {
			child = n.children[i]
		}
		if child != nil {
			var err error
			if children[i], err = c.newReader(child, field.Type); err != nil {
				return nil, err
			}
		}
	}
	if n.kind == kindStruct {
		return structs(children), nil
	}
	return &lists{c.newInts(false), children}, nil
}

// structs reads a ROW. It has nil for a field that the file lacks, but not for all.
type structs []*reader

func (structs) open(*stripe, *stripeColumn) {}
func (structs) seek(*positions)             {}

func (fields structs) skip(count int) {
	for _, field := range fields {
		if field != nil {
			field.skip(int64(count))
		}
	}
}

func (fields structs) read(dst *vector.Vector, s slots) {
	dst.Len += s.n
	for i, field := range fields {
		if field == nil {
			dst.Children[i].AppendNulls(s.n)
		} else {
			field.read(dst.Children[i], s.n, s.valid, nil)
		}
	}
}

// lists reads an ARRAY, a MAP or a MULTISET.
type lists struct {
	lengths  *intRuns
	children []*reader
}

func (l *lists) open(_ *stripe, c *stripeColumn) { l.lengths.open(c, streamLength) }
func (l *lists) seek(p *positions)               { l.lengths.seek(p) }

func (l *lists) skip(count int) {
	elements := l.lengths.sumLengths(count)
	for _, child := range l.children {
		child.skip(elements)
	}
}

func (l *lists) read(dst *vector.Vector, s slots) {
	elements := l.lengths.appendOffsets(dst, s)
	for i, child := range l.children {
		for left := elements; left > 0 && child.err == nil; left -= vector.BatchRows {
			child.read(dst.Children[i], int(min(left, vector.BatchRows)), nil, nil)
		}
	}
}
