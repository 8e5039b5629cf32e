package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/avro/ocf"
	"github.com/ulikunitz/xz"

	"github.com/flightd/flightd/internal/codec"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/datafiletest"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

type object = map[string]any

// schemaOf follows Java's AvroSchemaConverter.
func schemaOf(t *types.Type) any {
	if !t.NotNull {
		return []any{"null", schemaOf(t.WithNotNull(true))}
	}
	switch {
	case t.Kind == types.Row:
		var fields []object
		for _, f := range t.Fields {
			fields = append(fields, object{"name": f.Name, "type": schemaOf(f.Type)})
		}
		return object{"type": "record", "name": "r", "fields": fields}
	case t.Kind == types.Array:
		return object{"type": "array", "items": schemaOf(t.Fields[0].Type)}
	case t.IsNested() && t.Fields[0].Type.IsText():
		return object{"type": "map", "values": schemaOf(t.Fields[1].Type)}
	case t.IsNested():
		return object{"type": "array", "items": schemaOf(entryOf(t))}
	case t.Kind == types.Decimal:
		return object{"type": "bytes", "logicalType": "decimal", "scale": t.Scale}
	case t.IsTimestamp():
		unit := map[int64]string{1e3: "millis", 1e6: "micros", 1e9: "nanos"}[t.TicksPerSecond()]
		return object{"type": "long", "logicalType": "timestamp-" + unit}
	}
	return map[types.Layout]string{
		types.Bools: "boolean", types.Int8s: "int", types.Int16s: "int", types.Int32s: "int", types.Int64s: "long",
		types.Float32s: "float", types.Float64s: "double", types.Strings: "string",
	}[t.Layout()]
}

func entryOf(t *types.Type) *types.Type {
	fields := slices.Clone(t.Fields)
	if fields[0].Type.IsText() {
		fields[0].Type = fields[0].Type.WithNotNull(true)
	}
	return types.RowOf(fields...).WithNotNull(true)
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func appendValue(dst []byte, t *types.Type, value types.Value) []byte {
	if !t.NotNull {
		dst = append(dst, byte(2*types.Bit(value != nil)))
	}
	if short, ok := value.(int64); ok && t.Kind == types.Decimal {
		value = types.Widen(short)
	}
	switch value := value.(type) {
	case bool:
		return append(dst, byte(types.Bit(value)))
	case int64:
		return binary.AppendVarint(dst, value)
	case string:
		return appendSized(dst, []byte(value))
	case types.Int128:
		full := types.Int128ToBigEndian(value)
		return appendSized(dst, full[15-min(value.BigInt().BitLen()/8, 15):])
	case float64:
		if t.Kind == types.Float {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value)))
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value))
	case []types.Value:
		return appendItems(dst, t, value)
	}
	return dst
}

func appendItems(dst []byte, t *types.Type, items []types.Value) []byte {
	if t.Kind == types.Row {
		for i, item := range items {
			dst = appendValue(dst, t.Fields[i].Type, item)
		}
		return dst
	}
	itemType := t.Fields[0].Type
	if t.Kind != types.Array {
		itemType = entryOf(t)
	}
	for run := range slices.Chunk(items, 2) { // a full run has its size, the other not
		var data []byte
		for _, item := range run {
			data = appendValue(data, itemType, item)
		}
		if len(run) == 2 {
			dst = appendSized(binary.AppendVarint(dst, -2), data)
		} else {
			dst = append(binary.AppendVarint(dst, 1), data...)
		}
	}
	return append(dst, 0)
}

const marker = "0123456789abcdef"

func compress(t testing.TB, name string, data []byte) (out []byte) {
	t.Helper()
	var err error
	switch name {
	case "null":
		return data
	case "xz":
		var buffer bytes.Buffer
		w, _ := xz.WriterConfig{DictCap: 4096}.NewWriter(&buffer)
		if _, err = w.Write(data); err == nil {
			err = w.Close()
		}
		out = buffer.Bytes()
	case "snappy":
		out, err = ocf.SnappyCodec().Compress(data)
	case "deflate":
		out, err = ocf.DeflateCodec(1).Compress(data)
	default:
		out = codec.CompressZstd(nil, data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func encodeFile(t testing.TB, codec string, row *types.Type, rows *vector.Batch, blockRows int) []byte {
	t.Helper()
	schema, _ := json.Marshal(schemaOf(row))
	file := binary.AppendVarint([]byte(magic), 2)
	for _, text := range []string{"avro.schema", string(schema), "avro.codec", codec} {
		file = appendSized(file, []byte(text))
	}
	file = append(append(file, 0), marker...)
	for from := 0; from < rows.Len; from += blockRows {
		var block []byte
		n := min(blockRows, rows.Len-from)
		for i := range n {
			block = appendValue(block, row, rows.Row(from+i))
		}
		file = append(appendSized(binary.AppendVarint(file, int64(n)), compress(t, codec, block)), marker...)
	}
	return file
}

func open(data []byte) (*File, error) {
	return Open(datafile.Input{ReaderAt: bytes.NewReader(data), Size: int64(len(data))})
}

func TestRandomFiles(t *testing.T) {
	for seed := range 25 {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		fields := vectortest.Fields(r)
		rows := vectortest.Batch(r, fields, r.IntN(500))
		codec := []string{"null", "deflate", "snappy", "zstandard", "xz"}[seed%5]
		f, err := open(encodeFile(t, codec, types.RowOf(fields...).WithNotNull(seed%4 > 0), rows, 20+r.IntN(200)))
		if err != nil {
			t.Fatal(err)
		}
		datafiletest.Check(t, r, f, fields, rows)
		if len(f.inUse) > 0 {
			t.Fatalf("%d blocks outlive their columns", len(f.inUse))
		}
	}
}

func sample(rows int) ([]types.Field, *vector.Batch) {
	fields := []types.Field{
		{Name: "id", Type: types.BigIntType.WithNotNull(true)}, {Name: "price", Type: types.DecimalOf(12, 2)},
		{Name: "name", Type: types.StringType}, {Name: "tags", Type: types.MapOf(types.IntType, types.DoubleType)},
	}
	batch := vector.NewBatch(fields)
	for i := range int64(rows) {
		batch.AppendValues(i, -i*100, fmt.Sprint("name ", i), []types.Value{[]types.Value{i, 0.5}})
	}
	return fields, batch
}

type countingReader struct {
	io.ReaderAt
	reads atomic.Int64
}

func (c *countingReader) ReadAt(dst []byte, offset int64) (int, error) {
	c.reads.Add(1)
	return c.ReaderAt.ReadAt(dst, offset)
}

func readTogether(f *File, fields []types.Field, afterBatch func()) error {
	var columns []datafile.Column
	for from := int64(0); from < f.Rows(); from += vector.BatchRows {
		for i, field := range fields {
			if from == 0 { // as late as a merge opens them
				column, err := f.Column(field)
				if err != nil {
					return err
				}
				defer column.Close()
				columns = append(columns, column)
			}
			if _, err := columns[i].Read(from, int(min(f.Rows()-from, vector.BatchRows)), nil); err != nil {
				return err
			}
		}
		afterBatch()
	}
	return nil
}

func TestColumnsShareEachBlock(t *testing.T) {
	const blockRows = 1000
	fields, rows := sample(70_000)
	data := encodeFile(t, "snappy", types.RowOf(fields...), rows, blockRows)
	source := &countingReader{ReaderAt: bytes.NewReader(data)}
	f, err := Open(datafile.Input{ReaderAt: source, Size: int64(len(data))})
	if err != nil {
		t.Fatal(err)
	}
	source.reads.Store(0)
	held := 0
	if err := readTogether(f, fields, func() { held = max(held, len(f.inUse)) }); err != nil {
		t.Fatal(err)
	}
	if reads := source.reads.Load(); reads != 70 || held > vector.BatchRows/blockRows+2 {
		t.Errorf("70 blocks took %d reads, and %d were held at once", reads, held)
	}
	if groups, _ := f.Select(nil); fmt.Sprint(groups) != "[[{0 65000}] [{65000 70000}]]" {
		t.Errorf("the row groups are %v", groups)
	}
}

func TestDamage(t *testing.T) {
	fields, rows := sample(12)
	read := func(data []byte) (*vector.Batch, error) {
		f, err := open(data)
		if err != nil {
			return nil, err
		}
		return datafiletest.ReadAll(f, fields, rows.Len)
	}
	for _, codec := range []string{"null", "snappy"} {
		data := encodeFile(t, codec, types.RowOf(fields...), rows, 5)
		for i := range data {
			if _, err := read(data[:i]); fault.KindOf(err) != fault.Corrupt {
				t.Errorf("%s cut to %d bytes: %v", codec, i, err)
			}
			for bit := range 8 { // without a checksum, a flip need only not panic
				flipped := slices.Clone(data)
				flipped[i] ^= 1 << bit
				got, err := read(flipped)
				inBlocks := i > bytes.Index(data, []byte(marker))
				if codec == "snappy" && inBlocks && err == nil && !slices.Equal(vectortest.Text(got), vectortest.Text(rows)) {
					t.Errorf("a flip in byte %d goes unnoticed", i)
				}
			}
		}
	}
}

func BenchmarkRead(b *testing.B) {
	fields, rows := sample(200_000)
	f, err := open(encodeFile(b, "zstandard", types.RowOf(fields...), rows, 2000))
	for err == nil && b.Loop() {
		err = readTogether(f, fields, func() {})
	}
	if err != nil {
		b.Fatal(err)
	}
}
