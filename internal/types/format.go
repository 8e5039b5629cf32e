package types

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// Format spells a value as a cast to text does.
func Format(t *Type, v Value) string {
	if text, ok := v.(string); ok && t.IsText() {
		return text
	}
	return string(AppendFormatted(nil, t, v))
}

// AppendFormatted appends what Format returns.
func AppendFormatted(dst []byte, t *Type, v Value) []byte {
	if v == nil {
		return append(dst, "NULL"...)
	}
	switch t.Kind {
	case Float, Double:
		return t.AppendFloat(dst, v.(float64))
	case Decimal:
		if short, ok := v.(int64); ok {
			return t.AppendDecimal(dst, Widen(short))
		}
		return t.AppendDecimal(dst, v.(Int128))
	case Binary, VarBinary, Blob:
		return AppendEscaped(dst, []byte(v.(string)))
	case Date, Time, Timestamp, TimestampLTZ:
		return t.AppendTime(dst, v.(int64))
	case Interval:
		return append(dst, SpanOf(v.(Int128)).String()...)
	case Array, Map, Multiset, Row:
		return appendItems(dst, t, v.([]Value))
	}
	if n, ok := v.(int64); ok {
		return strconv.AppendInt(dst, n, 10)
	}
	return fmt.Append(dst, v)
}

// Literal spells a value for plans and messages, quoted unless it is a number,
// a boolean or nested.
func Literal(t *Type, v Value) string {
	text := Format(t, v)
	if v == nil || t.IsNumeric() || t.Kind == Boolean || t.IsNested() {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// ToTime converts the ticks of a timestamp type to a time in UTC.
func (t *Type) ToTime(ticks int64) time.Time {
	seconds, rest := FloorDivMod(ticks, t.TicksPerSecond())
	return time.Unix(seconds, rest*(1e9/t.TicksPerSecond())).UTC()
}

// Ticks converts a moment to a timestamp type's ticks, rounding down, and
// reports whether they fit in 64 bits.
func (t *Type) Ticks(seconds, nanos int64) (int64, bool) {
	carry, nanos := FloorDivMod(nanos, 1e9)
	seconds += carry
	unit := t.TicksPerSecond()
	ticks := seconds*unit + nanos/(1e9/unit)
	back, _ := FloorDivMod(ticks, unit)
	return ticks, back == seconds
}

// AppendTime spells a value of a date, time or timestamp type.
func (t *Type) AppendTime(dst []byte, n int64) []byte {
	switch t.Kind {
	case Date:
		return appendDate(dst, time.Unix(n*86400, 0).UTC())
	case Time:
		return appendClock(dst, time.UnixMilli(n).UTC())
	}
	moment := t.ToTime(n)
	if dst = appendClock(append(appendDate(dst, moment), ' '), moment); t.Kind == Timestamp {
		return dst
	}
	return append(dst, "+00"...)
}

func appendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	return appendTwoDigits(appendTwoDigits(AppendPadded(dst, int64(year), 4), '-', int(month)), '-', day)
}

func appendClock(dst []byte, t time.Time) []byte {
	hour, minute, second := t.Clock()
	dst = appendTwoDigits(appendTwoDigits(AppendPadded(dst, int64(hour), 2), ':', minute), ':', second)
	if t.Nanosecond() == 0 {
		return dst
	}
	return bytes.TrimRight(AppendPadded(append(dst, '.'), int64(t.Nanosecond()), 9), "0")
}

func appendTwoDigits(dst []byte, separator byte, n int) []byte {
	return append(dst, separator, '0'+byte(n)/10, '0'+byte(n)%10)
}

// AppendPadded spells a number with at least so many digits, of which there are at most 18.
func AppendPadded(dst []byte, n int64, digits int) []byte {
	switch size := uint64(n); {
	case digits == 2 && size < 100:
		return append(dst, '0'+byte(size/10), '0'+byte(size%10))
	case digits == 4 && size < 10000:
		return append(dst, '0'+byte(size/1000), '0'+byte(size/100%10), '0'+byte(size/10%10), '0'+byte(size%10))
	case n < 0:
		dst, n = append(dst, '-'), -n
	}
	for digits--; digits > 0 && n < ShortPow10(digits); digits-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, uint64(n), 10)
}

// AppendFloat spells a value of a floating type.
func (t *Type) AppendFloat(dst []byte, f float64) []byte {
	width := 8 * t.Layout().Width()
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.AppendFloat(dst, f, 'e', -1, width)
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, width), ".0"...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, width)
}

// AppendDecimal spells an unscaled value of a decimal type.
func (t *Type) AppendDecimal(dst []byte, unscaled Int128) []byte {
	if unscaled.Sign() < 0 {
		dst = append(dst, '-')
	}
	var buffer [MaxDecimalPrecision + 3]byte
	at := len(buffer)
	high, low := magnitude(unscaled)
	for digits := 0; high|low != 0 || digits <= t.Scale; digits++ {
		if digits == t.Scale && digits > 0 {
			at--
			buffer[at] = '.'
		}
		digit := low % 10
		if high == 0 {
			low /= 10
		} else {
			low, digit = bits.Div64(high%10, low, 10)
			high /= 10
		}
		at--
		buffer[at] = '0' + byte(digit)
	}
	return append(dst, buffer[at:]...)
}

// AppendEscaped spells bytes in printable ASCII, with \xHH for the rest.
func AppendEscaped(dst, data []byte) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range data {
		if c < ' ' || c > '~' || c == '\\' || c == '\'' || c == '"' {
			dst = append(dst, '\\', 'x', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// appendItem quotes a scalar inside a nested value if it could be misread.
func appendItem(dst []byte, t *Type, v Value) []byte {
	if v == nil || t.IsNested() || t.IsNumeric() {
		return AppendFormatted(dst, t, v)
	}
	text := Format(t, v)
	if text != "" && text == strings.Trim(text, " \t\n\v\f\r") &&
		!strings.ContainsAny(text, `"'\,:=()[]{}`) && !strings.EqualFold(text, "null") {
		return append(dst, text...)
	}
	return append(dst, quoteItem(text)...)
}

var itemEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func quoteItem(text string) string { return "'" + itemEscapes.Replace(text) + "'" }

func appendItems(dst []byte, t *Type, items []Value) []byte {
	brackets := "{}"
	if t.Kind == Array {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		switch t.Kind {
		case Array:
			dst = appendItem(dst, t.Fields[0].Type, item)
		case Row:
			dst = appendItem(append(append(dst, quoteItem(t.Fields[i].Name)...), ": "...), t.Fields[i].Type, item)
		default:
			pair := item.([]Value)
			dst = appendItem(append(appendItem(dst, t.Fields[0].Type, pair[0]), '='), t.Fields[1].Type, pair[1])
		}
	}
	return append(dst, brackets[1])
}
