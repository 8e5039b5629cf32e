package paimon

import (
	"fmt"
	"math"
	"testing"

	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

func TestBoundsAreCut(t *testing.T) {
	for _, c := range []struct {
		typ       string
		value     types.Value
		low, high types.Value
	}{
		{"STRING", "abc", "abc", "abc"},
		{"STRING", "abcd", "abc", "abd"},
		{"STRING", "é😀ßx", "é😀ß", "é😀à"},
		{"STRING", "ab\U0010ffffx", "ab\U0010ffff", "ac"},
		{"STRING", "ab\ud7ffx", "ab\ud7ff", "ac"},
		{"STRING", "\U0010ffff\U0010ffff\U0010ffffx", nil, nil},
		{"STRING", "a\xff\xffx", nil, nil},
		{"BYTES", "\x01\x7f\xff\x00", "\x01\x7f\xff", "\x01\x80"},
		{"BYTES", "\xff\xff\xff", "\xff\xff\xff", "\xff\xff\xff"},
		{"BYTES", "\xff\xff\xff\x00", nil, nil},
		{"BLOB", "x", nil, nil},
		{"DOUBLE", 0.0, math.Copysign(0, -1), 0.0},
		{"TIMESTAMP(9)", int64(5001), int64(5001), int64(5001)},
		{"TIMESTAMP(9)", int64(5000), int64(5000), int64(5999)},
	} {
		fields := columns("c " + c.typ)
		got, err := NewStats(fields, []ColumnStats{{Min: c.value, Max: c.value}}, 3).Decode(fields, 1)
		check(t, err)
		equal(t, fmt.Sprintf("%q", c.value), fmt.Sprintf("%#v %#v", got[0].Min, got[0].Max), fmt.Sprintf("%#v %#v", c.low, c.high))
	}
}

func TestStatsSayOnlyWhatIsKnown(t *testing.T) {
	fields := columns("none INT; some INT; all INT; unknown INT")
	stats := NewStats(fields, []ColumnStats{{int64(1), int64(2), 0}, {Nulls: 1}, {Nulls: 5}, {Nulls: -1}}, 16)
	decode := func(s Stats, fields []types.Field, rows int64) []predicate.Stats {
		got, err := s.Decode(fields, rows)
		check(t, err)
		return got
	}
	first := predicate.Stats{Min: int64(1), Max: int64(2), NoNulls: true}
	equal(t, "five rows", decode(stats, fields, 5), []predicate.Stats{first, {}, {AllNull: true}, {}})
	equal(t, "rows unknown", decode(stats, fields, -1), []predicate.Stats{first, {}, {}, {}})
	equal(t, "other columns", decode(stats, fields[:2], 5), make([]predicate.Stats, 2))
	equal(t, "absent", decode(Stats{}, fields, 5), make([]predicate.Stats, 4))

	far := NewStats(columns("t TIMESTAMP(6)"), []ColumnStats{{int64(1), int64(math.MaxInt64), -1}}, 16)
	equal(t, "beyond 64 bits", decode(far, columns("t TIMESTAMP(9)"), 1), []predicate.Stats{{Min: int64(1000)}})
}
