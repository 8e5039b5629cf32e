package expr

import (
	"bytes"
	"math"
	"strconv"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/variant"
	"github.com/flightd/flightd/internal/vector"
)

// spellingJSON binds a function that spells its arguments between brackets, if it has any.
func spellingJSON(opening, closing string) binder {
	isObject := opening == "{"
	return func(c *Call) (Expr, error) {
		if isObject && len(c.Args)%2 != 0 {
			return nil, errMismatch
		}
		c.seesNulls = opening != ""
		return c.returning(types.JSONType, byRow(func(out *vector.Vector, r row) error {
			w := jsonWriter{out: append(out.Data, opening...)}
			for i, arg := range r.args {
				if isObject && i%2 == 0 {
					w.separate(i)
					w.key(arg, r.index)
					continue
				} else if !isObject {
					w.separate(i)
				}
				w.value(arg, r.index)
			}
			out.Data = append(w.out, closing...)
			endText(out)
			return w.err
		}))
	}
}

// jsonWriter spells values as JSON. A failure sticks.
type jsonWriter struct {
	out []byte
	err error
}

// separate precedes the n-th item, from 0.
func (w *jsonWriter) separate(n int) {
	if n > 0 {
		w.out = append(w.out, ',')
	}
}

func (w *jsonWriter) key(v *vector.Vector, i int) {
	if v.IsNull(i) {
		w.err = fault.Invalidf("a JSON key cannot be NULL")
	}
	w.quoted(v, i)
	w.out = append(w.out, ':')
}

func (w *jsonWriter) quoted(v *vector.Vector, i int) {
	if v.Type.IsText() {
		w.out = variant.AppendJSONString(w.out, v.Bytes(i))
	} else {
		w.out = variant.AppendJSONString(w.out, asBytes(types.Format(v.Type, v.Value(i))))
	}
}

func (w *jsonWriter) value(v *vector.Vector, i int) {
	switch t := v.Type; {
	case w.err != nil:
	case len(w.out) > maxResultBytes:
		w.err = errTooLarge
	case v.IsNull(i):
		w.out = append(w.out, "null"...)
	case t.IsInteger():
		w.out = strconv.AppendInt(w.out, v.Int(i), 10)
	case t.Equal(types.JSONType):
		w.out = append(w.out, v.Bytes(i)...)
	case t.IsVariant():
		w.out, w.err = variant.AppendJSON(w.out, v.Children[0].Bytes(i), v.Children[1].Bytes(i))
	case t.IsNested():
		w.nested(v, i)
	case t.Kind == types.Boolean:
		w.out = strconv.AppendBool(w.out, v.Data[i] != 0)
	case t.Kind == types.Double:
		w.out = appendJSONFloat(w.out, vector.Values[float64](v)[i], 64)
	case t.IsFloating():
		w.out = appendJSONFloat(w.out, v.Value(i).(float64), 8*t.Layout().Width())
	case t.Kind == types.Decimal:
		w.out = types.AppendFormatted(w.out, t, v.Value(i))
	default:
		w.quoted(v, i)
	}
}

func (w *jsonWriter) nested(v *vector.Vector, i int) {
	brackets := "{}"
	if v.Type.Kind == types.Array {
		brackets = "[]"
	}
	if w.out = append(w.out, brackets[0]); v.Type.Kind == types.Row {
		for n, field := range v.Type.Fields {
			w.separate(n)
			w.out = append(variant.AppendJSONString(w.out, asBytes(field.Name)), ':')
			w.value(v.Children[n], i)
		}
	} else {
		from, to := elementsOf(v, i)
		for j := from; j < to; j++ {
			if w.separate(j - from); v.Type.Kind != types.Array {
				w.key(v.Children[0], j)
			}
			w.value(v.Children[len(v.Children)-1], j)
		}
	}
	w.out = append(w.out, brackets[1])
}

// appendJSONFloat spells what JSON lacks as a string, as a VARIANT does.
func appendJSONFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case isNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size >= 1e21 || size != 0 && size < 1e-6:
		digits, exponent, _ := bytes.Cut(strconv.AppendFloat(nil, f, 'e', -1, bits), []byte("e"))
		power, _ := strconv.Atoi(string(exponent))
		return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(power), 10)
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, bits), ".0"...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}
