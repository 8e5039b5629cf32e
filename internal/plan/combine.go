package plan

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/expr"
)

// Union yields all rows of all its branches.
type Union struct {
	Header   []*expr.Column
	Branches []Branch
	InOrder  bool // the branches follow one another, and each keeps its order
}

// Branch is an input of a Union.
type Branch struct {
	Input  Node
	Values []expr.Expr // for each column of the header, of its type
}

// Columns implements Node.
func (u *Union) Columns() []*expr.Column { return u.Header }

// Inputs implements Node.
func (u *Union) Inputs() (inputs []*Node) {
	for i := range u.Branches {
		inputs = append(inputs, &u.Branches[i].Input)
	}
	return inputs
}

// Exprs implements Node.
func (u *Union) Exprs() (exprs []*expr.Expr) {
	for _, branch := range u.Branches {
		exprs = append(exprs, pointers(branch.Values)...)
	}
	return exprs
}

func (*Union) String() string { return "Union all" }

// With computes Definition once, and holds its rows for the References in Body.
// Definition uses no column from outside it.
type With struct {
	Name             string
	Definition, Body Node
}

// Columns implements Node.
func (w *With) Columns() []*expr.Column { return w.Body.Columns() }

// Inputs implements Node.
func (w *With) Inputs() []*Node { return []*Node{&w.Definition, &w.Body} }

// Exprs implements Node.
func (*With) Exprs() []*expr.Expr { return nil }

func (w *With) String() string { return "With " + w.Name }

// Reference yields the rows that a With above it holds. Each of its definitions
// gives a new id to a column of the With's Definition.
type Reference struct {
	With        *With
	Definitions Definitions
}

// Columns implements Node.
func (r *Reference) Columns() []*expr.Column { return r.Definitions.Columns() }

// Inputs implements Node.
func (*Reference) Inputs() []*Node { return nil }

// Exprs implements Node.
func (*Reference) Exprs() []*expr.Expr { return nil }

func (r *Reference) String() string { return "Read " + r.With.Name }

// Unnest repeats each row for each element of its arrays or entry of its maps,
// which run side by side, the shorter ones padded with NULLs.
type Unnest struct {
	Unary
	Lists    []expr.Expr
	Elements []*expr.Column // one for an array, two for a map
	Ordinal  *expr.Column   // if set, counts from 1
	Outputs  []*expr.Column // unless nil, the only columns that are needed
}

// Columns implements Node.
func (u *Unnest) Columns() []*expr.Column {
	if u.Outputs != nil {
		return u.Outputs
	}
	return u.Available()
}

// Available lists the columns that the node can yield.
func (u *Unnest) Available() []*expr.Column {
	columns := slices.Concat(u.Input.Columns(), u.Elements)
	if u.Ordinal != nil {
		columns = append(columns, u.Ordinal)
	}
	return columns
}

// Exprs implements Node.
func (u *Unnest) Exprs() []*expr.Expr { return pointers(u.Lists) }

func (u *Unnest) String() string { return "Unnest: " + list(u.Lists, expr.Expr.String) }

// Range yields Count BIGINT values, from Start on in steps of Step.
type Range struct {
	Column             *expr.Column
	Start, Step, Count int64
}

// Columns implements Node.
func (r *Range) Columns() []*expr.Column { return []*expr.Column{r.Column} }

// Inputs implements Node.
func (*Range) Inputs() []*Node { return nil }

// Exprs implements Node.
func (*Range) Exprs() []*expr.Expr { return nil }

func (r *Range) String() string { return fmt.Sprintf("Range: %d rows", r.Count) }

// Recursion yields the rows of its first branch, and then those of its second, again
// and again until it has none. In the second, a Reference to Previous reads the rows
// of the round before.
type Recursion struct {
	Union
	Previous *With // not part of the tree; its Definition only has the columns
	Distinct bool  // a row that was yielded already is dropped
}

func (r *Recursion) String() string { return "Recursion " + r.Previous.Name }
