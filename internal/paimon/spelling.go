package paimon

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/flightd/flightd/internal/types"
)

// spelling is how one writer turns a partition value into a directory name.
type spelling struct {
	format  func(*types.Type, types.Value) string
	isSpace func(rune) bool // a value of only these gets the default name
	escape  func(string) string
}

var (
	javaSpelling       = spelling{javaText, isJavaSpace, escapePathSegment}
	javaLegacySpelling = spelling{javaLegacyText, isJavaSpace, escapePathSegment}
	pythonSpelling     = spelling{pythonText, isPythonSpace, func(text string) string { return text }}
)

func isPythonSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func isJavaSpace(r rune) bool {
	return isPythonSpace(r) && !strings.ContainsRune("\u0085\u00a0\u2007\u202f", r)
}

func escapePathSegment(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || c == 0x7f || strings.IndexByte(`"#%'*/:=?\{}[]^`, c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

// javaText is Java's cast to a string, in a JVM whose zone is UTC.
func javaText(t *types.Type, v types.Value) string {
	switch {
	case t.IsFloating():
		return javaFloat(v.(float64), 8*t.Layout().Width())
	case t.IsBinary():
		return strings.ToValidUTF8(v.(string), "\ufffd")
	case t.Kind == types.Time:
		at := time.UnixMilli(v.(int64)).UTC()
		digits := fraction(at, min(t.Precision, 1))
		return at.Format(time.TimeOnly) + withPoint(digits[:min(len(digits), t.Precision)])
	case t.IsTimestamp():
		at := t.ToTime(v.(int64))
		return at.Format(time.DateTime) + withPoint(fraction(at, t.Precision))
	}
	return types.Format(t, v)
}

// javaLegacyText is toString of the object that holds the value in Java.
func javaLegacyText(t *types.Type, v types.Value) string {
	switch {
	case t.Kind == types.Date || t.Kind == types.Time:
		return strconv.FormatInt(v.(int64), 10)
	case !t.IsTimestamp():
		return javaText(t, v)
	}
	at := t.ToTime(v.(int64))
	text := at.Format("2006-01-02T15:04")
	if at.Year() > 9999 {
		text = "+" + text
	}
	if at.Second() == 0 && at.Nanosecond() == 0 {
		return text
	}
	groups := (len(fraction(at, 0)) + 2) / 3
	return text + at.Format(":05") + withPoint(fraction(at, 3*groups))
}

// fraction returns the digits of a part of a second, with trailing zeros only
// as far as needed to make atLeast digits.
func fraction(at time.Time, atLeast int) string {
	digits := fmt.Sprintf("%09d", at.Nanosecond())
	return digits[:max(atLeast, len(strings.TrimRight(digits, "0")))]
}

func withPoint(digits string) string {
	if digits == "" {
		return ""
	}
	return "." + digits
}

func javaFloat(f float64, bits int) string {
	pointed := func(digits string) string {
		if strings.Contains(digits, ".") {
			return digits
		}
		return digits + ".0"
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return pointed(strconv.FormatFloat(f, 'f', -1, bits))
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, bits), "e")
	if !strings.Contains(mantissa, ".") { // Java takes the nearest two digits: 4.9E-324, not 5.0E-324
		mantissa, exponent, _ = strings.Cut(strconv.FormatFloat(f, 'e', 1, bits), "e")
	}
	power, _ := strconv.Atoi(exponent)
	return pointed(mantissa) + "E" + strconv.Itoa(power)
}

// pythonText is str of the object that holds the value in pypaimon.
func pythonText(t *types.Type, v types.Value) string {
	withMicros := func(at time.Time, layout string) string {
		if at.Nanosecond() == 0 {
			return at.Format(layout)
		}
		return at.Format(layout) + withPoint(fraction(at, 6))
	}
	switch t.Kind {
	case types.Boolean:
		return [...]string{"False", "True"}[types.Bit(v.(bool))]
	case types.Float:
		return types.Format(types.DoubleType, v)
	case types.Decimal:
		return pythonDecimal(t, v)
	case types.Time:
		return withMicros(time.UnixMilli(v.(int64)).UTC(), time.TimeOnly)
	case types.Timestamp:
		return withMicros(t.ToTime(v.(int64)), time.DateTime)
	case types.TimestampLTZ:
		return withMicros(t.ToTime(v.(int64)), time.DateTime) + "+00:00"
	}
	return types.Format(t, v)
}

// pythonDecimal has an exponent where the first digit lies beyond the sixth place.
func pythonDecimal(t *types.Type, v types.Value) string {
	unscaled := types.Format(types.DecimalOf(t.Precision, 0), v)
	digits := strings.TrimPrefix(unscaled, "-")
	exponent := len(digits) - 1 - t.Scale
	if exponent >= -6 {
		return types.Format(t, v)
	}
	first := len(unscaled) - len(digits) + 1
	return unscaled[:first] + withPoint(unscaled[first:]) + "E" + strconv.Itoa(exponent)
}
