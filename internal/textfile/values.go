package textfile

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// parser appends the value that text spells, or reports false and leaves out as it was.
// It belongs to one goroutine.
type parser func(out *vector.Vector, text []byte) bool

// spelling is how a column writes its values.
type spelling struct {
	// exact refuses what the type would not give back: leading zeros, a plus, too many digits.
	exact bool
	// given marks a type that was chosen for a file of unknown origin. A number is no date then, since
	// a spreadsheet counts from another day than Java; a DATE takes no time of day, and 12.0 is whole.
	given   bool
	decimal byte // the decimal separator; 0 is a point
	group   byte // the separator of thousands, or 0
	order   dateOrder
	// firstYear starts the hundred years that two digits name. If it is 0, a year needs four.
	firstYear int
	isAmount  bool
	unit      string // of amounts
}

func (s *Schema) parserOf(t *types.Type) parser { return s.spellings[t].parser(t) }

func (s spelling) parser(t *types.Type) parser {
	switch {
	case t.IsText():
		return func(out *vector.Vector, text []byte) bool { out.AppendBytes(text); return true }
	case t.IsBinary():
		return func(out *vector.Vector, text []byte) bool {
			value, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(text, "="))
			if err == nil {
				out.AppendBytes(value)
			}
			return err == nil
		}
	case t.Kind == types.Boolean:
		return func(out *vector.Vector, text []byte) bool {
			value := bytes.EqualFold(text, []byte("true"))
			return (value || bytes.EqualFold(text, []byte("false"))) && put(out, value)
		}
	case t.IsInteger():
		return s.undressing(s.ungrouping(s.parseInteger))
	case t.IsFloating():
		return s.undressing(s.ungrouping(s.parseFloat))
	case t.Kind == types.Decimal:
		return s.undressing(s.ungrouping(decimalParser(t)))
	case t.Kind == types.Time:
		return s.parseTime
	}
	return s.parseMoment
}

func put[T vector.Fixed](out *vector.Vector, value T) bool {
	out.MarkValid(1)
	vector.Extend[T](out, 1)[0] = value
	return true
}

func isDigit(c byte) bool { return c-'0' < 10 }

func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// typographies turn unbreakable spaces and apostrophes into the separator of thousands.
var typographies = map[byte]*strings.Replacer{
	',': strings.NewReplacer("\u2019", ",", "\u00a0", ",", "\u202f", ","),
	'.': strings.NewReplacer("\u2019", ".", "\u00a0", ".", "\u202f", "."),
}

// ungrouping gives parse a number without its separators of thousands, and with a point.
func (s spelling) ungrouping(parse parser) parser {
	if s.group == 0 && s.decimal != ',' {
		return parse
	}
	var plain []byte
	typography := typographies[s.group]
	return func(out *vector.Vector, text []byte) bool {
		plain = plain[:0]
		if s.group != 0 && slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf }) {
			text = []byte(typography.Replace(view(text)))
		}
		digits, grouped, whole := 0, false, true
		for _, c := range text {
			switch {
			case isDigit(c):
				digits++
			case s.group != 0 && (c == s.group || c == '\'' || c == ' ' && bytes.IndexByte(text, s.decimal) > 0): // 555 123 456 is a telephone
				if !whole || digits == 0 || digits > 3 || grouped && digits != 3 {
					return false
				}
				digits, grouped = 0, true
				continue
			case (c == '.' || c == ',') && (c == ',') != (s.decimal == ','), grouped && whole && digits != 3:
				return false
			case c == '.' || c == ',':
				c, whole = '.', false
			}
			plain = append(plain, c)
		}
		return (!grouped || !whole || digits == 3) && parse(out, plain)
	}
}

// numeral is a number of digits and at most one point.
type numeral struct {
	unscaled      int64 // if there are at most 18 digits
	digits, scale int   // the digits leave out leading zeros
	negative      bool
	pointed       bool
	padded        bool // with a plus or a leading zero, as codes and telephone numbers are
}

// scanNumeral returns the numeral at the start of text and its length, which is 0 if there is none.
func scanNumeral(text []byte) (n numeral, length int) {
	at := 0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.negative, n.padded, at = text[0] == '-', text[0] == '+', 1
	}
	first := at
	n.padded = n.padded || at+1 < len(text) && text[at] == '0' && isDigit(text[at+1])
	for ; at < len(text); at++ {
		if c := text[at]; isDigit(c) {
			n.unscaled = n.unscaled*10 + int64(c-'0')
			n.digits += types.Bit(n.digits > 0 || c != '0')
			n.scale += types.Bit(n.pointed)
		} else if c == '.' && !n.pointed {
			n.pointed = true
		} else {
			break
		}
	}
	if at-first == types.Bit(n.pointed) {
		return n, 0
	}
	if n.negative {
		n.unscaled = -n.unscaled
	}
	return n, at
}

func (s spelling) parseInteger(out *vector.Vector, text []byte) bool {
	if len(text) > 0 && out.Type.Kind == types.BigInt {
		if value, ok := quickInteger(text); ok {
			return put(out, value)
		}
	}
	if whole, fraction, _ := bytes.Cut(text, []byte{'.'}); s.given && len(fraction) < 3 && len(fraction) == trailingZeros(fraction) { // 1.000 may be a thousand
		text = whole
	}
	n, length := scanNumeral(text)
	if length == 0 || length < len(text) || n.pointed || s.exact && n.padded {
		return false
	}
	value := n.unscaled
	if n.digits > types.MaxShortDecimal {
		var err error
		if value, err = strconv.ParseInt(view(text), 10, 64); err != nil {
			return false
		}
	}
	switch out.Type.Kind {
	case types.TinyInt:
		return int64(int8(value)) == value && put(out, int8(value))
	case types.SmallInt:
		return int64(int16(value)) == value && put(out, int16(value))
	case types.Int:
		return int64(int32(value)) == value && put(out, int32(value))
	}
	return put(out, value)
}

func (s spelling) parseFloat(out *vector.Vector, text []byte) bool {
	if len(text) > 0 && out.Type.Kind == types.Double {
		if value, ok := quickFloat(text, '.'); ok {
			return put(out, value)
		}
	}
	const exactDigits, printedDigits = 15, 17 // that a DOUBLE always keeps, and that programs print of one
	n, length := scanNumeral(text)
	isPlain := length > 0 && length == len(text)
	if s.exact && n.padded {
		return false
	}
	if s.exact && isPlain && n.digits > exactDigits {
		padding := trailingZeros(text)
		if isWhole := n.scale <= padding; isWhole && n.digits-n.scale > exactDigits || n.digits-padding > printedDigits {
			return false
		}
	}
	if isPlain && n.digits <= exactDigits && n.scale <= types.MaxShortDecimal && n.unscaled != 0 && out.Type.Kind == types.Double {
		return put(out, float64(n.unscaled)/float64(types.ShortPow10(n.scale))) // both are exact, so the quotient is rounded once
	}
	if length > 0 && !isPlain && (text[length]|0x20 != 'e' || bytes.IndexByte(text, '_') >= 0) {
		return false
	}
	value, err := strconv.ParseFloat(view(text), 8*out.Type.Layout().Width())
	switch {
	case err != nil, s.exact && value == 0 && n.digits > 0:
		return false
	case out.Type.Kind == types.Float:
		return put(out, float32(value))
	}
	return put(out, value)
}

func trailingZeros(text []byte) int { return len(text) - len(bytes.TrimRight(text, "0")) }

// decimalParser leaves rounding, exponents and wide values to SQL's cast.
func decimalParser(t *types.Type) parser {
	convert, err := cast.LookupTry(types.StringType, t.WithNotNull(false))
	one := vector.New(types.StringType)
	return func(out *vector.Vector, text []byte) bool {
		n, length := scanNumeral(text)
		if length > 0 && length == len(text) && t.Precision <= types.MaxShortDecimal && n.scale <= t.Scale {
			return n.digits-n.scale <= t.Precision-t.Scale && put(out, n.unscaled*types.ShortPow10(t.Scale-n.scale))
		}
		if err != nil {
			return false
		}
		one.Reset()
		one.AppendBytes(text)
		value, err := convert(one)
		if err != nil || value.IsNull(0) {
			return false
		}
		out.Append(value)
		return true
	}
}

// putDays adds a DATE.
func putDays(out *vector.Vector, days int64) bool {
	return days >= math.MinInt32 && days <= math.MaxInt32 && put(out, int32(days))
}
