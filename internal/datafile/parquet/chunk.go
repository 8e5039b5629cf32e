package parquet

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sort"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/codec"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// padding is the spare capacity after every page, which lets loops load whole
// words without testing for the end.
const padding = codec.Slack

// page is a decompressed data page. Apart from its marks it is read-only, and may be in the cache.
type page struct {
	count      int    // of levels: the rows, in a column that does not repeat
	reps, defs []byte // hybrid runs
	values     []byte // PLAIN with a byte per boolean, or dictionary codes
	isCoded    bool
	end        int64 // the offset of the next page
	marks      marks
}

// buffers are what reading a leaf needs, whichever it is.
type buffers struct {
	head, page, plain, numbers []byte
	scratch                    scratch
	out                        vector.Vector // of a column that is not nested
}

var (
	leafBuffers       = sync.Pool{New: func() any { return new(buffers) }}
	compressedBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// chunk walks the pages of one leaf in one row group.
type chunk struct {
	file *File
	node *node
	conversion
	*buffers
	group       int
	meta        *format.ColumnChunk
	start       int64 // the offset of the first page
	offset, end int64 // of the next page, and of the chunk's end
	dictionary  *vector.Vector
}

func (c *chunk) open(group int) {
	c.group, c.meta, c.dictionary = group, &c.file.groups[group].Columns[c.node.leaf], nil
	meta := &c.meta.MetaData
	c.start = meta.DataPageOffset
	if at := meta.DictionaryPageOffset; at > 0 && at < c.start {
		c.start = at
	}
	c.offset, c.end = c.start, c.start+meta.TotalCompressedSize
}

// jump moves to the page that holds a row of the group, if the pages' places are
// known and that one is not behind. It returns the page's first row.
func (c *chunk) jump(row int64) (first int64, ok bool, err error) {
	pages, err := c.file.pageLocations(c.meta)
	if c.meta.OffsetIndexLength == 0 && c.file.pages != nil && c.node.rep == 0 {
		pages, err = c.walkPages()
	}
	i := sort.Search(len(pages), func(i int) bool { return pages[i].FirstRowIndex > row }) - 1
	if i < 0 || pages[i].Offset < c.offset {
		return 0, false, err
	}
	c.offset = pages[i].Offset
	return pages[i].FirstRowIndex, true, nil
}

// walkPages makes the index of pages that a writer left out, from their headers.
func (c *chunk) walkPages() ([]format.PageLocation, error) {
	return cache.Load(c.file.pages, c.placesKey(), func() (pages []format.PageLocation, size int64, err error) {
		for offset, row := c.start, int64(0); row < c.file.groups[c.group].NumRows; {
			h, err := c.readHead(offset)
			if err != nil {
				return nil, 0, err
			}
			if h.levels() > 0 {
				pages = append(pages, format.PageLocation{Offset: offset, FirstRowIndex: row})
			}
			offset, row = h.end(), row+int64(h.levels())
		}
		return pages, 24 * int64(cap(pages)), nil
	})
}

// nextPage returns the next data page, after passing over, undecoded, as many as
// fit in skip levels. It also returns how many levels those held.
func (c *chunk) nextPage(skip int64) (p *page, skipped int64, err error) {
	for {
		key := c.pageKey(c.offset)
		p, cached := cache.Get[*page](c.file.pages, key)
		var h pageHead
		if !cached {
			if h, err = c.readHead(c.offset); err != nil {
				return nil, 0, err
			}
			p = &page{count: h.levels(), end: h.end()}
		}
		c.offset = p.end
		if skipped+int64(p.count) <= skip {
			skipped += int64(p.count)
			continue
		}
		if cached {
			return p, skipped, nil
		}
		into := c.buffers
		if c.file.pages != nil {
			into = new(buffers)
		}
		if err = c.decodePage(p, &h, into); err == nil {
			c.file.pages.Put(key, p, int64(cap(into.page)+cap(into.plain)+marksSize(p.count)))
		}
		return p, skipped, err
	}
}

// pageHead is a page's header and where its body lies.
type pageHead struct {
	format.PageHeader
	body  int64
	ahead []byte // what was read of the body with the header
}

func (h *pageHead) end() int64 { return h.body + int64(h.CompressedPageSize) }

func (h *pageHead) levels() int {
	switch h.Type {
	case format.DataPage:
		return int(h.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		return int(h.DataPageHeaderV2.V.NumValues)
	}
	return 0
}

func (c *chunk) readHead(offset int64) (h pageHead, err error) {
	left := min(c.end, c.file.in.Size) - offset
	if left <= 0 {
		return h, fault.Corruptf("row group %d has fewer values than rows", c.group)
	}
	// A header has no recorded length, and its statistics can be long.
	for size := int64(headSize); ; size *= 8 {
		head := resizePadded(&c.head, int(min(size, left)))
		if err = c.file.in.Fill(head, offset); err != nil {
			return h, err
		}
		h = pageHead{}
		n, err := decodeThrift(head, &h.PageHeader)
		if size < left && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)) {
			continue
		}
		h.body, h.ahead = offset+int64(n), head[min(n, len(head)):]
		if err != nil || h.CompressedPageSize < 0 || h.end() > offset+left || h.levels() < 0 ||
			int64(h.levels()) > c.meta.MetaData.NumValues ||
			h.UncompressedPageSize < 0 || int64(h.UncompressedPageSize) > c.meta.MetaData.TotalUncompressedSize {
			return h, fault.Corruptf("the page header at offset %d is damaged", offset)
		}
		return h, nil
	}
}

func resizePadded(buffer *[]byte, n int) []byte { return vector.Resize(buffer, n+padding)[:n] }

var decoders = map[format.CompressionCodec]codec.Decoder{
	format.Uncompressed: codec.None,
	format.Snappy:       codec.Snappy,
	format.Gzip:         codec.Gzip,
	format.Brotli:       codec.Brotli,
	format.Zstd:         codec.Zstd,
	format.Lz4Raw:       codec.LZ4,
	// Java frames this codec's blocks, and old C++ writers did not.
	format.Lz4: func(dst, src []byte) (int, error) {
		if n, err := codec.Hadoop(codec.LZ4)(dst, src); err == nil && n == len(dst) {
			return n, nil
		}
		return codec.LZ4(dst, src)
	},
}

// readBody checks and decompresses a page.
func (c *chunk) readBody(h *pageHead, buffer *[]byte) ([]byte, error) {
	decode := decoders[c.meta.MetaData.Codec]
	if decode == nil {
		return nil, fault.Unsupportedf("the Parquet codec %s", c.meta.MetaData.Codec)
	}
	stored := h.ahead[:min(len(h.ahead), int(h.CompressedPageSize))]
	if len(stored) < int(h.CompressedPageSize) {
		scratch := compressedBuffers.Get().(*[]byte)
		defer compressedBuffers.Put(scratch)
		stored = resizePadded(scratch, int(h.CompressedPageSize))
		if err := c.file.in.Fill(stored, h.body); err != nil {
			return nil, err
		}
	}
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(stored) {
		return nil, fault.Corruptf("the page at offset %d fails its checksum", h.body)
	}
	body, raw := resizePadded(buffer, int(h.UncompressedPageSize)), 0
	if v2 := &h.DataPageHeaderV2.V; h.Type == format.DataPageV2 {
		raw = int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if min(v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength) < 0 || raw > min(len(body), len(stored)) {
			return nil, errShortPage
		}
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			decode = codec.None
		}
	}
	if copy(body, stored[:raw]) == len(body) {
		return body, nil
	}
	n, err := decode(body[raw:], stored[raw:])
	if err == nil && raw+n < len(body) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fault.Corruptf("the page at offset %d does not decompress: %w", h.body, err)
	}
	return body, nil
}

func (c *chunk) decodePage(p *page, h *pageHead, into *buffers) error {
	body, err := c.readBody(h, &into.page)
	if err != nil {
		return err
	}
	encoding := h.DataPageHeader.V.Encoding
	if v1, v2 := &h.DataPageHeader.V, &h.DataPageHeaderV2.V; h.Type == format.DataPageV2 {
		encoding = v2.Encoding
		p.reps, body = body[:v2.RepetitionLevelsByteLength], body[v2.RepetitionLevelsByteLength:]
		p.defs, body = body[:v2.DefinitionLevelsByteLength], body[v2.DefinitionLevelsByteLength:]
	} else if p.reps, body, err = cutLevels(body, c.node.rep, v1.RepetitionLevelEncoding); err != nil {
		return err
	} else if p.defs, body, err = cutLevels(body, c.node.def, v1.DefinitionLevelEncoding); err != nil {
		return err
	}
	if p.isCoded = encoding == format.RLEDictionary || encoding == format.PlainDictionary; p.isCoded { //nolint:staticcheck // Java writes it.
		p.values = body
		return nil
	}
	p.values, err = c.toPlain(encoding, body, p.count, &into.plain)
	return err
}

// cutLevels takes the levels, if there are any, off the front of a version 1 page.
func cutLevels(body []byte, maxLevel int32, encoding format.Encoding) (levels, rest []byte, err error) {
	if maxLevel == 0 {
		return nil, body, nil
	}
	if encoding != format.RLE {
		return nil, nil, fault.Unsupportedf("the Parquet level encoding %s", encoding)
	}
	return cutSized(body)
}

// cutSized takes a 32-bit length and that many bytes off the front of data.
func cutSized(data []byte) (value, rest []byte, err error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

// loadDictionary decodes the chunk's dictionary, the first time it is needed.
func (c *chunk) loadDictionary() (err error) {
	if c.dictionary != nil {
		return nil
	}
	c.dictionary, err = cache.Load(c.file.pages, c.dictionaryKey(), func() (*vector.Vector, int64, error) {
		dictionary, err := c.readDictionary()
		return dictionary, int64(cap(dictionary.Data) + 8*cap(dictionary.Offsets)), err
	})
	return err
}

func (c *chunk) readDictionary() (*vector.Vector, error) {
	dictionary := vector.New(c.to)
	if c.file.pages == nil && c.width > 0 { // only a dictionary of strings outlives its chunk
		dictionary.Data = c.numbers[:0]
		defer func() { c.numbers = dictionary.Data }()
	}
	h, err := c.readHead(c.start)
	if err != nil {
		return dictionary, err
	}
	count := int(h.DictionaryPageHeader.V.NumValues)
	if h.Type != format.DictionaryPage || count < 0 || count > 8*int(h.UncompressedPageSize) {
		return dictionary, fault.Corruptf("row group %d lacks a dictionary", c.group)
	}
	// The leaf's own buffers hold the data page that asked for the dictionary.
	scratch := leafBuffers.Get().(*buffers)
	defer leafBuffers.Put(scratch)
	body, err := c.readBody(&h, &scratch.page)
	if err == nil {
		body, err = c.toPlain(format.Plain, body, count, &scratch.plain)
	}
	if err == nil {
		err = (&values{conversion: c.conversion, plain: body, scratch: &scratch.scratch}).readPlain(dictionary, count, nil, nil)
	}
	return dictionary, err
}
