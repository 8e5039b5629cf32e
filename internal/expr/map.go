package expr

import (
	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var mapFunctions = total(movingBlobs([]function{
	{name: "map_keys", doc: "map_keys(map): an array of its keys", bind: taking(1, 1, mapSide(0))},
	{name: "map_values", doc: "map_values(map): an array of its values", bind: taking(1, 1, mapSide(1))},
	{name: "map_entries", doc: "map_entries(map): an array of rows of key and value", bind: taking(1, 1, bindMapEntries)},
	{
		name: "map_contains", aliases: []string{"map_contains_key"}, doc: "map_contains(map, key): it has that key",
		bind: bindMapContains,
	},
	{name: "map_extract_value", doc: "map_extract_value(map, key): map[key]", bind: calling("subscript")},
	{
		name: "element_at", aliases: []string{"map_extract"}, bind: taking(2, 2, bindElementAt),
		doc: "element_at(map, key): an array of its value, or an empty one; element_at(array, position): array[position]",
	},
	{name: "named_struct", doc: "named_struct('name', value, ...) or {'name': value, ...}: a row", bind: bindNamedRow},
}))

func isMap(e Expr) bool { return e.Type().Kind == types.Map || e.Type().Kind == types.Multiset }

// viewing completes a call whose result is a map's entries seen as an array.
func (c *Call) viewing(element *types.Type, of func(maps *vector.Vector) *vector.Vector) (Expr, error) {
	return c.returning(cast.Nullable(types.ArrayOf(element)), func(result *types.Type) kernel {
		return func(args []*vector.Vector, n int) (*vector.Vector, error) {
			return &vector.Vector{Type: result, Len: n, Offsets: args[0].Offsets, Children: []*vector.Vector{of(args[0])}}, nil
		}
	})
}

func mapSide(side int) binder {
	return func(c *Call) (Expr, error) {
		if !isMap(c.Args[0]) {
			return nil, errMismatch
		}
		return c.viewing(c.Args[0].Type().Fields[side].Type, func(maps *vector.Vector) *vector.Vector {
			return maps.Children[side]
		})
	}
}

func bindMapEntries(c *Call) (Expr, error) {
	if !isMap(c.Args[0]) {
		return nil, errMismatch
	}
	entry := types.RowOf(c.Args[0].Type().Fields...)
	return c.viewing(entry, func(maps *vector.Vector) *vector.Vector {
		return &vector.Vector{Type: entry, Len: maps.Children[0].Len, Children: maps.Children}
	})
}

var bindMapContains = taking(2, 2, func(c *Call) (Expr, error) {
	if !isMap(c.Args[0]) {
		return nil, errMismatch
	}
	keys, err := NewCall("map_keys", c.Args[0])
	if err != nil {
		return nil, err
	}
	return NewCall("array_contains", keys, c.Args[1])
})

func bindElementAt(c *Call) (Expr, error) {
	value, err := NewCall("subscript", c.Args...)
	if err != nil || !isMap(c.Args[0]) {
		return value, err
	}
	found, err := NewCall("map_contains", c.Args...)
	if err != nil {
		return nil, err
	}
	c.Args = []Expr{found, value}
	return c.returningForNulls(types.ArrayOf(value.Type()), byRow(func(out *vector.Vector, r row) error {
		if r.args[0].IsNull(r.index) {
			out.AppendNulls(1)
			return nil
		}
		out.Children[0].AppendRange(r.args[1], r.index, r.index+types.Bit(valueAt[bool](r, 0)))
		endList(out)
		return nil
	}))
}

func bindNamedRow(c *Call) (Expr, error) {
	if len(c.Args) == 0 || len(c.Args)%2 != 0 {
		return nil, errMismatch
	}
	var values []Expr
	var names []string
	seen := map[string]bool{}
	for i := 0; i < len(c.Args); i += 2 {
		name, ok := constantText(c.Args[i])
		if !ok {
			return nil, errMismatch
		} else if seen[name] {
			return nil, fault.Invalidf("field %q is named twice", name)
		}
		values, names, seen[name] = append(values, c.Args[i+1]), append(names, name), true
	}
	c.Name, c.Args = "row", values
	return c.makingRow(func(i int) string { return names[i] })
}
