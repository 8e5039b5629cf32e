package paimon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/flightd/flightd/internal/datafile"
	container "github.com/flightd/flightd/internal/datafile/avro"
	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/storage"
)

// Limits on a manifest.
const (
	maxAvroSchemaSize = 64 << 10
	maxAvroLayouts    = 64 // writers' schemas kept parsed, per kind of file
)

var zstdCodec = sync.OnceValue(func() ocf.Codec {
	return ocf.NopCloser(ocf.MustZstdCodec(
		[]zstd.EOption{zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(128 << 10)}, nil))
})

// avroFormat reads and writes one kind of Avro container file, whose records
// are Rs. It does without ocf.Reader, which parses the schema
// and builds a decompressor for every file: that takes longer than a typical
// manifest's records.
type avroFormat[R any] struct {
	schema func() *avro.Schema    // what flightd writes
	fields func() avro.SchemaNode // of schema

	mu      sync.Mutex
	layouts map[string]*avroLayout // writers' schemas, checked, by their text
}

// avroLayout is a writer's schema.
type avroLayout struct {
	*avro.Schema
	heads func() *container.Peeker // of entries; may return nil
}

func newAvroFormat[R any](schema string) *avroFormat[R] {
	parsed := sync.OnceValue(func() *avro.Schema { return avro.MustParse(schema) })
	return &avroFormat[R]{
		schema:  parsed,
		fields:  sync.OnceValue(func() avro.SchemaNode { return *parsed().Root() }),
		layouts: map[string]*avroLayout{},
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
// strings point into.
func (f *avroFormat[R]) decode(data []byte) (records []*R, held int64, err error) {
	return f.decodeBlocks(data, func(layout *avroLayout, block []byte, count int64) (records []*R, err error) {
		const slabRecords = 1024 // allocated together; the count is not trusted further
		block = bytes.Clone(block)
		records = make([]*R, 0, min(count, slabRecords))
		for ; count > 0; count -= slabRecords {
			slab := make([]R, min(count, slabRecords))
			for i := range slab {
				if block, err = decodeRecord(layout.Schema, block, &slab[i]); err != nil {
					return nil, err
				}
				records = append(records, &slab[i])
			}
		}
		return records, checkBlockEnd(block)
	})
}

var spareBlocks = sync.Pool{New: func() any { return new([]byte) }}

// decodeBlocks lends each inflated block of a file to decode, on every core. It
// returns their records in order, and their total size.
func (f *avroFormat[R]) decodeBlocks(data []byte,
	decode func(layout *avroLayout, block []byte, count int64) ([]*R, error)) ([]*R, int64, error) {
	file, err := container.OpenContainer(datafile.Input{ReaderAt: bytes.NewReader(data), Size: int64(len(data))})
	if err != nil {
		return nil, 0, err
	}
	layout, err := f.layout(file.Schema)
	if err != nil {
		return nil, 0, err
	}
	var inflated atomic.Int64
	lists, err := parallel.Map(context.Background(), runtime.GOMAXPROCS(0), file.Blocks,
		func(_ context.Context, b container.Block) (_ []*R, err error) {
			block := spareBlocks.Get().(*[]byte)
			defer spareBlocks.Put(block)
			if *block, err = file.Inflate(*block, data[b.Offset:b.Offset+b.Size]); err != nil {
				return nil, err
			}
			if inflated.Add(int64(len(*block))) > storage.MaxReadFileSize {
				return nil, fmt.Errorf("it inflates to more than %d bytes", storage.MaxReadFileSize)
			}
			return decode(layout, *block, b.Records)
		})
	return slices.Concat(lists...), inflated.Load(), err
}

var decodeOptions = []avro.Opt{avro.SkipUnknown(), avro.AliasInput()}

// decodeRecord returns the rest of block, into which the record's strings point.
func decodeRecord(schema *avro.Schema, block []byte, record any) ([]byte, error) {
	rest, err := schema.Decode(block, record, decodeOptions...)
	if err == nil && len(block)-len(rest) <= 1 {
		err = errors.New("a record is null")
	}
	return rest, err
}

func checkBlockEnd(rest []byte) error {
	if len(rest) > 0 {
		return errors.New("a block holds more than its records")
	}
	return nil
}

func (f *avroFormat[R]) layout(text []byte) (*avroLayout, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if layout := f.layouts[string(text)]; layout != nil {
		return layout, nil
	}
	if len(text) > maxAvroSchemaSize {
		return nil, fmt.Errorf("its schema has more than %d bytes", maxAvroSchemaSize)
	}
	schema, err := avro.Parse(string(text))
	if err != nil {
		return nil, err
	}
	if err := checkAvroFields(*schema.Root(), f.fields()); err != nil {
		return nil, err
	}
	if len(f.layouts) >= maxAvroLayouts {
		clear(f.layouts)
	}
	layout := &avroLayout{schema, sync.OnceValue(func() *container.Peeker { return newHeadPeeker(text) })}
	f.layouts[string(text)] = layout
	return layout, nil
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
