package evolve

import (
	"errors"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Func converts a vector of a file's type.
type Func func(*vector.Vector) (*vector.Vector, error)

// New returns the conversion between two types of a column. It is nil if the old vectors serve as they are:
// where only nullability changes, or a VARCHAR or VARBINARY gets longer.
func New(from, to *types.Type) (Func, error) {
	switch {
	case to.IsNested() && from.Kind == to.Kind:
		return nested(from, to)
	case from.Equal(to), from.Kind == to.Kind && onlyLengthens(from, to):
		return nil, nil
	case Widens(from, to) && from.Layout() == to.Layout():
		return relabel(to), nil
	case to.IsText() || to.IsBinary():
		return toString(from, to)
	case from.IsText():
		return fromText(from, to)
	case isNumber(from) && isNumber(to):
		return betweenNumbers(from, to)
	}
	return temporal(from, to)
}

// Widens reports whether every value keeps its types.Value, so that predicates and statistics hold across the change.
func Widens(from, to *types.Type) bool {
	switch {
	case from.IsNested():
		return from.Kind == to.Kind && slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool {
			return (from.Kind != types.Row || a.ID == b.ID) && Widens(a.Type, b.Type)
		})
	case from.IsText() || from.IsBinary():
		return from.Equal(to) || onlyLengthens(from, to)
	case from.IsInteger() && to.IsInteger(), from.IsFloating() && to.IsFloating():
		return from.Kind <= to.Kind
	}
	return cast.SameValues(from, to)
}

// onlyLengthens is false for CHAR and BINARY, which pad.
func onlyLengthens(from, to *types.Type) bool {
	return from.Length <= to.Length &&
		(from.IsText() && to.Kind == types.VarChar || from.IsBinary() && to.Kind == types.VarBinary)
}

func errNoCast(from, to *types.Type) error {
	return fault.Unsupportedf("changing a column from %s to %s", from.Name(), to.Name())
}

func relabel(to *types.Type) Func {
	var view vector.Vector
	return func(v *vector.Vector) (*vector.Vector, error) {
		view = *v
		view.Type = to
		return &view, nil
	}
}

func chain(first, second Func) Func {
	return func(v *vector.Vector) (*vector.Vector, error) {
		v, err := first(v)
		if err != nil {
			return nil, err
		}
		return second(v)
	}
}

// A converter appends to dst what row i of src, which is not NULL, becomes.
type converter func(dst, src *vector.Vector, i int) error

var (
	errMalformed  = errors.New("it is malformed")
	errOutOfRange = errors.New("it is out of range")
)

func rowByRow(to *types.Type, convert converter) Func {
	out := vector.New(to)
	return func(v *vector.Vector) (*vector.Vector, error) {
		out.Reset()
		for i := range v.Len {
			if v.IsNull(i) {
				out.AppendNulls(1)
			} else if err := convert(out, v, i); err != nil {
				return nil, errValue(v, i, to, err)
			}
		}
		return out, nil
	}
}

func errValue(v *vector.Vector, i int, to *types.Type, cause error) error {
	text := strings.ToValidUTF8(types.Literal(v.Type, v.Value(i)), "?")
	return fault.Invalidf("the stored %s value %.100s cannot be read as %s: %w", v.Type.Name(), text, to.Name(), cause)
}

func appendFixed[T vector.Fixed](dst *vector.Vector, value T) {
	dst.MarkValid(1)
	vector.Extend[T](dst, 1)[0] = value
}

// appendInt keeps as many low bits of n as dst has room for.
func appendInt(dst *vector.Vector, n int64) {
	switch dst.Type.Layout() {
	case types.Int8s:
		appendFixed(dst, int8(n))
	case types.Int16s:
		appendFixed(dst, int16(n))
	case types.Int32s:
		appendFixed(dst, int32(n))
	default:
		appendFixed(dst, n)
	}
}

func appendFloat(dst *vector.Vector, f float64) {
	if dst.Type.Kind == types.Float {
		appendFixed(dst, float32(f))
	} else {
		appendFixed(dst, f)
	}
}
