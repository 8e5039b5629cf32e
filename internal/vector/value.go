package vector

import "github.com/flightd/flightd/internal/types"

// Of returns a vector of the given values.
func Of(t *types.Type, values ...types.Value) *Vector {
	v := New(t)
	for _, value := range values {
		v.AppendValue(value)
	}
	return v
}

// Int returns row i of a vector whose layout is an integer of up to 64 bits.
func (v *Vector) Int(i int) int64 {
	switch v.Type.Layout() {
	case types.Int8s:
		return int64(As[int8](v.Data)[i])
	case types.Int16s:
		return int64(As[int16](v.Data)[i])
	case types.Int32s:
		return int64(As[int32](v.Data)[i])
	}
	return As[int64](v.Data)[i]
}

// Int64s returns the values of such a vector, widened in *scratch if need be.
func (v *Vector) Int64s(scratch *[]int64) []int64 {
	switch v.Type.Layout() {
	case types.Int8s:
		Convert(Resize(scratch, v.Len), Values[int8](v))
	case types.Int16s:
		Convert(Resize(scratch, v.Len), Values[int16](v))
	case types.Int32s:
		Convert(Resize(scratch, v.Len), Values[int32](v))
	default:
		return Values[int64](v)
	}
	return *scratch
}

// Number is the Go type of a numeric layout of up to 64 bits.
type Number interface {
	int8 | int16 | int32 | int64 | float32 | float64
}

// Convert converts each number as Go does, without checks.
func Convert[To, From Number](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, n := range src {
		dst[i] = To(n)
	}
}

// Value returns row i. It allocates, so it is not for inner loops.
func (v *Vector) Value(i int) types.Value {
	if v.IsNull(i) {
		return nil
	}
	switch v.Type.Layout() {
	case types.Bools:
		return As[bool](v.Data)[i]
	case types.Float32s:
		return float64(As[float32](v.Data)[i])
	case types.Float64s:
		return As[float64](v.Data)[i]
	case types.Int128s:
		return As[types.Int128](v.Data)[i]
	case types.Strings:
		return string(v.Bytes(i))
	case types.Structs:
		return valuesAt(v.Children, i)
	case types.Lists:
		items := []types.Value{}
		for j := int(v.Offsets[i]); j < int(v.Offsets[i+1]); j++ {
			if v.Type.Kind == types.Array {
				items = append(items, v.Children[0].Value(j))
			} else {
				items = append(items, valuesAt(v.Children, j))
			}
		}
		return items
	}
	return v.Int(i)
}

func valuesAt(columns []*Vector, i int) []types.Value {
	values := make([]types.Value, len(columns))
	for c, column := range columns {
		values[c] = column.Value(i)
	}
	return values
}

func appendValues(columns []*Vector, values []types.Value) {
	for c, column := range columns {
		column.AppendValue(values[c])
	}
}

// AppendValue adds one value, which must fit v's type.
func (v *Vector) AppendValue(value types.Value) {
	if value == nil {
		v.AppendNulls(1)
		return
	}
	if text, ok := value.(string); ok {
		copy(v.ExtendBytes(len(text)), text)
		return
	}
	v.MarkValid(1)
	switch v.Type.Layout() {
	case types.Bools:
		Extend[bool](v, 1)[0] = value.(bool)
	case types.Int8s:
		Extend[int8](v, 1)[0] = int8(value.(int64))
	case types.Int16s:
		Extend[int16](v, 1)[0] = int16(value.(int64))
	case types.Int32s:
		Extend[int32](v, 1)[0] = int32(value.(int64))
	case types.Int64s:
		Extend[int64](v, 1)[0] = value.(int64)
	case types.Float32s:
		Extend[float32](v, 1)[0] = float32(value.(float64))
	case types.Float64s:
		Extend[float64](v, 1)[0] = value.(float64)
	case types.Int128s:
		Extend[types.Int128](v, 1)[0] = value.(types.Int128)
	case types.Structs:
		appendValues(v.Children, value.([]types.Value))
		v.Len++
	default:
		for _, item := range value.([]types.Value) {
			if v.Type.Kind == types.Array {
				v.Children[0].AppendValue(item)
			} else {
				appendValues(v.Children, item.([]types.Value))
			}
		}
		v.Offsets = append(v.Offsets, int64(v.Children[0].Len))
		v.Len++
	}
}

// Repeat makes v n copies of the only row of one. A string becomes v's
// dictionary, so one must not change afterwards.
func (v *Vector) Repeat(one *Vector, n int) {
	v.Reset()
	layout := v.Type.Layout()
	switch {
	case one.IsNull(0):
		v.AppendNulls(n)
	case layout == types.Strings:
		v.Dict = one
		clear(Extend[int32](v, n))
	case layout.Width() == 0:
		for range n {
			v.AppendRange(one, 0, 1)
		}
	default:
		v.Len = n
		data := Grow(&v.Data, n*layout.Width())
		for done := copy(data, one.Data[:layout.Width()]); done < len(data); done *= 2 {
			copy(data[done:], data[:done])
		}
	}
}
