package evolve

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const numeral = `(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`

var (
	decimalSyntax = regexp.MustCompile(`^[+-]?` + numeral + `$`)
	floatSyntax   = regexp.MustCompile(
		`^[+-]?(?:NaN|Infinity|(?:` + numeral + `|0[xX][[:xdigit:].]+[pP][+-]?\d+)[fFdD]?)$`)
)

func fromText(from, to *types.Type) (Func, error) {
	var parse func(dst *vector.Vector, text string) error
	switch {
	case to.Kind == types.Decimal:
		return textToDecimal(to)
	case to.Kind == types.Boolean:
		parse = parseBoolean
	case to.IsInteger():
		parse = parseInteger
	case to.IsFloating():
		parse = parseFloat
	case to.Kind == types.Date:
		parse = countOr(parseDate)
	case to.Kind == types.Time:
		parse = countOr(parseTime)
	case to.IsTimestamp():
		parse = parseTimestamp
	default: // Java has casts from text to nested types, but lets no column change so
		return nil, errNoCast(from, to)
	}
	return rowByRow(to, func(dst, src *vector.Vector, i int) error { return parse(dst, string(src.Bytes(i))) }), nil
}

// textToDecimal is SQL's cast, for the fewer spellings that Java takes.
func textToDecimal(to *types.Type) (Func, error) {
	check := func(v *vector.Vector) (*vector.Vector, error) {
		for i := range v.Len {
			if !v.IsNull(i) && !decimalSyntax.Match(v.Bytes(i)) {
				return nil, errValue(v, i, to, errMalformed)
			}
		}
		return v, nil
	}
	parse, err := sqlCast(types.StringType, to)
	return chain(check, parse), err
}

func parseBoolean(dst *vector.Vector, text string) error {
	switch strings.ToLower(text) {
	case "t", "true", "y", "yes", "1":
		appendFixed(dst, true)
	case "f", "false", "n", "no", "0":
		appendFixed(dst, false)
	default:
		return errMalformed
	}
	return nil
}

func onlyDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// trim is Java's: it removes spaces and control characters.
func trim(text string) string { return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' }) }

// parseInteger drops a fraction.
func parseInteger(dst *vector.Vector, text string) error {
	whole, fraction, pointed := strings.Cut(text, ".")
	if pointed && (whole == "" || whole == "-" || whole == "+") {
		whole = "0"
	}
	n, err := strconv.ParseInt(whole, 10, 8*dst.Type.Layout().Width())
	switch {
	case errors.Is(err, strconv.ErrRange):
		return errOutOfRange
	case err != nil || !onlyDigits(fraction):
		return errMalformed
	}
	appendInt(dst, n)
	return nil
}

func parseFloat(dst *vector.Vector, text string) error {
	if text = trim(text); !floatSyntax.MatchString(text) {
		return errMalformed
	}
	if strings.HasSuffix(text, "NaN") {
		text = "NaN" // Go takes no sign here
	}
	f, err := strconv.ParseFloat(strings.TrimRight(text, "fFdD"), 8*dst.Type.Layout().Width())
	if errors.Is(err, strconv.ErrSyntax) { // a number out of range is infinite
		return errMalformed
	}
	appendFloat(dst, f)
	return nil
}
