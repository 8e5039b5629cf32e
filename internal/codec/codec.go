// Package codec holds the block compression of data files, so that all formats
// share one set of decoders and their memory.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Slack is the spare capacity after dst that lets a Decoder take its fastest path.
const Slack = 64

// A Decoder decompresses src into the start of dst and returns how many bytes
// that gave. It fails if dst is too short, and may overwrite dst's spare capacity.
type Decoder func(dst, src []byte) (int, error)

var errTooLong = errors.New("the data is longer than its recorded size")

// None copies.
func None(dst, src []byte) (int, error) {
	if len(src) > len(dst) {
		return 0, errTooLong
	}
	return copy(dst, src), nil
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, // fails only on a bad option
		zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderLowmem(false))
	return decoder
})

// Zstd decodes Zstandard frames.
func Zstd(dst, src []byte) (int, error) {
	out, err := zstdDecoder().DecodeAll(src, dst[:0])
	if err == nil && len(out) > len(dst) {
		return 0, errTooLong
	}
	return len(out), err
}

// Snappy decodes one Snappy block.
func Snappy(dst, src []byte) (int, error) {
	if n, err := snappy.DecodedLen(src); err == nil && n > len(dst) {
		return 0, errTooLong
	}
	out, err := snappy.Decode(dst, src)
	return len(out), err
}

// LZ4 decodes one LZ4 block.
func LZ4(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }

// Gzip decodes gzip members.
func Gzip(dst, src []byte) (int, error) {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return 0, err
	}
	return readStream(dst, r)
}

// Brotli decodes a Brotli stream.
func Brotli(dst, src []byte) (int, error) {
	return readStream(dst, brotli.NewReader(bytes.NewReader(src)))
}

// readStream reads r to its end, where checksums are verified.
func readStream(dst []byte, r io.Reader) (int, error) {
	for n := 0; ; {
		room := dst[n:]
		if len(room) == 0 {
			room = make([]byte, 1)
		}
		got, err := r.Read(room)
		switch n += got; {
		case n > len(dst):
			return 0, errTooLong
		case err == io.EOF:
			return n, nil
		case err != nil:
			return 0, err
		}
	}
}

// Hadoop returns the Decoder of Hadoop's framing around block: each frame is its
// decoded size, then sized blocks until that is reached.
func Hadoop(block Decoder) Decoder {
	return func(dst, src []byte) (int, error) {
		n := 0
		for len(src) >= 4 {
			end := n + int(binary.BigEndian.Uint32(src))
			if src = src[4:]; end > len(dst) {
				return 0, errTooLong
			}
			for n < end {
				if len(src) < 4 || int(binary.BigEndian.Uint32(src)) > len(src)-4 {
					return 0, io.ErrUnexpectedEOF
				}
				size := int(binary.BigEndian.Uint32(src))
				got, err := block(dst[n:end], src[4:4+size])
				if err != nil {
					return 0, fmt.Errorf("block at %d: %w", n, err)
				}
				n, src = n+got, src[4+size:]
			}
		}
		return n, nil
	}
}
