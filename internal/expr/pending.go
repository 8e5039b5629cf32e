package expr

import (
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

type kernelMaker func()

var errPending = fault.Unsupportedf("evaluating expressions")

// NewCall binds an operator or a scalar function; see the package's comment.
func NewCall(name string, args ...Expr) (Expr, error) { return nil, errPending }

// Cast is CAST, or TRY_CAST if try is set.
func Cast(e Expr, to *types.Type, try bool) (Expr, error) { return nil, errPending }

// Assign is the cast of INSERT.
func Assign(e Expr, to *types.Type) (Expr, error) { return nil, errPending }

// Condition makes e a BOOLEAN, as WHERE needs.
func Condition(e Expr) (Expr, error) { return nil, errPending }

// Unify brings expressions to their common type, as a column of VALUES needs.
func Unify(exprs ...Expr) ([]Expr, error) { return nil, errPending }

// Evaluator evaluates one expression for one worker.
type Evaluator struct{}

// Compile prepares e for batches whose columns are those of layout.
func Compile(e Expr, layout []ColumnID) *Evaluator { return nil }

// Eval returns a value for each row of b.
func (e *Evaluator) Eval(b *vector.Batch) (*vector.Vector, error) { return nil, errPending }

// Select returns, in ascending order, the rows for which a condition is true.
func (e *Evaluator) Select(b *vector.Batch) ([]int32, error) { return nil, errPending }

// Columns lists the positions in the layout that are read; the others may be nil.
func (e *Evaluator) Columns() []int { return nil }

// ToPredicate returns what a condition implies about the columns that field knows.
func ToPredicate(e Expr, field func(ColumnID) (types.Field, bool)) *predicate.Predicate { return nil }

// IsAggregate reports whether name is an aggregate function.
func IsAggregate(name string) bool { return false }

// NewAggregate binds an aggregate function. count(*) is "count" without arguments.
func NewAggregate(name string, args ...Expr) (*Aggregate, error) { return nil, errPending }
