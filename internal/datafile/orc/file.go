package orc

import (
	"fmt"
	"slices"
	"sort"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/codec"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
)

// Magic starts every ORC file.
const Magic = "ORC"

const (
	defaultChunkSize = 256 << 10
	maxChunkSize     = 1 << 23  // what a chunk's header can express
	maxMetadataSize  = 64 << 20 // of a footer, the stripes' statistics or a row index, decompressed
)

// decoders are indexed by CompressionKind.
var decoders = []codec.Decoder{nil, codec.Deflate, codec.Snappy, codec.LZO, codec.LZ4, codec.Zstd, codec.Brotli}

// Options say how a file was written, where it does not say so itself.
type Options struct {
	// LegacyInstants is Paimon's 'orc.timestamp-ltz.legacy.type', under which Java
	// stores the instant at which the writer's clock shows a value's UTC time.
	LegacyInstants bool
}

// File reads one ORC file.
type File struct {
	*footer
	in      datafile.Input
	options Options
	chunks  *cache.Cache // nil while the file is read for the first time
}

// footer is a file's metadata. It is shared through the cache.
type footer struct {
	decoder       codec.Decoder // nil if streams are not cut into chunks
	chunkSize     int
	isJava        bool // written by ORC's Java library
	writerVersion int64
	hasDecimal64  bool // short decimals are plain integers, as in the draft of version 2

	nodes   []*node // by column id; the first is the root
	stripes []stripeInfo
	rows    int64
	stride  int64 // the rows of a row group; 0 without row indexes
	stats   span  // the statistics of the stripes

	arrowSchema string
}

// span is a stretch of the file's bytes.
type span struct{ offset, length int64 }

func (s span) end() int64 { return s.offset + s.length }

type stripeInfo struct {
	rows            datafile.Range
	streams, footer span
}

// Open reads a file's footer.
func Open(in datafile.Input, options Options) (*File, error) {
	f := &File{in: in, options: options, chunks: in.Cache}
	var err error
	f.footer, err = cache.Load(in.Cache, cache.Key{Kind: "orc footer", File: in.Path}, func() (*footer, int64, error) {
		f.footer, f.chunks = new(footer), nil
		place, err := f.readPostscript()
		if err != nil {
			return nil, 0, err
		}
		data, err := f.readMetadata(place)
		if err != nil {
			return nil, 0, fmt.Errorf("footer: %w", err)
		}
		const nodeSize, stripeSize = 200, 48
		err = f.parseFooter(data)
		return f.footer, int64(nodeSize*len(f.nodes) + stripeSize*len(f.stripes) + len(f.arrowSchema)), err
	})
	return f, err
}

// Rows is the number of rows in the file.
func (f *File) Rows() int64 { return f.rows }

// ArrowSchema returns the Arrow schema that the writer recorded, if any, in base 64.
func (f *File) ArrowSchema() string { return f.arrowSchema }

// stripeOf returns the stripe that holds a row.
func (f *footer) stripeOf(row int64) int {
	return sort.Search(len(f.stripes), func(s int) bool { return f.stripes[s].rows.To > row })
}

// readPostscript reads the uncompressed end of the file, and returns where the footer is.
func (f *File) readPostscript() (place span, err error) {
	size := min(f.in.Size, 256)
	tail, err := f.in.Bytes(f.in.Size-size, size)
	if err != nil {
		return place, err
	}
	errNotORC := fault.Corruptf("it does not end as an ORC file does")
	if size == 0 || int64(tail[size-1]) >= size {
		return place, errNotORC
	}
	length := int64(tail[size-1])
	var p parser
	var compression int64
	var version []int64
	magic, chunkSize := Magic, int64(defaultChunkSize) // the oldest files record neither
	for field, value := range p.fields(tail[size-1-length : size-1]) {
		switch field {
		case 1:
			place.length = value.size()
		case 2:
			compression = value.size()
		case 3:
			chunkSize = value.size()
		case 4:
			version = p.appendRepeated(version, value)
		case 5:
			f.stats.length = value.size()
		case 6:
			f.writerVersion = value.size()
		case 8000:
			magic = string(value.bytes)
		}
	}
	place.offset = f.in.Size - 1 - length - place.length
	f.stats.offset = place.offset - f.stats.length
	f.hasDecimal64 = slices.Equal(version, []int64{1, 9999})
	switch {
	case p.malformed || magic != Magic || place.length == 0 || f.stats.offset < 0:
		return place, errNotORC
	case len(version) > 0 && version[0] != 0 && !f.hasDecimal64:
		return place, fault.Unsupportedf("ORC version %v", version)
	case compression >= int64(len(decoders)):
		return place, fault.Unsupportedf("the ORC codec %d", compression)
	case compression != 0 && chunkSize > maxChunkSize:
		return place, fault.Corruptf("its chunks cannot have %d bytes", chunkSize)
	}
	f.decoder, f.chunkSize = decoders[compression], int(chunkSize)
	return place, nil
}

func (f *File) parseFooter(data []byte) error {
	var p parser
	var rows int64
	var sizes []int64
	f.isJava = true
	for field, value := range p.fields(data) {
		switch field {
		case 3:
			if err := f.addStripe(&p, value.bytes); err != nil {
				return err
			}
		case 4:
			f.nodes = append(f.nodes, parseNode(&p, len(f.nodes), value.bytes))
		case 5:
			if name, _ := p.find(value.bytes, 1); string(name.bytes) == datafile.ArrowSchemaKey {
				schema, _ := p.find(value.bytes, 2)
				f.arrowSchema = string(schema.bytes)
			}
		case 6:
			rows = value.size()
		case 7:
			sizes = append(sizes, sizeOf(&p, value.bytes))
		case 8:
			f.stride = value.size()
		case 9:
			f.isJava = value.number == 0
		case 10:
			return fault.Unsupportedf("an encrypted ORC file")
		}
	}
	if err := p.check("the footer"); err != nil {
		return err
	}
	if rows != f.rows {
		return fault.Corruptf("its stripes hold %d rows where its footer says %d", f.rows, rows)
	}
	for id := range min(len(sizes), len(f.nodes)) {
		f.nodes[id].size = sizes[id]
	}
	return linkNodes(f.nodes)
}

func (f *File) addStripe(p *parser, message []byte) error {
	var s stripeInfo
	var rows int64
	for field, value := range p.fields(message) {
		switch field {
		case 1:
			s.streams.offset = value.size()
		case 2, 3: // the indexes, then the data
			s.streams.length = min(s.streams.length+value.size(), f.in.Size)
		case 4:
			s.footer.length = value.size()
		case 5:
			rows = value.size()
		}
	}
	s.footer.offset = s.streams.end()
	s.rows = datafile.Range{From: f.rows, To: f.rows + rows}
	if s.footer.end() > f.stats.offset || s.rows.To < 0 {
		return fault.Corruptf("stripe %d lies outside the file", len(f.stripes))
	}
	f.stripes, f.rows = append(f.stripes, s), s.rows.To
	return nil
}

// readMetadata returns a whole stream, decompressed.
func (f *File) readMetadata(place span) ([]byte, error) {
	session := session{file: f}
	defer session.close()
	s := session.newStream()
	s.open(place)
	var data []byte
	for s.next < place.end() && s.advance() {
		if len(data)+len(s.data) > maxMetadataSize {
			return nil, fault.New(fault.Limit, "its metadata has more than %d bytes", maxMetadataSize)
		}
		data = append(data, s.data...)
	}
	return data, session.err
}
