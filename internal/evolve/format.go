package evolve

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// maxPaddedLength bounds a CHAR or BINARY that old values are padded to, since every row takes that much memory.
const maxPaddedLength = 1 << 16

func toString(from, to *types.Type) (Func, error) {
	isString := from.IsText() || from.IsBinary()
	switch {
	case to.IsBinary() && !isString, !hasText(from):
		return nil, errNoCast(from, to)
	case pads(to) && to.Length > maxPaddedLength:
		return nil, fault.New(fault.Limit, "old values cannot be padded to %s: the limit is %d", to.Name(), maxPaddedLength)
	}
	fit := fitText
	if to.IsBinary() {
		fit = fitBytes
	} else if from.IsBinary() || from.IsNested() { // Java leaves their text as long as it is
		fit = func(text []byte, _ *types.Type) []byte { return text }
	}
	var buffer []byte
	return rowByRow(to, func(dst, src *vector.Vector, i int) error {
		if to.IsBinary() {
			buffer = append(buffer[:0], src.Bytes(i)...)
		} else {
			buffer = appendText(buffer[:0], src, i)
		}
		buffer = fit(buffer, to)
		dst.AppendBytes(buffer)
		return nil
	}), nil
}

// hasText reports whether Java can spell a type's values.
func hasText(t *types.Type) bool {
	if t.Kind == types.Array || t.Kind == types.Map || t.Kind == types.Row {
		return !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return !hasText(f.Type) })
	}
	return t.Kind < types.Blob
}

func pads(t *types.Type) bool { return t.Kind == types.Char || t.Kind == types.Binary }

func fitText(text []byte, to *types.Type) []byte {
	if len(text) <= to.Length && !pads(to) {
		return text
	}
	end, length := 0, 0
	for ; end < len(text) && length < to.Length; length++ {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	if text = text[:end]; pads(to) {
		vector.Fill(vector.Grow(&text, to.Length-length), ' ')
	}
	return text
}

func fitBytes(data []byte, to *types.Type) []byte {
	if data = data[:min(len(data), to.Length)]; pads(to) {
		clear(vector.Grow(&data, to.Length-len(data)))
	}
	return data
}

func appendText(dst []byte, v *vector.Vector, i int) []byte {
	switch t := v.Type; {
	case v.IsNull(i):
		return append(dst, "null"...)
	case t.IsInteger():
		return strconv.AppendInt(dst, v.Int(i), 10)
	case t.Kind == types.Decimal:
		return t.AppendDecimal(dst, unscaledAt(v, i))
	case t.IsText(), t.IsBinary() && utf8.Valid(v.Bytes(i)):
		return append(dst, v.Bytes(i)...)
	case t.IsBinary():
		repaired, _ := unicode.UTF8.NewDecoder().Bytes(v.Bytes(i)) // replaces, and never fails
		return append(dst, repaired...)
	case t.Kind == types.Row:
		return append(appendColumns(append(dst, '{'), v.Children, i, ", "), '}')
	case t.Kind == types.Array:
		return append(appendItems(append(dst, '['), v, i), ']')
	case t.Kind == types.Map:
		return append(appendItems(append(dst, '{'), v, i), '}')
	}
	return append(dst, paimon.JavaText(v.Type, v.Value(i))...)
}

func appendColumns(dst []byte, columns []*vector.Vector, i int, separator string) []byte {
	for c, column := range columns {
		if c > 0 {
			dst = append(dst, separator...)
		}
		dst = appendText(dst, column, i)
	}
	return dst
}

func appendItems(dst []byte, list *vector.Vector, i int) []byte {
	for item := list.Offsets[i]; item < list.Offsets[i+1]; item++ {
		if item > list.Offsets[i] {
			dst = append(dst, ", "...)
		}
		dst = appendColumns(dst, list.Children, int(item), " -> ")
	}
	return dst
}
