package expr

import (
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// shortArray is the most elements that are searched or sorted by comparing each with each.
const shortArray = 16

// comparand views values as integers or as strings that compare as they do.
type comparand struct {
	widened, inverted []int64
	texts             []string
	keys              vector.Keys
}

// arePlain reports whether vectors of one type compare as they lie in memory.
func arePlain(vectors ...*vector.Vector) bool {
	layout := vectors[0].Type.Layout()
	return (layout.IsInt() || layout == types.Strings) && !slices.ContainsFunc(vectors, (*vector.Vector).HasNulls)
}

func arePlainInts(vectors ...*vector.Vector) bool {
	return vectors[0].Type.Layout().IsInt() && arePlain(vectors...)
}

func (c *comparand) ints(v *vector.Vector, order vector.Order) []int64 {
	values := v.Int64s(&c.widened)
	if !order.Descending {
		return values
	}
	inverted := vector.Resize(&c.inverted, len(values))
	for i, n := range values {
		inverted[i] = ^n
	}
	return inverted
}

func (c *comparand) strings(v *vector.Vector, order vector.Order, plain bool) []string {
	texts := vector.Resize(&c.texts, v.Len)
	if plain && !order.Descending {
		readStrings(texts, v)
		return texts
	}
	c.keys.Reset()
	c.keys.Append([]*vector.Vector{v}, []vector.Order{order})
	for i := range texts {
		texts[i] = asString(c.keys.At(i))
	}
	return texts
}

// allElements returns the elements of all rows, or for maps the keys.
func allElements(lists *vector.Vector) *vector.Vector {
	return lists.Children[0].Slice(int(lists.Offsets[0]), int(lists.Offsets[lists.Len]))
}

// placeAmongAll returns where a row's elements lie among allElements.
func placeAmongAll(lists *vector.Vector, row int) (from, to int) {
	from, to = elementsOf(lists, row)
	return from - int(lists.Offsets[0]), to - int(lists.Offsets[0])
}

func newKeyFinder() finder {
	var a, b comparand
	return func(positions []int32, lists, wanted *vector.Vector) {
		keys, order := allElements(lists), vector.Order{}
		if plain := arePlain(keys, wanted); arePlainInts(keys, wanted) {
			findKeys(positions, lists, a.ints(keys, order), b.ints(wanted, order))
		} else {
			findKeys(positions, lists, a.strings(keys, order, plain), b.strings(wanted, order, plain))
		}
	}
}

func findKeys[T comparable](positions []int32, lists *vector.Vector, keys, wanted []T) {
	first := int(lists.Offsets[0])
	for i := range positions {
		from, to := elementsOf(lists, i)
		if positions[i] = int32(slices.Index(keys[from-first:to-first], wanted[i&stride(len(wanted))])); positions[i] >= 0 {
			positions[i] += int32(from)
		}
	}
}

// overlapping binds a test whose answer is decisive if some element of the second
// array is, or for false is not, in the first.
func overlapping(decisive bool) binder {
	return taking(2, 2, func(c *Call) (Expr, error) {
		if _, err := c.unifyElements(2); err != nil {
			return nil, err
		}
		return c.returning(types.BooleanType, func(result *types.Type) kernel {
			var a, b comparand
			return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
				own, wanted, order := allElements(args[0]), allElements(args[1]), vector.Order{}
				answers := vector.Extend[bool](out, n)
				if plain := arePlain(own, wanted); arePlainInts(own, wanted) {
					overlap(answers, args, a.ints(own, order), b.ints(wanted, order), wanted, decisive)
				} else {
					overlap(answers, args, a.strings(own, order, plain), b.strings(wanted, order, plain), wanted, decisive)
				}
				return nil
			})
		})
	})
}

func overlap[T cmp.Ordered](answers []bool, args []*vector.Vector, own, wanted []T, nulls *vector.Vector, decisive bool) {
	var sorted []T
	for i := range answers {
		from, to := placeAmongAll(args[0], i)
		members := own[from:to]
		if len(members) > shortArray && i < args[0].Len {
			sorted = append(sorted[:0], members...)
			slices.Sort(sorted)
		}
		decided := false
		for j, end := placeAmongAll(args[1], i); j < end && !decided; j++ {
			var found bool
			if len(members) > shortArray {
				_, found = slices.BinarySearch(sorted, wanted[j])
			} else {
				found = slices.Contains(members, wanted[j])
			}
			decided = found == decisive && !nulls.IsNull(j)
		}
		answers[i] = decided == decisive
	}
}

// A chooser keeps some of one array's positions among values, in any order.
type chooser func(positions []int32) []int32

// rearranging binds a function whose result has the elements that a chooser keeps. Each kernel
// has its own prepare, which it gives the elements of each batch.
func rearranging(newPrepare func() (prepare func(values *vector.Vector) chooser)) binder {
	return func(c *Call) (Expr, error) {
		t, err := (&Call{Args: c.Args[:1]}).unifyElements(1)
		if err != nil {
			return nil, err
		}
		return c.returning(t, func(result *types.Type) kernel {
			prepare := newPrepare()
			var kept []int32
			return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
				values := allElements(args[0])
				choose := prepare(values)
				kept = kept[:0]
				for i := range n {
					from, to := placeAmongAll(args[0], i)
					start := len(kept)
					kept = appendPositions(kept, from, to)
					kept = kept[:start+len(choose(kept[start:]))]
					out.Offsets = append(out.Offsets, int64(len(kept)))
				}
				out.Len = n
				out.Children[0].AppendRows(values, kept)
				return nil
			})
		})
	}
}

func appendPositions(positions []int32, from, to int) []int32 {
	for ; from < to; from++ {
		positions = append(positions, int32(from))
	}
	return positions
}

var bindArrayReverse = rearranging(func() func(*vector.Vector) chooser {
	return func(*vector.Vector) chooser {
		return func(positions []int32) []int32 { slices.Reverse(positions); return positions }
	}
})

// comparing is rearranging for a chooser that compares elements.
func comparing(order vector.Order, ofInts func(*vector.Vector, []int64) chooser, ofStrings func(*vector.Vector, []string) chooser) binder {
	return rearranging(func() func(*vector.Vector) chooser {
		var c comparand
		return func(values *vector.Vector) chooser {
			if arePlainInts(values) {
				return ofInts(values, c.ints(values, order))
			}
			return ofStrings(values, c.strings(values, order, arePlain(values)))
		}
	})
}

func sortingArrays(order vector.Order) binder {
	return comparing(order, sorting[int64], sorting[string])
}

func sorting[T cmp.Ordered](_ *vector.Vector, keys []T) chooser {
	return func(positions []int32) []int32 { sortPositions(positions, keys); return positions }
}

// sortPositions keeps equal keys in the order of their positions, which ascend.
func sortPositions[T cmp.Ordered](positions []int32, keys []T) {
	if len(positions) > shortArray {
		slices.SortFunc(positions, func(a, b int32) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), int(a-b)) })
		return
	}
	// Counting what precedes each has no branch to mispredict.
	var unsorted [shortArray]int32
	var ranks [shortArray]int
	for i, position := range positions {
		unsorted[i] = position
		for j, earlier := range positions[:i] {
			before := types.Bit(keys[position] < keys[earlier])
			ranks[j] += before
			ranks[i] += 1 - before
		}
	}
	for i := range positions {
		positions[ranks[i]] = unsorted[i]
	}
}

func distinguishing[T cmp.Ordered](values *vector.Vector, keys []T) chooser {
	return func(positions []int32) []int32 {
		if values.HasNulls() {
			positions = slices.DeleteFunc(positions, func(p int32) bool { return !values.Valid[p] })
		}
		if len(positions) > shortArray {
			sortPositions(positions, keys)
			positions = slices.CompactFunc(positions, func(a, b int32) bool { return keys[a] == keys[b] })
			slices.Sort(positions)
			return positions
		}
		kept := positions[:0]
		for _, position := range positions {
			if !slices.ContainsFunc(kept, func(p int32) bool { return keys[p] == keys[position] }) {
				kept = append(kept, position)
			}
		}
		return kept
	}
}
