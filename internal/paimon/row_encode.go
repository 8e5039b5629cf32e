package paimon

import (
	"encoding/binary"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// rowBlock holds BinaryRows back to back. It fills them a column at a time, so
// that types are told apart once per column, and reuses its buffers.
type rowBlock struct {
	data   []byte
	starts []int // of each row in data
	sizes  []int // of each row so far: the offset of its next variable part
}

func (b *rowBlock) row(i int) []byte { return b.data[b.starts[i]:][:b.sizes[i]] }

// encode replaces the block with rows [from, to) of the columns.
func (b *rowBlock) encode(columns []*vector.Vector, from, to int) {
	header := headerSize(len(columns))
	b.layOut(columns, from, to, header+len(columns)*slotSize)
	for c, v := range columns {
		b.putColumn(v, from, header+c*slotSize)
		if !v.HasNulls() {
			continue
		}
		for i, valid := range v.Valid[from:to] {
			if !valid {
				b.data[b.starts[i]+1+c/8] |= 1 << (c % 8)
			}
		}
	}
}

func padded(length int) int { return (length + 7) &^ 7 }

// layOut makes zeroed room for the rows. A wide decimal or timestamp takes its
// room even when it is NULL.
func (b *rowBlock) layOut(columns []*vector.Vector, from, to, fixedSize int) {
	sizes := vector.Resize(&b.sizes, to-from)
	clear(sizes)
	common := fixedSize
	for _, v := range columns {
		switch layout := v.Type.Layout(); {
		case layout == types.Int128s:
			common += wideDecimalSize
		case isWideTimestamp(v.Type):
			common += 8
		case layout == types.Strings:
			for i := range sizes {
				if n := len(v.Bytes(from + i)); n > maxInlineString && !v.IsNull(from+i) {
					sizes[i] += padded(n)
				}
			}
		}
	}
	total := 0
	for i := range vector.Resize(&b.starts, to-from) {
		b.starts[i] = total
		total += common + sizes[i]
		sizes[i] = fixedSize
	}
	clear(vector.Resize(&b.data, total))
}

func (b *rowBlock) putColumn(v *vector.Vector, from, slot int) {
	switch layout := v.Type.Layout(); {
	case !fitsInRow(v.Type):
	case layout == types.Strings:
		b.putStrings(v, from, slot)
	case layout == types.Int128s:
		b.putWideDecimals(v, from, slot)
	case isWideTimestamp(v.Type):
		b.putWideTimestamps(v, from, slot)
	case layout.Width() == 1:
		putFixed[uint8](b, v, from, slot)
	case layout.Width() == 2:
		putFixed[uint16](b, v, from, slot)
	case layout.Width() == 4:
		putFixed[uint32](b, v, from, slot)
	default:
		putFixed[uint64](b, v, from, slot)
	}
}

// putFixed reads values as unsigned, because slots are not sign-extended.
func putFixed[T uint8 | uint16 | uint32 | uint64](b *rowBlock, v *vector.Vector, from, slot int) {
	values := vector.Values[T](v)[from:]
	for i, start := range b.starts {
		if !v.IsNull(from + i) {
			binary.LittleEndian.PutUint64(b.data[start+slot:], uint64(values[i]))
		}
	}
}

// reserve gives row i's next size variable bytes to a slot, whose lower half
// becomes low.
func (b *rowBlock) reserve(i, slot, size int, low uint32) []byte {
	row, offset := b.data[b.starts[i]:], b.sizes[i]
	binary.LittleEndian.PutUint64(row[slot:], uint64(offset)<<32|uint64(low))
	b.sizes[i] += size
	return row[offset:][:size]
}

func (b *rowBlock) putStrings(v *vector.Vector, from, slot int) {
	for i, start := range b.starts {
		if v.IsNull(from + i) {
			continue
		}
		value := v.Bytes(from + i)
		if len(value) > maxInlineString {
			copy(b.reserve(i, slot, padded(len(value)), uint32(len(value))), value)
			continue
		}
		copy(b.data[start+slot:], value)
		b.data[start+slot+slotSize-1] = inlineMark + byte(len(value))
	}
}

func (b *rowBlock) putWideDecimals(v *vector.Vector, from, slot int) {
	values := vector.Values[types.Int128](v)[from:]
	for i := range b.starts {
		full := types.Int128ToBigEndian(values[i])
		var digits []byte
		if !v.IsNull(from + i) {
			digits = trimSignBytes(full[:])
		}
		copy(b.reserve(i, slot, wideDecimalSize, uint32(len(digits))), digits)
	}
}

// trimSignBytes shortens a big-endian two's complement as far as its sign allows.
func trimSignBytes(n []byte) []byte {
	for len(n) > 1 && n[0] == byte(int8(n[1])>>7) {
		n = n[1:]
	}
	return n
}

func (b *rowBlock) putWideTimestamps(v *vector.Vector, from, slot int) {
	values := vector.Values[int64](v)[from:]
	ticksPerMilli := v.Type.TicksPerSecond() / 1000
	nanosPerTick := 1e6 / ticksPerMilli
	for i := range b.starts {
		var millis, ticks int64
		if !v.IsNull(from + i) {
			millis, ticks = types.FloorDivMod(values[i], ticksPerMilli)
		}
		binary.LittleEndian.PutUint64(b.reserve(i, slot, 8, uint32(ticks*nanosPerTick)), uint64(millis))
	}
}
