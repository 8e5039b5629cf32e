package evolve

import (
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// A part makes one child of a nested vector.
type part struct {
	source  int // a child of the old vector, or -1
	convert Func
	nulls   *vector.Vector
	valid   []bool
}

func nested(from, to *types.Type) (Func, error) {
	parts := make([]part, len(to.Fields))
	same := slices.Equal(types.Names(from.Fields), types.Names(to.Fields))
	for i, field := range to.Fields {
		p := &parts[i]
		if p.source = i; to.Kind == types.Row {
			p.source = slices.IndexFunc(from.Fields, func(old types.Field) bool { return old.ID == field.ID })
		}
		if p.source < 0 {
			p.nulls, same = vector.New(field.Type), false
			continue
		}
		old := from.Fields[p.source].Type
		if isKey := i == 0 && (to.Kind == types.Map || to.Kind == types.Multiset); isKey && !Widens(old, field.Type) {
			return nil, errNoCast(from, to) // keys could collide
		}
		var err error
		if p.convert, err = New(old, field.Type); err != nil {
			return nil, err
		}
		same = same && p.source == i && p.convert == nil
	}
	if same {
		return nil, nil
	}
	out := vector.New(to)
	return func(v *vector.Vector) (_ *vector.Vector, err error) {
		out.Len, out.Valid = v.Len, v.Valid
		if to.Kind != types.Row {
			for i, offset := range v.Offsets[:len(vector.Resize(&out.Offsets, v.Len+1))] {
				out.Offsets[i] = offset - v.Offsets[0]
			}
		}
		for i := range parts {
			if out.Children[i], err = parts[i].of(v); err != nil {
				return nil, err
			}
		}
		return out, nil
	}, nil
}

// of converts only what belongs to the rows of parent: anything else in a child need not be fit for a cast.
func (p *part) of(parent *vector.Vector) (*vector.Vector, error) {
	if p.source < 0 {
		p.nulls.Reset()
		p.nulls.AppendNulls(parent.Len)
		return p.nulls, nil
	}
	child := parent.Children[p.source]
	if parent.Type.Kind != types.Row {
		child = child.Slice(int(parent.Offsets[0]), int(parent.Offsets[parent.Len]))
	} else if p.convert != nil && parent.HasNulls() {
		for i := range vector.Resize(&p.valid, parent.Len) {
			p.valid[i] = parent.Valid[i] && !child.IsNull(i)
		}
		masked := *child
		masked.Valid = p.valid
		child = &masked
	}
	if p.convert == nil {
		return child, nil
	}
	return p.convert(child)
}
