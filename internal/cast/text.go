package cast

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// formatter converts any type to text.
func formatter(from *types.Type) converter {
	format := rowFormatter(from)
	return func(dst, src *vector.Vector, _ []bool) {
		for i := range src.Len {
			if !src.IsNull(i) {
				dst.Data = format(dst.Data, src, i)
			}
			dst.Offsets = append(dst.Offsets, int64(len(dst.Data)))
		}
		dst.Len = src.Len
	}
}

// A rowFormat appends a row that is not NULL.
type rowFormat func(dst []byte, v *vector.Vector, i int) []byte

// numbersFormatter spells an array of numbers, which need no quotes.
func numbersFormatter(element rowFormat) rowFormat {
	return func(dst []byte, v *vector.Vector, i int) []byte {
		dst = append(dst, '[')
		for j := int(v.Offsets[i]); j < int(v.Offsets[i+1]); j++ {
			if j > int(v.Offsets[i]) {
				dst = append(dst, ", "...)
			}
			if v.Children[0].IsNull(j) {
				dst = append(dst, "NULL"...)
			} else {
				dst = element(dst, v.Children[0], j)
			}
		}
		return append(dst, ']')
	}
}

func rowFormatter(from *types.Type) rowFormat {
	format := func(dst []byte, v *vector.Vector, i int) []byte {
		return types.AppendFormatted(dst, from, v.Value(i))
	}
	switch {
	case from.Kind == types.Boolean:
		format = func(dst []byte, v *vector.Vector, i int) []byte { return strconv.AppendBool(dst, v.Data[i] != 0) }
	case from.Kind == types.Float:
		format = func(dst []byte, v *vector.Vector, i int) []byte {
			return from.AppendFloat(dst, float64(vector.Values[float32](v)[i]))
		}
	case from.Kind == types.Double:
		format = func(dst []byte, v *vector.Vector, i int) []byte {
			return from.AppendFloat(dst, vector.Values[float64](v)[i])
		}
	case from.Kind == types.Decimal && from.Layout() == types.Int128s:
		format = func(dst []byte, v *vector.Vector, i int) []byte {
			return from.AppendDecimal(dst, vector.Values[types.Int128](v)[i])
		}
	case from.IsInteger():
		format = func(dst []byte, v *vector.Vector, i int) []byte { return strconv.AppendInt(dst, v.Int(i), 10) }
	case isExact(from):
		format = func(dst []byte, v *vector.Vector, i int) []byte {
			return from.AppendDecimal(dst, types.Widen(v.Int(i)))
		}
	case isTemporal(from):
		format = func(dst []byte, v *vector.Vector, i int) []byte { return from.AppendTime(dst, v.Int(i)) }
	case from.IsBinary():
		format = func(dst []byte, v *vector.Vector, i int) []byte { return types.AppendEscaped(dst, v.Bytes(i)) }
	case from.Kind == types.Array && from.Fields[0].Type.IsNumeric():
		format = numbersFormatter(rowFormatter(from.Fields[0].Type))
	}
	return format
}

// parser converts text to a scalar.
func parser(to *types.Type) converter {
	n := &numbers{to: to}
	switch {
	case to.IsBinary():
		return unescape
	case to.Kind == types.Interval:
		return parseInto(parseInterval)
	case to.Kind == types.Boolean:
		return parseInto(parseBoolean)
	case to.Kind == types.Float:
		return parseInto(parseFloat[float32])
	case to.Kind == types.Double:
		return parseInto(parseFloat[float64])
	case isExact(to):
		parse := func(text string) (types.Int128, bool) { return parseExact(text, to) }
		return func(dst, src *vector.Vector, ok []bool) {
			parseAll(vector.Resize(&n.wides, src.Len), src, ok, parse)
			n.putWides(dst, n.wides, ok)
		}
	}
	parse := func(text string) (int64, bool) { return parseTemporal(text, to) }
	return func(dst, src *vector.Vector, ok []bool) {
		parseAll(vector.Resize(&n.shorts, src.Len), src, ok, parse)
		putShorts(dst, n.shorts, ok)
	}
}

func parseInto[T vector.Fixed](parse func(string) (T, bool)) converter {
	return func(dst, src *vector.Vector, ok []bool) { parseAll(vector.Extend[T](dst, src.Len), src, ok, parse) }
}

func parseAll[T any](dst []T, src *vector.Vector, ok []bool, parse func(string) (T, bool)) {
	clear(dst)
	for i := range dst {
		if text := src.Bytes(i); !src.IsNull(i) {
			dst[i], ok[i] = parse(unsafe.String(unsafe.SliceData(text), len(text)))
		}
	}
}

func parseBoolean(text string) (value, ok bool) {
	for i, word := range [...]string{"true", "false", "t", "f", "1", "0", "yes", "no", "y", "n"} {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			return i%2 == 0, true
		}
	}
	return false, false
}

func trimSpace(text string) string {
	if text != "" && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return strings.Trim(text, " \t\n\v\f\r")
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func isDigit(c byte) bool { return c-'0' < 10 }

// cutDigits splits off leading digits, with single underscores between them.
func cutDigits(text string) (digits, rest string) {
	end := 0
	for end < len(text) &&
		(isDigit(text[end]) || text[end] == '_' && end > 0 && end+1 < len(text) && isDigit(text[end+1])) {
		end++
	}
	return text[:end], text[end:]
}

// LeadingDigits reads up to most digits, which is at most 18, and returns how many there were.
func LeadingDigits(text string, most int) (n int64, digits int) {
	for most = min(most, len(text)); digits < most && isDigit(text[digits]); digits++ {
		n = n*10 + int64(text[digits]-'0')
	}
	return n, digits
}

// parseShort reads the usual numeral: up to 18 digits, perhaps with a point among them.
func parseShort(text string) (unscaled int64, scale int, ok bool) {
	unscaled, digits := LeadingDigits(text, types.MaxShortDecimal)
	if digits == len(text) || text[digits] != '.' {
		return unscaled, 0, digits == len(text) && digits > 0
	}
	fraction, scale := LeadingDigits(text[digits+1:], types.MaxShortDecimal-digits)
	return unscaled*types.ShortPow10(scale) + fraction, scale, digits > 0 && digits+1+scale == len(text)
}

// numeral is a number in decimal notation, without its sign.
type numeral struct {
	whole, fraction string
	exponent        int
}

func parseNumeral(text string) (n numeral, ok bool) {
	const hugeExponent = 1 << 40 // past the length of any text
	n.whole, text = cutDigits(text)
	if rest, found := strings.CutPrefix(text, "."); found {
		n.fraction, text = cutDigits(rest)
	}
	if text != "" && text[0]|0x20 == 'e' {
		power, negative := cutSign(text[1:])
		if power, text = cutDigits(power); power == "" {
			return n, false
		}
		for _, c := range []byte(power) {
			if c != '_' {
				n.exponent = min(n.exponent*10+int(c-'0'), hugeExponent)
			}
		}
		if negative {
			n.exponent = -n.exponent
		}
	}
	return n, text == "" && len(n.whole)+len(n.fraction) > 0
}

// unscaled returns the numeral times 10 to the scale, rounded.
func (n numeral) unscaled(scale int) (value types.Int128, ok bool) {
	ten, limit := types.Widen(10), types.Pow10(types.MaxDecimalPrecision-1)
	wanted := len(n.whole) - strings.Count(n.whole, "_") + n.exponent + scale // digits before the new point
	for _, part := range [...]string{n.whole, n.fraction} {
		for _, c := range []byte(part) {
			switch {
			case c == '_':
				continue
			case wanted <= 0:
				return value.Add(types.Widen(int64(types.Bit(wanted == 0 && c >= '5')))), true
			case !value.Less(limit):
				return value, false
			}
			value = value.Mul(ten).Add(types.Widen(int64(c - '0')))
			wanted--
		}
	}
	if wanted <= 0 || value.Sign() == 0 {
		return value, true
	}
	if wanted > types.MaxDecimalPrecision {
		return value, false
	}
	return types.Multiply(value, types.Pow10(wanted))
}

func parseExact(text string, to *types.Type) (types.Int128, bool) {
	text = trimSpace(text)
	if to.IsInteger() && len(text) > 2 && text[0] == '0' && (text[1]|0x20 == 'x' || text[1]|0x20 == 'b') {
		value, err := strconv.ParseInt(text, 0, 64)
		return types.Widen(value), err == nil
	}
	text, negative := cutSign(text)
	if short, scale, ok := parseShort(text); ok && scale <= to.Scale && to.Scale-scale <= types.MaxShortDecimal {
		return types.Product(short*int64(1-2*types.Bit(negative)), types.ShortPow10(to.Scale-scale)), true
	}
	n, ok := parseNumeral(text)
	if !ok {
		return types.Int128{}, false
	}
	value, ok := n.unscaled(to.Scale)
	if negative {
		value = value.Negate()
	}
	return value, ok
}

func parseFloat[T float32 | float64](text string) (T, bool) {
	text, negative := cutSign(trimSpace(text))
	if short, scale, ok := parseShort(text); ok && short < 1<<53 && unsafe.Sizeof(T(0)) == 8 {
		// Both numbers are exact, so their quotient is rounded once.
		return T(float64(short)/float64(types.ShortPow10(scale))) * T(1-2*types.Bit(negative)), true
	}
	if _, ok := parseNumeral(text); ok {
		text = strings.ReplaceAll(text, "_", "")
	} else if !strings.EqualFold(text, "nan") && !strings.EqualFold(text, "inf") && !strings.EqualFold(text, "infinity") {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 8*int(unsafe.Sizeof(T(0))))
	if negative {
		f = -f
	}
	return T(f), err == nil
}

// unescape converts text to its bytes, in which \xHH stands for one.
func unescape(dst, src *vector.Vector, ok []bool) {
	for i := range ok {
		dst.Data, ok[i] = appendUnescaped(dst.Data, src.Bytes(i))
		dst.Offsets = append(dst.Offsets, int64(len(dst.Data)))
	}
	dst.Len = src.Len
}

func appendUnescaped(dst, text []byte) ([]byte, bool) {
	for {
		before, escape, found := bytes.Cut(text, []byte{'\\'})
		dst = append(dst, before...)
		if !found || len(escape) < 3 || escape[0] != 'x' {
			return dst, !found
		}
		var err error
		if dst, err = hex.AppendDecode(dst, escape[1:3]); err != nil {
			return dst, false
		}
		text = escape[3:]
	}
}

// isPlainlyStorable checks all of a vector's bytes at once. Values of valid text are
// valid themselves unless one starts within a character.
func isPlainlyStorable(v *vector.Vector) bool {
	if v.Dict != nil || v.Len == 0 {
		return false
	}
	first, end := v.Offsets[0], v.Offsets[v.Len]
	if end-first > int64(v.Type.Length) {
		return false
	}
	if !v.Type.IsText() {
		return true
	}
	for _, at := range v.Offsets[:v.Len] {
		if at < end && !utf8.RuneStart(v.Data[at]) {
			return false
		}
	}
	return utf8.Valid(v.Data[first:end])
}

// storable adds to a cast the checks that a column of text or bytes needs.
func storable(cast Func) Func {
	return func(src *vector.Vector) (*vector.Vector, error) {
		v, err := cast(src)
		if err != nil {
			return nil, err
		}
		text, longest := v.Type.IsText(), v.Type.Length
		if isPlainlyStorable(v) {
			return v, nil
		}
		for i := range v.Len {
			switch value := v.Bytes(i); {
			case v.IsNull(i):
			case text && !utf8.Valid(value):
				return nil, fault.Invalidf("text %s is not valid UTF-8", quote(v, i))
			case len(value) > longest && (!text || utf8.RuneCount(value) > longest):
				return nil, fault.Invalidf("%s is too long for %s", quote(v, i), v.Type.Name())
			}
		}
		return v, nil
	}
}
