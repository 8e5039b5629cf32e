package expr

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// MaxCalls is the most operators and functions in one expression. An operand of
// BETWEEN, NULLIF or an IN list that is not constant counts each time it is used.
const MaxCalls = 1 << 19

// function is an entry of the function table.
type function struct {
	name    string
	aliases []string
	doc     string
	bind    binder
	blobs   bool // it takes BLOBs as they are
	// total says that no row makes it fail, short of a limit on size. Its binder
	// may decide otherwise for one call.
	total     bool
	volatile  bool               // each evaluation gives another value
	ofContext func(Context) Expr // in place of bind
}

// total marks all of a table as never failing.
func total(table []function) []function {
	for i := range table {
		table[i].total = true
	}
	return table
}

var lastInstance atomic.Uint64

// A binder completes a call that has only its name and arguments, or returns
// another expression of the same meaning.
type binder func(c *Call) (Expr, error)

// errMismatch is a binder's answer to arguments of the wrong number or types.
var errMismatch = errors.New("no such signature")

var functions = map[string]*function{}

// The table is filled here because binders refer to it, through NewCall.
func init() {
	for _, family := range families {
		for _, f := range family.functions {
			functions[f.name] = &f
			for _, alias := range f.aliases {
				functions[alias] = &f
			}
		}
	}
}

// NewCall binds an operator or a scalar function; see the package's comment.
func NewCall(name string, args ...Expr) (Expr, error) {
	f := functions[name]
	if f == nil {
		return nil, errUnknownFunction(name)
	}
	if slices.ContainsFunc(args, hasBlob) && slices.Contains(loadsBlobs, f.name) {
		var err error
		if args, err = loadAll(args); err != nil {
			return nil, err
		}
	}
	if !f.blobs && slices.ContainsFunc(args, hasBlob) {
		return nil, fault.Unsupportedf("%s on a BLOB", describe(name))
	}
	if f.bind == nil {
		return nil, errArguments(name, args, f.doc)
	}
	call := &Call{Name: f.name, Args: slices.Clone(args), total: f.total}
	if f.volatile {
		call.instance = lastInstance.Add(1)
	}
	e, err := f.bind(call)
	switch {
	case errors.Is(err, errMismatch):
		return nil, errArguments(name, args, f.doc)
	case err != nil:
		return nil, err
	case countCalls(e) > MaxCalls:
		return nil, fault.New(fault.Limit, "an expression has more than %d operators and functions", MaxCalls)
	}
	return e, nil
}

func hasBlob(e Expr) bool { return e.Type().Find(types.Blob) != nil }

func describe(name string) string {
	if isOperator(name) {
		return "operator " + strings.ToUpper(name)
	}
	return "function " + name
}

func errUnknownFunction(name string) error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(aggregates))
	names = slices.DeleteFunc(names, isOperator)
	slices.Sort(names)
	return fault.New(fault.Unsupported, "function %q is not supported%s", name, fault.Suggest(name, names))
}

func errArguments(name string, args []Expr, doc string) error {
	var names []string
	for _, arg := range args[:min(len(args), longestList)] {
		names = append(names, arg.Type().Name())
	}
	return fault.Invalidf("%s does not take (%s); usage: %s", describe(name), strings.Join(names, ", "), doc)
}

// returning completes a call that is NULL wherever an argument is.
func (c *Call) returning(t *types.Type, newKernel kernelMaker) (Expr, error) {
	c.typ, c.newKernel, c.calls = t, newKernel, 1+countCalls(c.Args...)
	return foldCall(c), nil
}

// returningForNulls completes a call whose kernel deals with NULLs itself. Its
// arguments all have a value per row.
func (c *Call) returningForNulls(t *types.Type, newKernel kernelMaker) (Expr, error) {
	c.seesNulls = true
	return c.returning(t, newKernel)
}

// many is the upper bound of taking for a function of any number of arguments.
const many = math.MaxInt

// taking checks the number of arguments for a binder.
func taking(least, most int, bind binder) binder {
	return func(c *Call) (Expr, error) {
		if len(c.Args) < least || len(c.Args) > most {
			return nil, errMismatch
		}
		return bind(c)
	}
}

// signature binds a function whose types are fixed.
func signature(result *types.Type, newKernel kernelMaker, params ...*types.Type) binder {
	return func(c *Call) (Expr, error) {
		if err := c.accept(params...); err != nil {
			return nil, err
		}
		return c.returning(result, newKernel)
	}
}

// accept brings the arguments to the given types, if that takes no explicit cast.
func (c *Call) accept(params ...*types.Type) (err error) {
	if !slices.EqualFunc(c.Args, params, accepts) {
		return errMismatch
	}
	for i, t := range params {
		if isUntyped(c.Args[i]) || !cast.SameValues(c.Args[i].Type(), t) {
			if c.Args[i], err = coerce(c.Args[i], t); err != nil {
				return err
			}
		}
	}
	return nil
}

// firstOf binds with the first of several overloads that takes the arguments.
func firstOf(overloads ...binder) binder {
	return func(c *Call) (Expr, error) {
		failure := errMismatch
		for _, bind := range overloads {
			attempt := *c
			attempt.Args = slices.Clone(c.Args)
			e, err := bind(&attempt)
			if err == nil {
				return e, nil
			}
			if errors.Is(failure, errMismatch) {
				failure = err
			}
		}
		return nil, failure
	}
}

// withDefault binds a function whose last argument, the n-th, may be left out.
func withDefault(n int, value Expr, bind binder) binder {
	return func(c *Call) (Expr, error) {
		if len(c.Args) == n-1 {
			c.Args = append(c.Args, value)
		}
		return bind(c)
	}
}

// calling binds another function to the same arguments.
func calling(name string) binder {
	return func(c *Call) (Expr, error) { return NewCall(name, c.Args...) }
}
