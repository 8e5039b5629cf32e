package types

import (
	"fmt"
	"math"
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
	case Float:
		return formatFloat(v.(float64), 32)
	case Double:
		return formatFloat(v.(float64), 64)
	case Decimal:
		return formatDecimal(v, t.Scale)
	case Binary, VarBinary, Blob:
		return formatBytes(v.(string))
	case Date:
		return time.Unix(v.(int64)*86400, 0).UTC().Format(time.DateOnly)
	case Time:
		return time.UnixMilli(v.(int64)).UTC().Format("15:04:05.999")
	case Timestamp:
		return t.ToTime(v.(int64)).Format("2006-01-02 15:04:05.999999999")
	case TimestampLTZ:
		return t.ToTime(v.(int64)).Format("2006-01-02 15:04:05.999999999-07")
	case Array:
		return formatItems("[", v, "]", func(_ int, item Value) string { return Format(t.Fields[0].Type, item) })
	case Map, Multiset:
		return formatItems("{", v, "}", func(_ int, item Value) string {
			pair := item.([]Value)
			return Format(t.Fields[0].Type, pair[0]) + "=" + Format(t.Fields[1].Type, pair[1])
		})
	case Row:
		return formatItems("{", v, "}", func(i int, item Value) string {
			return "'" + t.Fields[i].Name + "': " + Format(t.Fields[i].Type, item)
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

func formatFloat(f float64, bits int) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.FormatFloat(f, 'e', -1, bits)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, bits) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

func formatDecimal(unscaled Value, scale int) string {
	if wide, ok := unscaled.(Int128); ok {
		unscaled = wide.BigInt()
	}
	digits, negative := strings.CutPrefix(fmt.Sprint(unscaled), "-")
	if scale > 0 {
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

func formatBytes(data string) string {
	var out strings.Builder
	for _, c := range []byte(data) {
		if c < ' ' || c > '~' || c == '\\' || c == '\'' || c == '"' {
			fmt.Fprintf(&out, `\x%02X`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

func formatItems(opening string, v Value, closing string, format func(int, Value) string) string {
	items := v.([]Value)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(i, item)
	}
	return opening + strings.Join(texts, ", ") + closing
}
