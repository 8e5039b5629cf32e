package orc

import (
	"bytes"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// values decodes the values of one node, which are stored only where it is not NULL.
type values interface {
	// open starts a stripe, and seek a row group. Neither touches a child.
	open(s *stripe, c *stripeColumn)
	seek(p *positions)
	// skip passes over at most vector.BatchRows values.
	skip(count int)
	// read adds slots to dst, whose Valid has them already.
	read(dst *vector.Vector, s slots)
}

// slots describes the rows of one read.
type slots struct {
	n     int
	valid []bool  // which of the n have a value; nil if all do
	count int     // how many do
	picks []int32 // which of the n are wanted; nil for all, and always within nested types
}

func (s slots) wanted() int {
	if s.picks != nil {
		return len(s.picks)
	}
	return s.n
}

// spread moves the values at the start of all to their slots, and zeroes the others.
func spread[T any](all []T, s slots) {
	var zero T
	flags := vector.AsBytes(s.valid)
	if nulls := s.n - s.count; nulls < s.n/16 { // few enough to move whole stretches
		for end := s.n; nulls > 0; nulls-- {
			null := bytes.LastIndexByte(flags[:end], 0)
			copy(all[null+1:end], all[null+1-nulls:])
			all[null], end = zero, null
		}
		return
	}
	for i, from := s.n-1, s.count-1; from < i; i-- {
		if s.valid[i] {
			all[i] = all[from]
			from--
		} else {
			all[i] = zero
		}
	}
}

// readFixed adds slots of a fixed width to dst. decode reads their values.
func readFixed[T vector.Fixed](dst *vector.Vector, s slots, decode func([]T)) {
	all := vector.Extend[T](dst, s.n)
	decode(all[:s.count])
	spread(all, s)
	if s.picks != nil {
		vector.Gather(all, all, s.picks)
		unwanted := all[len(s.picks):]
		dst.Len, dst.Data = dst.Len-len(unwanted), dst.Data[:len(dst.Data)-len(vector.AsBytes(unwanted))]
	}
}

// reader reads one node: its NULLs, then its values.
type reader struct {
	*session
	node     *node
	values   values
	present  bitRuns
	hasNulls bool // in this stripe
	valid    []bool
}

func (c *column) newReader(n *node, t *types.Type) (r *reader, err error) {
	if !n.readsAs(t) {
		return nil, fault.Unsupportedf("reading ORC's %s as %s", n.ownType().Name(), t.Name())
	}
	r = &reader{session: &c.session, node: n, present: c.newBits()}
	c.readers = append(c.readers, r)
	switch n.kind {
	case kindBoolean:
		r.values = &booleans{c.newBits()}
	case kindByte:
		r.values = &tinyInts{byteRuns{in: c.newStream()}}
	case kindShort, kindInt, kindLong, kindDate:
		r.values = &integers{c.newInts(true)}
	case kindFloat, kindDouble:
		r.values = &floats{c.newStream(), n.ownType().Layout().Width()}
	case kindDecimal:
		r.values = c.newDecimals(n)
	case kindTimestamp, kindInstant:
		r.values = &timestamps{node: n, seconds: c.newInts(true), nanos: c.newInts(false)}
	case kindString, kindVarChar, kindChar, kindBinary:
		r.values = &texts{
			to: t, data: c.newStream(), numbers: c.newInts(false),
			isPadded: n.kind == kindChar, isNested: len(c.readers) > 1,
		}
	default:
		r.values, err = c.newNested(n, t)
	}
	return r, err
}

func (s *session) newBits() bitRuns { return bitRuns{bytes: byteRuns{in: s.newStream()}} }

func (s *session) newInts(isSigned bool) *intRuns {
	return &intRuns{in: s.newStream(), isSigned: isSigned}
}

func (r *reader) open(s *stripe) {
	c := &s.columns[r.node.id]
	if _, isText := r.values.(*texts); c.isDictionary && !isText {
		r.fail(fault.Corruptf("only strings can have a dictionary"))
	}
	r.hasNulls = c.streams[streamPresent] != span{}
	r.present.open(c.streams[streamPresent])
	r.values.open(s, c)
}

func (r *reader) seek(p *positions) {
	if r.hasNulls {
		r.present.seek(p)
	}
	r.values.seek(p)
}

func (r *reader) skip(n int64) {
	for ; n > 0 && r.err == nil; n -= vector.BatchRows {
		r.values.skip(r.readSlots(int(min(n, vector.BatchRows)), nil).count)
	}
}

// readSlots finds which of n rows have a value. Nothing is stored for a row whose
// parent struct is NULL; parent says where it is not, or is nil.
func (r *reader) readSlots(n int, parent []bool) slots {
	s := slots{n: n, valid: parent, count: n}
	if parent != nil {
		s.count = countTrue(parent)
	}
	if r.hasNulls {
		valid := vector.Resize(&r.valid, n)
		r.present.read(valid[:s.count])
		spread(valid, s)
		s.valid, s.count = valid, countTrue(valid)
	}
	if s.count == n {
		s.valid = nil
	}
	return s
}

func (r *reader) read(dst *vector.Vector, n int, parent []bool, picks []int32) {
	s := r.readSlots(n, parent)
	switch s.picks = picks; {
	case r.err != nil:
		return
	case s.valid == nil:
		dst.MarkValid(s.wanted())
	case picks == nil:
		copy(dst.GrowValid(n), s.valid)
	default:
		vector.Gather(dst.GrowValid(len(picks)), s.valid, picks)
	}
	r.values.read(dst, s)
}

func countTrue(flags []bool) int { return bytes.Count(vector.AsBytes(flags), []byte{1}) }
