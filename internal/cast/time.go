package cast

import (
	"math"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const secondsPerDay = 24 * 60 * 60

// timeConverter converts a date to a timestamp, or a timestamp to a date, a
// time or another timestamp.
func timeConverter(from, to *types.Type) converter {
	var widened, results []int64
	return func(dst, src *vector.Vector, ok []bool) {
		values, out := src.Int64s(&widened), vector.Resize(&results, src.Len)
		perSecond := from.TicksPerSecond()
		switch {
		case from.Kind == types.Date:
			multiply(out, values, secondsPerDay*to.TicksPerSecond(), ok)
		case to.Kind == types.Date:
			for i, ticks := range values {
				out[i], _ = types.FloorDivMod(ticks, secondsPerDay*perSecond)
			}
		case to.Kind == types.Time:
			for i, ticks := range values {
				_, ofDay := types.FloorDivMod(ticks, secondsPerDay*perSecond)
				out[i] = ofDay / (perSecond / 1000)
			}
		case to.Precision < from.Precision:
			rescale(out, values, to.Precision-tickDigits(from), ok)
			rescale(out, out, tickDigits(to)-to.Precision, ok)
		default:
			rescale(out, values, tickDigits(to)-tickDigits(from), ok)
		}
		putShorts(dst, out, ok)
	}
}

// tickDigits is the number of digits of a second that a timestamp's ticks hold.
func tickDigits(t *types.Type) int { return int(math.Round(math.Log10(float64(t.TicksPerSecond())))) }

// parseTemporal reads a date, a time or a timestamp. As in DuckDB, any of them
// may be written as a timestamp, and only a type with a time zone heeds an offset.
func parseTemporal(text string, to *types.Type) (int64, bool) {
	s := scanner{rest: trimSpace(text)}
	var days, nanos, offset int64
	if to.Kind == types.Time && strings.Contains(s.rest[:min(3, len(s.rest))], ":") {
		nanos, offset = s.clock(), s.zone()
	} else if days = s.date(); s.rest != "" {
		s.require(s.skip(" ") || s.skip("T"))
		nanos, offset = s.clock(), s.zone()
	}
	if s.failed || s.rest != "" {
		return 0, false
	}
	switch to.Kind {
	case types.Date:
		return days, true
	case types.Time:
		return nanos / 1e6, nanos < secondsPerDay*1e9
	case types.TimestampLTZ:
		nanos -= offset * 1e9
	}
	return roundedTicks(to, days*secondsPerDay, nanos)
}

// roundedTicks drops digits past the microsecond, unless the type has them, and
// rounds the rest by halves away from 1970.
func roundedTicks(t *types.Type, seconds, nanos int64) (int64, bool) {
	carry, nanos := types.FloorDivMod(nanos, 1e9)
	seconds += carry
	if t.Precision <= 6 {
		nanos -= nanos % 1000
	}
	step := types.ShortPow10(types.MaxTimePrecision - t.Precision)
	nanos += (step - int64(types.Bit(seconds < 0))) / 2
	return t.Ticks(seconds, nanos-nanos%step)
}

// scanner reads the parts of a timestamp. A failure sticks.
type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) require(condition bool) { s.failed = s.failed || !condition }

func (s *scanner) skip(prefix string) (found bool) {
	if found = len(s.rest) >= len(prefix) && s.rest[:len(prefix)] == prefix; found {
		s.rest = s.rest[len(prefix):]
	}
	return found
}

func (s *scanner) atDigit() bool { return s.rest != "" && isDigit(s.rest[0]) }

// number reads up to maxDigits digits that make at most most.
func (s *scanner) number(maxDigits int, most int64) int64 {
	n, digits := LeadingDigits(s.rest, maxDigits)
	s.rest = s.rest[digits:]
	s.require(digits > 0 && n <= most)
	return n
}

// date returns days since 1970.
func (s *scanner) date() int64 {
	negative := s.skip("-")
	year := s.number(7, math.MaxInt32)
	if negative {
		year = -year
	}
	if len(s.rest) < 2 {
		s.failed = true
		return 0
	}
	separator := s.rest[0]
	s.require(separator == '-' || separator == '/' || separator == '\\' || separator == ' ')
	s.rest = s.rest[1:]
	month := s.number(2, 12)
	s.require(s.rest != "" && s.rest[0] == separator)
	s.rest = s.rest[min(1, len(s.rest)):]
	day := s.number(2, 31)
	date := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	s.require(month > 0 && day > 0 && (day <= 28 || date.Day() == int(day)))
	return date.Unix() / secondsPerDay
}

// clock returns nanoseconds since midnight.
func (s *scanner) clock() int64 {
	seconds := s.number(2, 24) * 3600
	s.require(s.skip(":"))
	seconds += s.number(2, 59) * 60
	var nanos int64
	if s.skip(":") {
		seconds += s.number(2, 59)
		nanos = s.fraction()
	}
	nanos += seconds * 1e9
	s.require(nanos <= secondsPerDay*1e9)
	return nanos
}

// fraction returns the billionths after a point, if there is one.
func (s *scanner) fraction() (billionths int64) {
	if s.skip(".") {
		for unit := int64(1e8); s.atDigit(); unit /= 10 {
			billionths += s.number(1, 9) * unit
		}
	}
	return billionths
}

// zone returns seconds east of UTC.
func (s *scanner) zone() int64 {
	s.skip(" ")
	if s.rest == "" || s.skip("Z") || s.skip("UTC") {
		return 0
	}
	west := s.skip("-")
	s.require(west || s.skip("+"))
	seconds := s.number(2, 23) * 3600
	if s.skip(":") || s.atDigit() {
		seconds += s.number(2, 59) * 60
	}
	if s.skip(":") {
		seconds += s.number(2, 59)
	}
	if west {
		return -seconds
	}
	return seconds
}
