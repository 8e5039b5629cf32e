package orc

import (
	"encoding/binary"

	"github.com/flightd/flightd/internal/vector"
)

// minRepeat is added to the length in the header of a run of repeated values.
const minRepeat = 3

// byteRuns decodes the run-length encoding of bytes.
type byteRuns struct {
	in        *stream
	left      int // of the current run
	isLiteral bool
	repeated  byte
}

func (r *byteRuns) open(place span) {
	r.in.open(place)
	r.left = 0
}

func (r *byteRuns) seek(p *positions) {
	r.in.seek(p)
	r.left = 0
	r.skip(p.next())
}

// step consumes the length of at most n values of one run.
func (r *byteRuns) step(n int64) int {
	if r.left == 0 {
		header := int(int8(r.in.byte()))
		if r.left, r.isLiteral = -header, header < 0; !r.isLiteral {
			r.left, r.repeated = header+minRepeat, r.in.byte()
		}
	}
	count := int(min(n, int64(r.left)))
	r.left -= count
	return count
}

func (r *byteRuns) read(dst []byte) {
	for len(dst) > 0 {
		part := dst[:r.step(int64(len(dst)))]
		if dst = dst[len(part):]; r.isLiteral {
			r.in.read(part)
		} else {
			vector.Fill(part, r.repeated)
		}
	}
}

func (r *byteRuns) skip(n int64) {
	for n > 0 && r.in.err == nil {
		count := int64(r.step(n))
		if n -= count; r.isLiteral {
			r.in.skip(count)
		}
	}
}

// bitRuns decodes booleans, which are bytes of 8, first in the highest bit.
type bitRuns struct {
	bytes   byteRuns
	last    [8]bool
	pending []bool // what is unread of last
}

// expanded gives the 8 booleans of each byte.
var expanded = func() (table [256]uint64) {
	for b := range table {
		for bit := range 8 {
			table[b] |= uint64(b>>(7-bit)&1) << (8 * bit)
		}
	}
	return table
}()

func (r *bitRuns) open(place span) {
	r.bytes.open(place)
	r.pending = nil
}

func (r *bitRuns) seek(p *positions) {
	r.bytes.seek(p)
	r.pending = nil
	r.skip(p.next())
}

// expand reads a multiple of 8 booleans.
func (r *bitRuns) expand(dst []bool) {
	out := vector.AsBytes(dst)
	packed := out[len(out)-len(out)/8:] // each is read before it is overwritten
	r.bytes.read(packed)
	for i, b := range packed {
		binary.LittleEndian.PutUint64(out[8*i:], expanded[b])
	}
}

func (r *bitRuns) read(dst []bool) {
	n := copy(dst, r.pending)
	dst, r.pending = dst[n:], r.pending[n:]
	whole := len(dst) &^ 7
	if r.expand(dst[:whole]); whole < len(dst) {
		r.expand(r.last[:])
		r.pending = r.last[copy(dst[whole:], r.last[:]):]
	}
}

func (r *bitRuns) skip(n int64) {
	first := min(n, int64(len(r.pending)))
	n, r.pending = n-first, r.pending[first:]
	if r.bytes.skip(n / 8); n%8 != 0 {
		r.expand(r.last[:])
		r.pending = r.last[n%8:]
	}
}
