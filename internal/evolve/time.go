package evolve

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	millisPerDay  = 86_400_000
	nanosPerMilli = 1_000_000
)

// A moment is Java's Timestamp, which every temporal cast passes through.
type moment struct{ millis, nanos int64 }

func temporal(from, to *types.Type) (Func, error) {
	pairsWithTimestamp := func(t *types.Type) bool {
		return t.IsTimestamp() || t.Kind == types.Date || t.Kind == types.Time ||
			t.Kind == types.Int || t.Kind == types.BigInt
	}
	if !pairsWithTimestamp(from) || !pairsWithTimestamp(to) || !from.IsTimestamp() && !to.IsTimestamp() {
		return nil, errNoCast(from, to)
	}
	truncates := from.IsTimestamp() && to.IsTimestamp() && to.Precision < from.Precision
	return rowByRow(to, func(dst, src *vector.Vector, i int) error {
		m := momentOf(from, src.Int(i))
		if truncates {
			m = m.truncate(to.Precision)
		}
		return m.appendTo(dst)
	}), nil
}

func momentOf(t *types.Type, n int64) moment {
	switch {
	case t.Kind == types.Date:
		return moment{millis: n * millisPerDay}
	case t.Kind == types.Time:
		return moment{millis: n}
	case t.IsInteger():
		return moment{millis: n * 1000}
	}
	millis, rest := types.FloorDivMod(n, t.TicksPerSecond()/1000)
	return moment{millis, rest * (1e9 / t.TicksPerSecond())}
}

// truncate rounds down.
func (m moment) truncate(precision int) moment {
	if precision <= 3 {
		_, rest := types.FloorDivMod(m.millis, types.ShortPow10(3-precision))
		return moment{millis: m.millis - rest}
	}
	return moment{m.millis, m.nanos - m.nanos%types.ShortPow10(9-precision)}
}

func (m moment) appendTo(dst *vector.Vector) error {
	switch day, timeOfDay := types.FloorDivMod(m.millis, millisPerDay); {
	case dst.Type.Kind == types.Date:
		appendInt(dst, day)
	case dst.Type.Kind == types.Time:
		appendInt(dst, timeOfDay)
	case dst.Type.IsInteger():
		seconds, _ := types.FloorDivMod(m.millis, 1000)
		appendInt(dst, seconds)
	default:
		ticks, fits := dst.Type.Ticks(m.millis/1000, m.millis%1000*nanosPerMilli+m.nanos)
		if !fits {
			return errOutOfRange
		}
		appendInt(dst, ticks)
	}
	return nil
}
