package textfile

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// dateOrder says how 01/02/2024 is read. Any order takes a date that starts with its
// year or names its month.
type dateOrder uint8

const (
	noOrder dateOrder = iota
	dayFirst
	monthFirst
)

const secondsPerDay = 24 * 60 * 60

// cursor reads the parts of a date or a time. A failure sticks.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) require(condition bool) { c.failed = c.failed || !condition }

func (c *cursor) skip(b byte) bool {
	found := len(c.rest) > 0 && c.rest[0] == b
	if found {
		c.rest = c.rest[1:]
	}
	return found
}

func (c *cursor) skipWord(word string) bool {
	found := len(c.rest) >= len(word) && strings.EqualFold(view(c.rest[:len(word)]), word)
	if found {
		c.rest = c.rest[len(word):]
	}
	return found
}

// number reads from least to most digits.
func (c *cursor) number(least, most int) (value, digits int) {
	for ; digits < len(c.rest) && digits < most && isDigit(c.rest[digits]); digits++ {
		value = value*10 + int(c.rest[digits]-'0')
	}
	c.rest = c.rest[digits:]
	c.require(digits >= least)
	return value, digits
}

// datePart reads a number, or the English name of a month, which has no digits.
func (c *cursor) datePart() (value, digits int) {
	if len(c.rest) > 0 && c.rest[0] >= 'A' {
		for month := time.January; month <= time.December; month++ {
			if name := month.String(); c.skipWord(name) || month == time.September && c.skipWord("Sept") || c.skipWord(name[:3]) {
				return int(month), 0
			}
		}
	}
	return c.number(1, 4)
}

func (c *cursor) separator() (mark byte) {
	if len(c.rest) == 0 || c.rest[0] != '-' && strings.IndexByte("/., ", c.rest[0]) < 0 {
		c.failed = true
		return 0
	}
	mark, c.rest = c.rest[0], c.rest[1:]
	c.skip(' ')
	return mark
}

// date returns days since 1970.
func (c *cursor) date(order dateOrder, firstYear int) int64 {
	a, aDigits := c.datePart()
	mark := c.separator()
	b, bDigits := c.datePart()
	second := c.separator()
	year, yearDigits := c.number(1, 4)
	c.require(aDigits == 0 || bDigits == 0 || mark == second && mark != ' ' && mark != ',')
	month, day := b, a
	switch {
	case aDigits == 4:
		c.require(yearDigits <= 2)
		year, day, yearDigits = a, year, 4
	case aDigits == 0:
		month, day = a, b
		c.require(bDigits > 0)
	case bDigits == 0:
	case order == monthFirst:
		month, day = a, b
	default:
		c.require(order == dayFirst || mark == '.') // nobody writes the month first with points
	}
	if yearDigits == 2 && firstYear != 0 && (mark != '.' || aDigits == 2 && bDigits != 1) { // 1.2.24 is a version
		year, yearDigits = firstYear+(year+100-firstYear%100)%100, 4
	}
	c.require(yearDigits == 4 && aDigits != 3 && bDigits <= 2 && month >= 1 && month <= 12 && day >= 1)
	if c.failed {
		return 0
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	c.require(day <= 28 || date.Day() == day)
	return date.Unix() / secondsPerDay
}

// clock returns a time of day, and whether it gave seconds.
func (c *cursor) clock() (seconds, nanos int64, hasSeconds bool) {
	hour, _ := c.number(1, 2)
	c.require(c.skip(':'))
	minute, _ := c.number(2, 2)
	second := 0
	if hasSeconds = c.skip(':'); hasSeconds {
		if second, _ = c.number(2, 2); c.skip('.') || c.skip(',') {
			fraction, digits := c.number(1, 9)
			nanos = int64(fraction) * types.ShortPow10(9-digits)
		}
	}
	if c.skip(' '); len(c.rest) > 0 {
		if pm := c.skipWord("pm"); pm || c.skipWord("am") {
			c.require(hour >= 1 && hour <= 12)
			hour = hour%12 + 12*types.Bit(pm)
		}
	}
	c.require(hour < 24 && minute < 60 && second < 60)
	return int64(hour*3600 + minute*60 + second), nanos, hasSeconds
}

// zone returns the seconds by which a clock is ahead of UTC, if it says.
func (c *cursor) zone() (offset int64, found bool) {
	if len(c.rest) == 0 {
		return 0, false
	}
	if c.skip('Z') || c.skipWord("UTC") {
		return 0, true
	}
	sign := 1
	if !c.skip('+') {
		c.require(c.skip('-'))
		sign = -1
	}
	hours, _ := c.number(2, 2)
	minutes := 0
	if c.skip(':') || len(c.rest) > 0 {
		minutes, _ = c.number(2, 2)
	}
	c.require(hours <= 18 && minutes < 60)
	return int64(sign * (hours*3600 + minutes*60)), true
}

// parseTime does not infer a TIME from 12:30, which may as well be a score or a duration.
func (s spelling) parseTime(out *vector.Vector, text []byte) bool {
	c := cursor{rest: text}
	seconds, nanos, hasSeconds := c.clock()
	return !c.failed && len(c.rest) == 0 && (!s.exact || hasSeconds && nanos%1e6 == 0) && put(out, int32(seconds*1000+nanos/1e6))
}

// parseMoment reads a DATE or a timestamp.
func (s spelling) parseMoment(out *vector.Vector, text []byte) bool {
	t, c := out.Type, cursor{rest: text}
	if t.Kind == types.Date {
		if days, ok := quickDate(text); ok {
			return put(out, days)
		}
	} else if t.Precision == 6 && len(text) > 0 {
		if micros, ok := quickMicros(text, t.Kind == types.TimestampLTZ); ok {
			return put(out, micros)
		}
	}
	days := c.date(s.order, s.firstYear)
	var seconds, nanos, offset int64
	hasClock, hasZone := len(c.rest) > 0, false
	if hasClock && !c.failed {
		c.skip(',')
		c.require(c.skip(' ') || c.skip('T'))
		seconds, nanos, _ = c.clock()
		offset, hasZone = c.zone()
	}
	switch {
	case c.failed || len(c.rest) > 0:
		return !s.exact && !s.given && parseCount(out, text)
	case t.Kind == types.Date:
		return (!s.exact || !hasClock) && (!s.given || seconds|nanos == 0) && putDays(out, days)
	}
	lost := nanos % types.ShortPow10(types.MaxTimePrecision-t.Precision)
	ticks, fits := t.Ticks(days*secondsPerDay+seconds-offset, nanos-lost)
	return fits && (!s.exact || lost == 0 && hasZone == (t.Kind == types.TimestampLTZ)) && put(out, ticks)
}

// parseCount takes a whole number as Java does: for days, or for a timestamp's own unit, since 1970.
func parseCount(out *vector.Vector, text []byte) bool {
	n, err := strconv.ParseInt(view(text), 10, 64)
	switch t := out.Type; {
	case err != nil || bytes.HasPrefix(text, []byte("+")):
		return false
	case t.Kind == types.Date:
		return putDays(out, n)
	case t.Precision == 0:
		ticks, fits := t.Ticks(n, 0)
		return fits && put(out, ticks)
	default:
		return t.Precision%3 == 0 && put(out, n)
	}
}
