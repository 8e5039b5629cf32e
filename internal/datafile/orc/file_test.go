package orc

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/datafiletest"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var fixtures = []string{"v1-zlib.orc", "v2-zstd-dictionary.orc", "v2-plain.orc"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func input(data []byte, c *cache.Cache) datafile.Input {
	return datafile.Input{ReaderAt: bytes.NewReader(data), Size: int64(len(data)), Cache: c, Path: "f"}
}

func fixture(name string) []byte { return must(os.ReadFile("testdata/" + name)) }

func openFixture(name string) *File { return must(Open(input(fixture(name), nil), Options{})) }

// fixtureRows returns the first n rows that testdata/generate.py wrote, from its Parquet file.
func fixtureRows(fields []types.Field, n int64) *vector.Batch {
	return must(datafiletest.ReadAll(must(parquet.Open(input(fixture("rows.parquet"), nil))), fields, int(n)))
}

func fieldNamed(f *File, name string) types.Field {
	return f.Fields()[slices.Index(types.Names(f.Fields()), name)]
}

func TestReadWhatPyarrowWrote(t *testing.T) {
	for _, name := range fixtures {
		t.Run(name, func(t *testing.T) {
			r, shared := rand.New(rand.NewPCG(1, 0)), cache.New(64<<20)
			for range 3 { // unseen, then filling the cache, then from it
				f := must(Open(input(fixture(name), shared), Options{}))
				datafiletest.Check(t, r, f, f.Fields(), fixtureRows(f.Fields(), f.Rows()))
			}
		})
	}
}

func TestReadAsOtherTypes(t *testing.T) {
	f := openFixture(fixtures[0])
	fields := []types.Field{
		{Name: "c_tinyint", Type: types.IntType},
		{Name: "c_int", Type: types.BigIntType},
		{Name: "c_float", Type: types.DoubleType},
		{Name: "c_decimal5", Type: types.DecimalOf(30, 2)},
		{Name: "c_millis", Type: types.TimestampOf(3)},
		{Name: "c_nanos", Type: types.TimestampOf(6)},
		{Name: "c_row", Type: types.RowOf(types.Field{Name: "new", Type: types.IntType}, types.Field{Name: "a", Type: types.DateType})},
	}
	datafiletest.Check(t, rand.New(rand.NewPCG(2, 0)), f, fields, fixtureRows(fields, f.Rows()))

	if _, err := f.Column(types.Field{Name: "c_bigint", Type: types.IntType}); fault.KindOf(err) != fault.Unsupported {
		t.Errorf("narrowing gave %v, want a refusal", err)
	}
}

func TestDictionariesAreKept(t *testing.T) {
	f := openFixture("v2-zstd-dictionary.orc")
	column := must(f.Column(fieldNamed(f, "c_string")))
	defer column.Close()
	first := must(column.Read(0, 10, nil)).Dict
	if second := must(column.Read(10, 10, []int32{3})).Dict; first == nil || second != first {
		t.Errorf("got the dictionaries %p and %p", first, second)
	}
}

func TestRowSizeIsNearTheTruth(t *testing.T) {
	f := openFixture("v1-zlib.orc") // without dictionaries, NULLs take no bytes
	for _, name := range []string{"id", "c_string", "c_bytes", "c_arrays"} {
		field := fieldNamed(f, name)
		column := must(f.Column(field))
		want := must(column.Read(0, int(f.Rows()), nil)).Size(0, int(f.Rows())) / f.Rows()
		if got := column.RowSize(); got < want*2/3 || got > want*3/2 {
			t.Errorf("%s: estimated %d bytes, want about %d", name, got, want)
		}
		column.Close()
	}
}

func TestSelectPrunesStripesAndRowGroups(t *testing.T) {
	f := openFixture("v2-zstd-dictionary.orc")
	test := predicate.Leaf(predicate.In, fieldNamed(f, "id"), int64(850), int64(1199))
	if got, want := fmt.Sprint(must(f.Select(test))), "[[] [{800 900} {1100 1200}]]"; got != want {
		t.Errorf("selected %s, want %s", got, want)
	}
	f.writerVersion = 0
	if got, want := fmt.Sprint(must(f.Select(test))), "[[{0 800}] [{800 1200}]]"; got != want {
		t.Errorf("with the first writer's statistics, selected %s, want %s", got, want)
	}
}

func TestJumpInAnUncompressedFile(t *testing.T) {
	f := openFixture("v2-plain.orc")
	for _, field := range f.Fields() {
		want := fixtureRows([]types.Field{field}, 30).Columns[0].Slice(20, 30)
		c := must(f.Column(field)).(*column)
		if err := c.seek(0); err != nil {
			t.Fatal(err)
		}
		if err := c.jump(2, 20); err != nil || c.row != 20 {
			t.Fatalf("%s: at row %d: %v", field.Name, c.row, err)
		}
		got := must(c.Read(20, 10, nil))
		for i := range 10 {
			if got, want := fmt.Sprint(got.Value(i)), fmt.Sprint(want.Value(i)); got != want {
				t.Errorf("%s, row %d: read %s, want %s", field.Name, 20+i, got, want)
			}
		}
		c.Close()
	}
}

func TestReadingALaterRowGroupDoesNotDecodeTheFirst(t *testing.T) {
	data, f := fixture("v2-zstd-dictionary.orc"), openFixture("v2-zstd-dictionary.orc")
	id := fieldNamed(f, "id")
	// The ids take a few bytes, in a chunk that is stored plain. Spoil its first run.
	start := must(f.stripe(0)).columns[id.ID].streams[streamData].offset + chunkHeaderSize
	data[start] = 0x7f
	f = must(Open(input(data, nil), Options{}))
	if _, err := datafiletest.ReadAll(f, []types.Field{id}, 1); err == nil {
		t.Fatal("the damage is not noticed")
	}
	column := must(f.Column(id))
	defer column.Close()
	if got := must(column.Read(750, 1, nil)).Int(0); got != 750 {
		t.Errorf("read %d, want 750", got)
	}
}

// readEverything uses a file in every way, and returns the first error.
func readEverything(data []byte, fields []types.Field, rows int) error {
	f, err := Open(input(data, nil), Options{})
	if err != nil {
		return err
	}
	for _, field := range fields {
		if _, err := f.Select(predicate.Leaf(predicate.IsNull, field)); err != nil {
			return err
		}
		column, err := f.Column(field)
		if err != nil {
			continue // a damaged name or type
		}
		_, err = column.Read(int64(rows/2), rows/2, []int32{1, 2, int32(rows/2 - 1)})
		if column.Close(); err != nil {
			return err
		}
		if _, err := datafiletest.ReadAll(f, []types.Field{field}, rows); err != nil {
			return err
		}
	}
	return nil
}

func TestDamageIsAnErrorNotAPanic(t *testing.T) {
	r, failures := rand.New(rand.NewPCG(3, 0)), 0
	const tries = 400
	for i := range tries {
		name := "v2-plain.orc" // where damage reaches the decoders
		if i%10 < 2 {
			name = fixtures[i%10]
		}
		data, f := fixture(name), openFixture(name)
		for range 1 + r.IntN(3) {
			data[r.IntN(len(data))] ^= byte(1 + r.IntN(255))
		}
		err := readEverything(data, f.Fields(), int(f.Rows()))
		if kind := fault.KindOf(err); err != nil && kind != fault.Corrupt && kind != fault.Unsupported {
			t.Errorf("try %d: %v", i, err)
		}
		failures += types.Bit(err != nil)
	}
	if failures < tries/4 {
		t.Errorf("only %d of %d damaged files were noticed", failures, tries)
	}
}

func TestACutFileIsDamaged(t *testing.T) {
	data := fixture(fixtures[1])
	for size := range len(data) {
		if _, err := Open(input(data[:size], nil), Options{}); err == nil {
			t.Fatalf("opened the first %d bytes", size)
		}
	}
}
