package expr

import (
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/flightd/flightd/internal/fault"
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

// aggregateFunction is an entry of the table of aggregates.
type aggregateFunction struct {
	doc   string
	bind  func(a *Aggregate) error // completes a, whose argument is its only one
	blobs bool
}

var aggregates = map[string]aggregateFunction{
	"count": {doc: "count(*) or count(value): the rows, or those that are not NULL", bind: bindCount, blobs: true},
	"sum":   {doc: "sum(number): exact for integers and decimals", bind: bindSum},
	"avg":   {doc: "avg(number): the mean, as DOUBLE", bind: bindSum},
	"min":   {doc: "min(value): the least", bind: bindExtreme},
	"max":   {doc: "max(value): the greatest", bind: bindExtreme},
}

// IsAggregate reports whether name is an aggregate function.
func IsAggregate(name string) bool { return aggregates[name].bind != nil }

// NewAggregate binds an aggregate function. count(*) is "count" without arguments.
func NewAggregate(name string, args ...Expr) (*Aggregate, error) {
	f, ok := aggregates[name]
	switch {
	case !ok:
		return nil, errUnknownFunction(name)
	case len(args) > 1 || len(args) == 0 && name != "count":
		return nil, errArguments(name, args, f.doc)
	case !f.blobs && hasBlob(args[0]):
		return nil, fault.Unsupportedf("function %s on a BLOB", name)
	}
	a := &Aggregate{Name: name, Args: slices.Clone(args)}
	if err := f.bind(a); errors.Is(err, errMismatch) {
		return nil, errArguments(name, args, f.doc)
	} else if err != nil {
		return nil, err
	}
	return a, nil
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
	return a.Name + "(" + spellAll(a.Args) + ")"
}

func spellAll(exprs []Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = e.String()
	}
	return strings.Join(texts, ", ")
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

func bindCount(a *Aggregate) error {
	a.typ, a.newAccumulator = types.BigIntType, func() Accumulator { return &counter{} }
	return nil
}

type counter struct{ perGroup[int64] }

func (c *counter) Add(groups []int32, rows int, args []*vector.Vector) {
	counts := c.states
	switch nulls := len(args) > 0 && args[0].HasNulls(); {
	case groups == nil && nulls:
		counts[0] += int64(countTrue(args[0].Valid))
	case groups == nil:
		counts[0] += int64(rows)
	case nulls:
		for i, valid := range args[0].Valid[:len(groups)] {
			counts[groups[i]] += int64(types.Bit(valid))
		}
	default:
		for _, group := range groups {
			counts[group]++
		}
	}
}

func (c *counter) Merge(other Accumulator, mapping []int32) {
	for i, count := range other.(*counter).states[:len(mapping)] {
		c.states[mapping[i]] += count
	}
}

func (c *counter) Result(dst *vector.Vector, from, to int) error {
	dst.MarkValid(to - from)
	copy(vector.Extend[int64](dst, to-from), c.states[from:to])
	return nil
}

// put appends one value to a vector of a fixed width.
func put[T vector.Fixed](dst *vector.Vector, value T) {
	dst.MarkValid(1)
	vector.Extend[T](dst, 1)[0] = value
}

// groupOf returns the group of a row, as Add defines it.
func groupOf(groups []int32, row int) int32 {
	if groups == nil {
		return 0
	}
	return groups[row]
}
