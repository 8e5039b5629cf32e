package write

import (
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// checkNotNull refuses a NULL where the fields, at any depth, forbid one.
// Errors number the first row of b as firstRow.
func checkNotNull(fields []types.Field, b *vector.Batch, firstRow int64) error {
	for c, f := range fields {
		v := b.Columns[c]
		if !f.Type.IsNested() && (!f.Type.NotNull || !slices.Contains(v.Valid, false)) {
			continue
		}
		for row := range b.Len {
			if place, found := forbiddenNull(f.Type, f.Type.NotNull, v, row); found {
				return fault.Invalidf("row %d: column %q cannot be NULL", firstRow+int64(row), f.Name+place)
			}
		}
	}
	return nil
}

// forbiddenNull looks into one row of v, and names the part that is at fault.
func forbiddenNull(t *types.Type, notNull bool, v *vector.Vector, row int) (place string, found bool) {
	if v.IsNull(row) {
		return "", notNull
	}
	from, to := row, row+1
	if t.Layout() == types.Lists {
		from, to = int(v.Offsets[row]), int(v.Offsets[row+1])
	}
	for i, f := range t.Fields {
		isKey := i == 0 && (t.Kind == types.Map || t.Kind == types.Multiset)
		for at := from; at < to && (f.Type.IsNested() || v.Children[i].HasNulls()); at++ {
			if place, found := forbiddenNull(f.Type, f.Type.NotNull || isKey, v.Children[i], at); found {
				return "." + f.Name + place, true
			}
		}
	}
	return "", false
}
