package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// rleDecoder reads Parquet's hybrid of repeated and bit-packed runs a part at a
// time. Its data is followed by padding.
type rleDecoder struct {
	data   []byte
	width  uint
	left   int    // values left in the run
	value  int32  // of a repeated run
	packed []byte // of a bit-packed run, else nil
	at     int    // values of packed that were read
}

var errShortPage = fault.Corruptf("a page holds fewer values than it says")

// next makes sure that the current run has a value left.
func (d *rleDecoder) next() error {
	for d.left == 0 {
		header, n := binary.Uvarint(d.data)
		if n <= 0 || header > 1<<32 {
			return errShortPage
		}
		d.data, d.left, d.packed, d.value = d.data[n:], int(header>>1), nil, 0
		size := int(d.width+7) / 8
		switch {
		case header&1 == 0 && size > len(d.data):
			return errShortPage
		case header&1 == 0:
			for i, b := range d.data[:size] {
				d.value |= int32(b) << (8 * i)
			}
		case d.width == 0:
			d.left *= 8
		default:
			size = min(d.left*int(d.width), len(d.data)) // writers may cut the last group short
			d.packed, d.at, d.left = d.data[:size], 0, size*8/int(d.width)
		}
		d.data = d.data[size:]
	}
	return nil
}

func (d *rleDecoder) advance(n int) {
	d.left -= n
	d.at += n
}

func (d *rleDecoder) skip(n int) error {
	for n > 0 {
		if err := d.next(); err != nil {
			return err
		}
		step := min(n, d.left)
		d.advance(step)
		n -= step
	}
	return nil
}

func (d *rleDecoder) read(dst []int32) error {
	for len(dst) > 0 {
		if err := d.next(); err != nil {
			return err
		}
		n := min(len(dst), d.left)
		if d.packed == nil {
			vector.Fill(dst[:n], d.value)
		} else if group, done := d.packed[d.at/8*int(d.width):], d.at%8; done == 0 {
			bitpack.Unpack(dst[:n], group, d.width)
		} else {
			var eight [8]int32
			bitpack.Unpack(eight[:], group, d.width)
			n = copy(dst[:n], eight[done:])
		}
		d.advance(n)
		dst = dst[n:]
	}
	return nil
}

// pick consumes n values, and unpacks only those at the offsets in picks, which do not fall.
func (d *rleDecoder) pick(dst, picks []int32, n int) error {
	width, mask := int(d.width), uint64(1)<<d.width-1
	for done, i := 0, 0; done < n; {
		if err := d.next(); err != nil {
			return err
		}
		step := min(n-done, d.left)
		padded, shift := d.packed[:cap(d.packed)], d.at-done
		for done += step; i < len(picks) && int(picks[i]) < done; i++ {
			if dst[i] = d.value; padded != nil {
				bit := uint((int(picks[i]) + shift) * width)
				dst[i] = int32(binary.LittleEndian.Uint64(padded[bit/8:]) >> (bit % 8) & mask)
			}
		}
		d.advance(step)
	}
	return nil
}

// skipOnes skips the next n values if one run says that all are 1.
func (d *rleDecoder) skipOnes(n int) bool {
	if d.next() != nil || d.packed != nil || d.value != 1 || d.left < n {
		return false
	}
	d.advance(n)
	return true
}

// skipBools skips n values of one bit, and counts those that are set.
func (d *rleDecoder) skipBools(n int) (set int, err error) {
	for n > 0 {
		if err := d.next(); err != nil {
			return 0, err
		}
		step := min(n, d.left)
		if d.packed != nil {
			set += countBits(d.packed, d.at, d.at+step)
		} else if d.value != 0 {
			set += step
		}
		d.advance(step)
		n -= step
	}
	return set, nil
}

// countBits counts the set bits of src in [from, to), which is not empty.
func countBits(src []byte, from, to int) (set int) {
	src = src[from/8 : (to+7)/8]
	for _, b := range src {
		set += bits.OnesCount8(b)
	}
	return set - bits.OnesCount8(src[0]&(1<<(from%8)-1)) - bits.OnesCount8(src[len(src)-1]>>((to-1)%8+1))
}

// readBools reads values of one bit.
func (d *rleDecoder) readBools(dst []bool) error {
	for len(dst) > 0 {
		if err := d.next(); err != nil {
			return err
		}
		n := min(len(dst), d.left)
		if d.packed != nil {
			unpackBools(dst[:n], d.packed, d.at)
		} else {
			fillBools(dst[:n], d.value != 0)
		}
		d.advance(n)
		dst = dst[n:]
	}
	return nil
}

var trues = func() (all [1024]bool) {
	vector.Fill(all[:], true)
	return all
}()

func fillBools(dst []bool, value bool) {
	switch {
	case !value:
		clear(dst)
	case len(dst) <= len(trues):
		copy(dst, trues[:])
	default:
		vector.Fill(dst, true)
	}
}

// unpackBools fills dst from the bits of src, starting at bit at.
func unpackBools(dst []bool, src []byte, at int) {
	out := vector.AsBytes(dst)
	for len(out) > 0 {
		if at%8 == 0 && len(out) >= 8 {
			// Copy the byte eight times, keep one bit of each, and carry it to the top.
			spread := uint64(src[at/8]) * 0x0101010101010101 & 0x8040201008040201
			binary.LittleEndian.PutUint64(out, (spread+0x7f7f7f7f7f7f7f7f)>>7&0x0101010101010101)
			out, at = out[8:], at+8
		} else {
			out[0] = src[at/8] >> (at % 8) & 1
			out, at = out[1:], at+1
		}
	}
}
