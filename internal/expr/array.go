package expr

import (
	"bytes"
	"cmp"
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
	arrayFunction("reverse", "(array): last first", taking(1, 1, rearranging(func(positions []int32, _ *elements) []int32 {
		slices.Reverse(positions)
		return positions
	}, vector.Order{}))),
}), []function{
	arrayFunction("distinct", "(array): the first of each element that is not NULL",
		taking(1, 1, rearranging(distinctElements, vector.Order{}))),
	arrayFunction("sort", "(array[, 'ASC' or 'DESC'[, 'NULLS FIRST' or 'NULLS LAST']]): in order", taking(1, 3, bindArraySort)),
	arrayFunction("reverse_sort", "(array): in descending order",
		taking(1, 1, rearranging(sortElements, vector.Order{Descending: true}))),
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

// searching makes kernels that add a result for the place, from 1, of the second
// argument in the first, or for 0.
func searching(add func(out *vector.Vector, place int32)) kernelMaker {
	return func(result *types.Type) kernel {
		find := newKeyFinder()
		var positions []int32
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			find(vector.Resize(&positions, n), args[0], args[1])
			for i, position := range positions {
				from, _ := elementsOf(args[0], i)
				add(out, (position-int32(from)+1)*int32(types.Bit(position >= 0 && !args[0].IsNull(i&stride(args[0].Len)))))
			}
			return nil
		})
	}
}

var containsKernel = searching(func(out *vector.Vector, place int32) { putFixed(out, place > 0) })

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
	return c.returningForNulls(types.IntType, searching(func(out *vector.Vector, place int32) {
		if place == 0 {
			out.AppendNulls(1)
		} else {
			putFixed(out, place)
		}
	}))
})

// elements compares the elements of a vector of arrays, by their positions in its child.
type elements struct {
	values *vector.Vector
	keys   vector.Keys
	first  int32
}

func (e *elements) load(arrays *vector.Vector, order vector.Order) {
	e.values, e.first = arrays.Children[0], int32(arrays.Offsets[0])
	e.keys.Reset()
	e.keys.Append([]*vector.Vector{e.values.Slice(int(e.first), int(arrays.Offsets[arrays.Len]))}, []vector.Order{order})
}

func (e *elements) key(position int32) []byte { return e.keys.At(int(position - e.first)) }

func (e *elements) compare(a, b int32) int { return bytes.Compare(e.key(a), e.key(b)) }

func (e *elements) isNull(position int32) bool { return e.values.IsNull(int(position)) }

// positionsOf makes *buffer the positions of one row's elements.
func positionsOf(buffer *[]int32, arrays *vector.Vector, row int) []int32 {
	from, to := elementsOf(arrays, row)
	for i := range vector.Resize(buffer, to-from) {
		(*buffer)[i] = int32(from + i)
	}
	return *buffer
}

// rearranging binds a function that keeps some of an array's elements, in any order.
func rearranging(choose func(positions []int32, e *elements) []int32, order vector.Order) binder {
	return func(c *Call) (Expr, error) {
		t, err := (&Call{Args: c.Args[:1]}).unifyElements(1)
		if err != nil {
			return nil, err
		}
		return c.returning(t, func(result *types.Type) kernel {
			var e elements
			var positions []int32
			return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
				e.load(args[0], order)
				for i := range n {
					out.Children[0].AppendRows(e.values, choose(positionsOf(&positions, args[0], i), &e))
					endList(out)
				}
				return nil
			})
		})
	}
}

func sortElements(positions []int32, e *elements) []int32 {
	slices.SortFunc(positions, func(a, b int32) int { return cmp.Or(e.compare(a, b), int(a-b)) })
	return positions
}

func distinctElements(positions []int32, e *elements) []int32 {
	positions = sortElements(slices.DeleteFunc(positions, e.isNull), e)
	positions = slices.CompactFunc(positions, func(a, b int32) bool { return e.compare(a, b) == 0 })
	slices.Sort(positions)
	return positions
}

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
	return rearranging(sortElements, order)(c)
}

// overlapping binds a test whose answer is decisive if some element of the second
// array is, or for false is not, in the first.
func overlapping(decisive bool) binder {
	return taking(2, 2, func(c *Call) (Expr, error) {
		if _, err := c.unifyElements(2); err != nil {
			return nil, err
		}
		return c.returning(types.BooleanType, func(result *types.Type) kernel {
			var a, b elements
			var sorted, wanted []int32
			decides := func(position int32) bool {
				_, found := slices.BinarySearchFunc(sorted, b.key(position), func(p int32, key []byte) int {
					return bytes.Compare(a.key(p), key)
				})
				return !b.isNull(position) && found == decisive
			}
			return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
				a.load(args[0], vector.Order{})
				b.load(args[1], vector.Order{})
				for i := range n {
					if i < args[0].Len {
						sortElements(positionsOf(&sorted, args[0], i), &a)
					}
					putFixed(out, slices.ContainsFunc(positionsOf(&wanted, args[1], i), decides) == decisive)
				}
				return nil
			})
		})
	})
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
	return signature(cast.Nullable(unbounded(t)), byRow(func(out *vector.Vector, r row) error {
		start, end := elementsOf(r.args[0], r.index)
		from, to := sliceBounds(r.int(1), r.int(2), int64(end-start))
		out.Children[0].AppendRange(r.args[0].Children[0], start+int(from), start+int(to))
		endList(out)
		return nil
	}), t, types.BigIntType, types.BigIntType)(c)
}

func concatenating(skipNulls bool) binder {
	return func(c *Call) (Expr, error) {
		t, err := c.unifyElements(len(c.Args))
		if err != nil {
			return nil, err
		}
		c.seesNulls = skipNulls
		return c.returning(t, byRow(func(out *vector.Vector, r row) (err error) {
			for i := 0; i < len(r.args) && err == nil; i++ {
				arrays, index := r.at(i)
				appendElements(out, arrays, index)
				err = checkRoom(out, 0)
			}
			endList(out)
			return err
		}))
	}
}

// appendElements adds to the array that out is being given.
func appendElements(out, arrays *vector.Vector, row int) {
	if from, to := elementsOf(arrays, row); !arrays.IsNull(row) {
		out.Children[0].AppendRange(arrays.Children[0], from, to)
	}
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
	return c.returning(unbounded(inner.Type()), byRow(func(out *vector.Vector, r row) error {
		for i, to := elementsOf(r.args[0], r.index); i < to; i++ {
			appendElements(out, r.args[0].Children[0], i)
		}
		endList(out)
		return nil
	}))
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
				groups = groups[:0]
				for i := range n {
					vector.Fill(vector.Grow(&groups, int(offsets[i+1]-offsets[i])), int32(i))
				}
				if accumulator.Grow(n); len(groups) > 0 {
					values := args[0].Children[0].Slice(int(offsets[0]), int(offsets[n]))
					accumulator.Add(groups, len(groups), []*vector.Vector{values})
				}
				return accumulator.Result(context.Background(), out, 0, n)
			})
		})
	}))
	f.total = false
	return f
}
