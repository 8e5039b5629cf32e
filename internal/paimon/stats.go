package paimon

import (
	"fmt"
	"math"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// The lengths to which Java cuts the bounds of text and bytes by default.
const (
	ValueStatsLength = 16
	KeyStatsLength   = 128
)

// Stats holds the bounds and null counts of some columns, as manifests store
// them. A NULL bound or a nil count is unknown.
type Stats struct {
	Min        []byte   `avro:"_MIN_VALUES"` // a serialised row
	Max        []byte   `avro:"_MAX_VALUES"`
	NullCounts []*int64 `avro:"_NULL_COUNTS"`
}

// ColumnStats is what a writer knows of one column. A nil bound or a negative
// count is unknown.
type ColumnStats struct {
	Min, Max types.Value
	Nulls    int64
}

func (c *ColumnStats) add(value types.Value) {
	if value == nil {
		c.Nulls++
		return
	}
	if c.Min == nil || types.Compare(value, c.Min) < 0 {
		c.Min = value
	}
	if c.Max == nil || types.Compare(value, c.Max) > 0 {
		c.Max = value
	}
}

// NewStats encodes the statistics of fields, cutting the bounds of text to
// truncateAt characters and those of bytes to as many bytes.
func NewStats(fields []types.Field, columns []ColumnStats, truncateAt int) Stats {
	lows, highs := make([]types.Value, len(fields)), make([]types.Value, len(fields))
	nulls := make([]*int64, len(fields))
	for i, f := range fields {
		if columns[i].Nulls >= 0 {
			nulls[i] = new(columns[i].Nulls)
		}
		lows[i], highs[i] = storedBounds(f.Type, columns[i].Min, columns[i].Max, truncateAt)
	}
	return Stats{EncodeRow(fields, lows), EncodeRow(fields, highs), nulls}
}

func storedBounds(t *types.Type, low, high types.Value, truncateAt int) (types.Value, types.Value) {
	if low == nil || high == nil || !fitsInRow(t) {
		return nil, nil
	}
	return types.StoredBounds(t, low, high, truncateAt)
}

// Decode returns what s says of each field, typed by the schema that s was
// written with. rows is the number of rows that s describes, negative if
// unknown. Statistics of some other number of columns say nothing.
func (s Stats) Decode(fields []types.Field, rows int64) ([]predicate.Stats, error) {
	out := make([]predicate.Stats, len(fields))
	if len(s.Min) == 0 || len(s.Max) == 0 {
		return out, nil
	}
	lows, err := parseRow(s.Min)
	if err != nil {
		return nil, err
	}
	highs, err := parseRow(s.Max)
	if err != nil {
		return nil, err
	}
	if lows.fields != len(fields) || highs.fields != len(fields) {
		return out, nil
	}
	for i, f := range fields {
		if out[i].Min, err = lows.bound(i, f); err != nil {
			return nil, err
		}
		if out[i].Max, err = highs.bound(i, f); err != nil {
			return nil, err
		}
		// pypaimon rounds the bounds of nanosecond timestamps down to microseconds.
		if high, ok := out[i].Max.(int64); ok && f.Type.IsTimestamp() && f.Type.Precision > 6 && high%1000 == 0 {
			out[i].Max = min(high, math.MaxInt64-999) + 999
		}
		// Writers count the nulls of a nested column by its leaves, or not at all.
		if len(s.NullCounts) == len(fields) && s.NullCounts[i] != nil && fitsInRow(f.Type) {
			out[i].NoNulls, out[i].AllNull = *s.NullCounts[i] == 0, rows > 0 && *s.NullCounts[i] == rows
		}
	}
	return out, nil
}

// bound treats a value beyond flightd's range as unknown.
func (r binaryRow) bound(i int, f types.Field) (types.Value, error) {
	value, err := r.value(i, f.Type)
	if err != nil && fault.KindOf(err) != fault.Unsupported {
		return nil, fmt.Errorf("statistics of column %q: %w", f.Name, err)
	}
	return value, nil
}
