package paimon

import (
	"cmp"
	"fmt"
	"math"
	"slices"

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
// written with. rows is the number of rows that s describes, negative if unknown.
func (s Stats) Decode(fields []types.Field, rows int64) (out []predicate.Stats, err error) {
	out = make([]predicate.Stats, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		out[i], err = s.Column(i, len(fields), fields[i], rows)
	}
	return out, err
}

// Column is Decode for field i of count. Statistics of some other number of columns
// say nothing.
func (s Stats) Column(i, count int, f types.Field, rows int64) (predicate.Stats, error) {
	var out predicate.Stats
	if len(s.Min) == 0 || len(s.Max) == 0 {
		return out, nil
	}
	lows, lowErr := parseRow(s.Min)
	highs, highErr := parseRow(s.Max)
	if err := cmp.Or(lowErr, highErr); err != nil || lows.fields != count || highs.fields != count {
		return out, err
	}
	out.Min, lowErr = lows.bound(i, f)
	out.Max, highErr = highs.bound(i, f)
	out.Max = UpperBound(f.Type, out.Max)
	// Writers count the nulls of a nested column by its leaves, or not at all.
	if len(s.NullCounts) == count && s.NullCounts[i] != nil && fitsInRow(f.Type) {
		out.NoNulls, out.AllNull = *s.NullCounts[i] == 0, rows > 0 && *s.NullCounts[i] == rows
	}
	return out, cmp.Or(lowErr, highErr)
}

// UpperBound returns a value that a recorded maximum does not understate: pypaimon
// rounds nanosecond timestamps down to microseconds.
func UpperBound(t *types.Type, recorded types.Value) types.Value {
	if high, ok := recorded.(int64); ok && t.IsTimestamp() && t.Precision > 6 && high%1000 == 0 {
		return min(high, math.MaxInt64-999) + 999
	}
	return recorded
}

// bound treats a value beyond flightd's range as unknown.
func (r binaryRow) bound(i int, f types.Field) (types.Value, error) {
	value, err := r.value(i, f.Type)
	if err != nil && fault.KindOf(err) != fault.Unsupported {
		return nil, fmt.Errorf("statistics of column %q: %w", f.Name, err)
	}
	return value, nil
}

// RecordedColumn is what a manifest says of a column, as it was written.
type RecordedColumn struct {
	Type     *types.Type
	Min, Max types.Value
	Nulls    *int64
}

// RecordedStats returns the statistics of each column that a file of the given
// schema holds, by field id.
func (f *DataFile) RecordedStats(schema *Schema) (map[int]RecordedColumn, error) {
	held, described := f.WriteColumns, f.ValueStatsColumns
	if held == nil {
		held = types.Names(schema.Fields)
	}
	if described == nil {
		described = held
	}
	columns := map[int]RecordedColumn{}
	for _, name := range held {
		at := schema.indexOf(name)
		if at < 0 { // a hidden column
			continue
		}
		field := schema.Fields[at]
		column, err := f.ValueStats.recorded(slices.Index(described, name), field)
		if err != nil {
			return nil, err
		}
		columns[field.ID] = column
	}
	return columns, nil
}

func (s Stats) recorded(i int, f types.Field) (RecordedColumn, error) {
	out := RecordedColumn{Type: f.Type}
	if i < 0 || len(s.Min) == 0 || len(s.Max) == 0 {
		return out, nil
	}
	if i < len(s.NullCounts) {
		out.Nulls = s.NullCounts[i]
	}
	lows, lowErr := parseRow(s.Min)
	highs, highErr := parseRow(s.Max)
	if cmp.Or(lowErr, highErr) == nil && i < min(lows.fields, highs.fields) {
		out.Min, lowErr = lows.bound(i, f)
		out.Max, highErr = highs.bound(i, f)
	}
	return out, cmp.Or(lowErr, highErr)
}
