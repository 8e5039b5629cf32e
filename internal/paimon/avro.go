package paimon

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// Limits on a manifest, which Paimon writes in blocks of 64 KB.
const (
	maxAvroBlockSize  = 64 << 20
	maxAvroSchemaSize = 64 << 10
	maxAvroLayouts    = 64 // writers' schemas kept parsed, per kind of file
)

const avroMagic = "Obj\x01"

var (
	errCutShort  = errors.New("it is cut short")
	avroMetadata = avro.MustParse(`{"type": "map", "values": "bytes"}`)
	zstdCodec    = sync.OnceValue(func() ocf.Codec {
		return ocf.NopCloser(ocf.MustZstdCodec(
			[]zstd.EOption{zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(128 << 10)},
			[]zstd.DOption{zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxAvroBlockSize)}))
	})
)

// avroFormat reads and writes one kind of Avro container file, whose records
// are Rs. It walks the container itself because ocf.Reader parses the schema
// and builds a decompressor for every file, which takes longer than a typical
// manifest's records.
type avroFormat[R any] struct {
	schema func() *avro.Schema // what flightd writes

	mu      sync.Mutex
	layouts map[string]*avro.Schema // writers' schemas, checked, by their text
}

func newAvroFormat[R any](schema string) *avroFormat[R] {
	return &avroFormat[R]{
		schema:  sync.OnceValue(func() *avro.Schema { return avro.MustParse(schema) }),
		layouts: map[string]*avro.Schema{},
	}
}

func (f *avroFormat[R]) encode(records []R) ([]byte, error) {
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, f.schema(), ocf.WithCodec(zstdCodec()))
	if err != nil {
		return nil, err
	}
	for i := range records {
		if err := w.Encode(&records[i]); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return out.Bytes(), err
}

// decode returns a file's records, and the size of the buffers that their
// strings point into, which may include data.
func (f *avroFormat[R]) decode(data []byte) (records []*R, held int64, err error) {
	file, err := openAvro(data)
	if err != nil {
		return nil, 0, err
	}
	schema, err := f.layout(file.schema)
	if err != nil {
		return nil, 0, err
	}
	for len(file.rest) > 0 {
		count, block, err := file.nextBlock()
		if err != nil {
			return nil, 0, err
		}
		if held += int64(cap(block)); held > storage.MaxReadFileSize {
			return nil, 0, fmt.Errorf("it inflates to more than %d bytes", storage.MaxReadFileSize)
		}
		if records, err = decodeBlock(records, schema, block, count); err != nil {
			return nil, 0, err
		}
	}
	return records, held, nil
}

func decodeBlock[R any](records []*R, schema *avro.Schema, block []byte, count int64) (_ []*R, err error) {
	const slabRecords = 1024 // allocated together; the count is not trusted further
	options := []avro.Opt{avro.SkipUnknown(), avro.AliasInput()}
	for ; count > 0; count -= slabRecords {
		slab := make([]R, min(count, slabRecords))
		for i := range slab {
			before := len(block)
			if block, err = schema.Decode(block, &slab[i], options...); err != nil {
				return nil, err
			}
			if before-len(block) <= 1 {
				return nil, errors.New("a record is null")
			}
			records = append(records, &slab[i])
		}
	}
	if len(block) > 0 {
		return nil, errors.New("a block holds more than its records")
	}
	return records, nil
}

func (f *avroFormat[R]) layout(text []byte) (*avro.Schema, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if schema := f.layouts[string(text)]; schema != nil {
		return schema, nil
	}
	if len(text) > maxAvroSchemaSize {
		return nil, fmt.Errorf("its schema has more than %d bytes", maxAvroSchemaSize)
	}
	schema, err := avro.Parse(string(text))
	if err != nil {
		return nil, err
	}
	if err := checkAvroFields(*schema.Root(), *f.schema().Root()); err != nil {
		return nil, err
	}
	if len(f.layouts) >= maxAvroLayouts {
		clear(f.layouts)
	}
	f.layouts[string(text)] = schema
	return schema, nil
}

// checkAvroFields guards the decoder's leniency: fields are matched by name,
// and the header has no checksum, so a damaged name would read as a zero.
// Older writers lack optional fields and newer ones add some, but none puts a
// strange field in the place of one that it lacks.
func checkAvroFields(theirs, ours avro.SchemaNode) error {
	theirFields, ourFields := recordFields(theirs), recordFields(ours)
	find := func(fields []avro.SchemaField, name string) int {
		return slices.IndexFunc(fields, func(f avro.SchemaField) bool { return f.Name == name })
	}
	for i, field := range ourFields {
		at := find(theirFields, field.Name)
		if at < 0 {
			replaced := i < len(theirFields) && find(ourFields, theirFields[i].Name) < 0
			if replaced || !field.HasDefault {
				return fmt.Errorf("its schema lacks the field %s", field.Name)
			}
		} else if their := theirFields[at].Type; recordFields(their) != nil { // not a reference by name
			if err := checkAvroFields(their, field.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordFields looks through arrays, and through the unions with null that
// old writers put around every record.
func recordFields(node avro.SchemaNode) []avro.SchemaField {
	if node.Items != nil {
		return recordFields(*node.Items)
	}
	for _, branch := range node.Branches {
		if fields := recordFields(branch); fields != nil {
			return fields
		}
	}
	return node.Fields
}

// avroFile is a position in a container file.
type avroFile struct {
	schema []byte
	codec  ocf.BoundedDecompressor // nil if blocks are stored plain
	marker []byte                  // follows the header and each block
	rest   []byte
}

func openAvro(data []byte) (*avroFile, error) {
	const markerSize = 16
	rest, ok := bytes.CutPrefix(data, []byte(avroMagic))
	if !ok {
		return nil, errors.New("it is not an Avro file")
	}
	var metadata map[string][]byte
	rest, err := avroMetadata.Decode(rest, &metadata, avro.AliasInput())
	if err != nil {
		return nil, err
	}
	if len(rest) < markerSize {
		return nil, errCutShort
	}
	var codec ocf.Codec
	switch name := string(metadata["avro.codec"]); name {
	case "", "null":
	case "zstandard":
		codec = zstdCodec()
	case "snappy":
		codec = ocf.SnappyCodec()
	case "deflate":
		codec = ocf.DeflateCodec(flate.DefaultCompression)
	default:
		return nil, fault.Unsupportedf("the Avro codec %q", name)
	}
	bounded, _ := codec.(ocf.BoundedDecompressor)
	return &avroFile{metadata["avro.schema"], bounded, rest[:markerSize], rest[markerSize:]}, nil
}

// long reads a count or a size, and reports whether it can be one.
func (f *avroFile) long() (int64, bool) {
	value, n := binary.Varint(f.rest)
	f.rest = f.rest[max(n, 0):]
	return value, n > 0 && value >= 0
}

func (f *avroFile) nextBlock() (count int64, block []byte, err error) {
	count, hasCount := f.long()
	size, hasSize := f.long()
	if !hasCount || !hasSize || size > int64(len(f.rest)) {
		return 0, nil, errCutShort
	}
	block = f.rest[:size:size]
	var marked bool
	if f.rest, marked = bytes.CutPrefix(f.rest[size:], f.marker); !marked {
		return 0, nil, errors.New("a block does not end in the file's marker")
	}
	if f.codec != nil {
		block, err = f.codec.DecompressBounded(block, maxAvroBlockSize)
	}
	return count, block, err
}
