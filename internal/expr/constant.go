package expr

import (
	"math"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Constant is one value.
type Constant struct {
	Value   types.Value
	typ     *types.Type
	literal bool // an integer as written, which takes the type of the other operand if it fits
}

// NewConstant returns a value of a type. A bare NULL has types.NullType.
func NewConstant(value types.Value, t *types.Type) *Constant { return &Constant{Value: value, typ: t} }

// Type returns the value's type.
func (c *Constant) Type() *types.Type { return c.typ }

// Text returns a constant of type STRING.
func Text(s string) *Constant { return NewConstant(s, types.StringType) }

func bigInt(n int64) *Constant { return NewConstant(n, types.BigIntType) }

// Number returns a numeric literal as the first of INT, BIGINT, DECIMAL and
// DOUBLE that holds it. One with an exponent is a DOUBLE.
func Number(text string) (*Constant, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if -math.MaxInt32 <= n && n <= math.MaxInt32 {
			return &Constant{Value: n, typ: types.IntType, literal: true}, nil
		}
		return &Constant{Value: n, typ: types.BigIntType, literal: true}, nil
	}
	t := types.DoubleType
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	if len(whole)+len(fraction) > types.MaxDecimalPrecision {
		whole = strings.TrimLeft(whole, "0")
	}
	if digits := len(whole) + len(fraction); digits <= types.MaxDecimalPrecision && !strings.ContainsAny(text, "eE") {
		t = types.DecimalOf(max(digits, 1), len(fraction))
	}
	value, err := cast.Value(text, types.StringType, t)
	return NewConstant(value, t), err
}

// Value evaluates an expression that has no columns and no parameters.
func Value(e Expr) (types.Value, error) {
	if c, ok := e.(*Constant); ok {
		return c.Value, nil
	}
	v, err := Compile(e, nil).Eval(&vector.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	return v.Value(0), nil
}

// Fold replaces calls of constants by their values. NewCall does so too, so
// only a tree that Transform has put constants into needs it.
func Fold(e Expr) Expr { return foldCall(mapArgs(e, Fold)) }

// foldCall keeps a call that fails, since no row may ever reach it.
func foldCall(e Expr) Expr {
	if c, ok := e.(*Call); ok && c.instance == 0 && allConstant(c.Args) {
		if value, err := Value(c); err == nil {
			return NewConstant(value, c.typ)
		}
	}
	return e
}

func isConstant(e Expr) bool {
	_, ok := e.(*Constant)
	return ok
}

func allConstant(args []Expr) bool {
	for _, arg := range args {
		if !isConstant(arg) {
			return false
		}
	}
	return true
}

// constantText returns the content of a text constant that is not NULL.
func constantText(e Expr) (string, bool) {
	c, ok := e.(*Constant)
	if !ok || !c.typ.IsText() || c.Value == nil {
		return "", false
	}
	return c.Value.(string), true
}
