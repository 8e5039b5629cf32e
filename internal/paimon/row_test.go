package paimon

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// javaValues is what Java Paimon 2.1 makes of a single value: its row after the
// count and the header, its partition's name with partition.legacy-name true
// and false, and its Hive bucket of 1000 (-1 where flightd has none). The last
// name is Python's str of the value, where it can hold it.
var javaValues = []struct {
	typ                   string
	value                 types.Value
	row                   string
	hive                  int32
	legacy, plain, python string
}{
	{"BOOLEAN", true, "0100000000000000", 1, "true", "true", "True"},
	{"TINYINT", int64(-3), "fd00000000000000", 645, "-3", "-3", "-3"},
	{"BIGINT", int64(-5000000000), "000efad5feffffff", 702, "-5000000000", "-5000000000", "-5000000000"},
	{"DOUBLE", 1.0, "000000000000f03f", 248, "1.0", "1.0", "1.0"},
	{"DOUBLE", 1.5e-4, "613255302aa9233f", 243, "1.5E-4", "1.5E-4", "0.00015"},
	{"DOUBLE", 0.001, "fca9f1d24d62503f", 985, "0.001", "0.001", "0.001"},
	{"DOUBLE", 9999999.5, "000000f0cf126341", 463, "9999999.5", "9999999.5", "9999999.5"},
	{"DOUBLE", 1e7, "00000000d0126341", 920, "1.0E7", "1.0E7", "10000000.0"},
	{"DOUBLE", math.Copysign(0, -1), "0000000000000080", 0, "-0.0", "-0.0", "-0.0"},
	{"DOUBLE", math.Float64frombits(0x7ff8 << 48), "000000000000f87f", 360, "NaN", "NaN", "nan"},
	{"DOUBLE", math.Inf(-1), "000000000000f0ff", 72, "-Infinity", "-Infinity", "-inf"},
	{"FLOAT", float64(float32(1.1)), "cdcc8c3f00000000", 77, "1.1", "1.1", "1.100000023841858"},
	{"DECIMAL(5, 2)", int64(150), "9600000000000000", -1, "1.50", "1.50", "1.50"},
	{"DECIMAL(30, 10)", decimal128.FromI64(-128), "0100000010000000" + "80000000000000000000000000000000", -1,
		"-0.0000000128", "-0.0000000128", "-1.28E-8"},
	{"DECIMAL(30, 10)", nil, "0000000010000000" + "00000000000000000000000000000000", -1, unnamed, unnamed, unnamed},
	{"TIMESTAMP(6)", nil, "0000000010000000" + "0000000000000000", -1, unnamed, unnamed, unnamed},
	{"DATE", int64(19724), "0c4d000000000000", 724, "19724", "2024-01-02", "2024-01-02"},
	{"DATE", int64(-719162), "c606f5ff00000000", 486, "-719162", "0001-01-01", "0001-01-01"},
	{"TIME(0)", int64(11040000), "0075a80000000000", 0, "11040000", "03%3A04%3A00", "03:04:00"},
	{"TIME(3)", int64(11040000), "0075a80000000000", 0, "11040000", "03%3A04%3A00.0", "03:04:00"},
	{"TIME(6)", int64(11045120), "0089a80000000000", 120, "11045120", "03%3A04%3A05.12", "03:04:05.120000"},
	{"TIME(2)", int64(11045101), "ed88a80000000000", 101, "11045101", "03%3A04%3A05.10", "03:04:05.101000"},
	{"TIMESTAMP(0)", int64(1704164640000), "00c520c88c010000", -1,
		"2024-01-02T03%3A04", "2024-01-02 03%3A04%3A00", "2024-01-02 03:04:00"},
	{"TIMESTAMP(3)", int64(1704164640100), "64c520c88c010000", -1,
		"2024-01-02T03%3A04%3A00.100", "2024-01-02 03%3A04%3A00.100", "2024-01-02 03:04:00.100000"},
	{"TIMESTAMP(6)", int64(1704164640000000), "0000000010000000" + "00c520c88c010000", -1,
		"2024-01-02T03%3A04", "2024-01-02 03%3A04%3A00.000000", "2024-01-02 03:04:00"},
	{"TIMESTAMP(9)", int64(-100), "dc410f0010000000" + "ffffffffffffffff", -1,
		"1969-12-31T23%3A59%3A59.999999900", "1969-12-31 23%3A59%3A59.999999900", ""},
	{"TIMESTAMP_LTZ(6)", int64(1704164645000120), "c0d4010010000000" + "88d820c88c010000", -1,
		"2024-01-02T03%3A04%3A05.000120", "2024-01-02 03%3A04%3A05.000120", "2024-01-02 03:04:05.000120+00:00"},
	{"STRING", "a:b/c=%#?", "0900000010000000" + "613a622f633d25233f00000000000000", 1,
		"a%3Ab%2Fc%3D%25%23%3F", "a%3Ab%2Fc%3D%25%23%3F", "a:b/c=%#?"},
	{"STRING", "x y+é", "7820792bc3a90086", 200, "x y+é", "x y+é", "x y+é"},
	{"STRING", "\u00a0", "c2a0000000000082", 630, "\u00a0", "\u00a0", unnamed},
	{"STRING", " \t", "2009000000000082", 1, unnamed, unnamed, unnamed},
	{"STRING", "", "0000000000000080", 0, unnamed, unnamed, unnamed},
	{"STRING", "..", "2e2e000000000082", 472, "..", "..", ".."},
}

const unnamed = "__DEFAULT_PARTITION__"

func TestRowsMatchJava(t *testing.T) {
	for _, c := range javaValues {
		fields, header := columns("p "+c.typ), "0000000000000000"
		if c.value == nil {
			header = "0001000000000000"
		}
		row := EncodeRow(fields, []types.Value{c.value})
		equal(t, c.typ, hex.EncodeToString(row), "00000001"+header+c.row)
		values, err := DecodeRow(row, fields)
		check(t, err)
		equal(t, c.typ, fmt.Sprintf("%#v", values[0]), fmt.Sprintf("%#v", c.value))
	}
	equal(t, "empty row", EncodeRow(nil, nil), make([]byte, 12))
}

func bucketOf(b *Bucketer, fields []types.Field, buckets int32, values ...types.Value) int32 {
	batch := vector.NewBatch(fields)
	batch.AppendValues(values...)
	out := make([]int32, 1)
	b.Assign(batch.Columns, buckets, out)
	return out[0]
}

func TestDefaultBuckets(t *testing.T) {
	for _, c := range []struct {
		columns         string
		values          []types.Value
		hash, of4, of10 int32
	}{
		{"a INT", []types.Value{int64(1)}, 1465514398, 2, 8},
		{"a INT", []types.Value{int64(-1)}, 1133687267, 3, 7},
		{"a BIGINT", []types.Value{int64(-1)}, -821098432, 0, 2},
		{"a STRING", []types.Value{"abc"}, -101922419, 3, 9},
		{"a INT", []types.Value{nil}, -1748325344, 0, 4},
		{"a INT; b STRING", []types.Value{int64(7), "hello world"}, 1628449581, 1, 1},
	} {
		fields := columns(c.columns)
		b := bucketerOf(fields, "default")
		for buckets, want := range map[int32]int32{1: 0, 4: c.of4, 10: c.of10, math.MaxInt32: max(c.hash, -c.hash)} {
			equal(t, fmt.Sprint(c.values, " in ", buckets), bucketOf(b, fields, buckets, c.values...), want)
		}
	}
}

func TestOtherBucketFunctions(t *testing.T) {
	for _, c := range javaValues {
		fields := columns("p " + c.typ)
		got := int32(-1)
		if b := bucketerOf(fields, "hive"); b != nil {
			got = bucketOf(b, fields, 1000, c.value)
		}
		equal(t, fmt.Sprint("hive of ", c.value), got, c.hive)
	}
	fields := columns("a INT; b STRING; c BIGINT")
	equal(t, "hive of three", bucketOf(bucketerOf(fields, "hive"), fields, 1000, int64(-7), nil, int64(1<<40)), int32(177))
	equal(t, "mod", bucketOf(bucketerOf(fields[:1], "MOD"), fields[:1], 5, int64(-7)), int32(3))
	if bucketerOf(fields, "mod") != nil || bucketerOf(fields, "future") != nil || bucketerOf(nil, "default") != nil {
		t.Error("got a bucketer that cannot work")
	}
}

func TestBucketsOfBatchesEqualThoseOfRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fields := columns("a INT; b STRING; c STRING")
	batch := vector.NewBatch(fields)
	for range 1000 {
		batch.AppendValues(int64(random.Int32()), strings.Repeat("x", random.IntN(20)), "")
	}
	coded := batch.Columns[2]
	coded.Reset()
	coded.Dict = vector.Of(types.StringType, "short", "longer than a slot")
	for i := range vector.Extend[int32](coded, batch.Len) {
		vector.Values[int32](coded)[i] = random.Int32N(2)
	}
	for _, v := range batch.Columns { // the slots of NULLs keep their values
		for range v.Len {
			v.Valid = append(v.Valid, random.IntN(5) > 0)
		}
	}
	batch = batch.Slice(3, batch.Len)
	for _, function := range []string{"default", "hive"} {
		b, out := bucketerOf(fields, function), make([]int32, batch.Len)
		equal(t, "allocations", testing.AllocsPerRun(3, func() { b.Assign(batch.Columns, 977, out) }), 0.0)
		for i, bucket := range out {
			equal(t, fmt.Sprint(function, batch.Row(i)), bucket, bucketOf(b, fields, 977, batch.Row(i)...))
		}
	}
}

func TestHeaderGrowsAt57Fields(t *testing.T) {
	for n, header := range map[int]int{56: 8, 57: 16} {
		fields, values := make([]types.Field, n), make([]types.Value, n)
		for i := range fields {
			fields[i].Type, values[i] = types.IntType, int64(i)
		}
		values[n-1] = nil
		row := EncodeRow(fields, values)
		equal(t, "size", len(row), 4+header+8*n)
		got, err := DecodeRow(row, fields)
		check(t, err)
		equal(t, "values", got, values)
	}
}

func TestDamagedRowsDoNotPanic(t *testing.T) {
	fields := columns("a STRING; b DECIMAL(30, 2); c TIMESTAMP(9); d STRING")
	row := EncodeRow(fields, []types.Value{"tiny", decimal128.FromI64(5), int64(1), "exactly sixteen!"})
	for n := range row {
		if _, err := DecodeRow(row[:n], fields); err == nil {
			t.Errorf("decoded the first %d bytes", n)
		}
	}
	for bit := range 8 * len(row) {
		row[bit/8] ^= 1 << (bit % 8)
		if values, err := DecodeRow(row, fields); err == nil && len(values) != len(fields) {
			t.Errorf("bit %d: %v", bit, values)
		}
		row[bit/8] ^= 1 << (bit % 8)
	}
}
