package textfile

import (
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// column is the values of one field in a batch of records.
type column struct {
	data   []byte
	spans  []span // the first is the column's, and so is each stride-th from there
	stride int
	rows   int
	null   string
	// keepsEmpty says that empty text is not NULL, and that spaces around other values are faults.
	keepsEmpty bool
}

// filler sets an empty vector to a whole column. If a value is malformed, it reports
// false and leaves the vector in any state.
type filler func(out *vector.Vector, c column) bool

// fillerOf returns nil for a type that is parsed value by value.
func (s spelling) fillerOf(t *types.Type) filler {
	switch {
	case t.Kind == types.BigInt:
		return fillFixed(t, s, quickInteger)
	case t.Kind == types.Int:
		return fillFixed(t, s, func(text []byte) (int32, bool) {
			value, ok := quickInteger(text)
			return int32(value), ok && int64(int32(value)) == value
		})
	case t.Kind == types.Double:
		point := cmp.Or(s.decimal, '.')
		return fillFixed(t, s, func(text []byte) (float64, bool) { return quickFloat(text, point) })
	case t.Kind == types.Boolean:
		return fillFixed(t, s, quickBoolean)
	case t.Kind == types.Date:
		return fillFixed(t, s, quickDate)
	case t.IsTimestamp() && t.Precision == 6:
		zoned := t.Kind == types.TimestampLTZ
		return fillFixed(t, s, func(text []byte) (int64, bool) { return quickMicros(text, zoned) })
	}
	return nil
}

// fillFixed gives what quick declines to the spelling's parser.
func fillFixed[T vector.Fixed](t *types.Type, s spelling, quick func([]byte) (T, bool)) filler {
	parse, one := s.parser(t), vector.New(t)
	return func(out *vector.Vector, c column) bool {
		values, valid := vector.Extend[T](out, c.rows), vector.Resize(&out.Valid, c.rows)
		for row := range values {
			field := c.spans[row*c.stride]
			var value T
			ok := false
			if field.from < field.to && field.from >= 0 {
				text := field.in(c.data)
				if value, ok = quick(text); !ok || string(text) == c.null {
					one.Reset()
					if !c.keepsEmpty {
						text = trim(text)
					}
					if len(text) == 0 || string(text) == c.null {
						value, ok = *new(T), false
					} else if ok = parse(one, text); !ok {
						return false
					} else {
						value = vector.Values[T](one)[0]
					}
				}
			}
			values[row], valid[row] = value, ok
		}
		dropValidIfAll(out)
		return true
	}
}

// fillText takes fields as they stand.
func fillText(out *vector.Vector, c column) bool {
	const move = 32 // one move of a fixed size is quicker than a call
	size := 0
	for at := 0; at < len(c.spans); at += c.stride {
		size += int(c.spans[at].to - max(c.spans[at].from, 0))
	}
	data, ends, valid := vector.Resize(&out.Data, size+move), vector.Grow(&out.Offsets, c.rows), vector.Resize(&out.Valid, c.rows)
	size = 0
	for row := range ends {
		field := c.spans[row*c.stride]
		from, to := int(max(field.from, 0)), int(field.to)
		if to-from <= move && from+move <= len(c.data) {
			*(*[move]byte)(data[size:]) = *(*[move]byte)(c.data[from:])
		} else {
			copy(data[size:], c.data[from:to])
		}
		size += to - from
		ends[row], valid[row] = int64(size), to > from || c.keepsEmpty && field.from >= 0
	}
	out.Data, out.Len = data[:size], c.rows
	dropValidIfAll(out)
	return true
}

func dropValidIfAll(out *vector.Vector) {
	if !slices.Contains(out.Valid, false) {
		out.Valid = out.Valid[:0]
	}
}
