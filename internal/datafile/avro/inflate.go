package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/flightd/flightd/internal/fault"
)

// An inflater decompresses src into the empty dst, which it grows: unlike the
// formats that package codec serves, Avro does not record a block's full size.
type inflater func(dst, src []byte) ([]byte, error)

var errBlockSize = fault.New(fault.Limit, "a block has more than %d MiB", maxBlockSize>>20)

var inflaters = map[string]inflater{
	"": plain, "null": plain, "zstandard": inflateZstd, "snappy": inflateSnappy, "deflate": inflateDeflate,
	"bzip2": func(dst, src []byte) ([]byte, error) { return readAll(dst, bzip2.NewReader(bytes.NewReader(src))) },
	"xz": func(dst, src []byte) ([]byte, error) {
		r, err := xz.NewReader(bytes.NewReader(src))
		if err != nil {
			return nil, err
		}
		return readAll(dst, r)
	},
}

func plain(dst, src []byte) ([]byte, error) { return append(dst, src...), nil }

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, // fails only on a bad option
		zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxBlockSize))
	return decoder
})

func inflateZstd(dst, src []byte) ([]byte, error) {
	dst, err := zstdDecoder().DecodeAll(src, dst)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = errBlockSize
	}
	return dst, err
}

// inflateSnappy checks the CRC that follows the block.
func inflateSnappy(dst, src []byte) ([]byte, error) {
	end := max(len(src)-crc32.Size, 0)
	if n, err := snappy.DecodedLen(src[:end]); err == nil && n > maxBlockSize {
		return nil, errBlockSize
	}
	dst, err := snappy.Decode(dst[:cap(dst)], src[:end])
	if err == nil && crc32.ChecksumIEEE(dst) != binary.BigEndian.Uint32(src[end:]) {
		err = errors.New("its checksum is wrong")
	}
	return dst, err
}

var deflateReaders = sync.Pool{New: func() any { return flate.NewReader(nil) }}

func inflateDeflate(dst, src []byte) ([]byte, error) {
	r := deflateReaders.Get().(io.Reader)
	defer deflateReaders.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(src), nil); err != nil {
		return nil, err
	}
	return readAll(dst, r)
}

func readAll(dst []byte, r io.Reader) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	n, err := out.ReadFrom(io.LimitReader(r, maxBlockSize+1))
	if n > maxBlockSize {
		return nil, errBlockSize
	}
	return out.Bytes(), err
}
