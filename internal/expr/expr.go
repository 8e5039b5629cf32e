package expr

import (
	"math"
	"slices"

	"github.com/flightd/flightd/internal/types"
)

// Expr is a *Column, a *Constant, a *Param or a *Call.
type Expr interface {
	Type() *types.Type
	// String spells the expression for plans and messages.
	String() string
}

// ColumnID names a column throughout a plan.
type ColumnID int

// Column is a column of the input.
type Column struct {
	ID   ColumnID
	Name string
	typ  *types.Type
}

// NewColumn returns a reference to a column. The name is only for display.
func NewColumn(id ColumnID, name string, t *types.Type) *Column {
	return &Column{ID: id, Name: name, typ: t}
}

// Type returns the column's type.
func (c *Column) Type() *types.Type { return c.typ }

// Param is a parameter whose value is not known yet. It cannot be evaluated.
type Param struct {
	Index int
	typ   *types.Type // nil until a context gives one
}

// NewParam returns a parameter without a type.
func NewParam(index int) *Param { return &Param{Index: index} }

// Typed reports whether a context has given p its type.
func (p *Param) Typed() bool { return p.typ != nil }

// Type returns the inferred type, or else text.
func (p *Param) Type() *types.Type {
	if p.typ == nil {
		return types.StringType
	}
	return p.typ
}

// Call applies an operator, a function or a cast to arguments that are already
// of the types it needs.
type Call struct {
	Name string
	Args []Expr

	typ       *types.Type
	newKernel kernelMaker            // nil for the calls that skip arguments; see compile
	reading   func(*Payloads) kernel // in place of newKernel, if it reads the bytes of a BLOB
	seesNulls bool                   // a NULL argument need not give NULL, so the kernel deals with them
	total     bool                   // no row makes it fail
	instance  uint64                 // tells a volatile call and its copies from all others; else 0
	calls     int                    // in the tree, counting a shared subtree each time
}

// Type returns the type of the result.
func (c *Call) Type() *types.Type { return c.typ }

func countCalls(args ...Expr) int {
	total := 0
	for _, arg := range args {
		if c, ok := arg.(*Call); ok {
			total += c.calls
		}
	}
	return total
}

// Walk visits e and, wherever visit returns true, the arguments.
func Walk(e Expr, visit func(Expr) bool) {
	if c, ok := e.(*Call); visit(e) && ok {
		for _, arg := range c.Args {
			Walk(arg, visit)
		}
	}
}

// Transform rebuilds e from the top down. Where replace returns an expression,
// which must be of the same type, that stands for the whole subtree; where it
// returns nil, the arguments are transformed.
func Transform(e Expr, replace func(Expr) Expr) Expr {
	if replacement := replace(e); replacement != nil {
		return replacement
	}
	return mapArgs(e, func(arg Expr) Expr { return Transform(arg, replace) })
}

func mapArgs(e Expr, change func(Expr) Expr) Expr {
	c, ok := e.(*Call)
	if !ok {
		return e
	}
	changed := *c
	changed.Args = make([]Expr, len(c.Args))
	for i, arg := range c.Args {
		changed.Args[i] = change(arg)
	}
	changed.calls = 1 + countCalls(changed.Args...)
	return &changed
}

// Columns lists the columns that the expressions read, in ascending order.
func Columns(exprs ...Expr) []ColumnID {
	var ids []ColumnID
	for _, e := range exprs {
		Walk(e, func(e Expr) bool {
			if column, ok := e.(*Column); ok {
				ids = append(ids, column.ID)
			}
			return true
		})
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Conjuncts returns the operands of an AND, or else e alone.
func Conjuncts(e Expr) []Expr {
	if c, ok := e.(*Call); ok && c.Name == "and" {
		return slices.Clone(c.Args)
	}
	return []Expr{e}
}

// Equal reports whether two trees are the same.
func Equal(a, b Expr) bool {
	switch a := a.(type) {
	case *Column:
		b, ok := b.(*Column)
		return ok && a.ID == b.ID
	case *Param:
		b, ok := b.(*Param)
		return ok && a.Index == b.Index
	case *Constant:
		b, ok := b.(*Constant)
		return ok && a.typ.Equal(b.typ) && sameValue(a.Value, b.Value)
	case *Call:
		b, ok := b.(*Call)
		return ok && a.Name == b.Name && a.calls == b.calls && a.instance == b.instance && a.typ.Equal(b.typ) &&
			slices.EqualFunc(a.Args, b.Args, Equal)
	}
	return false
}

func sameValue(a, b types.Value) bool {
	switch a := a.(type) {
	case []types.Value:
		b, ok := b.([]types.Value)
		return ok && slices.EqualFunc(a, b, sameValue)
	case float64:
		b, ok := b.(float64)
		return ok && math.Float64bits(a) == math.Float64bits(b)
	}
	return a == b
}
