package arrowconv

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/pierrec/lz4/v4"

	"github.com/flightd/flightd/internal/codec"
)

// Compression is how the buffers of a message's body are compressed.
type Compression int

// The codecs, in the order of Arrow's CompressionType.
const (
	Uncompressed Compression = iota
	LZ4
	Zstd
)

// A compressed buffer starts with its plain length, or with leftPlain.
const (
	lengthBytes = 8
	leftPlain   = math.MaxUint64
)

// CompressedBound is the room that Compress needs for the body that Encode last returned.
func (e *Encoder) CompressedBound(body []byte) int { return len(body) + Alignment*len(e.buffers) }

// Compress writes the message that Encode last returned into other space, as Encode
// does. A buffer that would not shrink stays plain.
func (e *Encoder) Compress(rows int, plain []byte, compression Compression, space []byte) (header, body []byte) {
	buffers := e.buffers
	e.body, e.buffers = space[:0], e.buffers[:0] // each is read before it is overwritten
	for _, at := range buffers {
		src := plain[at[0]:][:at[1]]
		if len(src) == 0 {
			e.buffer(0)
			continue
		}
		dst, length := e.free(), uint64(len(src))
		packed := e.compress(dst[lengthBytes:lengthBytes], src, compression)
		if len(packed) >= len(src) {
			packed, length = src, leftPlain
		}
		binary.LittleEndian.PutUint64(dst, length)
		e.buffer(lengthBytes + copy(dst[lengthBytes:], packed)) // mostly onto itself
	}
	header, body = e.finishHeader(rows, compression), e.body
	e.body = nil
	return header, body
}

// compress appends a frame to dst, or returns src.
func (e *Encoder) compress(dst, src []byte, compression Compression) []byte {
	if compression == Zstd {
		return codec.CompressZstd(dst, src)
	}
	out := bytes.NewBuffer(dst)
	if e.lz4 == nil {
		e.lz4 = lz4.NewWriter(out)
		_ = e.lz4.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)) // fails only on a bad option
	}
	e.lz4.Reset(out)
	if _, err := e.lz4.Write(src); err != nil || e.lz4.Close() != nil {
		return src
	}
	return out.Bytes()
}
