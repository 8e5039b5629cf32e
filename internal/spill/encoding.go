package spill

import (
	"encoding/binary"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// A vector is stored as its length, its three buffers and its children. A buffer
// is its size and its bytes, padded to whole words.
const wordBytes = 8

type encoder struct {
	plain *vector.Batch
	data  []byte
}

func (e *encoder) encode(b *vector.Batch) []byte {
	e.plain.Reset()
	e.plain.Append(b) // drops dictionaries, and what a slice does not cover
	e.data = e.data[:0]
	e.vectors(e.plain.Columns)
	return e.data
}

func (e *encoder) vectors(vectors []*vector.Vector) {
	for _, v := range vectors {
		e.word(v.Len)
		for _, buffer := range [...][]byte{vector.AsBytes(v.Valid), v.Data, vector.AsBytes(v.Offsets)} {
			e.word(len(buffer))
			copy(vector.Grow(&e.data, padded(len(buffer))), buffer)
		}
		e.vectors(v.Children)
	}
}

func (e *encoder) word(n int) { e.data = binary.NativeEndian.AppendUint64(e.data, uint64(n)) }

func padded(n int) int { return (n + wordBytes - 1) &^ (wordBytes - 1) }

// decoder makes vectors that point into its bytes.
type decoder []byte

func (d *decoder) vectors(fields []types.Field) []*vector.Vector {
	vectors := make([]*vector.Vector, len(fields))
	for i, field := range fields {
		v := &vector.Vector{Type: field.Type, Len: d.word()}
		v.Valid = vector.As[bool](d.buffer())
		v.Data = d.buffer()
		v.Offsets = vector.As[int64](d.buffer())
		v.Children = d.vectors(field.Type.Fields)
		vectors[i] = v
	}
	return vectors
}

func (d *decoder) word() int {
	n := binary.NativeEndian.Uint64(*d)
	*d = (*d)[wordBytes:]
	return int(n)
}

func (d *decoder) buffer() []byte {
	n := d.word()
	buffer := (*d)[:n:n]
	*d = (*d)[padded(n):]
	return buffer
}
