package expr

import (
	"math"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var timeFunctions = []function{
	{
		name: "date_part", aliases: []string{"datepart"}, bind: taking(2, 2, bindDatePart),
		doc: "date_part('year', value) or EXTRACT(YEAR FROM value): any of the date parts, in UTC",
	},
	{
		name: "date_trunc", aliases: []string{"datetrunc"}, bind: taking(2, 2, bindDateTrunc),
		doc: "date_trunc('month', date or timestamp): the timestamp at which that unit began; a week begins on Monday",
	},
	{
		name: "time_bucket", bind: taking(2, 3, bindTimeBucket),
		doc: "time_bucket(interval, date or timestamp[, origin]): the start of its bucket, counted from the origin, " +
			"or else from Monday 2000-01-03, or for months from 2000-01-01",
	},
	{
		name: "date_diff", aliases: []string{"datediff"},
		doc: "date_diff('day', start, end): the unit's boundaries between them; date_diff(end, start): the days",
		bind: firstOf(taking(3, 3, measuring(boundariesBetween)), taking(2, 2, func(c *Call) (Expr, error) {
			return NewCall("date_diff", Text("day"), c.Args[1], c.Args[0])
		})),
	},
	{
		name: "timestampdiff", doc: "timestampdiff('day', start, end): the whole units between them",
		bind: taking(3, 3, measuring(wholeUnitsBetween)),
	},
	{
		name: "date_sub", aliases: []string{"datesub"},
		doc:  "date_sub('day', start, end): as timestampdiff; date_sub(date, days or interval): subtracts them",
		bind: firstOf(taking(3, 3, measuring(wholeUnitsBetween)), taking(2, 2, calling("-"))),
	},
	{
		name: "date_add", aliases: []string{"dateadd", "timestampadd"},
		doc:  "date_add(date, days or interval) or date_add('day', count, timestamp): adds them",
		bind: firstOf(taking(2, 2, calling("+")), taking(3, 3, bindAddUnits)),
	},
	{
		name: "add_months", doc: "add_months(date, count): the date so many months later",
		bind: signature(types.DateType, try2(func(date int32, months int64) (int32, error) {
			months = min(max(months, math.MinInt32), math.MaxInt32) // which is past every date
			return addDays(0, moment{days: int64(date)}.plus(types.Span{Months: months}).days)
		}), types.DateType, types.BigIntType),
	},
	{
		name: "last_day", doc: "last_day(date or timestamp): the last date of its month", total: true,
		bind: ofMoment(types.DateType, func(m moment) int32 { return int32(firstOfMonth(m.months()+1) - 1) }),
	},
	{
		name: "make_date", doc: "make_date(year, month, day): that date",
		bind: signature(types.DateType, byRow(func(out *vector.Vector, r row) error {
			days, err := makeDate(r)
			putFixed(out, days)
			return err
		}), types.BigIntType, types.BigIntType, types.BigIntType),
	},
	{
		name: "make_time", doc: "make_time(hour, minute, seconds): that time",
		bind: signature(timeType, byRow(func(out *vector.Vector, r row) error {
			nanos, err := makeTime(r, 0)
			putFixed(out, int32(nanos/1e6))
			return err
		}), types.BigIntType, types.BigIntType, types.DoubleType),
	},
	{
		name: "make_timestamp", doc: "make_timestamp(year, month, day, hour, minute, seconds) or (microseconds since 1970)",
		bind: firstOf(fromEpoch(1), signature(timestampType, byRow(makeTimestamp), types.BigIntType, types.BigIntType,
			types.BigIntType, types.BigIntType, types.BigIntType, types.DoubleType)),
	},
	{
		name: "to_timestamp", doc: "to_timestamp(seconds since 1970): that instant",
		bind: signature(instantType, try1(func(seconds float64) (int64, error) {
			micros := math.RoundToEven(seconds * 1e6)
			return int64(micros), overflowIf(isNaN(micros) || math.Abs(micros) >= math.MaxInt64)
		}), types.DoubleType),
	},
	{
		name: "epoch_ms", doc: "epoch_ms(timestamp): milliseconds since 1970; epoch_ms(integer): the inverse",
		bind: firstOf(toEpoch(1e6), fromEpoch(1e3)),
	},
	{name: "epoch_us", doc: "epoch_us(timestamp): microseconds since 1970", bind: toEpoch(1e3)},
	{name: "epoch_ns", doc: "epoch_ns(timestamp): nanoseconds since 1970", bind: toEpoch(1)},
}

func unitOf(c *Call) (types.Span, error) {
	name, err := partName(c)
	unit, ok := types.FindTimeUnit(name)
	if err == nil && !ok {
		err = fault.Unsupportedf("the unit %q in %s", name, c.Name)
	}
	return unit.Span, err
}

// floor returns the start of the bucket that holds m. A width has either months
// or no months, and is above zero.
func (m moment) floor(width types.Span, origin moment) moment {
	if width.Months != 0 {
		months := m.months()
		_, past := types.FloorDivMod(months-origin.months(), width.Months)
		return moment{days: firstOfMonth(months - past)}
	}
	micros := width.Days*types.MicrosPerDay + width.Micros
	_, past := types.FloorDivMod((m.days-origin.days)*types.MicrosPerDay+m.nanos/1e3-origin.nanos/1e3, micros)
	return moment{m.days, m.nanos - m.nanos%1e3}.plus(types.Span{Micros: -past})
}

func bindDateTrunc(c *Call) (Expr, error) {
	unit, err := unitOf(c)
	if err != nil {
		return nil, err
	}
	t := timestampFor(c.Args[1])
	clock, monday := clockOf(t), moment{days: 4}
	return signature(t, try2(func(_ string, ticks int64) (int64, error) {
		m := clock.moment(ticks)
		if unit.Months == 0 {
			return clock.ticks(m.floor(unit, monday))
		}
		return clock.ticks(moment{days: firstOfMonth(m.periods(unit.Months) * unit.Months)})
	}), types.StringType, t)(c)
}

// periods numbers runs of months. As in DuckDB, those of several years count
// towards the year 0.
func (m moment) periods(months int64) int64 {
	if months > 12 {
		return m.year() / (months / 12)
	}
	periods, _ := types.FloorDivMod(m.months(), months)
	return periods
}

func bindTimeBucket(c *Call) (Expr, error) {
	t := timestampFor(c.Args[1:]...)
	isDate := c.Args[1].Type().Kind == types.Date && c.Args[len(c.Args)-1].Type().Kind == types.Date
	clock := clockOf(t)
	if len(c.Args) == 2 { // a Monday, and in the month that buckets of months start from
		monday, _ := clock.ticks(momentOf(time.Date(2000, time.January, 3, 0, 0, 0, 0, time.UTC)))
		c.Args = append(c.Args, NewConstant(monday, t))
	}
	bucket, err := signature(t, byRow(func(out *vector.Vector, r row) error {
		packed := valueAt[types.Int128](r, 0)
		width := types.SpanOf(packed)
		if packed.HighBits() <= 0 || width.Months != 0 && width != (types.Span{Months: width.Months}) {
			return fault.Invalidf("the width of time_bucket must be above zero, and not mix months with shorter units")
		}
		ticks, err := clock.ticks(clock.moment(r.int(1)).floor(width, clock.moment(r.int(2))))
		putFixed(out, ticks)
		return err
	}), types.IntervalType, t, t)(c)
	if err != nil || !isDate {
		return bucket, err
	}
	return Cast(bucket, types.DateType, false)
}

// measuring binds a function of a unit, a start and an end.
func measuring(measure func(unit types.Span, start, end moment) types.Int128) binder {
	return func(c *Call) (Expr, error) {
		unit, err := unitOf(c)
		if err != nil {
			return nil, err
		}
		t := timestampFor(c.Args[1:]...)
		clock := clockOf(t)
		return signature(types.BigIntType, byRow(func(out *vector.Vector, r row) error {
			n, ok := types.Narrow(measure(unit, clock.moment(r.int(1)), clock.moment(r.int(2))))
			putFixed(out, n)
			return overflowIf(!ok)
		}), types.StringType, t, t)(c)
	}
}

func boundariesBetween(unit types.Span, start, end moment) types.Int128 {
	switch {
	case unit.Months != 0:
		return types.Widen(end.periods(unit.Months) - start.periods(unit.Months))
	case unit.Days != 0:
		return types.Widen((end.days - start.days) / unit.Days)
	}
	nanos := unit.Micros * 1e3
	return types.Product(end.days-start.days, nanosPerDay/nanos).Add(types.Widen(end.nanos/nanos - start.nanos/nanos))
}

func wholeUnitsBetween(unit types.Span, start, end moment) types.Int128 {
	since := func(m moment) types.Int128 {
		return types.Product(end.days-m.days, nanosPerDay).Add(types.Widen(end.nanos - m.nanos))
	}
	switch {
	case unit.Months == 0:
		units, _ := types.Divide(since(start), types.Widen(unit.Days*nanosPerDay+unit.Micros*1e3))
		return units
	case since(start).Sign() < 0:
		return wholeUnitsBetween(unit, end, start).Negate()
	}
	months := end.months() - start.months()
	months -= int64(types.Bit(since(start.plus(types.Span{Months: months})).Sign() < 0))
	return types.Widen(months / unit.Months)
}

func bindAddUnits(c *Call) (Expr, error) {
	unit, err := partName(c)
	if err != nil {
		return nil, err
	}
	interval, err := Interval(c.Args[1], unit)
	if err != nil {
		return nil, err
	}
	return NewCall("+", c.Args[2], interval)
}

func makeDate(r row) (int32, error) {
	year, month, day := r.int(0), r.int(1), r.int(2)
	first := firstOfMonth(12*year + month - 1)
	if year != int64(int32(year)) || month < 1 || month > 12 || day < 1 || day > firstOfMonth(12*year+month)-first {
		return 0, fault.Invalidf("there is no date %d-%d-%d", year, month, day)
	}
	return addDays(0, first+day-1)
}

// makeTime returns the nanoseconds of three arguments from first.
func makeTime(r row, first int) (int64, error) {
	hour, minute, seconds := r.int(first), r.int(first+1), valueAt[float64](r, first+2)
	if uint64(hour) > 23 || uint64(minute) > 59 || isNaN(seconds) || seconds < 0 || seconds >= 60 {
		return 0, fault.Invalidf("there is no time %d:%d:%v", hour, minute, seconds)
	}
	return (hour*60+minute)*60e9 + int64(math.Round(seconds*1e6))*1e3, nil
}

func makeTimestamp(out *vector.Vector, r row) error {
	days, err := makeDate(r)
	if err != nil {
		return err
	}
	nanos, err := makeTime(r, 3)
	if err != nil {
		return err
	}
	ticks, err := clockOf(timestampType).ticks(moment{int64(days), nanos})
	putFixed(out, ticks)
	return err
}

// toEpoch binds a count of units of some nanoseconds since 1970.
func toEpoch(nanos int64) binder {
	return func(c *Call) (Expr, error) {
		t := timestampFor(c.Args...)
		from, to := clockOf(t), clock{nanosPerDay / nanos, nanos}
		return signature(types.BigIntType, try1(func(ticks int64) (int64, error) { return to.ticks(from.moment(ticks)) }), t)(c)
	}
}

// fromEpoch binds the timestamp of a count of units of some microseconds.
func fromEpoch(micros int64) binder {
	return signature(timestampType, loop1(func(out, counts []int64) error {
		return multiplyIntegers(out, counts, []int64{micros})
	}), types.BigIntType)
}
