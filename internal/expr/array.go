package expr

import (
	"context"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var arrayFunctions = slices.Concat([]function{
	arrayFunction("contains has", "(array, value): it has that element", bindArrayContains),
	arrayFunction("position indexof", "(array, value): where that element first is, from 1, or NULL", bindArrayPosition),
	arrayFunction("has_any", "(a, b): they share an element that is not NULL", overlapping(true)),
	arrayFunction("has_all", "(a, b): a has each element of b that is not NULL", overlapping(false)),
}, movingBlobs([]function{
	arrayFunction("extract element", "(array, position): array[position]", calling("subscript")),
	arrayFunction("slice", "(array or text, from, to) or array[from:to]: includes both ends, which count as in array[i]",
		taking(3, 3, bindSlice)),
	arrayFunction("concat cat", "(array, ...): joins them, and skips NULLs", taking(1, many, concatenating(true))),
	arrayFunction("append push_back", "(array, value): with it at the end", taking(2, 2, addingElement(1))),
	arrayFunction("prepend", "(value, array): with it at the start", taking(2, 2, addingElement(0))),
	arrayFunction("reverse", "(array): last first", taking(1, 1, bindArrayReverse)),
}), []function{
	arrayFunction("distinct", "(array): the first of each element that is not NULL",
		taking(1, 1, comparing(vector.Order{}, distinguishing[int64], distinguishing[string]))),
	arrayFunction("sort", "(array[, 'ASC' or 'DESC'[, 'NULLS FIRST' or 'NULLS LAST']]): in order", taking(1, 3, bindArraySort)),
	arrayFunction("reverse_sort", "(array): in descending order",
		taking(1, 1, sortingArrays(vector.Order{Descending: true}))),
	arrayAggregate("min"), arrayAggregate("max"), arrayAggregate("sum"), arrayAggregate("avg"),
	{
		name: "array_to_string", aliases: []string{"array_join"}, total: true, bind: taking(2, 2, bindArrayToString),
		doc: "array_to_string(array, separator): joins the elements as text, and skips NULLs",
	},
	{name: "range", doc: "range([start, ]end[, step]): integers or timestamps, before end", bind: series(false)},
	{name: "generate_series", doc: "generate_series([start, ]end[, step]): as range, but up to end", bind: series(true)},
	{name: "flatten", doc: "flatten(array of arrays): joins them", total: true, blobs: true, bind: taking(1, 1, bindFlatten)},
})

// arrayFunction makes a function of each of the names after both array_ and list_.
func arrayFunction(names, doc string, bind binder) function {
	var all []string
	for name := range strings.FieldsSeq(names) {
		all = append(all, "array_"+name, "list_"+name)
	}
	return function{name: all[0], aliases: all[1:], doc: all[0] + doc, bind: bind, total: true}
}

// elementOf returns a stand-in for the elements of an array.
func elementOf(array Expr) (Expr, error) {
	switch {
	case isArray(array):
		return NewColumn(0, "element", cast.Nullable(array.Type().Fields[0].Type)), nil
	case isOpen(array):
		return null, nil
	}
	return nil, errMismatch
}

// unifyElements gives the first n arguments, which are arrays, and the others,
// which are elements, one element type, and returns the type of the arrays.
func (c *Call) unifyElements(n int) (_ *types.Type, err error) {
	members := slices.Clone(c.Args)
	for i := range n {
		if members[i], err = elementOf(c.Args[i]); err != nil {
			return nil, err
		}
	}
	t, err := commonType(members)
	if err == nil {
		err = coerceAll(c.Args[:n], types.ArrayOf(t))
	}
	if err == nil {
		err = coerceAll(c.Args[n:], t)
	}
	return types.ArrayOf(t), err
}

// searching makes kernels that fill in results for the place, from 1, of the second
// argument in the first, or for 0.
func searching(fill func(out *vector.Vector, places []int32)) kernelMaker {
	return func(result *types.Type) kernel {
		find := newKeyFinder()
		var places []int32
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			find(vector.Resize(&places, n), args[0], args[1])
			for i, position := range places {
				from, _ := elementsOf(args[0], i)
				places[i] = (position - int32(from) + 1) * int32(types.Bit(position >= 0)&types.Bit(!args[0].IsNull(i&stride(args[0].Len))))
			}
			fill(out, places)
			return nil
		})
	}
}

func markFound(found []bool, places []int32) {
	for i, place := range places {
		found[i] = place > 0
	}
}

var containsKernel = searching(func(out *vector.Vector, places []int32) {
	markFound(vector.Extend[bool](out, len(places)), places)
})

var bindArrayContains = taking(2, 2, func(c *Call) (Expr, error) {
	if _, err := c.unifyElements(1); err != nil {
		return nil, err
	}
	return c.returning(types.BooleanType, containsKernel)
})

var bindArrayPosition = taking(2, 2, func(c *Call) (Expr, error) {
	if _, err := c.unifyElements(1); err != nil {
		return nil, err
	}
	return c.returningForNulls(types.IntType, searching(func(out *vector.Vector, places []int32) {
		markFound(out.GrowValid(len(places)), places)
		copy(vector.Extend[int32](out, len(places)), places)
	}))
})

func bindArraySort(c *Call) (Expr, error) {
	var order vector.Order
	for i, arg := range c.Args[1:] {
		text, _ := constantText(arg)
		choices := [...][]string{{"ASC", "DESC"}, {"NULLS LAST", "NULLS FIRST"}}[i]
		choice := slices.Index(choices, strings.ToUpper(text))
		if choice < 0 {
			return nil, errMismatch
		}
		*[...]*bool{&order.Descending, &order.NullsFirst}[i] = choice == 1
	}
	return sortingArrays(order)(c)
}

// sliceBounds turns positions that count from 1 or back from -1 into offsets.
func sliceBounds(first, last, length int64) (from, to int64) {
	if first < 0 {
		first += length + 1
	}
	if last < 0 {
		last += length + 1
	}
	from = min(max(first, 1)-1, length)
	return from, min(max(last, from), length)
}

func bindSlice(c *Call) (Expr, error) {
	if !isArray(c.Args[0]) {
		return signature(types.StringType, text3(func(dst []byte, s string, first, last int64) []byte {
			from, to := sliceBounds(first, last, characters(s))
			return append(dst, s[offsetOf(s, from):offsetOf(s, to)]...)
		}), types.StringType, types.BigIntType, types.BigIntType)(c)
	}
	t := c.Args[0].Type()
	return signature(cast.Nullable(unbounded(t)), takingElements(func(positions []int32, r row) []int32 {
		start, end := elementsOf(r.args[0], r.index)
		from, to := sliceBounds(r.int(1), r.int(2), int64(end-start))
		return appendPositions(positions, start+int(from), start+int(to))
	}, func(arg *vector.Vector) *vector.Vector { return arg.Children[0] }), t, types.BigIntType, types.BigIntType)(c)
}

// takingElements makes kernels of arrays whose elements lie within the first argument.
func takingElements(add func(positions []int32, r row) []int32, source func(arg *vector.Vector) *vector.Vector) kernelMaker {
	return func(result *types.Type) kernel {
		var positions []int32
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			values := source(args[0])
			positions = positions[:0]
			for i := range n {
				positions = add(positions, row{args, i})
				out.Offsets = append(out.Offsets, int64(out.Children[0].Len+len(positions)))
				if args[0].Len < n || i == n-1 { // a constant may be repeated beyond all room
					out.Children[0].AppendRows(values, positions)
					if positions = positions[:0]; bytesHeld(out) > maxResultBytes {
						return errTooLarge
					}
				}
			}
			out.Len = n
			return nil
		})
	}
}

func concatenating(skipNulls bool) binder {
	return func(c *Call) (Expr, error) {
		t, err := c.unifyElements(len(c.Args))
		if err != nil {
			return nil, err
		}
		c.seesNulls = skipNulls
		return c.returning(t, joiningArrays)
	}
}

// joiningArrays pools the elements of all arguments, and takes each row's from there.
func joiningArrays(result *types.Type) kernel {
	pool := vector.New(result.Fields[0].Type)
	var starts []int
	var positions []int32
	return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
		pool.Reset()
		starts, positions = starts[:0], positions[:0]
		var size int64
		for _, arrays := range args {
			elements := allElements(arrays)
			if size += elements.Size(0, elements.Len) * int64(n/arrays.Len); size > maxResultBytes {
				return errTooLarge
			}
			starts = append(starts, pool.Len)
			pool.Append(elements)
		}
		for i := range n {
			for a, arrays := range args {
				if from, to := placeAmongAll(arrays, i); !arrays.IsNull(i & stride(arrays.Len)) {
					positions = appendPositions(positions, starts[a]+from, starts[a]+to)
				}
			}
			out.Offsets = append(out.Offsets, int64(len(positions)))
		}
		out.Len = n
		out.Children[0].AppendRows(pool, positions)
		return nil
	})
}

// addingElement binds the concatenation of an array and the element that is the given argument.
func addingElement(element int) binder {
	return func(c *Call) (_ Expr, err error) {
		pair := &Call{Args: []Expr{c.Args[1-element], c.Args[element]}}
		if _, err = pair.unifyElements(1); err != nil {
			return nil, err
		}
		c.Args[1-element] = pair.Args[0]
		if c.Args[element], err = NewCall("array", pair.Args[1]); err != nil {
			return nil, err
		}
		return NewCall("array_concat", c.Args...)
	}
}

func bindFlatten(c *Call) (Expr, error) {
	inner, err := elementOf(c.Args[0])
	if err != nil || !isArray(inner) {
		return nil, errMismatch
	}
	return c.returning(unbounded(inner.Type()), takingElements(func(positions []int32, r row) []int32 {
		arrays := r.args[0].Children[0]
		for i, end := elementsOf(r.args[0], r.index); i < end; i++ {
			if !arrays.IsNull(i) {
				positions = appendPositions(positions, int(arrays.Offsets[i]), int(arrays.Offsets[i+1]))
			}
		}
		return positions
	}, func(arg *vector.Vector) *vector.Vector { return arg.Children[0].Children[0] }))
}

func bindArrayToString(c *Call) (_ Expr, err error) {
	if c.Args[0], err = coerce(c.Args[0], textsType); err != nil {
		return nil, err
	}
	return signature(types.StringType, byRow(func(out *vector.Vector, r row) error {
		texts, separator := r.args[0].Children[0], ""
		for i, to := elementsOf(r.args[0], r.index); i < to && len(out.Data) <= maxResultBytes; i++ {
			if !texts.IsNull(i) {
				out.Data, separator = append(append(out.Data, separator...), texts.Bytes(i)...), r.text(1)
			}
		}
		endText(out)
		return nil
	}), textsType, types.StringType)(c)
}

// arrayAggregate runs an aggregate function with each array as a group.
func arrayAggregate(name string) function {
	f := arrayFunction(name, "(array): the "+name+" of its elements", taking(1, 1, func(c *Call) (Expr, error) {
		element, err := elementOf(c.Args[0])
		if err != nil {
			return nil, err
		}
		aggregate, err := NewAggregate(name, element)
		if err != nil {
			return nil, errMismatch
		}
		if c.Args[0], err = coerce(c.Args[0], types.ArrayOf(aggregate.Args[0].Type())); err != nil {
			return nil, err
		}
		return c.returning(aggregate.Type(), func(result *types.Type) kernel {
			var groups []int32
			return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
				offsets, accumulator := args[0].Offsets, aggregate.NewAccumulator()
				// Each array counts itself where it ends, and a running sum then gives each element its group.
				count := int(offsets[n] - offsets[0])
				clear(vector.Resize(&groups, count+1))
				for _, end := range offsets[1 : n+1] {
					groups[end-offsets[0]]++
				}
				var group int32
				for i, ended := range groups {
					group += ended
					groups[i] = group
				}
				groups = groups[:count]
				if accumulator.Grow(n); len(groups) > 0 {
					accumulator.Add(groups, count, []*vector.Vector{allElements(args[0])})
				}
				return accumulator.Result(context.Background(), out, 0, n)
			})
		})
	}))
	f.total = false
	return f
}
