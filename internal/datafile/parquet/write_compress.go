package parquet

import (
	"cmp"

	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/codec"
	"github.com/flightd/flightd/internal/fault"
)

// compression is how all pages of a file are compressed.
type compression struct {
	codec   format.CompressionCodec
	encode  codec.Encoder
	mayPack bool // speed matters more than the last percent of size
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
	encode, isFastest := codec.ZstdAt(zstdLevel)
	return &compression{codec: format.Zstd, encode: encode, mayPack: isFastest}
}

// Compress chooses, before the first rows, the codec that a value of 'file.compression' names.
// Any other gives zstd, as do brotli and lzo, which Java reads only with further libraries.
func (w *Writer) Compress(name string, zstdLevel int) {
	c := newCompression(name, zstdLevel)
	for _, chunk := range w.schema.chunks {
		chunk.compressor.compression = c
	}
}

const (
	trialInterval = 16 // pages
	// A packed page may be larger than a searched one by one part in so many.
	packingSlack = 32
)

// pageCompressor compresses the data pages of one leaf. Now and then it tries a page
// both ways, and then spares the next ones the search for matches if that found little.
type pageCompressor struct {
	*compression
	encoding format.Encoding // of the last page
	pages    int             // since the encoding changed
	packs    bool
}

// method is how a page is compressed.
type method int

const (
	searched method = iota
	packed
	triedBothWays
)

// next counts a page, and returns its method.
func (c *pageCompressor) next(encoding format.Encoding) method {
	if encoding != c.encoding {
		c.encoding, c.pages, c.packs = encoding, 0, false
	}
	switch c.pages++; {
	case c.mayPack && c.pages%trialInterval == 2: // a file of one page is spared it
		return triedBothWays
	case c.packs:
		return packed
	}
	return searched
}

// compress returns e.body, which ends with so many 64-bit values, in a buffer of e's.
func (c *pageCompressor) compress(e *pageEncoder, m method, words int) []byte {
	if m != packed {
		e.compressed = c.encode(e.compressed[:0], e.body)
	}
	if m != searched {
		e.packed = e.packer.Pack(e.packed[:0], e.body, words)
	}
	if m == triedBothWays {
		c.packs = len(e.packed) <= len(e.compressed)+len(e.compressed)/packingSlack
	}
	if c.packs {
		return e.packed
	}
	return e.compressed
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
	own, encode := pageEncoders.Get().(*pageEncoder), c.compressor.encode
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
