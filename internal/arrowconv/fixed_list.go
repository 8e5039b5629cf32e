package arrowconv

import (
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// fixedList writes the elements of a VECTOR. In Arrow even a NULL has its share of them.
func (e *Encoder) fixedList(v *vector.Vector, shown []bool) error {
	length, elements := v.Type.Length, v.Children[0]
	for i := range v.Len {
		if n := v.Offsets[i+1] - v.Offsets[i]; n != int64(length) && (len(shown) == 0 || shown[i]) {
			return fault.Corruptf("a value of %s has %d elements", v.Type.Name(), n)
		}
	}
	if len(shown) == 0 {
		return e.children(v, int(v.Offsets[0]), int(v.Offsets[v.Len]), nil)
	}
	padded := vector.New(elements.Type)
	for i := range v.Len {
		if !shown[i] {
			padded.MarkValid(length) // zeros, since clients hand the elements on as one dense array
			clear(vector.Grow(&padded.Data, length*elements.Type.Layout().Width()))
			padded.Len += length
		} else {
			padded.AppendRange(elements, int(v.Offsets[i]), int(v.Offsets[i+1]))
		}
	}
	return e.vector(padded, nil)
}

func fixedListBound(t *types.Type, rows int64) int64 {
	elements := rows * int64(t.Length)
	return vectorOverhead + elements/8 + elements*int64(t.Fields[0].Type.Layout().Width())
}
