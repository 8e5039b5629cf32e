package expr

import (
	"strings"
	"time"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// timeFormat is a format of strftime and strptime.
type timeFormat []formatItem

// formatItem is one byte of plain text, or a directive.
type formatItem struct {
	letter              byte
	directive, unpadded bool
}

// timeNumbers has the directives that stand for a number.
var timeNumbers = [256]struct {
	digits      int
	least, most int64
	of          func(moment) int64
}{
	'Y': {4, 0, 9999, moment.year},
	'y': {2, 0, 99, func(m moment) int64 { return max(m.year(), -m.year()) % 100 }},
	'G': {4, 0, 9999, func(m moment) int64 { return m.thursday().year() }},
	'm': {2, 1, 12, moment.month},
	'd': {2, 1, 31, moment.day},
	'j': {3, 1, 366, moment.dayOfYear},
	'w': {1, 0, 6, func(m moment) int64 { return (m.weekday() + 1) % 7 }},
	'u': {1, 1, 7, func(m moment) int64 { return m.weekday() + 1 }},
	'U': {2, 0, 53, func(m moment) int64 { return (m.dayOfYear() + 6 - (m.weekday()+1)%7) / 7 }},
	'W': {2, 0, 53, func(m moment) int64 { return (m.dayOfYear() + 6 - m.weekday()) / 7 }},
	'V': {2, 1, 53, moment.week},
	'H': {2, 0, 23, func(m moment) int64 { return m.nanos / 3600e9 }},
	'I': {2, 1, 12, func(m moment) int64 { return (m.nanos/3600e9+11)%12 + 1 }},
	'M': {2, 0, 59, func(m moment) int64 { return m.nanos / 60e9 % 60 }},
	'S': {2, 0, 59, func(m moment) int64 { return m.nanos / 1e9 % 60 }},
	'g': {3, 0, 1e3, func(m moment) int64 { return m.nanos % 1e9 / 1e6 }},
	'f': {6, 0, 1e6, func(m moment) int64 { return m.nanos % 1e9 / 1e3 }},
	'n': {9, 0, 1e9, func(m moment) int64 { return m.nanos % 1e9 }},
}

var shorthands = strings.NewReplacer("%%", "%%", "%c", "%Y-%m-%d %H:%M:%S", "%x", "%Y-%m-%d", "%F", "%Y-%m-%d",
	"%X", "%H:%M:%S", "%T", "%H:%M:%S", "%h", "%b")

func parseTimeFormat(text string) (format timeFormat, err error) {
	for rest := shorthands.Replace(text); rest != ""; rest = rest[1:] {
		var item formatItem
		if rest, item.directive = strings.CutPrefix(rest, "%"); item.directive {
			rest, item.unpadded = strings.CutPrefix(rest, "-")
			if rest == "" || timeNumbers[rest[0]].of == nil && !strings.Contains("aAbBpzZ%", rest[:1]) {
				return nil, fault.Invalidf("the time format %.100q has the unknown directive %%%.1s", text, rest)
			}
		}
		item.letter, item.directive = rest[0], item.directive && rest[0] != '%'
		format = append(format, item)
	}
	return format, nil
}

func parseReadableFormat(text string) (timeFormat, error) {
	format, err := parseTimeFormat(text)
	for _, item := range format {
		if item.directive && strings.IndexByte("GUWVZ", item.letter) >= 0 {
			return nil, fault.Unsupportedf("%%%c in strptime", item.letter)
		}
	}
	return format, err
}

// timeWord returns the n-th word, from 0, that a directive can stand for, or else "".
func timeWord(letter byte, n int64) (word string) {
	switch {
	case letter == 'p' && n < 2:
		return [...]string{"AM", "PM"}[n]
	case letter|0x20 == 'a' && n < 7:
		word = time.Weekday((n + 1) % 7).String()
	case letter|0x20 == 'b' && n < 12:
		word = time.Month(n + 1).String()
	}
	if letter >= 'a' {
		return word[:min(3, len(word))]
	}
	return word
}

func (f timeFormat) append(dst []byte, m moment, zoned bool) []byte {
	for _, item := range f {
		switch number := &timeNumbers[item.letter]; {
		case !item.directive:
			dst = append(dst, item.letter)
		case number.of != nil:
			n := number.of(m)
			dst = types.AppendPadded(dst, n, number.digits*types.Bit(!item.unpadded && n >= 0))
		case item.letter == 'p':
			dst = append(dst, timeWord('p', m.nanos/(nanosPerDay/2))...)
		case item.letter|0x20 == 'a':
			dst = append(dst, timeWord(item.letter, m.weekday())...)
		case item.letter|0x20 == 'b':
			dst = append(dst, timeWord(item.letter, m.month()-1)...)
		case item.letter == 'z':
			dst = append(dst, "+00"...)
		case zoned:
			dst = append(dst, "UTC"...)
		}
	}
	return dst
}

// timeReader reads the fields of a time. A failure sticks.
type timeReader struct {
	rest                                                 string
	failed, twelveHours, afternoon                       bool
	year, month, day, dayOfYear, hour, seconds, fraction int64
}

// read returns the microseconds since 1970 that text spells.
func (f timeFormat) read(text string) (int64, bool) {
	r := timeReader{rest: strings.TrimSpace(text), year: 1900, month: 1, day: 1}
	for i, item := range f {
		switch {
		case item.directive:
			r.directive(item.letter)
		case item.letter == ' ':
			rest := r.rest
			for rest != "" && (rest[0] == ' ' || rest[0] == '\t') {
				rest = rest[1:]
			}
			r.failed, r.rest = r.failed || len(rest) == len(r.rest) && rest != "" && i > 0 && f[i-1] != item, rest
		default:
			r.failed = !r.skip(item.letter) || r.failed
		}
	}
	if r.twelveHours {
		r.hour = r.hour%12 + 12*int64(types.Bit(r.afternoon))
	}
	months, length := 12*r.year+r.month-1, int64(1)
	if r.dayOfYear > 0 {
		months, length, r.day = 12*r.year, 12, r.dayOfYear
	}
	days := firstOfMonth(months) + r.day - 1
	return (days*secondsPerDay+r.hour*3600+r.seconds)*1e6 + (r.fraction+500)/1e3,
		!r.failed && r.rest == "" && days < firstOfMonth(months+length)
}

func (r *timeReader) directive(letter byte) {
	switch letter {
	case 'Y':
		r.year = r.number(letter)
	case 'y':
		r.year = 1969 + (r.number(letter)+31)%100
	case 'm':
		r.month = r.number(letter)
	case 'b', 'B':
		r.month = r.word(letter) + 1
	case 'd':
		r.day = r.number(letter)
	case 'j':
		r.dayOfYear = r.number(letter)
	case 'H', 'I':
		r.hour, r.twelveHours = r.number(letter), letter == 'I'
	case 'p':
		r.afternoon = r.word(letter) == 1
	case 'M':
		r.seconds += 60 * r.number(letter)
	case 'S':
		r.seconds += r.number(letter)
	case 'g', 'f', 'n':
		before := len(r.rest)
		r.fraction = r.number(letter)
		r.fraction *= types.ShortPow10(9 - (before - len(r.rest)))
	case 'z':
		r.seconds -= r.offset()
	case 'a', 'A':
		r.word(letter)
	default:
		r.number(letter)
	}
}

func (r *timeReader) skip(c byte) (found bool) {
	if found = r.rest != "" && r.rest[0] == c; found {
		r.rest = r.rest[1:]
	}
	return found
}

func (r *timeReader) atDigit() bool { return r.rest != "" && r.rest[0]-'0' < 10 }

func (r *timeReader) number(letter byte) (n int64) {
	number := &timeNumbers[letter]
	n, digits := cast.LeadingDigits(r.rest, number.digits)
	r.rest = r.rest[digits:]
	r.failed = r.failed || digits == 0 || n < number.least || n > number.most
	return n
}

func (r *timeReader) word(letter byte) int64 {
	for n := int64(0); timeWord(letter, n) != ""; n++ {
		if word := timeWord(letter, n); len(word) <= len(r.rest) && strings.EqualFold(word, r.rest[:len(word)]) {
			r.rest = r.rest[len(word):]
			return n
		}
	}
	r.failed = true
	return 0
}

// offset returns seconds east of UTC.
func (r *timeReader) offset() int64 {
	if r.skip('Z') {
		return 0
	}
	west := r.skip('-')
	r.failed = !west && !r.skip('+') || r.failed
	seconds := 3600 * r.number('H')
	if r.skip(':') || r.atDigit() {
		seconds += 60 * r.number('M')
	}
	return seconds * int64(1-2*types.Bit(west))
}
