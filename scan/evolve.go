package scan

import (
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// An evolution gives a vector of a file's type the type that the column has now.
// Its result is lent until the next call.
type evolution func(*vector.Vector) (*vector.Vector, error)

// newEvolution matches the fields of rows by id, at every depth. It returns nil
// if the types are the same.
func newEvolution(from, to *types.Type) (evolution, error) {
	if !to.IsNested() || from.Kind != to.Kind {
		if from.Equal(to) {
			return nil, nil
		}
		return nil, fault.Unsupportedf("schema evolution with a cast (from %s to %s)", from.Name(), to.Name())
	}
	sources, parts := make([]int, len(to.Fields)), make([]evolution, len(to.Fields))
	same := from.Equal(to)
	for i, field := range to.Fields {
		if sources[i] = i; to.Kind == types.Row {
			sources[i] = indexOfID(from.Fields, field.ID)
		}
		if sources[i] >= 0 {
			var err error
			if parts[i], err = newEvolution(from.Fields[sources[i]].Type, field.Type); err != nil {
				return nil, err
			}
		}
		same = same && sources[i] == i && parts[i] == nil
	}
	if same {
		return nil, nil
	}
	nulls, out := vector.New(to), vector.New(to)
	return func(v *vector.Vector) (_ *vector.Vector, err error) {
		out.Len, out.Valid, out.Offsets = v.Len, v.Valid, v.Offsets
		for i, source := range sources {
			switch {
			case source < 0:
				out.Children[i] = nulls.Children[i]
				out.Children[i].Reset()
				out.Children[i].AppendNulls(v.Len)
			case parts[i] == nil:
				out.Children[i] = v.Children[source]
			default:
				if out.Children[i], err = parts[i](v.Children[source]); err != nil {
					return nil, err
				}
			}
		}
		return out, nil
	}, nil
}

func indexOfID(fields []types.Field, id int) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.ID == id })
}
