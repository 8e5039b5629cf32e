package orc

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/codec"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func unhex(text string) []byte { return must(hex.DecodeString(strings.ReplaceAll(text, " ", ""))) }

// chunked returns a column whose streams, by kind, are cut into chunks of a size.
func chunked(size int, streams map[int][]byte) (*session, *stripeColumn) {
	var data []byte
	c := new(stripeColumn)
	for kind, stream := range streams {
		start := len(data)
		for chunk := range slices.Chunk(stream, size) {
			data = append(append(data, byte(len(chunk)<<1), byte(len(chunk)>>7), 0), chunk...)
		}
		c.streams[kind] = span{int64(start), int64(len(data) - start)}
	}
	f := &File{footer: &footer{decoder: codec.None, chunkSize: size, isJava: true}, in: input(data, nil)}
	return &session{file: f}, c
}

// literals encodes signed or unsigned integers in version 1, each as a run of its own.
func literals(isSigned bool, values ...int64) (data []byte) {
	for _, value := range values {
		if data = append(data, 0xff); isSigned {
			data = binary.AppendVarint(data, value)
		} else {
			data = binary.AppendUvarint(data, uint64(value))
		}
	}
	return data
}

func steps(n int, first, step int64) (values []int64) {
	for i := range int64(n) {
		values = append(values, first+i*step)
	}
	return values
}

func TestIntegerExamplesOfTheSpecification(t *testing.T) {
	for _, example := range []struct {
		isV2    bool
		encoded string
		want    []int64
	}{
		{false, "61 00 07", steps(100, 7, 0)},
		{false, "61 ff 64", steps(100, 100, -1)},
		{false, "fb 02 03 06 07 0b", []int64{2, 3, 6, 7, 11}},
		{true, "0a 27 10", steps(5, 10000, 0)},
		{true, "5e 03 5c a1 ab 1e de ad be ef", []int64{23713, 43806, 57005, 48879}},
		{
			true, "8e 13 2b 21 07 d0 1e 00 14 70 28 32 3c 46 50 5a 64 6e 78 82 8c 96 a0 aa b4 be fc e8",
			append([]int64{2030, 2000, 2020, 1000000}, steps(16, 2040, 10)...),
		},
		{true, "c6 09 02 02 22 42 42 46", []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
	} {
		for _, size := range []int{1, 3, 1000} {
			s, c := chunked(size, map[int][]byte{streamData: unhex(example.encoded)})
			c.isV2 = example.isV2
			r := s.newInts(false)
			r.open(c, streamData)
			if got := r.next(len(example.want)); s.err != nil || !slices.Equal(got, example.want) {
				t.Errorf("%s in chunks of %d: read %v, %v", example.encoded, size, got, s.err)
			}
			if r.next(1); fault.KindOf(s.err) != fault.Corrupt {
				t.Errorf("%s: reading past the end gave %v", example.encoded, s.err)
			}
		}
	}
}

func TestByteExamplesOfTheSpecification(t *testing.T) {
	s, c := chunked(1, map[int][]byte{streamData: unhex("61 00 fe 44 45 ff 80")})
	r := s.newBits()
	r.open(c.streams[streamData])
	bytes, bits := make([]byte, 102), make([]bool, 8)
	r.bytes.read(bytes)
	r.read(bits)
	if s.err != nil || !slices.Equal(bytes, append(make([]byte, 100), 0x44, 0x45)) || !bits[0] || countTrue(bits) != 1 {
		t.Errorf("read %v and %v, %v", bytes, bits, s.err)
	}
}

func TestUnpackEveryWidth(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 0))
	for _, width := range widths {
		want, packed := make([]int64, 8*r.IntN(20)+r.IntN(8)+1), new(big.Int)
		for i := range want {
			value := r.Uint64() >> (64 - width)
			want[i] = int64(value)
			packed.Lsh(packed, uint(width)).Or(packed, new(big.Int).SetUint64(value))
		}
		size := (len(want)*width + 7) / 8
		data := packed.Lsh(packed, uint(8*size-len(want)*width)).FillBytes(make([]byte, size))
		s, c := chunked(100, map[int][]byte{streamData: data})
		ints, got := s.newInts(false), make([]int64, len(want))
		ints.open(c, streamData)
		if ints.unpack(got, width); !slices.Equal(got, want) {
			t.Errorf("width %d: read %v, want %v", width, got, want)
		}
	}
}

// readValues reads n values of a column without NULLs.
func readValues(s *session, c *stripeColumn, zone string, stored *node, t *types.Type, n int) (*vector.Vector, error) {
	column, out := &column{session: *s}, vector.New(t)
	r := must(column.newReader(stored, t))
	r.open(&stripe{columns: []stripeColumn{*c}, zone: zone})
	r.read(out, n, nil, nil)
	return out, column.err
}

func TestDecimalsTakeTheScaleOfTheirType(t *testing.T) {
	var data []byte
	for _, unscaled := range []int64{12, -5, 12345, -12345, 999_999_999_999_999_999} {
		data = binary.AppendVarint(data, unscaled)
	}
	want := []int64{1200, -50, 1235, -1235, 999_999_999_999_999_999}
	for _, to := range []*types.Type{types.DecimalOf(18, 2), types.DecimalOf(38, 2)} {
		s, c := chunked(1000, map[int][]byte{streamData: data, streamSecondary: literals(true, 0, 1, 3, 3, 2)})
		got := must(readValues(s, c, "", &node{kind: kindDecimal, precision: 18, scale: 2}, to, len(want)))
		for i, n := range want {
			if value := got.Value(i); value != n && value != decimal128.FromI64(n) {
				t.Errorf("%s: read %v, want %d", to, value, n)
			}
		}
	}
}

func TestDecimal64(t *testing.T) {
	s, c := chunked(1000, map[int][]byte{streamData: unhex("0a 27 0f")})
	s.file.hasDecimal64 = true
	got := must(readValues(s, c, "", &node{kind: kindDecimal, precision: 9, scale: 2}, types.DecimalOf(9, 2), 5))
	if values := vector.Values[int64](got); !slices.Equal(values, steps(5, -5000, 0)) {
		t.Errorf("read %v", values)
	}
}

func TestCharLosesItsPadding(t *testing.T) {
	s, c := chunked(2, map[int][]byte{streamData: []byte("a      babc"), streamLength: literals(false, 3, 3, 2, 3)})
	got := must(readValues(s, c, "", &node{kind: kindChar}, types.StringType, 4))
	if text := fmt.Sprintf("%q", []any{got.Value(0), got.Value(1), got.Value(2), got.Value(3)}); text != `["a" "" " b" "abc"]` {
		t.Errorf("read %s", text)
	}
}

func TestAHugeLengthAllocatesNothing(t *testing.T) {
	s, c := chunked(100, map[int][]byte{streamData: []byte("abc"), streamLength: literals(false, 1<<31-1)})
	got, err := readValues(s, c, "", &node{kind: kindString}, types.StringType, 1)
	if fault.KindOf(err) != fault.Corrupt || cap(got.Data) > 100 {
		t.Errorf("took %d bytes, and gave %v", cap(got.Data), err)
	}
}

func TestTimestampsShowTheWritersClock(t *testing.T) {
	const epoch, hour, day = 1420070400, 3600, 86400
	for _, example := range []struct {
		kind           kind
		zone           string
		isLegacy       bool
		seconds, nanos int64 // as stored
		want           string
	}{
		{kindTimestamp, "", false, 1, 0x0a, "2015-01-01T00:00:01.000001Z"},
		{kindTimestamp, "UTC", false, -epoch - 1, 5<<3 | 7, "1969-12-31T23:59:58.5Z"},
		{kindTimestamp, "UTC", false, -epoch - 1, 5 << 3, "1969-12-31T23:59:59.000000005Z"},
		{kindTimestamp, "Asia/Shanghai", false, -epoch + 1, 1<<3 | 5, "1970-01-01T00:00:00.001Z"},
		{kindTimestamp, "Asia/Shanghai", false, -42003 * day, 0, "1900-01-01T00:00:00Z"},
		{kindTimestamp, "America/New_York", false, 181 * day, 0, "2015-07-01T01:00:00Z"},
		{kindTimestamp, "GMT+05:30", false, hour, 0, "2015-01-01T01:00:00Z"},
		{kindInstant, "Asia/Shanghai", false, 0, 0, "2015-01-01T00:00:00Z"},
		{kindInstant, "Asia/Shanghai", true, 0, 0, "2015-01-01T08:00:00Z"},
	} {
		s, c := chunked(100, map[int][]byte{
			streamData: literals(true, example.seconds), streamSecondary: literals(false, example.nanos),
		})
		s.file.options.LegacyInstants = example.isLegacy
		got := must(readValues(s, c, example.zone, &node{kind: example.kind}, types.TimestampOf(9), 1))
		if text := time.Unix(0, got.Int(0)).UTC().Format(time.RFC3339Nano); text != example.want {
			t.Errorf("%+v: read %s", example, text)
		}
	}
	if _, err := loadZone("Mars/Olympus"); fault.KindOf(err) != fault.Unsupported {
		t.Errorf("an unknown zone gave %v", err)
	}
}
