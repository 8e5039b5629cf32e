package codec

import (
	"bytes"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// An Encoder appends the compressed form of src to dst. It is safe for concurrent use.
type Encoder func(dst, src []byte) []byte

var zstdEncoders = func() (all [zstd.SpeedBestCompression + 1]func() *zstd.Encoder) {
	for level := zstd.SpeedFastest; level <= zstd.SpeedBestCompression; level++ {
		all[level] = sync.OnceValue(func() *zstd.Encoder {
			encoder, _ := zstd.NewWriter(nil, // fails only on a bad option
				zstd.WithEncoderLevel(level), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true),
				zstd.WithAllLitEntropyCompression(true)) // packed numbers have few matches, but skewed bytes
			return encoder
		})
	}
	return all
}()

// CompressZstd is the Encoder of Zstandard at Paimon's default level.
func CompressZstd(dst, src []byte) []byte {
	return zstdEncoders[zstd.SpeedFastest]().EncodeAll(src, dst)
}

// ZstdAt returns the Encoder that is nearest to one of Zstandard's levels.
func ZstdAt(level int) Encoder {
	nearest := zstd.EncoderLevelFromZstd(level)
	return func(dst, src []byte) []byte { return zstdEncoders[nearest]().EncodeAll(src, dst) }
}

// Store is the Encoder that copies.
func Store(dst, src []byte) []byte { return append(dst, src...) }

// CompressSnappy is the Encoder of one Snappy block.
func CompressSnappy(dst, src []byte) []byte {
	dst = slices.Grow(dst, snappy.MaxEncodedLen(len(src)))
	return dst[:len(dst)+len(snappy.Encode(dst[len(dst):cap(dst)], src))]
}

// CompressLZ4 is the Encoder of one LZ4 block.
func CompressLZ4(dst, src []byte) []byte {
	dst = slices.Grow(dst, lz4.CompressBlockBound(len(src)))
	n, _ := lz4.CompressBlock(src, dst[len(dst):cap(dst)], nil) // fails only for lack of room
	return dst[:len(dst)+n]
}

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// CompressGzip is the Encoder of one gzip member.
func CompressGzip(dst, src []byte) []byte {
	w, out := gzipWriters.Get().(*gzip.Writer), bytes.NewBuffer(dst)
	defer gzipWriters.Put(w)
	w.Reset(out)
	_, _ = w.Write(src) // a Buffer takes everything
	_ = w.Close()
	return out.Bytes()
}
