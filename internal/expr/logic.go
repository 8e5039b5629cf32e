package expr

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var logicFunctions = []function{
	{name: "and", doc: "a AND b: false if any is false, else NULL if any is NULL", bind: taking(1, many, bindLogic)},
	{name: "or", doc: "a OR b: true if any is true, else NULL if any is NULL", bind: taking(1, many, bindLogic)},
	{name: "not", doc: "NOT condition", bind: taking(1, 1, bindTruthTest)},
	{name: "is true", doc: "condition IS TRUE: false for NULL", bind: taking(1, 1, bindTruthTest)},
	{name: "is false", doc: "condition IS FALSE: false for NULL", bind: taking(1, 1, bindTruthTest)},
	{name: "is null", doc: "value IS NULL", blobs: true, bind: taking(1, 1, func(c *Call) (Expr, error) {
		return c.returningForNulls(types.BooleanType, flagging(func(flags []bool, v *vector.Vector) {
			markValid(flags, v)
			invert(flags)
		}))
	})},
}

// flagging makes kernels of a test of one argument.
func flagging(mark func(flags []bool, v *vector.Vector)) kernelMaker {
	return stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
		mark(vector.Extend[bool](out, n), args[0])
		return nil
	})
}

func bindTruthTest(c *Call) (_ Expr, err error) {
	if c.Args[0], err = Condition(c.Args[0]); err != nil {
		return nil, err
	}
	value := c.Name == "is true"
	c.seesNulls = c.Name != "not"
	return c.returning(types.BooleanType, flagging(func(flags []bool, v *vector.Vector) { markEqual(flags, v, value) }))
}

func bindLogic(c *Call) (Expr, error) {
	neutral := NewConstant(c.Name == "and", types.BooleanType)
	var operands []Expr
	for _, arg := range c.Args {
		arg, err := Condition(arg)
		if err != nil {
			return nil, err
		}
		if inner, ok := arg.(*Call); ok && inner.Name == c.Name {
			operands = append(operands, inner.Args...)
		} else if !Equal(arg, neutral) {
			operands = append(operands, arg)
		}
	}
	switch c.Args = operands; len(operands) {
	case 0:
		return neutral, nil
	case 1:
		return operands[0], nil
	}
	return c.returningForNulls(types.BooleanType, nil)
}

// logicNode is AND or OR. A row reaches an operand until one has decided it.
type logicNode struct {
	operands []branch
	decisive bool // the value that decides: false for AND
	open     []bool
	known    []bool // no operand was NULL
	flags    []bool
	view     vector.Vector
}

func (n *logicNode) eval(b *vector.Batch) (*vector.Vector, error) {
	open, flags := allTrue(&n.open, b.Len), vector.Resize(&n.flags, b.Len)
	var known []bool
	for i := 0; i < len(n.operands) && countTrue(open) > 0; i++ {
		v, err := n.operands[i].eval(b, open)
		if err != nil {
			return nil, err
		}
		markEqual(flags, v, n.decisive)
		andNot(open, flags)
		if v.HasNulls() {
			if known == nil {
				known = allTrue(&n.known, b.Len)
			}
			markValid(flags, v)
			and(known, flags)
		}
	}
	copy(flags, open)
	invert(flags) // the decided rows
	or(known, flags)
	if !n.decisive {
		flags = open
	}
	n.view = vector.Vector{Type: types.BooleanType, Len: b.Len, Valid: known, Data: vector.AsBytes(flags)}
	return &n.view, nil
}
