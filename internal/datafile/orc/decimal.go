package orc

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var errDecimalRange = fault.Corruptf("a decimal is too large for its type")

// decimals reads varints of any length, each with a scale of its own: Java drops
// a value's trailing zeros.
type decimals struct {
	data   *stream
	scales *intRuns
}

func (s *session) newDecimals(n *node) values {
	if s.file.hasDecimal64 && n.precision <= types.MaxShortDecimal {
		return &decimals64{integers{s.newInts(true)}, n.scale}
	}
	return &decimals{s.newStream(), s.newInts(true)}
}

func (d *decimals) open(_ *stripe, c *stripeColumn) {
	d.data.open(c.streams[streamData])
	d.scales.open(c, streamSecondary)
}

func (d *decimals) seek(p *positions) {
	d.data.seek(p)
	d.scales.seek(p)
}

func (d *decimals) skip(count int) {
	d.scales.skip(int64(count))
	for count > 0 && d.data.err == nil {
		for _, b := range d.data.some(int64(count)) {
			count -= types.Bit(b < 0x80)
		}
	}
}

func (d *decimals) read(dst *vector.Vector, s slots) {
	scales, want := d.scales.next(s.count), int64(dst.Type.Scale)
	if dst.Type.Layout() == types.Int128s {
		readFixed(dst, s, func(out []types.Int128) {
			for i, scale := range scales {
				out[i] = d.data.rescale(d.wideVarint(), scale, want)
			}
		})
		return
	}
	readFixed(dst, s, func(out []int64) {
		d.shortVarints(out)
		for i, scale := range scales {
			if scale != want {
				out[i] = d.data.rescaleShort(out[i], scale, want)
			}
		}
	})
}

// shortVarints decodes those of up to 8 bytes without a branch for each byte.
func (d *decimals) shortVarints(out []int64) {
	for i := 0; i < len(out); i++ {
		data, at := d.data.data, 0
		for ; i < len(out) && at+8 <= len(data); i++ {
			word := binary.LittleEndian.Uint64(data[at : at+8])
			ends := ^word & 0x8080808080808080
			if ends == 0 {
				break
			}
			at += bits.TrailingZeros64(ends)>>3 + 1
			word &= ends ^ (ends - 1)
			word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
			word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
			out[i] = unzigzag(word&0x0fffffff | word>>32<<28)
		}
		if d.data.data = data[at:]; i < len(out) {
			out[i] = unzigzag(d.data.uvarint())
		}
	}
}

func (d *decimals) wideVarint() types.Int128 {
	var high, low uint64
	for shift := uint(0); shift < 128; shift += 7 {
		b := d.data.byte()
		group := uint64(b & 0x7f)
		low |= group << shift
		high |= group>>(64-shift) | group<<(shift-64) // a shift that wraps around gives 0
		if b < 0x80 {
			sign := -(low & 1)
			return decimal128.New(int64(high>>1^sign), (low>>1|high<<63)^sign)
		}
	}
	d.data.fail(errLongVarint)
	return types.Int128{}
}

// rescale changes a decimal's scale, and rounds as Java does.
func (s *session) rescale(n types.Int128, from, to int64) types.Int128 {
	fits := true
	switch by := to - from; {
	case by > types.MaxDecimalPrecision || by < -types.MaxDecimalPrecision:
		fits = false
	case by > 0:
		n, fits = types.Multiply(n, types.Pow10(int(by)))
	case by < 0:
		n = types.DivideRounding(n, types.Pow10(int(-by)))
	}
	if !fits {
		s.fail(errDecimalRange)
	}
	return n
}

func (s *session) rescaleShort(n, from, to int64) int64 {
	n, fits := types.Narrow(s.rescale(types.Widen(n), from, to))
	if !fits {
		s.fail(errDecimalRange)
	}
	return n
}

// decimals64 reads decimals that are stored as integers, at the type's scale.
type decimals64 struct {
	integers
	scale int64
}

func (d *decimals64) open(_ *stripe, c *stripeColumn) {
	d.data.open(c, streamData)
	d.data.isV2 = true // though Java records version 1
}

func (d *decimals64) read(dst *vector.Vector, s slots) {
	stored, want := d.data.next(s.count), int64(dst.Type.Scale)
	if dst.Type.Layout() == types.Int128s {
		readFixed(dst, s, func(out []types.Int128) {
			for i, n := range stored {
				out[i] = d.data.in.rescale(types.Widen(n), d.scale, want)
			}
		})
		return
	}
	for i := 0; i < len(stored) && d.scale != want; i++ {
		stored[i] = d.data.in.rescaleShort(stored[i], d.scale, want)
	}
	addIntegers(dst, s, stored)
}
