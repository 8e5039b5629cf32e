package parquet

import (
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	fullPageBytes = 1 << 20
	// maxValueBytes bounds one row of one column, as a page never divides a row.
	maxValueBytes = 256 << 20
)

// chunkWriter encodes one leaf, and holds its pages until the row group ends.
type chunkWriter struct {
	leafPath
	storedType
	valueType            *types.Type
	maxRepeat, maxDefine uint8
	compression          *compression
	fileRange            valueRange
	isLong               bool // the file has filled a row group, and so may well fill the next

	// Of the current row group:
	pages      []sealedPage
	size       int64
	dictionary dictionaryBuilder
	plainOnly  bool        // the dictionary takes no more pages
	aside      []asidePage // those of pages that may still lack their data, oldest first
}

// sealedPage is a finished data page.
type sealedPage struct {
	data                   []byte
	encoding               format.Encoding
	firstRow, slots, nulls int64
	rawSize                int64
	bounds                 valueRange // shortened
}

// finishedChunk is a column chunk that is ready for the file.
type finishedChunk struct {
	pages   [][]byte
	meta    format.ColumnMetaData
	indexes pageIndexes
}

type pageIndexes struct {
	bounds  *format.ColumnIndex // nil if a page has none
	offsets *format.OffsetIndex
}

func newChunkWriter(path leafPath, t *types.Type, e writtenElement) *chunkWriter {
	c := &chunkWriter{leafPath: path, valueType: t, storedType: storedType{e.Type.V, int(e.TypeLength.V)}}
	c.maxRepeat = uint8(len(path.names) - len(path.steps)) // only a collection takes two names
	c.maxDefine = c.maxRepeat
	for _, step := range path.steps {
		c.maxDefine += uint8(types.Bit(step.optional))
	}
	return c
}

func (c *chunkWriter) held() int64 { return c.size + c.dictionary.held() + c.heldAside() }

// mirror makes c's pages those of source, to be finished but not added to.
func (c *chunkWriter) mirror(source *chunkWriter) {
	c.pages, c.size, c.fileRange = source.pages, source.size, source.fileRange
	c.dictionary = dictionaryBuilder{plain: source.dictionary.plain, hashes: source.dictionary.hashes}
}

// addRows turns rows of the leaf's column into pages.
func (c *chunkWriter) addRows(v *vector.Vector, firstRow int64) error {
	e := pageEncoders.Get().(*pageEncoder)
	defer pageEncoders.Put(e)
	defer func() { e.shared.Data = nil }() // or the pool would keep v alive
	rows := vector.Batch{Len: v.Len, Columns: []*vector.Vector{v}}
	for from := 0; from < v.Len; {
		to := rows.Cut(from, fullPageBytes)
		if size := v.Size(from, to); size > maxValueBytes {
			return fault.New(fault.Limit, "column %q has a value of %d MiB; the limit is %d MiB, except for BLOB",
				c.names[0], size>>20, maxValueBytes>>20)
		}
		leaf := e.shred(v.Slice(from, to), c.steps, e.scratchFor(c.valueType))
		if err := c.addPage(e, leaf, firstRow+int64(from)); err != nil {
			return err
		}
		from = to
	}
	return nil
}

func (c *chunkWriter) addPage(e *pageEncoder, leaf leafPage, firstRow int64) (err error) {
	p := sealedPage{firstRow: firstRow, slots: int64(leaf.slots), nulls: int64(leaf.slots - leaf.values.Len)}
	e.body = e.body[:0]
	if err := cmp.Or(e.putLevels(leaf.repeat, c.maxRepeat), e.putLevels(leaf.define, c.maxDefine)); err != nil {
		return err
	}
	distinct := leaf.values
	if c.tryDictionary(e, leaf.values) {
		p.encoding, distinct = format.RLEDictionary, e.withoutRepeats(leaf.values, c.dictionary.len())
		if err := e.putCodes(c.dictionary.codeWidth()); err != nil {
			return err
		}
	} else {
		e.putPlain(c.storedType, leaf.values)
	}
	header := format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(p.slots), Encoding: p.encoding, Statistics: format.Statistics{NullCount: p.nulls},
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})}
	exact := rangeOfValues(distinct)
	c.fileRange.include(exact)
	p.bounds = c.storedBounds(exact)
	if len(e.body) >= asideBytes && len(c.pages) > 0 {
		c.pages = append(c.pages, p)
		return c.sealAside(e, &header)
	}
	e.compressed = c.compression.encode(e.compressed[:0], e.body)
	p.data, p.rawSize, err = seal(&header, e.body, e.compressed)
	c.pages = append(c.pages, p)
	c.size += int64(len(p.data))
	return err
}

// tryDictionary sets e.codes, unless the page is better off plain. The first
// values of a chunk decide whether a dictionary pays.
func (c *chunkWriter) tryDictionary(e *pageEncoder, v *vector.Vector) bool {
	d := &c.dictionary
	if c.plainOnly || v.Len == 0 || len(d.plain) >= fullDictionary || v.Size(0, v.Len) > 2*fullPageBytes {
		c.plainOnly = c.plainOnly || v.Len > 0
		return false
	}
	first, codes := d.len() == 0, vector.Resize(&e.codes, v.Len)
	var plainSize int
	switch c.physical {
	case format.ByteArray:
		d.codeStrings(v, codes)
		plainSize = plainStringsSize(v)
	case format.Int32, format.Float:
		codeNumbers(d, vector.As[uint32](c.plain(v, &e.plain)), codes)
		plainSize = 4 * v.Len
	case format.Int64, format.Double:
		codeNumbers(d, vector.As[uint64](c.plain(v, &e.plain)), codes)
		plainSize = 8 * v.Len
	default:
		c.plainOnly = true
		return false
	}
	if first && len(d.plain)+v.Len*d.codeWidth()/8 >= plainSize && (!c.isLong || !d.staysSmall(codes)) {
		d.reset()
		c.plainOnly = true
	}
	return !c.plainOnly
}

// finish ends the chunk, which will lie at offset in the file.
func (c *chunkWriter) finish(offset int64) (finishedChunk, error) {
	done := finishedChunk{meta: format.ColumnMetaData{
		Type: c.physical, PathInSchema: c.names, Codec: c.compression.codec, Encoding: []format.Encoding{format.RLE},
	}}
	if err := c.addDictionaryPage(&done, offset); err != nil {
		return done, err
	}
	done.meta.DataPageOffset = offset + done.meta.TotalCompressedSize
	locations := make([]format.PageLocation, len(c.pages))
	for i, p := range c.pages {
		locations[i] = format.PageLocation{
			Offset: offset + done.meta.TotalCompressedSize, CompressedPageSize: int32(len(p.data)), FirstRowIndex: p.firstRow,
		}
		done.add(format.DataPage, p.encoding, p.data, p.rawSize)
		done.meta.NumValues += p.slots
	}
	done.meta.Statistics = c.chunkStatistics()
	done.indexes = pageIndexes{bounds: c.boundsIndex(), offsets: &format.OffsetIndex{PageLocations: locations}}
	c.pages, c.size, c.plainOnly, c.isLong = nil, 0, false, true
	c.dictionary.reset()
	return done, nil
}

func (c *chunkWriter) addDictionaryPage(done *finishedChunk, offset int64) error {
	if c.dictionary.len() == 0 {
		return nil
	}
	e := pageEncoders.Get().(*pageEncoder)
	defer pageEncoders.Put(e)
	e.compressed = c.compression.encode(e.compressed[:0], c.dictionary.plain)
	data, rawSize, err := seal(&format.PageHeader{
		Type:                 format.DictionaryPage,
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(c.dictionary.len())}),
	}, c.dictionary.plain, e.compressed)
	done.meta.DictionaryPageOffset = offset
	done.add(format.DictionaryPage, format.Plain, data, rawSize)
	return err
}

func (f *finishedChunk) add(kind format.PageType, encoding format.Encoding, data []byte, rawSize int64) {
	f.pages = append(f.pages, data)
	f.meta.TotalCompressedSize += int64(len(data))
	f.meta.TotalUncompressedSize += rawSize
	if !slices.Contains(f.meta.Encoding, encoding) {
		f.meta.Encoding = append(f.meta.Encoding, encoding)
	}
	for i := range f.meta.EncodingStats {
		if stats := &f.meta.EncodingStats[i]; stats.PageType == kind && stats.Encoding == encoding {
			stats.Count++
			return
		}
	}
	f.meta.EncodingStats = append(f.meta.EncodingStats, format.PageEncodingStats{PageType: kind, Encoding: encoding, Count: 1})
}
