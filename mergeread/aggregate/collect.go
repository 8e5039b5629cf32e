package aggregate

import (
	"slices"

	"github.com/flightd/flightd/internal/types"
)

type collect struct {
	element *keyer
	// trusting is set for the element types for which Java takes an accumulator to be distinct already.
	trusting bool
}

func newCollect(c *column) (Function, error) {
	element := c.field.Type.Fields[0].Type
	f := collect{newKeyer(c.field.Type.Fields, 0), element.IsNested() || element.IsBinary()}
	add := skippingNulls(f.concatenate)
	distinct, err := c.flag("distinct")
	if distinct {
		add = f.addDistinct
	}
	// Java's ignore-retract wrapper hides that collect does not reverse its arguments.
	return &combiner{column: c, add: add, retract: f.retract, unordered: !c.ignoreRetract}, err
}

func (collect) concatenate(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	return append(parts(accumulator), elements(inputs...)...), nil
}

func (c collect) addDistinct(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	if inputs = withoutNulls(inputs); accumulator == nil && len(inputs) == 0 {
		return nil, nil
	}
	kept, seen := []types.Value{}, map[string]bool{}
	for i, element := range append(parts(accumulator), elements(inputs...)...) {
		if key := c.element.of(element); !seen[key] || c.trusting && i < len(parts(accumulator)) {
			kept, seen[key] = append(kept, element), true
		}
	}
	return kept, nil
}

// retract removes the first match of each element.
func (c collect) retract(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	owed := map[string]int{}
	for _, element := range elements(inputs...) {
		owed[c.element.of(element)]++
	}
	return slices.DeleteFunc(parts(accumulator), func(element types.Value) bool {
		key := c.element.of(element)
		owed[key]--
		return owed[key] >= 0
	}), nil
}
