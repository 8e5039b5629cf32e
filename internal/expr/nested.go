package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var nestedFunctions = movingBlobs([]function{
	{
		name: "array", aliases: []string{"list_value", "array_value"}, total: true, doc: "[value, ...]: an array",
		bind: bindArray,
	},
	{
		name: "map", aliases: []string{"map_from_arrays"}, doc: "map(key, value, ...) or map(array of keys, array of values)",
		bind: bindMap,
	},
	{
		name: "row", aliases: []string{"struct"}, total: true, doc: "row(value, ...): a row of fields f0, f1 and so on",
		bind: taking(1, many, bindRow),
	},
	{
		name: "subscript", total: true, bind: taking(2, 2, bindSubscript),
		doc: "array[position] or text[position], from 1 or back from -1, map[key] or row[position]; NULL if there is none",
	},
	{name: "field", aliases: []string{"struct_extract"}, doc: "row.name", total: true, bind: taking(2, 2, bindField)},
	{
		name: "cardinality", aliases: []string{"array_length", "array_size", "size"}, doc: "cardinality(array or map): its elements", total: true,
		bind: taking(1, 1, bindCardinality),
	},
})

// movingBlobs marks all of a table as taking BLOBs, which it moves and never compares.
func movingBlobs(table []function) []function {
	for i := range table {
		table[i].blobs = true
	}
	return table
}

func bindArray(c *Call) (Expr, error) {
	element, err := commonType(c.Args)
	if err == nil {
		err = coerceAll(c.Args, element)
	}
	if err != nil {
		return nil, err
	}
	return c.returningForNulls(types.ArrayOf(element), func(result *types.Type) kernel {
		byArgument := vector.New(element)
		var order []int32
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			byArgument.Reset()
			for _, arg := range args {
				byArgument.Append(arg)
			}
			order = order[:0]
			for i := range n {
				for a := range args {
					order = append(order, int32(a*n+i))
				}
				out.Offsets = append(out.Offsets, int64(len(order)))
			}
			out.Len = n
			out.Children[0].AppendRows(byArgument, order)
			return nil
		})
	})
}

func bindMap(c *Call) (_ Expr, err error) {
	if len(c.Args)%2 != 0 {
		return nil, errMismatch
	}
	if len(c.Args) != 2 || c.Args[0].Type().Kind != types.Array || c.Args[1].Type().Kind != types.Array {
		var sides [2][]Expr
		for i, arg := range c.Args {
			sides[i%2] = append(sides[i%2], arg)
		}
		c.Args = make([]Expr, 2)
		for i, side := range sides {
			if c.Args[i], err = NewCall("array", side...); err != nil {
				return nil, err
			}
		}
	}
	t := cast.Nullable(types.MapOf(c.Args[0].Type().Fields[0].Type, c.Args[1].Type().Fields[0].Type))
	if t.Fields[0].Type.HasBlob() {
		return nil, fault.Unsupportedf("a BLOB as the key of a map")
	}
	return c.returning(t, func(result *types.Type) kernel {
		var keys cast.KeyChecker
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			err := zipArrays(out, args, n)
			if err == nil {
				_, err = keys.Check(out)
			}
			return err
		})
	})
}

// elementsOf returns where a row of a list, which may be a constant, lies in its children.
func elementsOf(list *vector.Vector, row int) (from, to int) {
	row &= stride(list.Len)
	return int(list.Offsets[row]), int(list.Offsets[row+1])
}

func zipArrays(out *vector.Vector, arrays []*vector.Vector, n int) error {
	for i := range n {
		for side, array := range arrays {
			from, to := elementsOf(array, i)
			out.Children[side].AppendRange(array.Children[0], from, to)
		}
		if out.Children[0].Len != out.Children[1].Len {
			return fault.Invalidf("a map needs as many values as keys")
		}
		out.Offsets = append(out.Offsets, int64(out.Children[0].Len))
	}
	out.Len = n
	return nil
}

func bindRow(c *Call) (Expr, error) {
	return c.makingRow(func(i int) string { return "f" + strconv.Itoa(i) })
}

func (c *Call) makingRow(nameOf func(i int) string) (Expr, error) {
	fields := make([]types.Field, len(c.Args))
	for i, arg := range c.Args {
		fields[i] = types.Field{ID: i, Name: nameOf(i), Type: cast.Nullable(arg.Type())}
	}
	return c.returningForNulls(types.RowOf(fields...), stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
		for i, arg := range args {
			out.Children[i].Append(arg)
		}
		out.Len = n
		return nil
	}))
}

func bindField(c *Call) (Expr, error) {
	row := c.Args[0].Type()
	name, ok := constantText(c.Args[1])
	if !ok || row.Kind != types.Row {
		return nil, errMismatch
	}
	names := types.Names(row.Fields)
	index := slices.Index(names, name)
	if index < 0 {
		index = slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
	}
	if index < 0 {
		return nil, fault.Invalidf("field %q not found in %.200s%s", name, c.Args[0], fault.Suggest(name, names))
	}
	c.Args[1] = Text(names[index])
	return c.returning(cast.Nullable(row.Fields[index].Type), func(*types.Type) kernel {
		return func(args []*vector.Vector, _ int) (*vector.Vector, error) { return args[0].Children[index], nil }
	})
}

func bindSubscript(c *Call) (_ Expr, err error) {
	t, index := c.Args[0].Type(), c.Args[1]
	switch t.Kind {
	case types.Array:
		return signature(cast.Nullable(t.Fields[0].Type), picking(0, newPositionFinder), t, types.BigIntType)(c)
	case types.Char, types.VarChar:
		return NewCall("array_slice", c.Args[0], index, index)
	case types.Map, types.Multiset:
		key := unbounded(t.Fields[0].Type)
		if key.IsInteger() && index.Type().IsInteger() { // one out of range is in no map
			if c.Args[1], err = Cast(index, key, true); err != nil {
				return nil, err
			}
		}
		return signature(cast.Nullable(t.Fields[1].Type), picking(1, newKeyFinder), t, key)(c)
	case types.Row:
		if constant, ok := index.(*Constant); ok && constant.fits(types.IntType) {
			position := int(constant.Value.(int64))
			if position < 1 || position > len(t.Fields) {
				return nil, fault.Invalidf("a row of %d fields has no field %d", len(t.Fields), position)
			}
			index = Text(t.Fields[position-1].Name)
		}
		return NewCall("field", c.Args[0], index)
	}
	return nil, errMismatch
}

// A finder sets each position to where a row's element lies in the children of
// lists, or to -1.
type finder func(positions []int32, lists, indexes *vector.Vector)

// picking makes kernels that return what a finder finds in the given child.
func picking(child int, newFinder func() finder) kernelMaker {
	return func(result *types.Type) kernel {
		find, results := newFinder(), newMixer(result)
		var positions, rows []int32
		return func(args []*vector.Vector, n int) (*vector.Vector, error) {
			find(vector.Resize(&positions, n), args[0], args[1])
			vector.Resize(&rows, n)
			found := 0
			for i, position := range positions {
				positions[found], rows[found] = position, int32(i)
				found += types.Bit(position >= 0)
			}
			rows = rows[:found]
			results.start(n)
			results.place(rows)
			results.pool.AppendRows(args[0].Children[child], positions[:len(rows)])
			return results.finish(), nil
		}
	}
}

func newPositionFinder() finder {
	return func(positions []int32, lists, indexes *vector.Vector) {
		wanted := vector.Values[int64](indexes)
		for i := range positions {
			from, to := elementsOf(lists, i)
			index, length := wanted[i&stride(len(wanted))], int64(to-from)
			if index < 0 {
				index += length + 1
			}
			positions[i] = (int32(from) + int32(index-1)) | -int32(types.Bit(uint64(index-1) >= uint64(length)))
		}
	}
}

func bindCardinality(c *Call) (Expr, error) {
	if c.Args[0].Type().Layout() != types.Lists {
		return nil, errMismatch
	}
	return c.returning(types.BigIntType, stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
		sizes, offsets := vector.Extend[int64](out, n), args[0].Offsets
		for i := range sizes {
			sizes[i] = offsets[i+1] - offsets[i]
		}
		return nil
	}))
}
