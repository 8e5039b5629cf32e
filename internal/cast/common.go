package cast

import (
	"slices"

	"github.com/flightd/flightd/internal/types"
)

// Common returns the nullable type that values of both types are compared or
// mixed as.
func Common(a, b *types.Type) (*types.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.IsNested() && a.Kind == b.Kind && len(a.Fields) == len(b.Fields):
		return commonNested(a, b)
	case a.Kind == types.Null:
		return Nullable(b), true
	case a.Equal(b), a.Kind == types.Date && b.IsTimestamp(), a.IsBinary() && b.Kind == types.Blob:
	case a.IsFloating() && b.Kind == types.Decimal:
		b = a
	case isExact(a) && b.Kind == types.Decimal:
		scale := max(a.Scale, b.Scale)
		b = types.DecimalOf(min(max(wholeDigits(a), wholeDigits(b))+scale, types.MaxDecimalPrecision), scale)
	case isNumber(a) && isNumber(b) && b.Kind != types.Decimal:
	case a.IsText() && b.IsText():
		b = types.StringType
	case a.IsBinary() && b.IsBinary():
		b = types.BytesType
	case a.IsTimestamp() && b.IsTimestamp(), a.Kind == types.Time && b.Kind == types.Time:
		b = &types.Type{Kind: b.Kind, Precision: max(a.Precision, b.Precision)}
	default:
		return nil, false
	}
	return b.WithNotNull(false), true
}

func commonNested(a, b *types.Type) (*types.Type, bool) {
	common := &types.Type{Kind: a.Kind, Fields: slices.Clone(a.Fields)}
	if a.Equal(b) { // two VECTORs of one length, or two VARIANTs, stay so
		common.Length, common.Spelling = a.Length, a.Spelling
	}
	for i := range common.Fields {
		t, ok := Common(a.Fields[i].Type, b.Fields[i].Type)
		if !ok {
			return nil, false
		}
		common.Fields[i].Type = t
	}
	return common, true
}

// Nullable returns t without NOT NULL at any level.
func Nullable(t *types.Type) *types.Type {
	if t.IsNested() {
		t, _ = commonNested(t, t)
	}
	return t.WithNotNull(false)
}

// Widens reports whether a cast between scalars keeps every value apart from
// and in order with the others, unless it fails.
func Widens(from, to *types.Type) bool {
	switch {
	case isExact(from) && isExact(to):
		return from.Scale <= to.Scale
	case from.IsTimestamp() && to.IsTimestamp():
		return from.Precision <= to.Precision
	}
	return from.Kind == types.Float && to.Kind == types.Double || from.Kind == types.Date && to.IsTimestamp() ||
		!from.IsNested() && SameValues(from, to)
}

// Total reports whether a cast has a result for every value. It takes dates and
// timestamps to lie within 290,000 years of 1970.
func Total(from, to *types.Type) bool {
	switch {
	case from.IsNested():
		return false
	case isExact(from) && isExact(to):
		return from.Scale <= to.Scale && holdsAll(from, to)
	case from.Kind == types.Date && to.IsTimestamp(), from.IsTimestamp() && isTemporal(to):
		return to.Precision <= max(6, from.Precision)
	}
	return from.Kind == types.Null || to.IsText() || SameValues(from, to) ||
		isNumber(from) && (to.Kind == types.Double || to.Kind == types.Float && from.Kind != types.Double)
}

// DecimalFor returns the narrowest DECIMAL that holds all of an integer or
// decimal type.
func DecimalFor(t *types.Type) *types.Type { return types.DecimalOf(wholeDigits(t)+t.Scale, t.Scale) }

var integerDigits = [...]int{types.TinyInt: 3, types.SmallInt: 5, types.Int: 10, types.BigInt: 19}

func wholeDigits(t *types.Type) int {
	if t.Kind == types.Decimal {
		return t.Precision - t.Scale
	}
	return integerDigits[t.Kind]
}

// holdsAll reports whether one exact type has room for the whole part of every
// value of another.
func holdsAll(from, to *types.Type) bool {
	if to.IsInteger() && !from.IsInteger() {
		return wholeDigits(from) < wholeDigits(to)
	}
	return wholeDigits(from) <= wholeDigits(to)
}

func isExact(t *types.Type) bool { return t.IsInteger() || t.Kind == types.Decimal }

func isNumber(t *types.Type) bool { return t.IsNumeric() || t.Kind == types.Boolean }

func isTemporal(t *types.Type) bool {
	return t.Kind == types.Date || t.Kind == types.Time || t.IsTimestamp()
}
