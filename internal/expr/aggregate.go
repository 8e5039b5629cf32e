package expr

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Aggregate is a call of an aggregate function. count(*) has no arguments.
type Aggregate struct {
	Name string
	Args []Expr

	typ            *types.Type
	newAccumulator func() Accumulator
}

// Accumulator holds the state of one aggregate for each of some groups, which
// are numbered from 0.
type Accumulator interface {
	// Grow makes the number of groups at least n. An aggregate without GROUP BY
	// needs Grow(1).
	Grow(n int)
	// Add adds rows, whose arguments are the values of Aggregate.Args. Row i
	// belongs to groups[i], or to group 0 if groups is nil.
	Add(groups []int32, rows int, args []*vector.Vector)
	// Merge adds group i of other, an accumulator of the same aggregate, to group
	// mapping[i].
	Merge(other Accumulator, mapping []int32)
	// Result appends the results of groups [from, to) to dst.
	Result(dst *vector.Vector, from, to int) error
	// Size is the number of bytes held.
	Size() int64
}

// Type returns the type of the result.
func (a *Aggregate) Type() *types.Type { return a.typ }

// NewAccumulator returns an accumulator with no groups.
func (a *Aggregate) NewAccumulator() Accumulator { return a.newAccumulator() }

// Equal reports whether two aggregates are the same.
func (a *Aggregate) Equal(other *Aggregate) bool {
	return a.Name == other.Name && slices.EqualFunc(a.Args, other.Args, Equal)
}

func (a *Aggregate) String() string {
	if len(a.Args) == 0 {
		return a.Name + "(*)"
	}
	args := make([]string, len(a.Args))
	for i, arg := range a.Args {
		args[i] = arg.String()
	}
	return a.Name + "(" + strings.Join(args, ", ") + ")"
}

// perGroup holds a state for each group, and gives an accumulator Grow and Size.
type perGroup[S any] struct{ states []S }

func (p *perGroup[S]) Grow(n int) {
	if n > len(p.states) {
		clear(vector.Grow(&p.states, n-len(p.states)))
	}
}

func (p *perGroup[S]) Size() int64 {
	var state S
	return int64(cap(p.states)) * int64(unsafe.Sizeof(state))
}
