package parquet

import (
	"cmp"

	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/codec"
	"github.com/flightd/flightd/internal/fault"
)

// compression is how all pages of a file are compressed.
type compression struct {
	codec  format.CompressionCodec
	encode codec.Encoder
}

func newCompression(name string, zstdLevel int) *compression {
	switch name {
	case "none", "uncompressed":
		return &compression{codec: format.Uncompressed, encode: codec.Store}
	case "snappy":
		return &compression{codec: format.Snappy, encode: codec.CompressSnappy}
	case "gzip":
		return &compression{codec: format.Gzip, encode: codec.CompressGzip}
	case "lz4", "lz4_raw": // readers disagree on the framing of Parquet's older LZ4
		return &compression{codec: format.Lz4Raw, encode: codec.CompressLZ4}
	}
	return &compression{codec: format.Zstd, encode: codec.ZstdAt(zstdLevel)}
}

// Compress chooses, before the first rows, the codec that a value of 'file.compression' names.
// Any other gives zstd, as do brotli and lzo, which Java reads only with further libraries.
func (w *Writer) Compress(name string, zstdLevel int) {
	c := newCompression(name, zstdLevel)
	for _, chunk := range w.schema.chunks {
		chunk.compression = c
	}
}

// A large page is compressed aside, while its column goes on to the next. Otherwise a
// column of text, which can be half of all the work, would keep to one core.
const (
	asideBytes = 256 << 10
	mostAside  = 2
)

// asidePage is a page that another goroutine seals.
type asidePage struct {
	index       int
	bodySize    int64
	guessedSize int64 // as counted in the chunk's size
	done        chan sealing
}

type sealing struct {
	data    []byte
	rawSize int64
	err     error
}

// sealAside takes e's body, which is that of the last of at least two pages.
func (c *chunkWriter) sealAside(e *pageEncoder, header *format.PageHeader) error {
	last := len(c.pages) - 1
	p := asidePage{index: last, bodySize: int64(len(e.body)), guessedSize: c.size / int64(last), done: make(chan sealing, 1)}
	own, encode := pageEncoders.Get().(*pageEncoder), c.compression.encode
	own.body, e.body = e.body, own.body
	go func() {
		var s sealing
		defer func() { p.done <- s }()
		defer fault.Recover(&s.err)
		own.compressed = encode(own.compressed[:0], own.body)
		s.data, s.rawSize, s.err = seal(header, own.body, own.compressed)
		pageEncoders.Put(own)
	}()
	c.aside, c.size = append(c.aside, p), c.size+p.guessedSize
	return c.awaitAside(mostAside)
}

// awaitAside waits until at most so many pages lack their data.
func (c *chunkWriter) awaitAside(most int) (err error) {
	for ; len(c.aside) > most; c.aside = c.aside[1:] {
		p := c.aside[0]
		s := <-p.done
		c.pages[p.index].data, c.pages[p.index].rawSize, err = s.data, s.rawSize, cmp.Or(err, s.err)
		c.size += int64(len(s.data)) - p.guessedSize
	}
	return err
}

func (c *chunkWriter) heldAside() (held int64) {
	for _, p := range c.aside {
		held += p.bodySize
	}
	return held
}
