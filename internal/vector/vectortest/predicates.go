package vectortest

import (
	"math/rand/v2"
	"slices"

	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// Test returns a random test of a scalar column against a value, which may be NULL.
func Test(r *rand.Rand, field types.Field, value types.Value) *predicate.Predicate {
	if value == nil {
		return predicate.Leaf(predicate.IsNull+predicate.Op(r.IntN(2)), field)
	}
	if r.IntN(3) == 0 {
		return predicate.Leaf(predicate.In, field, value)
	}
	return predicate.Leaf(predicate.In+predicate.Op(r.IntN(6)), field, value)
}

// Holds reports whether a row satisfies p.
func Holds(p *predicate.Predicate, row func(types.Field) types.Value) bool {
	switch {
	case p == nil:
		return true
	case p.Op == predicate.And:
		return !slices.ContainsFunc(p.Children, func(c *predicate.Predicate) bool { return !Holds(c, row) })
	case p.Op == predicate.Or:
		return slices.ContainsFunc(p.Children, func(c *predicate.Predicate) bool { return Holds(c, row) })
	}
	value := row(p.Field)
	if value == nil || len(p.Values) == 0 {
		return (value == nil) == (p.Op == predicate.IsNull) && len(p.Values) == 0
	}
	order := types.Compare(value, p.Values[0])
	isListed := slices.ContainsFunc(p.Values, func(v types.Value) bool { return types.Compare(value, v) == 0 })
	return [...]bool{
		predicate.In: isListed, predicate.NotIn: !isListed, predicate.Less: order < 0, predicate.LessOrEqual: order <= 0,
		predicate.Greater: order > 0, predicate.GreaterOrEqual: order >= 0,
	}[p.Op]
}
