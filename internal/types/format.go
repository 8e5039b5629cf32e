package types

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// Format spells a value as a cast to text does.
func Format(t *Type, v Value) string {
	if v == nil {
		return "NULL"
	}
	switch t.Kind {
	case Float, Double:
		return string(t.AppendFloat(nil, v.(float64)))
	case Decimal:
		if short, ok := v.(int64); ok {
			v = Widen(short)
		}
		return string(t.AppendDecimal(nil, v.(Int128)))
	case Binary, VarBinary, Blob:
		return string(AppendEscaped(nil, []byte(v.(string))))
	case Date, Time, Timestamp, TimestampLTZ:
		return string(t.AppendTime(nil, v.(int64)))
	case Interval:
		return SpanOf(v.(Int128)).String()
	case Array:
		return formatItems("[", v, "]", func(_ int, item Value) string { return formatItem(t.Fields[0].Type, item) })
	case Map, Multiset:
		return formatItems("{", v, "}", func(_ int, item Value) string {
			pair := item.([]Value)
			return formatItem(t.Fields[0].Type, pair[0]) + "=" + formatItem(t.Fields[1].Type, pair[1])
		})
	case Row:
		return formatItems("{", v, "}", func(i int, item Value) string {
			return quoteItem(t.Fields[i].Name) + ": " + formatItem(t.Fields[i].Type, item)
		})
	}
	return fmt.Sprint(v)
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
		return time.Unix(n*86400, 0).UTC().AppendFormat(dst, time.DateOnly)
	case Time:
		return time.UnixMilli(n).UTC().AppendFormat(dst, "15:04:05.999")
	case Timestamp:
		return t.ToTime(n).AppendFormat(dst, "2006-01-02 15:04:05.999999999")
	}
	return t.ToTime(n).AppendFormat(dst, "2006-01-02 15:04:05.999999999-07")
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

// formatItem quotes a scalar inside a nested value if it could be misread.
func formatItem(t *Type, v Value) string {
	text := Format(t, v)
	if v == nil || t.IsNested() || text != "" && text == strings.Trim(text, " \t\n\v\f\r") &&
		!strings.ContainsAny(text, `"'\,:=()[]{}`) && !strings.EqualFold(text, "null") {
		return text
	}
	return quoteItem(text)
}

var itemEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func quoteItem(text string) string { return "'" + itemEscapes.Replace(text) + "'" }

func formatItems(opening string, v Value, closing string, format func(int, Value) string) string {
	items := v.([]Value)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(i, item)
	}
	return opening + strings.Join(texts, ", ") + closing
}
