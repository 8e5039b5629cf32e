package arrowconv

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/pierrec/lz4/v4"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Alignment is that of the buffers in a body. It suits the widest value.
const Alignment = 16

// Encoder writes batches as Arrow IPC record batch messages. It belongs to one
// goroutine.
type Encoder struct {
	body    []byte     // its length is what has been written
	nodes   [][2]int64 // rows and NULLs
	buffers [][2]int64 // offset and length
	header  flatbuffers.Builder
	short   []shortString
	lz4     *lz4.Writer
	gap     gap
}

// Encode writes b into space, which may hold anything and has room for
// Bound(b, 0, b.Len) bytes, at most 2 GiB. It returns the message's header,
// which is lent, and its body, which is the start of space.
func (e *Encoder) Encode(b *vector.Batch, space []byte) (header, body []byte, err error) {
	e.body, e.nodes, e.buffers = space[:0], e.nodes[:0], e.buffers[:0]
	for _, column := range b.Columns {
		if err := e.vector(column, nil); err != nil {
			return nil, nil, err
		}
	}
	header, body = e.finishHeader(b.Len, Uncompressed), e.body
	e.body = nil
	return header, body, nil
}

// free returns the space after the buffers so far.
func (e *Encoder) free() []byte { return e.body[len(e.body):cap(e.body)] }

// buffer declares the next n free bytes a buffer and returns them. Padding is
// cleared, since the space held another result before.
func (e *Encoder) buffer(n int) []byte {
	start := len(e.body)
	e.buffers = append(e.buffers, [2]int64{int64(start + e.gap.size), int64(n)})
	e.body = e.body[:start+aligned(n)]
	clear(e.body[start+n:])
	return e.body[start : start+n]
}

func aligned(n int) int { return (n + Alignment - 1) &^ (Alignment - 1) }

// vector writes v, of which only the rows in shown count, unless that is empty. The slot
// of another row, or of a NULL, may hold any row's value, so it goes out zero or empty.
func (e *Encoder) vector(v *vector.Vector, shown []bool) error {
	valid := v.Valid
	if len(valid) > 0 {
		shown = both(shown, valid[:v.Len])
	}
	if !v.Type.NotNull {
		valid = shown
	}
	e.node(v.Len, valid)
	switch layout := v.Type.Layout(); {
	case layout == types.Bools:
		packBits(e.buffer((v.Len+7)/8), vector.AsBytes(both(shown, vector.Values[bool](v))))
	case layout == types.Strings && v.Type.Kind == types.Blob:
		encodeStrings[int64](e, v, shown)
	case layout == types.Strings:
		encodeStrings[int32](e, v, shown)
	case v.Type.IsVector():
		return e.fixedList(v, shown)
	case layout == types.Lists:
		return e.list(withoutHidden(v, shown))
	case layout == types.Structs:
		return e.children(v, 0, v.Len, shown)
	case isShortDecimal(v.Type):
		slots := e.buffer(16 * v.Len)
		widen(vector.As[types.Int128](slots), vector.Values[int64](v))
		clearHidden(slots, 16, shown)
	default:
		slots := e.buffer(v.Len * layout.Width())
		clear(slots[copy(slots, v.Data):])
		clearHidden(slots, layout.Width(), shown)
	}
	return nil
}

// node declares an array and writes its validity, unless it has no NULL.
func (e *Encoder) node(rows int, valid []bool) {
	nulls, size := 0, 0
	if len(valid) > 0 {
		nulls = rows - packBits(e.free(), vector.AsBytes(valid[:rows]))
	}
	if nulls > 0 {
		size = (rows + 7) / 8
	}
	e.nodes = append(e.nodes, [2]int64{int64(rows), int64(nulls)})
	e.buffer(size)
}

func (e *Encoder) list(v *vector.Vector) error {
	rebase(offsetBuffer[int32](e, v.Len), v.Offsets)
	from, to := int(v.Offsets[0]), int(v.Offsets[v.Len])
	if v.Type.Kind != types.Array {
		// Paimon allows such a key, but Arrow's C++ library aborts its process on one.
		if keys := v.Children[0]; keys.HasNulls() && slices.Contains(keys.Valid[from:to], false) {
			return fault.Unsupportedf("sending a %s with a NULL key as Arrow", v.Type.Kind)
		}
		e.node(to-from, nil) // the entries
	}
	return e.children(v, from, to, nil)
}

func (e *Encoder) children(v *vector.Vector, from, to int, shown []bool) error {
	for _, child := range v.Children {
		if err := e.vector(child.Slice(from, to), shown); err != nil {
			return err
		}
	}
	return nil
}

func isShortDecimal(t *types.Type) bool { return t.Kind == types.Decimal && t.Layout() == types.Int64s }

func widen(dst []types.Int128, src []int64) {
	dst = dst[:len(src)]
	for i, n := range src {
		dst[i] = decimal128.New(n>>63, uint64(n))
	}
}

// packBits writes a bit for each flag, and returns how many are set.
func packBits(dst, flags []byte) (set int) {
	whole := len(flags) / 8
	for i := range dst[:whole] {
		dst[i] = packByte(flags[8*i:])
		set += bits.OnesCount8(dst[i])
	}
	if rest := flags[8*whole:]; len(rest) > 0 {
		var last [8]byte
		copy(last[:], rest)
		dst[whole] = packByte(last[:])
		set += bits.OnesCount8(dst[whole])
	}
	return set
}

// packByte gathers the low bits of eight bytes: the product has them all in its
// top byte.
func packByte(flags []byte) byte {
	return byte((binary.LittleEndian.Uint64(flags) & 0x0101010101010101) * 0x0102040810204080 >> 56)
}

// finishHeader builds the tables RecordBatch and Message of Arrow's Message.fbs.
func (e *Encoder) finishHeader(rows int, compression Compression) []byte {
	const metadataV5 = 4
	h := &e.header
	h.Reset()
	nodes, buffers := prependPairs(h, e.nodes), prependPairs(h, e.buffers)

	var bodyCompression flatbuffers.UOffsetT
	if compression != Uncompressed {
		h.StartObject(1)
		h.PrependByteSlot(0, byte(compression-LZ4), 0)
		bodyCompression = h.EndObject()
	}

	h.StartObject(4)
	h.PrependUOffsetTSlot(3, bodyCompression, 0)
	h.PrependInt64Slot(0, int64(rows), 0)
	h.PrependUOffsetTSlot(1, nodes, 0)
	h.PrependUOffsetTSlot(2, buffers, 0)
	recordBatch := h.EndObject()

	h.StartObject(4)
	h.PrependInt64Slot(3, int64(len(e.body)+e.gap.size), 0)
	h.PrependUOffsetTSlot(messageHeader, recordBatch, 0)
	h.PrependInt16Slot(0, metadataV5, 0)
	h.PrependByteSlot(messageHeaderType, recordBatchHeader, 0)
	h.Finish(h.EndObject())
	return h.FinishedBytes()
}

func prependPairs(h *flatbuffers.Builder, pairs [][2]int64) flatbuffers.UOffsetT {
	h.StartVector(16, len(pairs), 8)
	for _, pair := range slices.Backward(pairs) {
		h.PlaceInt64(pair[1])
		h.PlaceInt64(pair[0])
	}
	return h.EndVector(len(pairs))
}
