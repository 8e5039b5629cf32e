package expr

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// FollowCall is the name of the Mapped call that gives the BLOB that a stored descriptor or view names.
const FollowCall = "follow"

// followedRows is how many of those are loaded at once, since their sizes are not known before.
const followedRows = 32

func loadsFollowed(e Expr) bool {
	isFollow := func(c *Call) bool { return c.Name == FollowCall }
	return hasCall(e, func(c *Call) bool { return c.reading != nil && c.Name == "cast" && hasCall(c, isFollow) })
}

// Mapper appends to dst a value for each of src, NULLs included.
type Mapper func(dst, src *vector.Vector) error

// Mapped is a call of a function that the planner supplies, because it needs the catalog.
// Each worker of each run makes its own Mapper. Calls of one name must mean the same.
func Mapped(name string, arg Expr, result *types.Type, newMapper func() Mapper) Expr {
	call, _ := (&Call{Name: name, Args: []Expr{arg}}).returningForNulls(result, func(t *types.Type) kernel {
		apply := newMapper()
		return filling(t, func(out *vector.Vector, args []*vector.Vector, _ int) error { return apply(out, args[0]) })
	})
	return call
}
