package aggregate

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// A rule says which of two versions a chooser keeps.
type rule uint8

const (
	last rule = iota
	primaryKey
	lastNonNull
	first
	firstNonNull
	least
	greatest
)

// noRow stands for a NULL that no version holds.
const noRow = -1

// A chooser is a function whose result is one of its inputs: its accumulator is a row number.
type chooser struct {
	*column
	rule   rule
	chosen []int32
}

func choosing(r rule) func(*column) (Function, error) {
	return func(c *column) (Function, error) { return &chooser{column: c, rule: r}, nil }
}

func (c *chooser) Fold(dst *vector.Vector, v Versions) error {
	chosen := vector.Resize(&c.chosen, len(v.Ends))
	at := int32(0)
	for k, end := range v.Ends {
		kept, started := int32(noRow), false
		for ; at < end; at++ {
			switch step, row := v.Steps[at], v.Rows[at]; {
			case step == Add || step == AddOlder:
				older, newer := kept, row
				if step == AddOlder {
					older, newer = row, kept
				}
				if kept = older; c.rule <= primaryKey || c.prefersNewer(v.Values, older, newer, &started) {
					kept = newer
				}
			case step == Skip || step == Retract && c.ignoreRetract:
			case step == Replace || c.rule == primaryKey:
				kept = row
			case c.rule > lastNonNull:
				return c.wrap(c.cannotRetract())
			case c.rule == last || !v.Values.IsNull(int(row)):
				kept = noRow
			}
		}
		if kept == noRow && end > 0 && v.Values.IsNull(int(v.Rows[end-1])) {
			kept = v.Rows[end-1] // any NULL will do, and it keeps the gather in one piece
		}
		chosen[k] = kept
	}
	gather(dst, v.Values, chosen)
	return nil
}

func isNull(values *vector.Vector, row int32) bool { return row == noRow || values.IsNull(int(row)) }

func (c *chooser) prefersNewer(values *vector.Vector, older, newer int32, started *bool) bool {
	switch {
	case c.rule != first && isNull(values, newer):
		return false
	case c.rule == first || c.rule == firstNonNull:
		isFirst := !*started
		*started = true
		return isFirst
	case c.rule == lastNonNull || isNull(values, older):
		return true
	}
	return (compareRows(values, older, newer) < 0) == (c.rule == greatest)
}

func gather(dst, values *vector.Vector, rows []int32) {
	for {
		n := slices.Index(rows, noRow)
		if n < 0 {
			dst.AppendRows(values, rows)
			return
		}
		dst.AppendRows(values, rows[:n])
		dst.AppendNulls(1)
		rows = rows[n+1:]
	}
}

func compareRows(v *vector.Vector, a, b int32) int {
	switch v.Type.Layout() {
	case types.Bools:
		return cmp.Compare(v.Data[a], v.Data[b])
	case types.Float32s:
		return compareFloats(float64(vector.As[float32](v.Data)[a]), float64(vector.As[float32](v.Data)[b]))
	case types.Float64s:
		return compareFloats(vector.As[float64](v.Data)[a], vector.As[float64](v.Data)[b])
	case types.Int128s:
		return vector.As[types.Int128](v.Data)[a].Cmp(vector.As[types.Int128](v.Data)[b])
	case types.Strings:
		return bytes.Compare(v.Bytes(int(a)), v.Bytes(int(b)))
	}
	return cmp.Compare(v.Int(int(a)), v.Int(int(b)))
}

// compareFloats is Java's order: -0.0 is below 0.0, and NaN is above all else.
func compareFloats(a, b float64) int {
	if a == 0 && b == 0 {
		return cmp.Compare(math.Copysign(1, a), math.Copysign(1, b))
	}
	return cmp.Compare(-b, -a) // cmp.Compare puts NaN first
}
