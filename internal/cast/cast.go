package cast

import (
	"bytes"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Func casts a vector.
type Func func(src *vector.Vector) (*vector.Vector, error)

type mode uint8

const (
	plain mode = iota
	try
	assign
)

// Lookup returns CAST between two types. It ignores the length of text and bytes.
func Lookup(from, to *types.Type) (Func, error) { return lookup(from, to, plain) }

// LookupTry returns TRY_CAST, which gives NULL where CAST fails.
func LookupTry(from, to *types.Type) (Func, error) { return lookup(from, to, try) }

// LookupAssign returns the cast of a value that is to be stored. It also fails
// for text or bytes longer than their type allows, and text that is not UTF-8.
func LookupAssign(from, to *types.Type) (Func, error) { return lookup(from, to, assign) }

// Value casts one value.
func Value(v types.Value, from, to *types.Type) (types.Value, error) {
	cast, err := Lookup(from, to)
	if err != nil {
		return nil, err
	}
	result, err := cast(vector.Of(from, v))
	if err != nil {
		return nil, err
	}
	return result.Value(0), nil
}

func lookup(from, to *types.Type, m mode) (Func, error) {
	if from.Kind == types.Null {
		return nulls(to), nil
	}
	if from.IsNested() && to.IsNested() {
		return nested(from, to, m)
	}
	if from.IsText() && to.IsNested() && to.IsPlain() && to.Find(types.Blob) == nil {
		return textToNested(to, m)
	}
	cast := relabel(to)
	if from.IsVariant() && to.IsText() {
		cast = variantToText(to, m)
	} else if !SameValues(from, to) {
		convert, err := converterOf(from, to)
		if err != nil {
			return nil, err
		}
		cast = scalar(convert, to, m)
	}
	if m == assign && (to.IsText() || to.IsBinary()) {
		return storable(cast), nil
	}
	return cast, nil
}

// SameValues reports whether a cast leaves every value as it lies in memory.
func SameValues(from, to *types.Type) bool {
	switch {
	case from.Layout() != to.Layout():
		return false
	case isExact(from) && isExact(to):
		return from.Scale == to.Scale && holdsAll(from, to)
	case from.IsTimestamp() && to.IsTimestamp():
		return from.TicksPerSecond() == to.TicksPerSecond() && from.Precision <= to.Precision
	}
	return from.Equal(to) || from.IsText() && to.IsText() || from.IsBinary() && to.IsBinary() ||
		from.Kind == types.Time && to.Kind == types.Time
}

func nulls(to *types.Type) Func {
	out := vector.New(to)
	return func(src *vector.Vector) (*vector.Vector, error) {
		out.Reset()
		out.AppendNulls(src.Len)
		return out, nil
	}
}

func relabel(to *types.Type) Func {
	var view vector.Vector
	return func(src *vector.Vector) (*vector.Vector, error) {
		view = *src
		view.Type = to
		return &view, nil
	}
}

// A converter adds a value to an empty dst for each row of src, NULL or not, and
// clears ok, which starts true, for the rows that it could not convert.
type converter func(dst, src *vector.Vector, ok []bool)

func converterOf(from, to *types.Type) (converter, error) {
	switch {
	case to.Kind == types.Blob && (from.IsText() || from.IsBinary()):
		return toInlineBlob, nil
	case from.Find(types.Blob) != nil || to.Find(types.Blob) != nil || from.Find(types.Opaque) != nil ||
		from.IsText() && to.IsNested():
		return nil, fault.Unsupportedf("a cast from %s to %s", from.Name(), to.Name())
	case to.IsText():
		return formatter(from), nil
	case from.IsText() && to.Kind != types.Null && to.Kind != types.Opaque:
		return parser(to), nil
	case isNumber(from) && isNumber(to):
		return numberConverter(from, to), nil
	case from.IsTimestamp() && isTemporal(to), from.Kind == types.Date && to.IsTimestamp():
		return timeConverter(from, to), nil
	}
	return nil, errNoCast(from, to)
}

func errNoCast(from, to *types.Type) error {
	return fault.Invalidf("cannot cast %s to %s", from.Name(), to.Name())
}

// scalar gives a converter its buffers, its NULLs and its errors.
func scalar(convert converter, to *types.Type, m mode) Func {
	out := vector.New(to)
	var view vector.Vector
	var ok []bool
	return func(src *vector.Vector) (*vector.Vector, error) {
		out.Reset()
		vector.Fill(vector.Resize(&ok, src.Len), true)
		convert(out, src, ok)
		view = *out
		view.Valid = src.Valid
		if bytes.IndexByte(vector.AsBytes(ok), 0) < 0 {
			return &view, nil
		}
		for i := range ok {
			if !ok[i] && !src.IsNull(i) && m != try {
				return nil, fault.Invalidf("cannot cast %s to %s", quote(src, i), to.Name())
			}
			ok[i] = ok[i] && !src.IsNull(i)
		}
		view.Valid = ok
		return &view, nil
	}
}

// quote spells a row for a message, cut short.
func quote(v *vector.Vector, i int) string {
	const longest = 100
	text := types.Literal(v.Type, v.Value(i))
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
