package expr

import (
	"time"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	secondsPerDay = 24 * 60 * 60
	nanosPerDay   = secondsPerDay * 1_000_000_000
)

var (
	timestampType = types.TimestampOf(6)
	instantType   = &types.Type{Kind: types.TimestampLTZ, Precision: 6}
	timeType      = &types.Type{Kind: types.Time, Precision: 3}
)

// moment is days since 1970 and nanoseconds of that day.
type moment struct{ days, nanos int64 }

func momentOf(t time.Time) moment {
	days, seconds := types.FloorDivMod(t.Unix(), secondsPerDay)
	return moment{days, seconds*1e9 + int64(t.Nanosecond())}
}

// marchYear returns the year that began on the last 1 March, and the days since.
// It follows Neri and Schneider, "Euclidean affine functions and their
// application to calendar algorithms", and has no branch and no real division.
func marchYear(days int64) (year int64, day uint32) {
	const eras, daysPerEra, daysBefore1970 = 1 << 20, 146097, 719468 // the eras make every day positive
	n := 4*uint64(days+daysBefore1970+eras*daysPerEra) + 3
	product := 2939745 * (n%daysPerEra | 3)
	return int64(100*(n/daysPerEra)+product>>32) - 400*eras, uint32(product) / (4 * 2939745)
}

// marchToJanuary is the days from 1 March to 1 January.
const marchToJanuary = 306

// civil returns the date of a day in the proleptic Gregorian calendar.
func civil(days int64) (year, month, day int64) {
	year, sinceMarch := marchYear(days)
	n, next := int64(2141*sinceMarch+197913), int64(types.Bit(sinceMarch >= marchToJanuary))
	return year + next, n>>16 - 12*next, n&0xffff/2141 + 1
}

func (m moment) year() int64 { year, _, _ := civil(m.days); return year }

func (m moment) month() int64 { _, month, _ := civil(m.days); return month }

func (m moment) day() int64 { _, _, day := civil(m.days); return day }

// months counts from January of the year 0.
func (m moment) months() int64 { year, month, _ := civil(m.days); return 12*year + month - 1 }

// weekday is 0 for Monday.
func (m moment) weekday() int64 { _, day := types.FloorDivMod(m.days+3, 7); return day }

func (m moment) dayOfYear() int64 { return m.days - firstOfMonth(12*m.year()) + 1 }

// thursday returns the day that decides the ISO year and week.
func (m moment) thursday() moment { return moment{days: m.days - m.weekday() + 3} }

func (m moment) week() int64 { return (m.thursday().dayOfYear() + 6) / 7 }

// firstOfMonth is the inverse of moment.months.
func firstOfMonth(months int64) (days int64) {
	year, sinceMarch := types.FloorDivMod(months-2, 12)
	era, year := types.FloorDivMod(year, 400)
	return era*146097 + year*365 + year/4 - year/100 + (153*sinceMarch+2)/5 - 719468
}

// plus adds the months first, and stops at the end of a month that is too short.
func (m moment) plus(s types.Span) moment {
	if s.Months != 0 {
		months := m.months() + s.Months
		m.days = min(firstOfMonth(months)+m.day(), firstOfMonth(months+1)) - 1
	}
	carry, nanos := types.FloorDivMod(m.nanos+s.Micros%types.MicrosPerDay*1e3, nanosPerDay)
	return moment{m.days + s.Days + s.Micros/types.MicrosPerDay + carry, nanos}
}

// clock converts between moments and the ticks of a timestamp type.
type clock struct{ perDay, tickNanos int64 }

func clockOf(t *types.Type) clock {
	return clock{secondsPerDay * t.TicksPerSecond(), 1e9 / t.TicksPerSecond()}
}

func (c clock) moment(ticks int64) moment {
	days, rest := types.FloorDivMod(ticks, c.perDay)
	return moment{days, rest * c.tickNanos}
}

func (c clock) ticks(m moment) (int64, error) {
	ticks, ok := types.Narrow(types.Product(m.days, c.perDay).Add(types.Widen(m.nanos / c.tickNanos)))
	return ticks, overflowIf(!ok)
}

// timestampFor returns the type in which dates and timestamps are computed
// with: one of at least microseconds, with a time zone if any of them has one.
func timestampFor(args ...Expr) *types.Type {
	t := *timestampType
	for _, arg := range args {
		if other := arg.Type(); other.IsTimestamp() {
			t.Kind, t.Precision = max(t.Kind, other.Kind), max(t.Precision, other.Precision)
		}
	}
	return &t
}

// ofMoment binds a function of one date or timestamp.
func ofMoment[R vector.Fixed](result *types.Type, f func(moment) R) binder {
	return ofMomentThrough(result, f, func(k kernelMaker) kernelMaker { return k })
}

// ofMomentThrough is ofMoment for kernels that need finishing.
func ofMomentThrough[R vector.Fixed](result *types.Type, f func(moment) R, finish func(kernelMaker) kernelMaker) binder {
	return taking(1, 1, func(c *Call) (Expr, error) {
		t := c.Args[0].Type()
		if t.Kind == types.Date {
			return c.returning(result, finish(map1(func(days int32) R { return f(moment{days: int64(days)}) })))
		}
		if !t.IsTimestamp() {
			t = timestampType
		}
		clock := clockOf(t)
		return signature(result, finish(map1(func(ticks int64) R { return f(clock.moment(ticks)) })), t)(c)
	})
}

// ofClock is ofMoment for a function that also takes a TIME.
func ofClock[R vector.Fixed](result *types.Type, f func(moment) R) binder {
	ofTime := map1(func(millis int32) R { return f(moment{nanos: int64(millis) * 1e6}) })
	return firstOf(ofMoment(result, f), signature(result, ofTime, timeType))
}
