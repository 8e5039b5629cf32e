package expr

import (
	"context"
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
	// Args are all that it reads from a row: the arguments that are not constant
	// by rule, the keys of its ORDER BY, and last its FILTER if it is gated.
	Args []Expr
	// Distinct is not for an accumulator: the planner removes the duplicates in a
	// step of their own, or a Framer does.
	Distinct bool

	typ            *types.Type
	newAccumulator func(*Aggregate) Accumulator
	newSlider      func(*rankedRows) slider // for those that need a frame's values sorted

	constants  []Expr         // a separator or fractions
	orders     []vector.Order // of the keys, which follow the first argument
	required   int            // a row with a NULL in so many first Args is skipped
	gated      bool           // it keeps NULLs, so its FILTER is an argument that is NULL for the other rows
	positional bool           // the order of the rows matters
	collects   bool           // its state holds all values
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
	// Merge adds group first+i of other, an accumulator of the same aggregate, to
	// group mapping[i], for one i after the other.
	Merge(other Accumulator, first int, mapping []int32)
	// Result appends the results of groups [from, to) to dst.
	Result(ctx context.Context, dst *vector.Vector, from, to int) error
	// Size is the number of bytes held.
	Size() int64
}

// AggregateCall is an aggregate as it is written.
type AggregateCall struct {
	Name     string
	Args     []Expr
	Distinct bool
	// Keys and Orders are an ORDER BY among the arguments or, if WithinGroup is set, after them.
	Keys        []Expr
	Orders      []vector.Order
	WithinGroup bool
}

// IsAggregate reports whether name is an aggregate function.
func IsAggregate(name string) bool { return aggregates[name] != nil }

// NewAggregate binds a plain call. count(*) is "count" without arguments.
func NewAggregate(name string, args ...Expr) (*Aggregate, error) {
	return AggregateCall{Name: name, Args: args}.Bind()
}

// Bind checks the call, and gives its arguments the types that it needs.
func (c AggregateCall) Bind() (*Aggregate, error) {
	f := aggregates[c.Name]
	if f == nil {
		return nil, errUnknownFunction(c.Name)
	}
	if f.orderedSet && c.WithinGroup && len(c.Keys) == 1 {
		c.Args = slices.Concat(c.Keys, c.Args)
	}
	if err := c.check(f); err != nil {
		return nil, err
	}
	a := &Aggregate{Name: f.name, Args: slices.Clone(c.Args), Distinct: c.Distinct && !f.ignoresRepeats, required: 1}
	if f.orderedSet && c.WithinGroup {
		a.orders = c.Orders
	}
	if err := f.bind(a); errors.Is(err, errMismatch) {
		return nil, errArguments(c.Name, c.Args, f.doc)
	} else if err != nil {
		return nil, err
	}
	if a.positional {
		a.Args, a.orders = append(a.Args, c.Keys...), slices.Concat(a.orders[:len(a.Args)-1], c.Orders)
	}
	return a, nil
}

func (c AggregateCall) check(f *aggregateFunction) error {
	isArg := func(key Expr) bool { return slices.ContainsFunc(c.Args, func(e Expr) bool { return Equal(e, key) }) }
	switch {
	case c.WithinGroup && f.orderedSet && len(c.Keys) != 1:
		return fault.Invalidf("WITHIN GROUP after %s() needs exactly one key", c.Name)
	case c.WithinGroup && !f.orderedSet && f.name != "string_agg" && f.name != "array_agg":
		return fault.Invalidf("%s() does not take WITHIN GROUP", c.Name)
	case len(c.Args) < f.least || len(c.Args) > f.most:
		return errArguments(c.Name, c.Args, f.doc)
	case !f.blobs && slices.ContainsFunc(c.Args, hasBlob), slices.ContainsFunc(c.Keys, hasBlob):
		return fault.Unsupportedf("function %s on a BLOB", c.Name)
	case c.Distinct && slices.ContainsFunc(c.Args, hasBlob):
		return fault.Unsupportedf("DISTINCT on a BLOB")
	case c.Distinct && slices.ContainsFunc(c.Keys, func(key Expr) bool { return !isArg(key) }):
		return fault.Invalidf("with DISTINCT, %s() can be ordered only by its arguments", c.Name)
	}
	return nil
}

// SkippingNulls returns an aggregate of the same meaning, for which a row whose
// Args are all NULL does not count.
func (a *Aggregate) SkippingNulls() *Aggregate {
	skipping := *a
	skipping.Args, skipping.gated = slices.Clone(a.Args), a.required == 0
	if len(a.Args) == 0 || skipping.gated && !a.gated {
		skipping.Args = append(skipping.Args, NewConstant(true, types.BooleanType))
	}
	return &skipping
}

// Where returns a with a FILTER, which is a BOOLEAN. The arguments of the other
// rows are NULL, and so raise no error.
func (a *Aggregate) Where(condition Expr) (_ *Aggregate, err error) {
	a = a.SkippingNulls()
	for i, arg := range a.Args {
		if a.Args[i], err = NewCall("case", condition, arg); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Reading returns a without DISTINCT, over other Args of the same types.
func (a *Aggregate) Reading(args []Expr) *Aggregate {
	plain := *a
	plain.Args, plain.Distinct = args, false
	return &plain
}

// Type returns the type of the result.
func (a *Aggregate) Type() *types.Type { return a.typ }

// NewAccumulator returns an accumulator with no groups.
func (a *Aggregate) NewAccumulator() Accumulator { return a.newAccumulator(a) }

// Empty returns the result for no rows.
func (a *Aggregate) Empty() types.Value {
	if a.Name == "count" || a.Name == "approx_count_distinct" {
		return int64(0)
	}
	return nil
}

// Equal reports whether two aggregates are the same.
func (a *Aggregate) Equal(other *Aggregate) bool {
	return a.Name == other.Name && a.Distinct == other.Distinct && slices.Equal(a.orders, other.orders) &&
		slices.EqualFunc(a.Args, other.Args, Equal) && slices.EqualFunc(a.constants, other.constants, Equal)
}

func (a *Aggregate) String() string {
	if len(a.Args) == 0 {
		return a.Name + "(*)"
	}
	args := a.Args[:len(a.Args)-types.Bit(a.gated)]
	var keys []Expr
	if a.positional {
		args, keys = args[:max(1, a.required)], args[max(1, a.required):]
	}
	text := spellAll(slices.Concat(args, a.constants))
	if a.Distinct {
		text = "DISTINCT " + text
	}
	if len(keys) > 0 {
		text += " ORDER BY " + spellAll(keys)
	}
	return a.Name + "(" + text + ")"
}

// rowPicker finds the rows that count for an aggregate.
type rowPicker struct {
	flags []bool
	rows  []int32
}

// pick lends the numbers of the rows among the n of args that count for a.
func (p *rowPicker) pick(a *Aggregate, args []*vector.Vector, n int) []int32 {
	flags := allTrue(&p.flags, n)
	for i, arg := range args {
		if arg.HasNulls() && (i < a.required || a.gated && i == len(a.Args)-1) {
			and(flags, arg.Valid)
		}
	}
	p.rows = vector.TrueRows(p.rows[:0], flags)
	return p.rows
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

// span returns the states of n groups from first on.
func (p *perGroup[S]) span(first, n int) []S { return p.states[first : first+n] }

func bindCount(a *Aggregate) error {
	a.typ, a.newAccumulator = types.BigIntType, func(*Aggregate) Accumulator { return &counter{} }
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

func (c *counter) Merge(other Accumulator, first int, mapping []int32) {
	for i, count := range other.(*counter).span(first, len(mapping)) {
		c.states[mapping[i]] += count
	}
}

func (c *counter) Result(_ context.Context, dst *vector.Vector, from, to int) error {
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
