package orc

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

type booleans struct{ data bitRuns }

func (b *booleans) open(_ *stripe, c *stripeColumn)  { b.data.open(c.streams[streamData]) }
func (b *booleans) seek(p *positions)                { b.data.seek(p) }
func (b *booleans) skip(count int)                   { b.data.skip(int64(count)) }
func (b *booleans) read(dst *vector.Vector, s slots) { readFixed(dst, s, b.data.read) }

type tinyInts struct{ data byteRuns }

func (t *tinyInts) open(_ *stripe, c *stripeColumn) { t.data.open(c.streams[streamData]) }
func (t *tinyInts) seek(p *positions)               { t.data.seek(p) }
func (t *tinyInts) skip(count int)                  { t.data.skip(int64(count)) }

func (t *tinyInts) read(dst *vector.Vector, s slots) {
	if dst.Type.Layout() == types.Int8s {
		readFixed(dst, s, t.data.read)
		return
	}
	stored := vector.AsBytes(t.data.in.scratch(s.count/8 + 1))[:s.count]
	t.data.read(stored)
	addIntegers(dst, s, vector.As[int8](stored))
}

// integers reads SMALLINT, INT, BIGINT, TIME and DATE.
type integers struct{ data *intRuns }

func (n *integers) open(_ *stripe, c *stripeColumn) { n.data.open(c, streamData) }
func (n *integers) seek(p *positions)               { n.data.seek(p) }
func (n *integers) skip(count int)                  { n.data.skip(int64(count)) }

func (n *integers) read(dst *vector.Vector, s slots) {
	if dst.Type.Layout() == types.Int64s {
		readFixed(dst, s, n.data.read)
	} else {
		addIntegers(dst, s, n.data.next(s.count))
	}
}

func addIntegers[T int8 | int64](dst *vector.Vector, s slots, stored []T) {
	switch dst.Type.Layout() {
	case types.Int16s:
		readFixed(dst, s, func(out []int16) { vector.Convert(out, stored) })
	case types.Int32s:
		readFixed(dst, s, func(out []int32) { vector.Convert(out, stored) })
	default:
		readFixed(dst, s, func(out []int64) { vector.Convert(out, stored) })
	}
}

// floats reads FLOAT and DOUBLE, which are stored as they lie in memory.
type floats struct {
	data  *stream
	width int
}

func (f *floats) open(_ *stripe, c *stripeColumn) { f.data.open(c.streams[streamData]) }
func (f *floats) seek(p *positions)               { f.data.seek(p) }
func (f *floats) skip(count int)                  { f.data.skip(int64(count * f.width)) }

func (f *floats) read(dst *vector.Vector, s slots) {
	switch {
	case dst.Type.Kind == types.Float:
		readFixed(dst, s, func(out []float32) { f.data.read(vector.AsBytes(out)) })
	case f.width == 8:
		readFixed(dst, s, func(out []float64) { f.data.read(vector.AsBytes(out)) })
	default:
		readFixed(dst, s, func(out []float64) { vector.Convert(out, vector.As[float32](f.data.take(4*len(out)))) })
	}
}
