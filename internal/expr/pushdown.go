package expr

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// ToPredicate returns what a condition implies about the columns that field
// knows: every row for which e is true satisfies it.
func ToPredicate(e Expr, field func(ColumnID) (types.Field, bool)) *predicate.Predicate {
	if p := (pushdown{field}).implied(e, true); p != impossible {
		return p
	}
	return nil
}

// impossible is what follows from a value that an expression never has. No
// predicate says that, so it only drops out of an OR.
var impossible = new(predicate.Predicate)

type pushdown struct {
	field func(ColumnID) (types.Field, bool)
}

// implied returns what holds for a row in which e has the given value.
func (d pushdown) implied(e Expr, value bool) *predicate.Predicate {
	switch e := e.(type) {
	case *Constant:
		if e.Value != value {
			return impossible
		}
	case *Column:
		return d.compared(e, predicate.In, value)
	case *Call:
		return d.impliedByCall(e, value)
	}
	return nil
}

// comparisonOps gives an operator's predicate for when it is false and true.
var comparisonOps = map[string][2]predicate.Op{
	"=": {predicate.NotIn, predicate.In}, "<>": {predicate.In, predicate.NotIn},
	"<": {predicate.GreaterOrEqual, predicate.Less}, ">=": {predicate.Less, predicate.GreaterOrEqual},
	"<=": {predicate.Greater, predicate.LessOrEqual}, ">": {predicate.LessOrEqual, predicate.Greater},
}

func (d pushdown) impliedByCall(c *Call, value bool) *predicate.Predicate {
	switch c.Name {
	case "and", "or":
		return d.impliedByLogic(c, value)
	case "not":
		return d.implied(c.Args[0], !value)
	case "is null":
		return d.nullness(c.Args[0], value)
	case "is true", "is false":
		if value {
			return d.implied(c.Args[0], c.Name == "is true")
		}
		return anyOf(d.implied(c.Args[0], c.Name != "is true"), d.nullness(c.Args[0], true))
	}
	if len(c.Args) < 2 || !allConstant(c.Args[1:]) {
		return nil
	}
	operand, constant := c.Args[0], c.Args[1].(*Constant).Value
	switch ops, compares := comparisonOps[c.Name]; {
	case constant == nil && !c.seesNulls:
		return impossible
	case compares:
		return d.compared(operand, ops[types.Bit(value)], constant)
	case c.Name == "in":
		return d.compared(operand, comparisonOps["="][types.Bit(value)], constant.([]types.Value)...)
	case c.Name == "like" && value:
		return d.impliedByLike(c)
	case c.Name == "is distinct from", c.Name == "is not distinct from":
		same := value == (c.Name == "is not distinct from")
		if constant == nil {
			return d.nullness(operand, same)
		}
		if same {
			return d.compared(operand, predicate.In, constant)
		}
		return anyOf(d.compared(operand, predicate.NotIn, constant), d.nullness(operand, true))
	}
	return nil
}

func (d pushdown) impliedByLogic(c *Call, value bool) *predicate.Predicate {
	parts := make([]*predicate.Predicate, len(c.Args))
	for i, arg := range c.Args {
		parts[i] = d.implied(arg, value)
	}
	if value != (c.Name == "and") {
		return anyOf(parts...)
	}
	if slices.Contains(parts, impossible) {
		return impossible
	}
	return predicate.AllOf(parts...)
}

func anyOf(parts ...*predicate.Predicate) *predicate.Predicate {
	parts = slices.DeleteFunc(parts, func(p *predicate.Predicate) bool { return p == impossible })
	if len(parts) == 0 {
		return impossible
	}
	return predicate.AnyOf(parts...)
}

// column returns the scalar column that e is, or is a cast of.
func (d pushdown) column(e Expr) (types.Field, bool) {
	if c, ok := e.(*Call); ok && c.Name == "cast" {
		e = c.Args[0]
	}
	if column, ok := e.(*Column); ok && !column.typ.IsNested() && !hasBlob(column) {
		return d.field(column.ID)
	}
	return types.Field{}, false
}

func (d pushdown) nullness(e Expr, isNull bool) *predicate.Predicate {
	field, ok := d.column(e)
	switch {
	case !ok:
		return nil
	case isNull:
		return predicate.Leaf(predicate.IsNull, field)
	}
	return predicate.Leaf(predicate.IsNotNull, field)
}

// compared returns the test of e against values of its type, in terms of its column.
func (d pushdown) compared(e Expr, op predicate.Op, values ...types.Value) *predicate.Predicate {
	field, ok := d.column(e)
	if !ok {
		return nil
	}
	if cast.SameValues(field.Type, e.Type()) {
		return predicate.Leaf(op, field, slices.Clone(values)...)
	}
	var kept []types.Value
	for _, value := range values {
		switch near, exact := nearest(value, e.Type(), field.Type); {
		case near == nil:
			return nil
		case exact || op == predicate.In:
			kept = append(kept, near)
		case op == predicate.Less || op == predicate.LessOrEqual:
			return predicate.Leaf(predicate.LessOrEqual, field, near)
		case op == predicate.Greater || op == predicate.GreaterOrEqual:
			return predicate.Leaf(predicate.GreaterOrEqual, field, near)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return predicate.Leaf(op, field, kept...)
}

// impliedByLike bounds text by what its pattern starts with.
func (d pushdown) impliedByLike(c *Call) *predicate.Predicate {
	source, _ := constantText(c.Args[1])
	var escape string
	if len(c.Args) > 2 {
		escape, _ = constantText(c.Args[2])
	}
	pattern, err := parseLike(source, escape, false)
	// The replacement character in a pattern can match bytes that are not UTF-8.
	if err != nil || pattern[0].prefix == "" || strings.ContainsRune(pattern[0].prefix, utf8.RuneError) {
		return nil
	}
	prefix := pattern[0].prefix
	if len(pattern) == 1 && pattern[0].characters == nil {
		return d.compared(c.Args[0], predicate.In, prefix)
	}
	atLeast := d.compared(c.Args[0], predicate.GreaterOrEqual, prefix)
	if above := types.Successor(prefix, true); above != "" {
		return predicate.AllOf(atLeast, d.compared(c.Args[0], predicate.Less, above))
	}
	return atLeast
}
