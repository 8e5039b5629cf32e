package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/codec"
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

// compress returns e.body, which ends with so many 64-bit values, in a buffer of e's.
func (c *pageCompressor) compress(e *pageEncoder, encoding format.Encoding, words int) []byte {
	if encoding != c.encoding {
		c.encoding, c.pages, c.packs = encoding, 0, false
	}
	isTrial := c.mayPack && c.pages%trialInterval == 1 // a file of one page is spared it
	c.pages++
	if isTrial || !c.packs {
		e.compressed = c.encode(e.compressed[:0], e.body)
	}
	if isTrial || c.packs {
		e.packed = e.packer.Pack(e.packed[:0], e.body, words)
	}
	if isTrial {
		c.packs = len(e.packed) <= len(e.compressed)+len(e.compressed)/packingSlack
	}
	if c.packs {
		return e.packed
	}
	return e.compressed
}
