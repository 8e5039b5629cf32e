package evolve

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func isCount(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return digits != "" && onlyDigits(digits)
}

// countOr takes a whole number for the stored value itself, and leaves other text to parse.
func countOr(parse func(string) (int64, bool)) func(*vector.Vector, string) error {
	return func(dst *vector.Vector, text string) error {
		if isCount(text) {
			return parseInteger(dst, text)
		}
		n, ok := parse(text)
		if !ok {
			return errMalformed
		}
		appendInt(dst, n)
		return nil
	}
}

// scanNumbers reads up to len(numbers) separated unsigned numbers, and leaves the others as they are.
func scanNumbers(text, separator string, numbers []int) bool {
	for i, part := range strings.SplitN(text, separator, len(numbers)) {
		n, err := strconv.ParseUint(trim(part), 10, 31)
		if err != nil {
			return false
		}
		numbers[i] = int(n)
	}
	return true
}

func midnight(year, month, day int) time.Time {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
}

func daysIn(year, month int) int { return midnight(year, month+1, 0).Day() }

// parseDate reads year[-month[-day]], up to a space.
func parseDate(text string) (days int64, ok bool) {
	if space := strings.IndexByte(text, ' '); space > 0 {
		text = text[:space]
	}
	date := []int{0, 1, 1}
	ok = scanNumbers(text, "-", date)
	year, month, day := date[0], date[1], date[2]
	ok = ok && year <= 9999 && month >= 1 && month <= 12 && day >= 1 && day <= daysIn(year, month)
	return midnight(year, month, day).UnixMilli() / millisPerDay, ok
}

// parseTime reads hour[:minute[:second[.fraction]]][±hour[:minute]]. Like Java it checks no range, and adds the
// offset where a time zone would be subtracted.
func parseTime(text string) (millis int64, ok bool) {
	sign := -1
	clock, zone, zoned := strings.Cut(text, "-")
	if !zoned {
		sign = 1
		clock, zone, zoned = strings.Cut(text, "+")
	}
	clock, fraction, pointed := strings.Cut(clock, ".")
	at, offset := make([]int, 3), make([]int, 2)
	ok = scanNumbers(clock, ":", at) && (!zoned || scanNumbers(zone, ":", offset)) &&
		(strings.Count(clock, ":") == 2 || !pointed && !strings.Contains(zone, ":"))
	seconds := (at[0]+sign*offset[0])*3600 + (at[1]+sign*offset[1])*60 + at[2]
	return int64(seconds*1000 + roundedMillis(trim(fraction))), ok
}

// roundedMillis counts anything but a digit as 0.
func roundedMillis(fraction string) (millis int) {
	digits := []rune(fraction + "0000")
	for _, c := range digits[:3] {
		if millis *= 10; c >= '0' && c <= '9' {
			millis += int(c - '0')
		}
	}
	return millis + types.Bit(digits[3] >= '5')
}

var timestampSyntax = regexp.MustCompile(
	`^(\d{4})-(\d\d?)-(\d\d?)(?:([ T])(\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d{0,9}))?)?)?$`)

func parseTimestamp(dst *vector.Vector, text string) error {
	if dst.Type.Kind == types.Timestamp && isCount(text) {
		return parseEpoch(dst, text)
	}
	match := timestampSyntax.FindStringSubmatch(text)
	if match == nil || match[4] == " " && match[7] == "" { // only after a T may the seconds be missing
		return errMalformed
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // 0 for a missing part
		return n
	}
	year, month, day := number(match[1]), number(match[2]), number(match[3])
	hour, minute, second := number(match[5]), number(match[6]), number(match[7])
	nanos := int64(number(match[8])) * types.ShortPow10(9-len(match[8]))
	seconds := int64(hour*3600 + minute*60 + second)
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 31 || minute > 59 || second > 59 ||
		seconds*1e9+nanos > millisPerDay*nanosPerMilli {
		return errOutOfRange
	}
	nanos -= nanos % types.ShortPow10(9-dst.Type.Precision)
	// Java reads 30 February as the last day of that month.
	millis := midnight(year, month, min(day, daysIn(year, month))).UnixMilli() + seconds*1000
	return moment{millis + nanos/nanosPerMilli, nanos % nanosPerMilli}.appendTo(dst)
}

// parseEpoch reads a count since 1970 in the unit of dst's precision, which must be 0, 3, 6 or 9.
func parseEpoch(dst *vector.Vector, text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil:
		return errOutOfRange
	case dst.Type.Precision%3 != 0:
		return errMalformed
	case dst.Type.Precision == 0:
		n *= 1000
	}
	appendInt(dst, n)
	return nil
}
