package expr

import (
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Deferred returns a call that stands for something which the planner replaces
// later, such as a subquery. It is never folded, and evaluating it is an error.
// Its name must be that of no function.
func Deferred(name string, t *types.Type, args ...Expr) *Call {
	return &Call{
		Name: name, Args: slices.Clone(args), typ: t, seesNulls: true, total: len(args) == 0,
		calls: 1 + countCalls(args...),
		newKernel: func(*types.Type) kernel {
			return func([]*vector.Vector, int) (*vector.Vector, error) {
				return nil, fault.Unsupportedf("a subquery or an outer column where a constant is needed")
			}
		},
	}
}
