package arrowconv

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// messages is a Flight stream in memory.
type messages []*flight.FlightData

func (m *messages) Send(data *flight.FlightData) error {
	*m = append(*m, &flight.FlightData{DataHeader: bytes.Clone(data.DataHeader), DataBody: bytes.Clone(data.DataBody)})
	return nil
}

func (m *messages) Recv() (*flight.FlightData, error) {
	if len(*m) == 0 {
		return nil, io.EOF
	}
	first := (*m)[0]
	*m = (*m)[1:]
	return first, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unlimited() *memory.Reservation { return memory.NewBudget(math.MaxInt64).Reserve("a test") }

// readBack encodes b and reads it with arrow-go's IPC reader.
func readBack(t *testing.T, e *Encoder, b *vector.Batch, compression Compression) arrow.RecordBatch {
	t.Helper()
	bound := int(Bound(b, 0, b.Len))
	_, clean, _ := e.Encode(b, make([]byte, bound))
	header, body, err := e.Encode(b, bytes.Repeat([]byte{0xa5}, bound)[:bound:bound])
	switch {
	case err != nil:
		t.Fatal(err)
	case len(header)+len(body) > bound:
		t.Fatalf("%d bytes exceed the bound of %d", len(header)+len(body), bound)
	case !bytes.Equal(body, clean):
		t.Fatal("the body shows what its buffer held before")
	case CheckHeader(header) != nil:
		t.Fatal(CheckHeader(header))
	}
	if compression != Uncompressed {
		room := e.CompressedBound(body)
		header, body = e.Compress(b.Len, body, compression, bytes.Repeat([]byte{0xa5}, room)[:room:room])
	}
	var fields []arrow.Field
	for _, column := range b.Columns {
		fields = append(fields, Field("c", column.Type))
	}
	var stream messages
	if err := flight.NewRecordWriter(&stream, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
		t.Fatal(err)
	}
	stream = append(stream, &flight.FlightData{DataHeader: header, DataBody: body})
	record := must(must(flight.NewRecordReader(&stream)).Read())
	if err := array.ValidateRecordFull(record); err != nil {
		t.Fatal(err)
	}
	return record
}

// arrowValue reads a value through arrow-go's accessors alone.
func arrowValue(a arrow.Array, i int) any {
	if a.IsNull(i) {
		return nil
	}
	items := []any{}
	switch a := a.(type) {
	case array.ListLike:
		for j, end := a.ValueOffsets(i); j < end; j++ {
			items = append(items, arrowValue(a.ListValues(), int(j)))
		}
		return items
	case *array.Struct:
		for f := range a.NumField() {
			items = append(items, arrowValue(a.Field(f), i))
		}
		return items
	case *array.Decimal128:
		if a.DataType().(arrow.DecimalType).GetPrecision() <= types.MaxShortDecimal {
			return a.Value(i).BigInt()
		}
		return a.Value(i)
	case *array.Float32:
		return float64(a.Value(i))
	case *array.Float64:
		return a.Value(i)
	case *array.Date32:
		return int64(a.Value(i))
	case *array.Time32:
		return int64(a.Value(i))
	case *array.Timestamp:
		return int64(a.Value(i))
	case interface{ Value(int) []byte }:
		return string(a.Value(i))
	}
	return a.GetOneForMarshal(i)
}

// useDictionaries gives some string vectors, at any depth, a dictionary.
func useDictionaries(r *rand.Rand, v *vector.Vector) {
	for _, child := range v.Children {
		useDictionaries(r, child)
	}
	if v.Type.Layout() != types.Strings || r.IntN(3) == 0 {
		return
	}
	v.Dict = vector.New(v.Type)
	longest := []int{1, 16, 17, maxShortString, maxShortString + 1, 100}[r.IntN(6)]
	for range 1 + r.IntN(1+v.Len/2) {
		v.Dict.AppendValue(strings.Repeat(string(rune('a'+r.IntN(26))), r.IntN(longest+1)))
	}
	codes := make([]int32, v.Len)
	for i := range codes {
		codes[i] = int32(r.IntN(v.Dict.Len))
	}
	v.Data, v.Offsets = vector.AsBytes(codes), nil
}

func randomBatch(r *rand.Rand) *vector.Batch {
	b := vectortest.Batch(r, vectortest.Fields(r), 1+r.IntN(300))
	blobs := vectortest.Batch(r, []types.Field{{Type: types.BytesType}}, b.Len).Columns[0]
	blobs.Type = types.BlobType
	nulls := vector.New(types.NullType)
	nulls.AppendNulls(b.Len)
	b.Columns = append(b.Columns, blobs, nulls)
	for _, column := range b.Columns {
		useDictionaries(r, column)
	}
	from := r.IntN(b.Len) * r.IntN(2)
	return b.Slice(from, from+1+r.IntN(b.Len-from))
}

func TestArrowReadsWhatIsEncoded(t *testing.T) {
	var e Encoder
	for seed := range uint64(100) {
		b := randomBatch(rand.New(rand.NewPCG(seed, 0)))
		record := readBack(t, &e, b, Compression(seed%3))
		for c, column := range b.Columns {
			for i := range b.Len {
				if got, want := fmt.Sprint(arrowValue(record.Column(c), i)), fmt.Sprint(column.Value(i)); got != want {
					t.Fatalf("seed %d, %s, row %d: got %s, want %s", seed, column.Type, i, got, want)
				}
			}
		}
		if !slices.Equal(vectortest.Text(must(Import(record, 0, unlimited()))), vectortest.Text(b)) {
			t.Fatalf("seed %d: imported rows differ", seed)
		}
	}
}

// Two batches of the same values must give the same bytes, whatever lies under their NULLs.
func TestHiddenValuesStayOffTheWire(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		b := vectortest.Batch(r, vectortest.Fields(r), 1+r.IntN(40))
		for _, column := range b.Columns {
			var bodies [2][]byte
			for i := range bodies {
				one := &vector.Batch{Len: b.Len, Columns: []*vector.Vector{vectortest.Disguise(r, column)}}
				_, bodies[i], _ = new(Encoder).Encode(one, bytes.Repeat([]byte{byte(i)}, int(Bound(one, 0, b.Len))))
				record := readBack(t, new(Encoder), one, Uncompressed)
				for row := range b.Len {
					if got, want := fmt.Sprint(arrowValue(record.Column(0), row)), fmt.Sprint(column.Value(row)); got != want {
						t.Fatalf("seed %d, %s, row %d: got %s, want %s", seed, column.Type, row, got, want)
					}
				}
			}
			if !bytes.Equal(bodies[0], bodies[1]) {
				t.Fatalf("seed %d: the body of a %s shows what its NULLs hide", seed, column.Type)
			}
		}
	}
}

func TestCutKeepsToTheLimit(t *testing.T) {
	const limit = 100_000
	b := vector.NewBatch([]types.Field{{Type: types.StringType}, {Type: types.DecimalOf(9, 2)}})
	for i := range 50_000 {
		b.AppendValues(strings.Repeat("x", 3*limit*types.Bit(i == 20_000)), int64(i))
	}
	var cuts []int
	for from := 0; from < b.Len; {
		to, bound := Cut(b, from, limit)
		if bound > limit && to != from+1 {
			t.Fatalf("rows %d to %d take %d bytes", from, to, bound)
		}
		cuts, from = append(cuts, to), to
	}
	// 20 bytes a row make 10 full messages, and the long row ends one early and takes its own.
	if !slices.Contains(cuts, 20_000) || !slices.Contains(cuts, 20_001) || len(cuts) > 13 {
		t.Errorf("cuts at %v", cuts)
	}
}

func TestNullMapKeyIsRefused(t *testing.T) {
	v := vector.Of(types.MapOf(types.IntType, types.IntType), []types.Value{[]types.Value{nil, int64(1)}})
	b := &vector.Batch{Len: 1, Columns: []*vector.Vector{v}}
	if _, _, err := new(Encoder).Encode(b, make([]byte, Bound(b, 0, 1))); fault.KindOf(err) != fault.Unsupported {
		t.Errorf("got %v", err)
	}
}

func BenchmarkEncode(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	flags := &vector.Vector{Type: types.StringType, Dict: vector.Of(types.StringType, "AIR", "TRUCK", "DELIVER IN PERSON")}
	for i := range vector.Extend[int32](flags, vector.BatchRows) {
		vector.Values[int32](flags)[i] = r.Int32N(3)
	}
	decimals := vectortest.Batch(r, []types.Field{{Type: types.DecimalOf(12, 2)}}, vector.BatchRows).Columns[0]
	for name, v := range map[string]*vector.Vector{"dictionary": flags, "decimal": decimals} {
		b.Run(name, func(b *testing.B) {
			var e Encoder
			batch, space := &vector.Batch{Len: v.Len, Columns: []*vector.Vector{v}}, make([]byte, 1<<20)
			for b.Loop() {
				if _, _, err := e.Encode(batch, space); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestEncodeAroundGivesTheSameMessage(t *testing.T) {
	var e Encoder
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 2))
		b, payloads := randomBatch(r), vector.New(types.BlobType)
		for range b.Len {
			if r.IntN(5) == 0 {
				payloads.AppendNulls(1)
			} else {
				payloads.AppendBytes(bytes.Repeat([]byte{byte(1 + r.IntN(255))}, r.IntN(99)))
			}
		}
		b.Columns, b.Movable = slices.Insert(b.Columns, r.IntN(len(b.Columns)+1), payloads), payloads
		bound := int(Bound(b, 0, b.Len))
		wantHeader, wantBody, _ := new(Encoder).Encode(b, make([]byte, bound))
		room := bound - len(payloads.Data)
		header, before, after, err := e.EncodeAround(b, bytes.Repeat([]byte{0xa5}, room)[:room:room])
		if err != nil || !bytes.Equal(header, wantHeader) || !bytes.Equal(slices.Concat(before, payloads.Data, after), wantBody) {
			t.Fatalf("seed %d: the messages differ, or %v", seed, err)
		}
	}
}
