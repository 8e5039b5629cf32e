package expr

import (
	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var conditionalFunctions = []function{
	{
		name: "case", doc: "CASE WHEN condition THEN value ... [ELSE value] END",
		blobs: true, bind: taking(2, many, bindCase),
	},
	{
		name: "coalesce", aliases: []string{"ifnull", "nvl"}, doc: "coalesce(value, ...): the first that is not NULL",
		blobs: true, bind: taking(1, many, bindCoalesce),
	},
	{name: "nullif", doc: "nullif(a, b): NULL if a = b, else a", bind: taking(2, 2, bindNullIf)},
	{
		name: "if", aliases: []string{"iif"}, doc: "if(condition, a, b): a if it is true, else b", blobs: true,
		bind: taking(3, 3, calling("case")),
	},
	{name: "greatest", doc: "greatest(value, ...): the greatest that is not NULL", bind: taking(1, many, choosing(">"))},
	{name: "least", doc: "least(value, ...): the least that is not NULL", bind: taking(1, many, choosing("<"))},
	{name: "typeof", doc: "typeof(value): its type, as Paimon spells it", blobs: true, bind: taking(1, 1, bindTypeOf)},
}

var null = NewConstant(nil, types.NullType)

func bindCase(c *Call) (Expr, error) {
	if len(c.Args)%2 == 0 {
		c.Args = append(c.Args, null)
	}
	var results []Expr
	for i, arg := range c.Args {
		if c.isResult(i) {
			results = append(results, arg)
		}
	}
	t, err := commonType(results)
	for i := 0; i < len(c.Args) && err == nil; i++ {
		if c.isResult(i) {
			c.Args[i], err = coerce(c.Args[i], t)
		} else {
			c.Args[i], err = Condition(c.Args[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return c.returningForNulls(t, nil)
}

// isResult reports whether an argument of CASE is a result, and not a condition.
func (c *Call) isResult(i int) bool { return i%2 == 1 || i == len(c.Args)-1 }

func bindCoalesce(c *Call) (_ Expr, err error) {
	if c.Args, err = Unify(c.Args...); err != nil {
		return nil, err
	}
	return c.returningForNulls(cast.Nullable(c.Args[0].Type()), nil)
}

func bindTypeOf(c *Call) (Expr, error) { return Text(c.Args[0].Type().Name()), nil }

func bindNullIf(c *Call) (Expr, error) {
	equal, err := NewCall("=", c.Args...)
	if err != nil {
		return nil, err
	}
	value := c.Args[0]
	if isUntyped(value) {
		value = equal.(*Call).Args[0]
	}
	return NewCall("case", equal, null, value)
}

// choosing binds the choice of the argument that beats the others by an operator.
func choosing(operator string) binder {
	return func(c *Call) (_ Expr, err error) {
		if c.Args, err = Unify(c.Args...); err != nil {
			return nil, err
		}
		return c.returningForNulls(cast.Nullable(c.Args[0].Type()), func(result *types.Type) kernel {
			beats, results := comparisonKernel(comparisons[operator], result)(types.BooleanType), newMixer(result)
			return func(args []*vector.Vector, n int) (*vector.Vector, error) {
				best := args[0]
				for _, arg := range args[1:] {
					v, _ := beats([]*vector.Vector{arg, best}, n) // a comparison never fails
					wins := vector.Values[bool](v)
					for i := range wins {
						wins[i] = best.IsNull(i) || wins[i] && !arg.IsNull(i)
					}
					results.start(n)
					results.add(arg, wins)
					invert(wins)
					results.add(best, wins)
					best = results.finish()
				}
				return best, nil
			}
		})
	}
}

// caseNode has conditions and results in turn, and then the result of ELSE.
type caseNode struct {
	branches    []branch
	results     *mixer
	open, taken []bool
}

func (n *caseNode) eval(b *vector.Batch) (*vector.Vector, error) {
	open, taken := allTrue(&n.open, b.Len), vector.Resize(&n.taken, b.Len)
	n.results.start(b.Len)
	for rest := n.branches; countTrue(open) > 0; rest = rest[1:] {
		copy(taken, open)
		if len(rest) > 1 {
			condition, err := rest[0].eval(b, open)
			if err != nil {
				return nil, err
			}
			markEqual(taken, condition, true)
			and(taken, open)
			rest = rest[1:]
		}
		if countTrue(taken) > 0 {
			v, err := rest[0].eval(b, taken)
			if err != nil {
				return nil, err
			}
			n.results.add(v, taken)
			andNot(open, taken)
		}
	}
	return n.results.finish(), nil
}

type coalesceNode struct {
	branches    []branch
	results     *mixer
	open, taken []bool
}

func (n *coalesceNode) eval(b *vector.Batch) (*vector.Vector, error) {
	open, taken := allTrue(&n.open, b.Len), vector.Resize(&n.taken, b.Len)
	n.results.start(b.Len)
	for i := 0; i < len(n.branches) && countTrue(open) > 0; i++ {
		v, err := n.branches[i].eval(b, open)
		if err != nil || i == 0 && v.Len == b.Len && !v.HasNulls() {
			return v, err
		}
		markValid(taken, v)
		and(taken, open)
		n.results.add(v, taken)
		andNot(open, taken)
	}
	return n.results.finish(), nil
}
