package textfile

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"

	"github.com/flightd/flightd/internal/vector"
)

// anyUnit is the unit of a spelling that takes amounts in whichever unit.
const anyUnit = "*"

// amount is a number as a spreadsheet shows it: $1,200, (3.50), 7-, 12 kg.
type amount struct {
	number, unit []byte // the number has no sign
	negative     bool
}

func parseAmount(text []byte) (a amount, ok bool) {
	first, last := bytes.IndexFunc(text, isDigitRune), bytes.LastIndexFunc(text, isDigitRune)
	if first < 0 {
		return a, false
	}
	if first > 0 && text[first-1] == '.' && (first == 1 || text[first-2]|0x20-'a' >= 26) {
		first--
	}
	before, after := text[:first], text[last+1:]
	a.number = text[first : last+1]
	spaced := len(after) > len(bytes.TrimLeftFunc(after, unicode.IsSpace))
	signs := 0
	if opened, closed := cutMark(&before, "("), cutMark(&after, ")"); opened != closed {
		return a, false
	} else if opened {
		signs++
	}
	for _, minus := range []string{"-", "\u2212"} {
		if cutMark(&before, minus) {
			signs++
		}
		if cutMark(&after, minus) {
			signs++
		}
	}
	a.negative = signs == 1
	switch {
	case signs > 1 || len(before) > 0 && len(after) > 0:
		return a, false
	case len(before) > 0:
		a.unit = before
		return a, isCurrencySign(before) || isCurrencyCode(before) && text[first-1] != '-' && !unicode.IsLetter(rune(text[first-1]))
	}
	a.unit = after
	return a, len(after) == 0 || isCurrencySign(after) || isUnit(after, spaced)
}

func isDigitRune(r rune) bool { return r >= '0' && r <= '9' }

// cutMark removes spaces, and a mark if it is at either end.
func cutMark(text *[]byte, mark string) (found bool) {
	rest, found := bytes.CutPrefix(trim(*text), []byte(mark))
	if !found {
		rest, found = bytes.CutSuffix(rest, []byte(mark))
	}
	*text = trim(rest)
	return found
}

// isCurrencySign takes $, € and the like, also after a country's capitals, as in R$.
func isCurrencySign(text []byte) bool {
	sign, size := utf8.DecodeLastRune(text)
	return unicode.Is(unicode.Sc, sign) && len(text)-size <= 2 && !bytes.ContainsFunc(text[:len(text)-size], func(r rune) bool { return !unicode.IsUpper(r) })
}

// signedUnit returns the currency sign of an amount, if it has one.
func signedUnit(text []byte) string {
	if a, _ := parseAmount(text); isCurrencySign(a.unit) {
		return string(a.unit)
	}
	return ""
}

func isCurrencyCode(text []byte) bool {
	unit, err := currency.ParseISO(view(text))
	return err == nil && unit.String() == view(text)
}

// isUnit takes one word after a space, and without one only a symbol: 12B is a seat.
func isUnit(text []byte, spaced bool) bool {
	first, _ := utf8.DecodeRune(text)
	return len(text) <= 12 && (first == '%' || first == '°' || spaced && unicode.IsLetter(first)) && !bytes.ContainsFunc(text, unicode.IsSpace)
}

// undressing gives parse an amount's number, with a plain sign. An amount may leave its unit out.
func (s spelling) undressing(parse parser) parser {
	if !s.isAmount {
		return parse
	}
	var signed []byte
	return func(out *vector.Vector, text []byte) bool {
		a, ok := parseAmount(text)
		if !ok || len(a.unit) > 0 && s.unit != anyUnit && s.unit != view(a.unit) {
			return parse(out, text)
		}
		if a.negative {
			signed = append(append(signed[:0], '-'), a.number...)
			return parse(out, signed)
		}
		return parse(out, a.number)
	}
}
