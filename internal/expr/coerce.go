package expr

import (
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Cast is CAST, or TRY_CAST if try is set. As in DuckDB it ignores the length of
// text and bytes, so its result is of type STRING or BYTES.
func Cast(e Expr, to *types.Type, try bool) (Expr, error) {
	switch from := e.Type(); {
	case to.Equal(types.JSONType) && try:
		return nil, fault.Unsupportedf("TRY_CAST to JSON (json_valid tests text)")
	case to.Equal(types.JSONType) && (from.IsText() || isOpen(e)):
		return NewCall("json", e)
	case to.Equal(types.JSONType):
		return NewCall("to_json", e)
	case from.IsVariant() && !to.IsText() && !to.IsNested():
		return VariantAs(e, to, try)
	}
	to = unbounded(to)
	if try {
		return convert("try_cast", cast.LookupTry, e, to)
	}
	return convert("cast", cast.Lookup, e, to)
}

// Assign is the cast of INSERT: text or bytes that are too long for their type
// are an error, and so is text that is not UTF-8. NOT NULL is left to the writer.
func Assign(e Expr, to *types.Type) (Expr, error) {
	return convert("assign", cast.LookupAssign, e, to.WithNotNull(false))
}

// Condition makes e a BOOLEAN, as WHERE needs.
func Condition(e Expr) (Expr, error) {
	if t := e.Type(); t.Kind != types.Boolean && t.Kind != types.Null && !t.IsNumeric() && !t.IsText() {
		return nil, fault.Invalidf("a condition must be BOOLEAN, not %s", t.Name())
	}
	return coerce(e, types.BooleanType)
}

// Unify brings expressions to their common type, as a column of VALUES needs.
func Unify(exprs ...Expr) ([]Expr, error) {
	t, err := commonType(exprs)
	if err != nil {
		return nil, err
	}
	exprs = slices.Clone(exprs)
	return exprs, coerceAll(exprs, t)
}

func unbounded(t *types.Type) *types.Type {
	switch {
	case t.IsText():
		return types.StringType
	case t.IsBinary():
		return types.BytesType
	case t.IsNested() && !t.IsVariant():
		t = &types.Type{Kind: t.Kind, Fields: slices.Clone(t.Fields)}
		for i, f := range t.Fields {
			t.Fields[i].Type = unbounded(f.Type)
		}
	}
	return t.WithNotNull(false)
}

type castLookup func(from, to *types.Type) (cast.Func, error)

func convert(name string, lookup castLookup, e Expr, to *types.Type) (Expr, error) {
	from := e.Type()
	checked := name == "assign" && (to.IsText() || to.IsBinary() || to.IsNested())
	switch c, _ := e.(*Constant); {
	case isUntyped(e):
		return &Param{Index: e.(*Param).Index, typ: to}, nil
	case c != nil && (c.Value == nil && from.Kind == types.Null || c.fits(to)):
		return NewConstant(c.Value, to), nil
	case from.Equal(to) && !checked:
		return e, nil
	case from.Kind == types.Blob && (to.IsText() || to.IsBinary()):
		bytes, err := loaded(e)
		if err != nil {
			return nil, err
		}
		return convert(name, lookup, bytes, to)
	}
	apply, err := lookup(from, to)
	if err != nil {
		return nil, err
	}
	// A long INSERT casts a constant per cell, so spare it an Evaluator.
	if c, ok := e.(*Constant); ok {
		if v, err := apply(vector.Of(from, c.Value)); err == nil {
			return NewConstant(v.Value(0), to), nil
		}
	}
	total := name == "try_cast" || !checked && cast.Total(from, to)
	return (&Call{Name: name, Args: []Expr{e}, total: total}).returning(to, func(*types.Type) kernel {
		apply, _ := lookup(from, to) // it succeeded above
		return func(args []*vector.Vector, _ int) (*vector.Vector, error) { return apply(args[0]) }
	})
}

// fits reports whether c is an integer that the integer type t holds.
func (c *Constant) fits(t *types.Type) bool {
	n, ok := c.Value.(int64)
	unused := 64 - 8*t.Layout().Width()
	return ok && c.typ.IsInteger() && t.IsInteger() && n<<unused>>unused == n
}

// coerce is an implicit cast. Text that does not spell a value of the type is
// an error at once, whatever the rows.
func coerce(e Expr, to *types.Type) (Expr, error) {
	if text, ok := constantText(e); ok && !to.IsText() && to.Kind != types.Blob {
		value, err := cast.Value(text, types.StringType, to)
		return NewConstant(value, to), err
	}
	return convert("cast", cast.Lookup, e, to)
}

func coerceAll(exprs []Expr, to *types.Type) (err error) {
	for i, e := range exprs {
		if exprs[i], err = coerce(e, to); err != nil {
			return err
		}
	}
	return nil
}

func isUntyped(e Expr) bool {
	p, ok := e.(*Param)
	return ok && !p.Typed()
}

// isOpen reports whether e takes any type that its context wants.
func isOpen(e Expr) bool {
	return isUntyped(e) || e.Type().Kind == types.Null || isConstant(e) && e.Type().IsText()
}

// accepts reports whether e may stand for a value of type t.
func accepts(e Expr, t *types.Type) bool {
	common, ok := cast.Common(e.Type(), t)
	return isOpen(e) || ok && common.Equal(t) && (e.Type().Kind != types.Boolean || t.Kind == types.Boolean)
}

// commonType lets the expressions with a type of their own decide, and widens
// that for the integer literals that do not fit.
func commonType(exprs []Expr) (*types.Type, error) {
	t, text := types.NullType, false
	for _, literals := range [...]bool{false, true} {
		for _, e := range exprs {
			c, _ := e.(*Constant)
			if isOpen(e) {
				text = text || e.Type().IsText()
			} else if literals == (c != nil && c.literal) && (!literals || !c.fits(t)) {
				common, ok := cast.Common(t, e.Type())
				if !ok {
					return nil, fault.Invalidf("cannot mix values of %s and %s; add a CAST", t.Name(), e.Type().Name())
				}
				t = common
			}
		}
	}
	if text && t.Kind == types.Null {
		return types.StringType, nil
	}
	return unbounded(t), nil
}
