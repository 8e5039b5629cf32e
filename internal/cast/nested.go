package cast

import (
	"bytes"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// nestedCast casts each child of a nested vector.
type nestedCast struct {
	to       *types.Type
	mode     mode
	children []Func
	keys     *KeyChecker // set if the cast may spoil the keys of a map
	live     *vector.Vector
	view     vector.Vector
}

func nested(from, to *types.Type, m mode) (Func, error) {
	if len(from.Fields) != len(to.Fields) || from.Kind != to.Kind && (!isMap(from) || !isMap(to)) {
		return nil, errNoCast(from, to)
	}
	if isMap(to) && to.Fields[0].Type.HasBlob() {
		return nil, fault.Unsupportedf("a BLOB as the key of a map")
	}
	c := &nestedCast{to: to, mode: m, live: vector.New(from)}
	for i, f := range from.Fields {
		child, err := lookup(f.Type, to.Fields[i].Type, m)
		if err != nil {
			return nil, err
		}
		c.children = append(c.children, child)
	}
	if isMap(to) && !SameValues(from.Fields[0].Type, to.Fields[0].Type) {
		c.keys = &KeyChecker{}
	}
	return c.cast, nil
}

func isMap(t *types.Type) bool { return t.Kind == types.Map || t.Kind == types.Multiset }

func (c *nestedCast) cast(src *vector.Vector) (*vector.Vector, error) {
	src = c.withoutHidden(src)
	children := c.view.Children[:0]
	for i, cast := range c.children {
		child, err := cast(src.Children[i])
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	c.view = vector.Vector{Type: c.to, Len: src.Len, Valid: src.Valid, Offsets: src.Offsets, Children: children}
	if c.keys == nil {
		return &c.view, nil
	}
	ok, err := c.keys.Check(&c.view)
	if err != nil && c.mode != try {
		return nil, err
	}
	if err != nil {
		c.view.Valid = ok
	}
	return &c.view, nil
}

// withoutHidden leaves out the elements that no row shows, which must not fail:
// those under a NULL, and those outside a slice.
func (c *nestedCast) withoutHidden(src *vector.Vector) *vector.Vector {
	if !src.HasNulls() &&
		(src.Type.Kind == types.Row || src.Offsets[0] == 0 && int(src.Offsets[src.Len]) == src.Children[0].Len) {
		return src
	}
	c.live.Reset()
	var to int
	for from := 0; from < src.Len; from = to {
		for to = from + 1; to < src.Len && src.IsNull(to) == src.IsNull(from); to++ {
		}
		if src.IsNull(from) {
			c.live.AppendNulls(to - from)
		} else {
			c.live.AppendRange(src, from, to)
		}
	}
	return c.live
}

// KeyChecker finds maps with a NULL or a repeated key. The zero value is ready.
type KeyChecker struct {
	keys  vector.Keys
	order []int
	ok    []bool
}

// Check returns which rows of a vector of maps are sound and not NULL, and an
// error that describes the first that is unsound.
func (c *KeyChecker) Check(maps *vector.Vector) (ok []bool, first error) {
	c.keys.Reset()
	c.keys.Append(maps.Children[:1], []vector.Order{{}})
	ok = vector.Resize(&c.ok, maps.Len)
	for i := range ok {
		if ok[i] = !maps.IsNull(i); !ok[i] {
			continue
		}
		bad := c.badKey(maps.Children[0], int(maps.Offsets[i]), int(maps.Offsets[i+1]))
		switch ok[i] = bad < 0; {
		case ok[i] || first != nil:
		case maps.Children[0].IsNull(bad):
			first = fault.Invalidf("a map key cannot be NULL")
		default:
			first = fault.Invalidf("map key %s is repeated", quote(maps.Children[0], bad))
		}
	}
	return ok, first
}

// badKey returns a key in [from, to) that is NULL or repeated, or else -1.
func (c *KeyChecker) badKey(keys *vector.Vector, from, to int) int {
	c.order = c.order[:0]
	for i := from; i < to; i++ {
		if keys.IsNull(i) {
			return i
		}
		c.order = append(c.order, i)
	}
	compare := func(a, b int) int { return bytes.Compare(c.keys.At(a), c.keys.At(b)) }
	slices.SortFunc(c.order, compare)
	for i := 1; i < len(c.order); i++ {
		if compare(c.order[i-1], c.order[i]) == 0 {
			return c.order[i]
		}
	}
	return -1
}
