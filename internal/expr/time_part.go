package expr

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// datePartFunctions are also what date_part and EXTRACT take as parts.
var datePartFunctions = total([]function{
	yearsPart("millennium", "from 1 for the years 1 to 1000", 1000, ordinalOf),
	yearsPart("century", "from 1 for the years 1 to 100", 100, ordinalOf),
	yearsPart("decade", "the year divided by 10", 10, func(year, length int64) int64 { return year / length }),
	datePart("year", "the year", withDateLoop(moment.year, yearsOfDates),
		func(s types.Span) int64 { return s.Months / 12 }),
	datePart("quarter", "1 to 4", calendarPart(func(m moment) int64 { return (m.month() + 2) / 3 }),
		func(s types.Span) int64 { return s.Months%12/3 + 1 }),
	datePart("month", "1 to 12", withDateLoop(moment.month, monthsOfDates),
		func(s types.Span) int64 { return s.Months % 12 }),
	datePart("day dayofmonth", "the day of the month", calendarPart(moment.day), func(s types.Span) int64 { return s.Days }),
	datePart("week weekofyear", "the ISO week, 1 to 53", calendarPart(moment.week), nil),
	datePart("isoyear", "the year of the ISO week", calendarPart(func(m moment) int64 { return m.thursday().year() }), nil),
	datePart("yearweek", "100 * isoyear + week", calendarPart(yearWeek), nil),
	datePart("dayofweek dow weekday", "0 for Sunday to 6",
		calendarPart(func(m moment) int64 { return (m.weekday() + 1) % 7 }), nil),
	datePart("isodow", "1 for Monday to 7", calendarPart(func(m moment) int64 { return m.weekday() + 1 }), nil),
	datePart("dayofyear doy", "1 to 366", calendarPart(moment.dayOfYear), nil),
	datePart("era", "1 from the year 1, else 0",
		calendarPart(func(m moment) int64 { return int64(types.Bit(m.year() > 0)) }), nil),
	datePart("hour", "0 to 23", ofClock(types.BigIntType, func(m moment) int64 { return m.nanos / 3600e9 }),
		func(s types.Span) int64 { return s.Micros / 3600e6 }),
	clockPart("minute", "0 to 59", 3600e6, 60e6),
	clockPart("second", "the whole seconds of the minute", 60e6, 1e6),
	clockPart("millisecond", "the milliseconds of the minute", 60e6, 1e3),
	clockPart("microsecond", "the microseconds of the minute", 60e6, 1),
	datePart("nanosecond", "the nanoseconds of the minute",
		ofClock(types.BigIntType, func(m moment) int64 { return m.nanos % 60e9 }), nil),
	datePart("timezone_hour timezone_minute", "0, as sessions are in UTC", calendarPart(func(moment) int64 { return 0 }), nil),
	datePart("julian", "the Julian day, with a fraction", ofMoment(types.DoubleType, func(m moment) float64 {
		const firstOf1970 = 2440588
		return float64(m.days+firstOf1970) + float64(m.nanos)/nanosPerDay
	}), nil),
	{name: "epoch", doc: "epoch(date, time, timestamp or interval): seconds since 1970, with a fraction", bind: firstOf(
		ofClock(types.DoubleType, func(m moment) float64 {
			return (float64(m.days)*types.MicrosPerDay + float64(m.nanos)/1e3) / 1e6
		}),
		ofSpan(types.DoubleType, func(s types.Span) float64 {
			days := float64(s.Months/12)*365.25 + float64(s.Months%12*types.DaysPerMonth+s.Days)
			return days*secondsPerDay + float64(s.Micros)/1e6
		}),
	)},
})

// datePart makes a function of the names, which takes intervals too unless ofInterval is nil.
func datePart(names, doc string, bind binder, ofInterval func(types.Span) int64) function {
	all, takes := strings.Fields(names), "(date or timestamp): "
	if ofInterval != nil {
		bind, takes = firstOf(bind, ofSpan(types.BigIntType, ofInterval)), "(date, timestamp or interval): "
	}
	return function{name: all[0], aliases: all[1:], doc: all[0] + takes + doc, bind: bind}
}

func calendarPart(of func(moment) int64) binder { return ofMoment(types.BigIntType, of) }

// withDateLoop is calendarPart with a loop of its own for dates, which makes no call per row.
func withDateLoop(of func(moment) int64, loop func(out []int64, dates []int32) error) binder {
	return taking(1, 1, func(c *Call) (Expr, error) {
		if c.Args[0].Type().Kind == types.Date {
			return c.returning(types.BigIntType, loop1(loop))
		}
		return calendarPart(of)(c)
	})
}

func yearsOfDates(out []int64, dates []int32) error {
	for i, days := range dates {
		year, sinceMarch := marchYear(int64(days))
		out[i] = year + int64(types.Bit(sinceMarch >= marchToJanuary))
	}
	return nil
}

func monthsOfDates(out []int64, dates []int32) error {
	for i, days := range dates {
		_, sinceMarch := marchYear(int64(days))
		out[i] = int64((2141*sinceMarch+197913)>>16) - 12*int64(types.Bit(sinceMarch >= marchToJanuary))
	}
	return nil
}

func yearsPart(name, doc string, length int64, of func(year, length int64) int64) function {
	return datePart(name, doc, calendarPart(func(m moment) int64 { return of(m.year(), length) }),
		func(s types.Span) int64 { return s.Months / 12 / length })
}

// ordinalOf numbers centuries or millennia, of which none is the 0th.
func ordinalOf(year, length int64) int64 {
	if year > 0 {
		return (year-1)/length + 1
	}
	return year/length - 1
}

// clockPart counts units of some microseconds within a longer one.
func clockPart(name, doc string, within, unit int64) function {
	return datePart(name, doc, ofClock(types.BigIntType, func(m moment) int64 { return m.nanos / 1e3 % within / unit }),
		func(s types.Span) int64 { return s.Micros % within / unit })
}

func yearWeek(m moment) int64 {
	year := m.thursday().year()
	if year > 0 {
		return 100*year + m.week()
	}
	return 100*year - m.week()
}

// partName returns the name in a call's first argument, and for a unit its usual one.
func partName(c *Call) (string, error) {
	name, ok := constantText(c.Args[0])
	if !ok {
		return "", fault.Unsupportedf("%s of a part that is not a text constant", c.Name)
	}
	if unit, ok := types.FindTimeUnit(name); ok {
		return unit.Names[0], nil
	}
	return strings.ToLower(name), nil
}

func bindDatePart(c *Call) (Expr, error) {
	name, err := partName(c)
	if err != nil {
		return nil, err
	}
	if name == "timezone" {
		name = "timezone_hour"
	}
	if !slices.ContainsFunc(datePartFunctions, func(f function) bool {
		return f.name == name || slices.Contains(f.aliases, name)
	}) {
		return nil, fault.Unsupportedf("date part %q", name)
	}
	return NewCall(name, c.Args[1])
}
