package types

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// IntervalType is the type of a length of time. No column has it.
var IntervalType = &Type{Kind: Interval}

// The lengths by which intervals are compared.
const (
	MicrosPerDay = 24 * 60 * 60 * 1_000_000
	DaysPerMonth = 30
)

// Span is the value of an INTERVAL. Its parts stay apart because months differ
// in length.
type Span struct{ Months, Days, Micros int64 }

// Pack returns s as a vector holds it, and whether it is in range. The high word
// is its length in microseconds, so that intervals sort as wide decimals do.
func (s Span) Pack() (Int128, bool) {
	length, ok := Narrow(Product(s.Months*DaysPerMonth+s.Days, MicrosPerDay).Add(Widen(s.Micros)))
	ok = ok && s.Months == int64(int32(s.Months)) && s.Days == int64(int32(s.Days))
	return decimal128.New(length, uint64(s.Months)<<32|uint64(uint32(s.Days))), ok
}

// SpanOf is the inverse of Pack.
func SpanOf(packed Int128) Span {
	months, days := int64(packed.LowBits())>>32, int64(int32(packed.LowBits()))
	return Span{months, days, packed.HighBits() - (months*DaysPerMonth+days)*MicrosPerDay}
}

// String spells s as in "1 year 2 months 3 days 04:05:06.7".
func (s Span) String() string {
	var parts []string
	for i, n := range [...]int64{s.Months / 12, s.Months % 12, s.Days} {
		if part := strconv.FormatInt(n, 10) + [...]string{" year", " month", " day"}[i]; n == 1 || n == -1 {
			parts = append(parts, part)
		} else if n != 0 {
			parts = append(parts, part+"s")
		}
	}
	if s.Micros != 0 || parts == nil {
		sign, micros := "", uint64(s.Micros)
		if s.Micros < 0 {
			sign, micros = "-", -micros
		}
		clock := fmt.Sprintf("%s%02d:%02d:%02d.%06d", sign, micros/3600e6, micros/60e6%60, micros/1e6%60, micros%1e6)
		parts = append(parts, strings.TrimSuffix(strings.TrimRight(clock, "0"), "."))
	}
	return strings.Join(parts, " ")
}

// TimeUnit is a unit of intervals.
type TimeUnit struct {
	Names []string // the singular, the plural, and then short forms
	Span
}

// TimeUnits lists the units from the longest down.
var TimeUnits = []TimeUnit{
	{[]string{"millennium", "millennia", "millenniums", "mil", "mils"}, Span{Months: 12000}},
	{[]string{"century", "centuries", "cent", "c"}, Span{Months: 1200}},
	{[]string{"decade", "decades", "dec", "decs"}, Span{Months: 120}},
	{[]string{"year", "years", "yr", "yrs", "y"}, Span{Months: 12}},
	{[]string{"quarter", "quarters"}, Span{Months: 3}},
	{[]string{"month", "months", "mon", "mons"}, Span{Months: 1}},
	{[]string{"week", "weeks", "w"}, Span{Days: 7}},
	{[]string{"day", "days", "d"}, Span{Days: 1}},
	{[]string{"hour", "hours", "hr", "hrs", "h"}, Span{Micros: 3600e6}},
	{[]string{"minute", "minutes", "min", "mins", "m"}, Span{Micros: 60e6}},
	{[]string{"second", "seconds", "sec", "secs", "s"}, Span{Micros: 1e6}},
	{[]string{"millisecond", "milliseconds", "msec", "msecs", "ms"}, Span{Micros: 1e3}},
	{[]string{"microsecond", "microseconds", "usec", "usecs", "us"}, Span{Micros: 1}},
}

// FindTimeUnit returns the unit of a name in any case.
func FindTimeUnit(name string) (TimeUnit, bool) {
	name = strings.ToLower(name)
	for _, unit := range TimeUnits {
		if slices.Contains(unit.Names, name) {
			return unit, true
		}
	}
	return TimeUnit{}, false
}
