package parquet

import (
	"encoding/binary"
	"fmt"
	"io"
	"sort"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
)

// File reads one Parquet file.
type File struct {
	*footer
	in    datafile.Input
	pages *cache.Cache // nil while the file is read for the first time
}

// footer is a file's metadata. It is shared through the cache.
type footer struct {
	root   *node
	groups []format.RowGroup
	starts []int64 // the first row of each group, then the number of rows

	arrowSchema string
}

// Open reads a file's footer.
func Open(in datafile.Input) (*File, error) {
	f := &File{in: in, pages: in.Cache}
	var err error
	f.footer, err = cache.Load(in.Cache, cache.Key{Kind: "parquet footer", File: in.Path}, func() (*footer, int64, error) {
		f.pages = nil
		return readFooter(in)
	})
	return f, err
}

// Rows is the number of rows in the file.
func (f *File) Rows() int64 { return f.starts[len(f.groups)] }

// ArrowSchema returns the Arrow schema that the writer recorded, if any, in base 64.
func (f *File) ArrowSchema() string { return f.arrowSchema }

// groupOf returns the row group that holds a row.
func (f *footer) groupOf(row int64) int {
	return sort.Search(len(f.groups), func(g int) bool { return f.starts[g+1] > row })
}

func readFooter(in datafile.Input) (*footer, int64, error) {
	var tail [8]byte
	if err := in.Fill(tail[:], in.Size-8); err != nil {
		return nil, 0, err
	}
	switch string(tail[4:]) {
	case "PAR1":
	case "PARE":
		return nil, 0, fault.Unsupportedf("an encrypted Parquet file")
	default:
		return nil, 0, fault.Corruptf("it does not end as a Parquet file does")
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	var meta format.FileMetaData
	if err := readThrift(in, in.Size-8-length, length, &meta); err != nil {
		return nil, 0, fmt.Errorf("footer: %w", err)
	}
	root, leaves, err := parseSchema(meta.Schema)
	if err != nil {
		return nil, 0, err
	}
	f := &footer{root: root, groups: meta.RowGroups, starts: []int64{0}}
	for g, group := range f.groups {
		if len(group.Columns) != leaves || group.NumRows < 0 {
			return nil, 0, fault.Corruptf("row group %d does not fit the schema", g)
		}
		f.starts = append(f.starts, f.starts[g]+group.NumRows)
	}
	for _, property := range meta.KeyValueMetadata {
		if property.Key == datafile.ArrowSchemaKey {
			f.arrowSchema = property.Value
		}
	}
	const chunkSize = 700 // a decoded format.ColumnChunk
	return f, length + int64(leaves*(len(f.groups)+1)*chunkSize), nil
}

func readThrift(in datafile.Input, offset, length int64, into any) error {
	data, err := in.Bytes(offset, length)
	if err == nil {
		if _, err = decodeThrift(data, into); err != nil {
			return fault.Corruptf("%w", err)
		}
	}
	return err
}

// decodeThrift returns the length of the structure that it decodes, whose
// strings share data.
func decodeThrift(data []byte, into any) (int, error) {
	r := boundedThrift{new(thrift.CompactProtocol).NewReaderFromBytes(data), len(data)}
	err := thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

// boundedThrift refuses a list that its input cannot hold, which the library
// would allocate before reading.
type boundedThrift struct {
	thrift.BytesReader
	size int
}

func (r boundedThrift) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	if err == nil && (list.Size < 0 || int(list.Size) > r.size-r.BytesRead()) {
		err = io.ErrUnexpectedEOF
	}
	return list, err
}
