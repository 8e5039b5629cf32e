package orc

import (
	"encoding/binary"
	"slices"

	"github.com/flightd/flightd/internal/fault"
)

// maxRun is the most values in a run of either version.
const maxRun = 512

// widths are the bit widths that version 2 can use, by their codes.
var widths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

var errBadRun = fault.Corruptf("a run of integers is malformed")

// intRuns decodes both versions of the run-length encoding of integers.
type intRuns struct {
	in       *stream
	isSigned bool
	isV2     bool
	last     [maxRun]int64
	pending  []int64 // what is unread of last
}

func (r *intRuns) open(c *stripeColumn, kind int) {
	r.in.open(c.streams[kind])
	r.isV2, r.pending = c.isV2, nil
}

func (r *intRuns) seek(p *positions) {
	r.in.seek(p)
	r.pending = nil
	r.skip(p.next())
}

func (r *intRuns) read(dst []int64) {
	for {
		n := copy(dst, r.pending)
		dst, r.pending = dst[n:], r.pending[n:]
		for len(dst) >= maxRun {
			dst = dst[r.decodeRun((*[maxRun]int64)(dst)):]
		}
		if len(dst) == 0 {
			return
		}
		r.pending = r.last[:r.decodeRun(&r.last)]
	}
}

// next reads n values, which are valid until the next call.
func (r *intRuns) next(n int) []int64 {
	values := r.in.scratch(n)
	r.read(values)
	return values
}

func (r *intRuns) skip(n int64) {
	for n > int64(len(r.pending)) && r.in.err == nil {
		n -= int64(len(r.pending))
		r.pending = r.last[:r.decodeRun(&r.last)]
	}
	r.pending = r.pending[min(n, int64(len(r.pending))):]
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func (r *intRuns) signed(n uint64) int64 {
	if r.isSigned {
		return unzigzag(n)
	}
	return int64(n)
}

// decodeRun returns the length of the next run, which is positive. It may overwrite all of dst.
func (r *intRuns) decodeRun(dst *[maxRun]int64) int {
	header := r.in.byte()
	if !r.isV2 {
		return r.decodeV1(dst, int(int8(header)))
	}
	const shortRepeat, direct, patchedBase = 0, 1, 2
	if header>>6 == shortRepeat {
		value := r.signed(r.bigEndian(int(header>>3) + 1))
		*(*[10]int64)(dst[:]) = [10]int64{value, value, value, value, value, value, value, value, value, value}
		return int(header&7) + minRepeat
	}
	run, widthCode := dst[:int(header&1)<<8+int(r.in.byte())+1], header>>1&31
	switch header >> 6 {
	case direct:
		if r.unpack(run, widths[widthCode]); r.isSigned {
			for i, n := range run {
				run[i] = unzigzag(uint64(n))
			}
		}
	case patchedBase:
		r.decodePatched(run, widths[widthCode])
	default:
		r.decodeDelta(run, widthCode)
	}
	return len(run)
}

func (r *intRuns) decodeV1(dst *[maxRun]int64, header int) int {
	if header < 0 {
		for i := range -header {
			dst[i] = r.signed(r.in.uvarint())
		}
		return -header
	}
	step := int64(int8(r.in.byte()))
	fillSteps(dst[:header+minRepeat], r.signed(r.in.uvarint()), step)
	return header + minRepeat
}

func fillSteps(run []int64, value, step int64) {
	for i := range run {
		run[i] = value
		value += step
	}
}

func (r *intRuns) decodeDelta(run []int64, widthCode byte) {
	value := r.signed(r.in.uvarint())
	step := unzigzag(r.in.uvarint())
	if widthCode == 0 {
		fillSteps(run, value, step)
		return
	}
	if len(run) < 2 {
		r.in.fail(errBadRun)
		return
	}
	run[0], run[1] = value, value+step
	value, run = run[1], run[2:]
	r.unpack(run, widths[widthCode])
	sign := step>>63 | 1
	for i, delta := range run {
		value += sign * delta
		run[i] = value
	}
}

func (r *intRuns) decodePatched(run []int64, width int) {
	third, fourth := r.in.byte(), r.in.byte()
	baseSize, patchWidth, gapWidth := int(third>>5)+1, widths[third&31], int(fourth>>5)+1
	base := int64(r.bigEndian(baseSize))
	if sign := int64(1) << (8*baseSize - 1); base&sign != 0 {
		base = -(base &^ sign)
	}
	r.unpack(run, width)

	code, _ := slices.BinarySearch(widths[:], patchWidth+gapWidth)
	if code == len(widths) {
		r.in.fail(errBadRun)
		return
	}
	var buffer [31]int64
	patches, at := buffer[:fourth&31], 0
	r.unpack(patches, widths[code])
	for _, patch := range patches {
		if at += int(uint64(patch) >> patchWidth); at >= len(run) {
			r.in.fail(errBadRun)
			return
		}
		run[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range run {
		run[i] += base
	}
}

func (r *intRuns) bigEndian(size int) uint64 {
	return binary.BigEndian.Uint64(r.in.take(size)[:8]) >> ((64 - 8*size) & 63)
}

// unpack reads values of width bits, highest bit first.
func (r *intRuns) unpack(dst []int64, width int) {
	src := r.in.take((len(dst)*width + 7) / 8)
	src = src[:cap(src)]
	w, drop, bit := uint(width)&63, uint(64-width)&63, uint(0)
	load := func() uint64 { return binary.BigEndian.Uint64(src[bit/8:bit/8+8]) << (bit % 8) }
	switch { // a word holds several narrow values
	case width <= 8:
		for ; len(dst) >= 8; dst, bit = dst[8:], bit+8*w {
			word := load()
			for i := 0; i < 8; i += 2 {
				dst[i], dst[i+1] = int64(word>>drop), int64(word<<w>>drop)
				word = word << w << w
			}
		}
	case width <= 28 || width == 32:
		for ; len(dst) >= 2; dst, bit = dst[2:], bit+2*w {
			word := load()
			dst[0], dst[1] = int64(word>>drop), int64(word<<w>>drop)
		}
	}
	for i := range dst {
		dst[i] = int64(load() >> drop)
		bit += uint(width)
	}
}
