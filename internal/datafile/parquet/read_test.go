package parquet_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/datafiletest"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func open(data []byte, c *cache.Cache) (*parquet.File, error) {
	return parquet.Open(datafile.Input{ReaderAt: bytes.NewReader(data), Size: int64(len(data)), Cache: c, Path: "f"})
}

// rewrite has arrow-go write the rows of one of our files in another way.
func rewrite(t *testing.T, w written, groupRows int64, options ...arrowparquet.WriterProperty) []byte {
	t.Helper()
	reader := succeed(pqarrow.NewFileReader(w.Reader, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
	var out bytes.Buffer
	properties := arrowparquet.NewWriterProperties(options...)
	if err := pqarrow.WriteTable(succeed(reader.ReadTable(t.Context())), &out, groupRows, properties, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// encodedAs chooses an encoding for each column whose physical type is listed.
func encodedAs(w written, encodings map[arrowparquet.Type]arrowparquet.Encoding) []arrowparquet.WriterProperty {
	options := []arrowparquet.WriterProperty{arrowparquet.WithDictionaryDefault(false), arrowparquet.WithStoreDecimalAsInteger(true)}
	for i := range w.MetaData().Schema.NumColumns() {
		column := w.MetaData().Schema.Column(i)
		if encoding, ok := encodings[column.PhysicalType()]; ok {
			options = append(options, arrowparquet.WithEncodingFor(column.Path(), encoding))
		}
	}
	return options
}

func TestReadEveryEncodingAndCodec(t *testing.T) {
	ty, en := arrowparquet.Types, arrowparquet.Encodings
	encodings := []map[arrowparquet.Type]arrowparquet.Encoding{
		nil, // dictionaries that overflow, and decimals as bytes
		{},
		{ty.Boolean: en.RLE, ty.Int32: en.DeltaBinaryPacked, ty.Int64: en.DeltaBinaryPacked, ty.ByteArray: en.DeltaByteArray},
		{
			ty.Float: en.ByteStreamSplit, ty.Double: en.ByteStreamSplit, ty.Int32: en.ByteStreamSplit,
			ty.Int64: en.ByteStreamSplit, ty.ByteArray: en.DeltaLengthByteArray,
		},
	}
	codecs := []compress.Compression{
		compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip,
		compress.Codecs.Zstd, compress.Codecs.Lz4Raw, compress.Codecs.Brotli,
	}
	for seed := range 16 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, uint64(seed)))
			fields := vectortest.Fields(r)
			rows := vectortest.Batch(r, fields, 1+r.IntN(1500))
			w := writeBatches(t, fields, rows)
			options := []arrowparquet.WriterProperty{
				arrowparquet.WithCompression(codecs[seed%len(codecs)]), arrowparquet.WithCompressionLevel(1),
				arrowparquet.WithBatchSize(100), arrowparquet.WithDataPageSize(700), arrowparquet.WithDictionaryPageSizeLimit(1500),
				arrowparquet.WithDataPageVersion(arrowparquet.DataPageVersion(seed / 4 % 2)), arrowparquet.WithPageIndexEnabled(seed >= 8),
			}
			if chosen := encodings[seed%4]; chosen != nil {
				options = append(options, encodedAs(w, chosen)...)
			}
			data, shared := rewrite(t, w, 600, options...), cache.New(64<<20)
			for range 3 { // unseen, then filling the cache, then from it
				datafiletest.Check(t, r, succeed(open(data, shared)), fields, rows)
			}
		})
	}
}

func TestReadOwnLargeFile(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	fields := vectortest.Fields(r)
	fields = slices.Concat(fields[2:4], fields[7:8], fields[len(fields)-2:])
	rows := vectortest.Batch(r, fields, 70_000)
	datafiletest.Check(t, r, succeed(open(writeBatches(t, fields, rows).data, nil)), fields, rows)
}

func ascending(n int) ([]types.Field, *vector.Batch) {
	fields := []types.Field{{Name: "id", Type: types.BigIntType}}
	rows := vector.NewBatch(fields)
	for i := range int64(n) {
		rows.AppendValues(i)
	}
	return fields, rows
}

func TestSelectPrunesGroupsAndPages(t *testing.T) {
	fields, rows := ascending(3000)
	data := rewrite(t, writeBatches(t, fields, rows), 1000, arrowparquet.WithPageIndexEnabled(true),
		arrowparquet.WithDictionaryDefault(false), arrowparquet.WithBatchSize(100), arrowparquet.WithDataPageSize(800))
	groups := succeed(succeed(open(data, nil)).Select(predicate.Leaf(predicate.In, fields[0], int64(1234), int64(1999))))
	if got, want := fmt.Sprint(groups), "[[] [{1200 1300} {1900 2000}] []]"; got != want {
		t.Errorf("selected %s, want %s", got, want)
	}
}

func TestDamageIsAnErrorNotAPanic(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	fields := vectortest.Fields(r)
	rows := vectortest.Batch(r, fields, 60)
	w := writeBatches(t, fields, rows)
	// Uncompressed pages without checksums let damage reach the decoders.
	files := [][]byte{w.data, rewrite(t, w, 40, arrowparquet.WithPageIndexEnabled(true))}
	failures := 0
	for i := range 600 {
		data := slices.Clone(files[i%2])
		data[r.IntN(len(data))] ^= 1 << r.IntN(8)
		f, err := open(data, nil)
		if err == nil {
			_, err = datafiletest.ReadAll(f, fields, rows.Len)
		}
		failures += types.Bit(err != nil)
	}
	if failures < 100 {
		t.Errorf("only %d of 600 flipped bits were noticed", failures)
	}
}

func TestChecksumCatchesAFlippedValue(t *testing.T) {
	fields, rows := ascending(5000)
	data := writeBatches(t, fields, rows).data
	data[len(data)/2] ^= 1
	if _, err := datafiletest.ReadAll(succeed(open(data, nil)), fields, rows.Len); fault.KindOf(err) != fault.Corrupt {
		t.Errorf("got %v, want a damaged file", err)
	}
}
