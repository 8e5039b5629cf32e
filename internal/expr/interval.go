package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Interval is INTERVAL count unit, or without a unit the interval that a text spells.
func Interval(count Expr, unit string) (Expr, error) {
	if unit == "" {
		return coerce(count, types.IntervalType)
	}
	known, ok := types.FindTimeUnit(unit)
	if !ok {
		return nil, fault.Unsupportedf("the interval unit %s", strings.ToUpper(unit))
	}
	return NewCall("to_"+known.Names[1], count)
}

func intervalFunctions() (table []function) {
	for _, unit := range types.TimeUnits {
		name := "to_" + unit.Names[1]
		table = append(table, function{
			name: name, doc: name + "(number): INTERVAL (number) " + strings.ToUpper(unit.Names[0]),
			bind: taking(1, 1, counting(unit.Span)),
		})
	}
	return table
}

// counting binds a count of a unit. Only seconds and milliseconds keep a fraction.
func counting(unit types.Span) binder {
	whole := try1(func(n int64) (types.Int128, error) { return multiplySpan(unit, n) })
	fractional := try1(func(n float64) (types.Int128, error) {
		if unit.Micros != 1e6 && unit.Micros != 1e3 {
			n = math.Trunc(n)
		}
		return scaleSpan(unit, n)
	})
	return func(c *Call) (Expr, error) {
		if c.Args[0].Type().IsInteger() || isUntyped(c.Args[0]) {
			return signature(types.IntervalType, whole, types.BigIntType)(c)
		}
		return signature(types.IntervalType, fractional, types.DoubleType)(c)
	}
}

func ofSpan[R vector.Fixed](result *types.Type, f func(types.Span) R) binder {
	return signature(result, map1(func(packed types.Int128) R { return f(types.SpanOf(packed)) }), types.IntervalType)
}

func pack(months, days int64, micros types.Int128) (types.Int128, error) {
	short, fits := types.Narrow(micros)
	packed, ok := types.Span{Months: months, Days: days, Micros: short}.Pack()
	return packed, overflowIf(!fits || !ok)
}

func multiplySpan(s types.Span, n int64) (types.Int128, error) {
	if (s.Months != 0 || s.Days != 0) && n != int64(int32(n)) {
		return types.Int128{}, errOverflow
	}
	return pack(s.Months*n, s.Days*n, types.Product(s.Micros, n))
}

// scaleSpan passes the fraction of each part down to the next, as PostgreSQL does.
func scaleSpan(s types.Span, factor float64) (types.Int128, error) {
	toMillionths := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	months, monthRest := math.Modf(float64(s.Months) * factor)
	days, dayRest := math.Modf(float64(s.Days) * factor)
	moreDays, moreRest := math.Modf(toMillionths(monthRest * types.DaysPerMonth))
	seconds := toMillionths((dayRest + moreRest) * secondsPerDay)
	days += moreDays + math.Trunc(seconds/secondsPerDay)
	micros := math.RoundToEven(float64(s.Micros)*factor + math.Mod(seconds, secondsPerDay)*1e6)
	if largest := max(math.Abs(months), math.Abs(days), math.Abs(micros)); isNaN(largest) || largest >= math.MaxInt64 {
		return types.Int128{}, errOverflow
	}
	return pack(int64(months), int64(days), types.Widen(int64(micros)))
}

// commuted lets a binder of two arguments take them in either order.
func commuted(bind binder) binder {
	return firstOf(bind, func(c *Call) (Expr, error) {
		slices.Reverse(c.Args)
		return bind(c)
	})
}

// shifting binds the addition of an interval, or with the sign -1 its subtraction.
func shifting(sign int64) binder {
	signed := func(packed types.Int128) types.Span {
		s := types.SpanOf(packed)
		return types.Span{Months: sign * s.Months, Days: sign * s.Days, Micros: sign * s.Micros}
	}
	return taking(2, 2, firstOf(
		func(c *Call) (Expr, error) {
			t := timestampFor(c.Args[0])
			clock := clockOf(t)
			return signature(t, try2(func(ticks int64, by types.Int128) (int64, error) {
				return clock.ticks(clock.moment(ticks).plus(signed(by)))
			}), t, types.IntervalType)(c)
		},
		signature(timeType, map2(func(millis int32, by types.Int128) int32 {
			return int32(moment{nanos: int64(millis) * 1e6}.plus(signed(by)).nanos / 1e6)
		}), timeType, types.IntervalType),
		signature(types.IntervalType, try2(func(packed, by types.Int128) (types.Int128, error) {
			a, b := types.SpanOf(packed), signed(by)
			return pack(a.Months+b.Months, a.Days+b.Days, types.Widen(a.Micros).Add(types.Widen(b.Micros)))
		}), types.IntervalType, types.IntervalType),
	))
}

var bindDateAndTime = signature(timestampType, try2(func(days, millis int32) (int64, error) {
	return clockOf(timestampType).ticks(moment{int64(days), int64(millis) * 1e6})
}), types.DateType, timeType)

// bindTimestampDifference gives days and a rest of less than one.
func bindTimestampDifference(c *Call) (Expr, error) {
	t := timestampFor(c.Args...)
	perMicro := types.Widen(t.TicksPerSecond() / 1e6)
	return signature(types.IntervalType, try2(func(a, b int64) (types.Int128, error) {
		micros, _ := types.Divide(types.Widen(a).Sub(types.Widen(b)), perMicro)
		days, rest := types.Divide(micros, types.Widen(types.MicrosPerDay))
		return pack(0, int64(days.LowBits()), rest)
	}), t, t)(c)
}

var bindNegatedInterval = signature(types.IntervalType, try1(func(packed types.Int128) (types.Int128, error) {
	return multiplySpan(types.SpanOf(packed), -1)
}), types.IntervalType)

func bindIntervalProduct(c *Call) (Expr, error) {
	if len(c.Args) == 2 && c.Args[1].Type().IsInteger() {
		return signature(types.IntervalType, try2(func(packed types.Int128, n int64) (types.Int128, error) {
			return multiplySpan(types.SpanOf(packed), n)
		}), types.IntervalType, types.BigIntType)(c)
	}
	return signature(types.IntervalType, try2(func(packed types.Int128, factor float64) (types.Int128, error) {
		return scaleSpan(types.SpanOf(packed), factor)
	}), types.IntervalType, types.DoubleType)(c)
}

var bindIntervalQuotient = signature(types.IntervalType, try2(func(packed types.Int128, by float64) (types.Int128, error) {
	if by == 0 {
		return packed, errDivisionByZero
	}
	return scaleSpan(types.SpanOf(packed), 1/by)
}), types.IntervalType, types.DoubleType)
