package plan

import (
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// Node is one step of a plan.
type Node interface {
	// Columns are those of the node's batches, in order.
	Columns() []*expr.Column
	// Inputs point to the node's children, so that a rule can replace them.
	Inputs() []*Node
	// Exprs point to the expressions that the node evaluates.
	Exprs() []*expr.Expr
	// String is the node's line in EXPLAIN.
	String() string
}

// Unary is embedded by a node with one input, which by default has that input's
// columns and evaluates nothing.
type Unary struct{ Input Node }

// Columns implements Node.
func (u *Unary) Columns() []*expr.Column { return u.Input.Columns() }

// Inputs implements Node.
func (u *Unary) Inputs() []*Node { return []*Node{&u.Input} }

// Exprs implements Node.
func (*Unary) Exprs() []*expr.Expr { return nil }

// Scan reads a table.
type Scan struct {
	Source *scan.Source
	// Read are the columns that it decodes. The first Outputs of them are its
	// own, and the rest are only for its filters.
	Read    []ScanColumn
	Outputs int
	// Filters are conjuncts, in the order they are applied.
	Filters   []expr.Expr
	Predicate *predicate.Predicate // what Filters imply
	Files     *scan.Plan           // set by the optimiser
	Sieves    []*Sieve             // of the joins above it; each tests a column of Read
}

// ScanColumn is a column of a table.
type ScanColumn struct {
	*expr.Column
	Field types.Field
}

// ReadColumns are the columns of Read.
func (s *Scan) ReadColumns() []*expr.Column {
	return Map(s.Read, func(c ScanColumn) *expr.Column { return c.Column })
}

// Columns implements Node.
func (s *Scan) Columns() []*expr.Column { return s.ReadColumns()[:s.Outputs] }

// Inputs implements Node.
func (*Scan) Inputs() []*Node { return nil }

// Exprs implements Node.
func (s *Scan) Exprs() []*expr.Expr { return pointers(s.Filters) }

// Values yields rows that are known when the plan is made.
type Values struct {
	Header []*expr.Column
	Rows   *vector.Batch
}

// Columns implements Node.
func (v *Values) Columns() []*expr.Column { return v.Header }

// Inputs implements Node.
func (*Values) Inputs() []*Node { return nil }

// Exprs implements Node.
func (*Values) Exprs() []*expr.Expr { return nil }

// Filter keeps the rows for which every conjunct is true. A conjunct sees only
// the rows that passed those before it.
type Filter struct {
	Unary
	Conjuncts []expr.Expr
}

// Exprs implements Node.
func (f *Filter) Exprs() []*expr.Expr { return pointers(f.Conjuncts) }

// Definition gives a column its value.
type Definition struct {
	Column *expr.Column
	Expr   expr.Expr
}

// Passes reports whether the column is one of the input, unchanged.
func (d Definition) Passes() bool {
	input, ok := d.Expr.(*expr.Column)
	return ok && input.ID == d.Column.ID
}

// Definitions are the columns that a node computes from its input.
type Definitions []Definition

// Columns lists the defined columns.
func (ds Definitions) Columns() []*expr.Column {
	return Map(ds, func(d Definition) *expr.Column { return d.Column })
}

// Values lists the expressions.
func (ds Definitions) Values() []expr.Expr {
	return Map(ds, func(d Definition) expr.Expr { return d.Expr })
}

func (ds Definitions) pointers() []*expr.Expr {
	exprs := make([]*expr.Expr, len(ds))
	for i := range ds {
		exprs[i] = &ds[i].Expr
	}
	return exprs
}

// Project computes columns.
type Project struct {
	Unary
	Definitions Definitions
}

// Columns implements Node.
func (p *Project) Columns() []*expr.Column { return p.Definitions.Columns() }

// Exprs implements Node.
func (p *Project) Exprs() []*expr.Expr { return p.Definitions.pointers() }

// Aggregate yields a row for each distinct value of its keys or, if it has no
// keys, exactly one row.
type Aggregate struct {
	Unary
	Keys     Definitions
	Measures []Measure
	// SetsApart lets it group each set of an Expand right below it alone. A measure whose
	// arguments are not in the set is then NULL, and rows of NULL keys may repeat.
	SetsApart bool
}

// Measure is a column that an aggregate function computes.
type Measure struct {
	Column *expr.Column
	Call   *expr.Aggregate
}

// Columns implements Node.
func (a *Aggregate) Columns() []*expr.Column {
	return append(a.Keys.Columns(), Map(a.Measures, func(m Measure) *expr.Column { return m.Column })...)
}

// Exprs implements Node.
func (a *Aggregate) Exprs() []*expr.Expr {
	exprs := a.Keys.pointers()
	for _, m := range a.Measures {
		exprs = append(exprs, pointers(m.Call.Args)...)
	}
	return exprs
}

// Sort orders its input.
type Sort struct {
	Unary
	Keys []SortKey
	Top  int // if positive, only so many first rows are needed
}

// SortKey is an expression to sort by.
type SortKey struct {
	Expr  expr.Expr
	Order vector.Order
}

// Exprs implements Node.
func (s *Sort) Exprs() []*expr.Expr {
	exprs := make([]*expr.Expr, len(s.Keys))
	for i := range s.Keys {
		exprs[i] = &s.Keys[i].Expr
	}
	return exprs
}

// Limit skips Offset rows and yields the next Count.
type Limit struct {
	Unary
	Offset int64
	Count  int64 // or NoLimit
}

// NoLimit is the Count of a Limit that only skips.
const NoLimit = -1

// Output is the root of a plan. It puts columns in the result's order, and may
// repeat one.
type Output struct {
	Unary
	Results []Result
	Basis   Basis // of a query
}

// Result is a column of a statement's result.
type Result struct {
	Name   string
	Column *expr.Column
	// Database and Table are set for a column that is a table's, unchanged.
	Catalog, Database, Table string
	Blob                     BlobForm
}

// BlobForm is what a result holds for a BLOB.
type BlobForm uint8

// The forms of a BLOB.
const (
	BlobReference BlobForm = iota // as in package blob; also the form of every other type
	BlobPayload
	BlobDescriptor
)

// Columns implements Node.
func (o *Output) Columns() []*expr.Column {
	return Map(o.Results, func(r Result) *expr.Column { return r.Column })
}

// IDs lists the ids of columns, which is the layout that an evaluator needs.
func IDs(columns []*expr.Column) []expr.ColumnID {
	return Map(columns, func(c *expr.Column) expr.ColumnID { return c.ID })
}

// Fields lists the names and types of columns.
func Fields(columns []*expr.Column) []types.Field {
	return Map(columns, func(c *expr.Column) types.Field { return types.Field{Name: c.Name, Type: c.Type()} })
}

// Map applies f to each item.
func Map[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func pointers(exprs []expr.Expr) []*expr.Expr {
	out := make([]*expr.Expr, len(exprs))
	for i := range exprs {
		out[i] = &exprs[i]
	}
	return out
}
