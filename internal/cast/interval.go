package cast

import (
	"math"
	"strings"

	"github.com/flightd/flightd/internal/types"
)

// parseInterval reads counts of units, a clock and "ago", as in
// "1 year -2.5 days 03:04:05 ago". A number alone is seconds.
func parseInterval(text string) (types.Int128, bool) {
	s := scanner{rest: strings.TrimPrefix(trimSpace(text), "@")}
	var total types.Span
	for first := true; !s.failed && (first || s.rest != ""); first = false {
		if s.rest = trimSpace(s.rest); !first && strings.EqualFold(s.rest, "ago") {
			return types.Span{Months: -total.Months, Days: -total.Days, Micros: -total.Micros}.Pack()
		}
		var negative bool
		s.rest, negative = cutSign(s.rest)
		term, sign := s.intervalTerm(first), 1-2*int64(types.Bit(negative))
		micros, fits := types.Narrow(types.Widen(total.Micros).Add(types.Widen(sign * term.Micros)))
		total = types.Span{Months: total.Months + sign*term.Months, Days: total.Days + sign*term.Days, Micros: micros}
		_, inRange := total.Pack()
		s.require(fits && inRange)
	}
	packed, _ := total.Pack()
	return packed, !s.failed
}

// intervalTerm reads a clock, or a count and its unit, without a sign.
func (s *scanner) intervalTerm(first bool) types.Span {
	const mostHours = math.MaxInt64/3600_000_000 - 1
	count := s.number(18, math.MaxInt64)
	if s.skip(":") {
		s.require(count <= mostHours)
		micros := count*3600e6 + s.number(2, 59)*60e6
		if s.skip(":") {
			micros += s.number(2, 59)*1e6 + s.fraction()/1e3
		}
		return types.Span{Micros: micros}
	}
	billionths := s.fraction()
	s.rest = trimSpace(s.rest)
	after := strings.TrimLeftFunc(s.rest, func(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' })
	name := s.rest[:len(s.rest)-len(after)]
	if first && s.rest == "" {
		name = "second"
	}
	unit, known := types.FindTimeUnit(name)
	micros, fits := types.Narrow(types.Product(count, unit.Micros).Add(types.Widen((billionths*unit.Micros + 5e8) / 1e9)))
	s.rest = after
	s.require(known && fits && (unit.Micros != 0 || count <= math.MaxInt32))
	term := types.Span{Months: count*unit.Months + billionths*unit.Months/1e9, Days: count * unit.Days, Micros: micros}
	if unit.Months > 0 && unit.Months < 12 { // a fraction of a longer unit stops at months
		term.Days = billionths * unit.Months % 1e9 * types.DaysPerMonth / 1e9
	} else if unit.Days > 0 {
		term.Days += billionths * unit.Days / 1e9
		term.Micros = billionths * unit.Days % 1e9 * (types.MicrosPerDay / 1e6) / 1e3
	}
	return term
}
