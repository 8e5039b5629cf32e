package codec

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// Deflate decodes a DEFLATE stream that has no header or checksum.
func Deflate(dst, src []byte) (int, error) {
	r := inflaters.Get().(io.Reader)
	defer inflaters.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(src), nil); err != nil {
		return 0, err
	}
	return readStream(dst, r)
}
