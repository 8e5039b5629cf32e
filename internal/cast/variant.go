package cast

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/variant"
	"github.com/flightd/flightd/internal/vector"
)

// variantToText spells each VARIANT as JSON.
func variantToText(to *types.Type, m mode) Func {
	out := vector.New(to)
	var text []byte
	return func(src *vector.Vector) (_ *vector.Vector, err error) {
		out.Reset()
		for i := range src.Len {
			if src.IsNull(i) {
				out.AppendNulls(1)
				continue
			}
			switch text, err = variant.AppendJSON(text[:0], src.Children[0].Bytes(i), src.Children[1].Bytes(i)); {
			case err == nil:
				out.AppendBytes(text)
			case m == try:
				out.AppendNulls(1)
			default:
				return nil, err
			}
		}
		return out, nil
	}
}
