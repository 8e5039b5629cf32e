package variant

import (
	"bytes"
	"math"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// TypedValue names the field that makes a stored VARIANT a shredded one.
const TypedValue = "typed_value"

// Unshredder puts shredded values together. The zero value is ready.
//
// A shredded value is a ROW of "value", in the variant encoding, and "typed_value":
// a scalar, an ARRAY of shredded values, or a ROW of them for some of an object's
// fields. Its metadata has the keys of those fields too, so it serves unchanged.
type Unshredder struct {
	metadata []byte
	keys     container
	ids      map[string]int // of the keys in metadata
	out      []byte
	items    []item // of the objects and arrays that are being written
	head     []byte
}

type item struct {
	key        []byte
	id, offset int
}

// Unshred appends to dst, a VARIANT, the values of src, a ROW of "metadata" and a shredded value's fields.
func (u *Unshredder) Unshred(dst, src *vector.Vector) error {
	metadata := child(src, "metadata")
	for row := range src.Len {
		if src.IsNull(row) {
			dst.AppendNulls(1)
			continue
		}
		if !has(metadata, row) || !metadata.Type.IsBinary() {
			return errMalformed
		}
		if err := u.useMetadata(metadata.Bytes(row)); err != nil {
			return err
		}
		u.out, u.items = u.out[:0], u.items[:0]
		if err := u.value(src, row); err != nil {
			return err
		}
		dst.MarkValid(1)
		dst.Len++
		dst.Children[0].AppendBytes(u.out)
		dst.Children[1].AppendBytes(u.metadata)
	}
	return nil
}

func child(v *vector.Vector, name string) *vector.Vector {
	for i := range v.Type.Fields {
		if v.Type.Fields[i].Name == name && v.Type.Kind == types.Row {
			return v.Children[i]
		}
	}
	return nil
}

func has(v *vector.Vector, row int) bool { return v != nil && !v.IsNull(row) }

func (u *Unshredder) useMetadata(metadata []byte) (err error) {
	if u.ids != nil && bytes.Equal(metadata, u.metadata) {
		return nil
	}
	u.metadata = append(u.metadata[:0], metadata...)
	u.keys, err = parseDictionary(u.metadata)
	if u.ids == nil {
		u.ids = map[string]int{}
	}
	clear(u.ids)
	return err
}

// id finds a key, and remembers where for the rows that have the same metadata.
func (u *Unshredder) id(name string) (int, error) {
	if id, ok := u.ids[name]; ok {
		return id, nil
	}
	for id := 0; ; id++ {
		if key, err := u.keys.key(id); err != nil || string(key) == name {
			u.ids[name] = id
			return id, err
		}
	}
}

func (u *Unshredder) value(shredded *vector.Vector, row int) (err error) {
	typed, untyped := child(shredded, TypedValue), child(shredded, "value")
	var rest []byte
	if has(untyped, row) {
		if !untyped.Type.IsBinary() {
			return errMalformed
		}
		if rest, err = firstValue(untyped.Bytes(row)); err != nil {
			return err
		}
	}
	switch {
	case !has(typed, row) && rest == nil:
		u.out = append(u.out, typeNull<<2)
	case !has(typed, row):
		u.out = append(u.out, rest...)
	case typed.Type.Kind == types.Row:
		return u.object(typed, row, rest)
	case typed.Type.Kind == types.Array:
		return u.array(typed, row)
	default:
		u.out, err = appendScalar(u.out, typed, row)
	}
	return err
}

func (u *Unshredder) array(typed *vector.Vector, row int) error {
	start, first := len(u.out), len(u.items)
	for i := typed.Offsets[row]; i < typed.Offsets[row+1]; i++ {
		u.items = append(u.items, item{offset: len(u.out) - start})
		if err := u.value(typed.Children[0], int(i)); err != nil {
			return err
		}
	}
	u.finish(array, start, first)
	return nil
}

// object joins the shredded fields and the object, if any, that holds the rest.
func (u *Unshredder) object(typed *vector.Vector, row int, rest []byte) error {
	start, first := len(u.out), len(u.items)
	if rest != nil {
		c, err := parseNested(rest)
		if err != nil || rest[0]&3 != object {
			return errMalformed
		}
		u.out = append(u.out, c.items...)
		for i := range c.count {
			u.items = append(u.items, item{id: c.ids.at(i), offset: min(c.offsets.at(i), len(c.items))})
		}
	}
	for i, field := range typed.Children {
		if !has(child(field, TypedValue), row) && !has(child(field, "value"), row) {
			continue
		}
		id, err := u.id(typed.Type.Fields[i].Name)
		if err == nil {
			u.items = append(u.items, item{id: id, offset: len(u.out) - start})
			err = u.value(field, row)
		}
		if err != nil {
			return err
		}
	}
	err := u.sortFields(u.items[first:])
	u.finish(object, start, first)
	return err
}

func (u *Unshredder) sortFields(fields []item) (err error) {
	for i := range fields {
		if fields[i].key, err = u.keys.key(fields[i].id); err != nil {
			return err
		}
	}
	slices.SortFunc(fields, func(a, b item) int { return bytes.Compare(a.key, b.key) })
	for i := 1; i < len(fields); i++ {
		if bytes.Equal(fields[i-1].key, fields[i].key) {
			return errMalformed
		}
	}
	return nil
}

// finish puts a head before the values that were written since start, the items from first on.
func (u *Unshredder) finish(basic, start, first int) {
	items, size := u.items[first:], len(u.out)-start
	large, idWidth, offsetWidth := types.Bit(len(items) > math.MaxUint8), 0, widthOf(size)
	details := large<<2 | (offsetWidth - 1)
	if basic == object {
		idWidth = widthOf(u.keys.count)
		details = large<<4 | (idWidth-1)<<2 | (offsetWidth - 1)
	}
	head := appendUnsigned(append(u.head[:0], byte(details<<2|basic)), uint64(len(items)), 1+3*large)
	for _, it := range items {
		head = appendUnsigned(head, uint64(it.id), idWidth)
	}
	for _, it := range items {
		head = appendUnsigned(head, uint64(it.offset), offsetWidth)
	}
	u.head = appendUnsigned(head, uint64(size), offsetWidth)
	u.out, u.items = slices.Insert(u.out, start, u.head...), u.items[:first]
}

func appendFixed(dst []byte, kind int, bits uint64) []byte {
	return appendUnsigned(append(dst, byte(kind<<2)), bits, payloadSizes[kind])
}

// appendScalar picks the shortest encoding of a number, as Java does.
func appendScalar(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	const longestShortString = 63
	switch t := v.Type; {
	case t.Kind == types.Boolean:
		return appendFixed(dst, typeFalse-int(v.Data[row]), 0), nil
	case t.IsInteger():
		n, kind := v.Int(row), typeInt8
		for spare := 56; n<<spare>>spare != n; spare = 64 - 8*payloadSizes[kind] {
			kind++
		}
		return appendFixed(dst, kind, uint64(n)), nil
	case t.Kind == types.Float:
		return appendFixed(dst, typeFloat, uint64(vector.Values[uint32](v)[row])), nil
	case t.Kind == types.Double:
		return appendFixed(dst, typeDouble, vector.Values[uint64](v)[row]), nil
	case t.Kind == types.Decimal && t.Layout() == types.Int128s:
		return appendScaled(dst, vector.Values[types.Int128](v)[row], t.Scale), nil
	case t.Kind == types.Decimal:
		return appendScaled(dst, types.Widen(v.Int(row)), t.Scale), nil
	case t.Kind == types.Date:
		return appendFixed(dst, typeDate, uint64(v.Int(row))), nil
	case t.IsTimestamp() && t.Precision > 6:
		return appendFixed(dst, typeInstantNanos+types.Bit(t.Kind == types.Timestamp), uint64(v.Int(row))), nil
	case t.IsTimestamp():
		micros := v.Int(row) * (1e6 / t.TicksPerSecond())
		return appendFixed(dst, typeInstant+types.Bit(t.Kind == types.Timestamp), uint64(micros)), nil
	case t.IsText() && len(v.Bytes(row)) <= longestShortString:
		return append(append(dst, byte(len(v.Bytes(row))<<2|shortString)), v.Bytes(row)...), nil
	case t.IsText() || t.IsBinary():
		return append(appendFixed(dst, typeBinary+types.Bit(t.IsText()), uint64(len(v.Bytes(row)))), v.Bytes(row)...), nil
	}
	return dst, fault.Unsupportedf("a VARIANT shredded as %s", v.Type.Name())
}

func appendScaled(dst []byte, unscaled types.Int128, scale int) []byte {
	for i, digits := range [...]int{9, types.MaxShortDecimal} {
		if kind := typeDecimal4 + i; scale <= digits && types.Within(unscaled, types.Pow10(digits)) {
			return appendUnsigned(append(dst, byte(kind<<2), byte(scale)), unscaled.LowBits(), payloadSizes[kind]-1)
		}
	}
	dst = appendUnsigned(append(dst, typeDecimal16<<2, byte(scale)), unscaled.LowBits(), 8)
	return appendUnsigned(dst, uint64(unscaled.HighBits()), 8)
}
