package expr

import (
	"errors"
	"slices"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// maxBufferedValues bounds the calls of an expression times the rows that it
// takes at once, since each call has a buffer for its results.
const maxBufferedValues = 256 * vector.BatchRows

// maxJoinedPayloads bounds what is made of BLOBs for a caller that does not Cut its batches.
const maxJoinedPayloads = 64 << 20

// Evaluator evaluates one expression for one worker.
type Evaluator struct {
	typ     *types.Type
	root    node
	columns []int
	pace    *pace
	loaded  []int // the BLOB columns whose payloads are loaded
	follows bool  // some of those name their payloads only when followed
	joined  *vector.Vector
	truth   []bool
	rows    []int32
}

// A node lends a value for each row of a batch, which is not empty. Only a
// constantNode returns one value for all.
type node interface {
	eval(b *vector.Batch) (*vector.Vector, error)
}

// Compile prepares e for batches whose columns are those of layout.
func Compile(e Expr, layout []ColumnID) *Evaluator { return CompileWith(e, layout, nil) }

// CompileWith is Compile for an expression that may read stored BLOBs.
func CompileWith(e Expr, layout []ColumnID, payloads *Payloads) *Evaluator {
	c := &compiler{layout: layout, pace: &pace{}, payloads: payloads}
	root := c.expanded(e)
	c.pace.start(max(1, maxBufferedValues/max(1, countCalls(e))))
	return &Evaluator{
		typ: e.Type(), root: root, pace: c.pace, columns: c.usedSince(0),
		loaded: loadedColumns(e, layout), follows: loadsFollowed(e),
	}
}

// Columns lists the positions in the layout that are read; the others may be nil.
func (e *Evaluator) Columns() []int { return e.columns }

// Cut returns the end of the rows from from on that the next batch may have if its values are to stay small.
func (e *Evaluator) Cut(b *vector.Batch, from int) int {
	to := min(b.Len, from+e.pace.rows)
	if len(e.loaded) == 0 {
		return to
	}
	if e.follows {
		to = min(to, from+followedRows)
	}
	blobs := make([]*vector.Vector, len(e.loaded))
	for i, position := range e.loaded {
		blobs[i] = b.Columns[position]
	}
	to, _ = blob.Cut(blobs, from, to, loadBytes)
	return to
}

// Eval returns a value for each row of b. Strings may have a dictionary, whose
// entries need not be distinct.
func (e *Evaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if b.Len > 0 && e.Cut(b, 0) == b.Len {
		return e.pace.eval(e.root, b)
	}
	if e.joined == nil {
		e.joined = vector.New(e.typ)
	}
	e.joined.Reset()
	part := &vector.Batch{Columns: make([]*vector.Vector, len(b.Columns))}
	for from := 0; from < b.Len; from += part.Len {
		part.Len = e.Cut(b, from) - from
		for _, i := range e.columns {
			part.Columns[i] = b.Columns[i].Slice(from, from+part.Len)
		}
		v, err := e.pace.eval(e.root, part)
		if err != nil {
			return nil, err
		}
		if len(e.loaded) > 0 && bytesHeld(e.joined) > maxJoinedPayloads {
			return nil, fault.New(fault.Limit, "a key or an argument made of BLOBs takes more than %d MiB for one batch; "+
				"take their sha256, or a substring", maxJoinedPayloads>>20)
		}
		e.joined.Append(v)
	}
	return e.joined, nil
}

// Select returns, in ascending order, the rows for which a condition is true.
func (e *Evaluator) Select(b *vector.Batch) ([]int32, error) {
	v, err := e.Eval(b)
	if err != nil {
		return nil, err
	}
	truth := vector.Values[bool](v)
	if v.HasNulls() {
		truth = vector.Resize(&e.truth, b.Len)
		markEqual(truth, v, true)
	}
	e.rows = vector.TrueRows(e.rows[:0], truth)
	return e.rows, nil
}

type compiler struct {
	layout   []ColumnID
	pace     *pace
	payloads *Payloads
	used     []int // the position of each column compiled so far
}

func (c *compiler) usedSince(start int) []int {
	used := slices.Clone(c.used[start:])
	slices.Sort(used)
	return slices.Compact(used)
}

func (c *compiler) compile(e Expr) node {
	switch e := e.(type) {
	case *Constant:
		return constantNode{vector.Of(e.typ, e.Value)}
	case *Column:
		position := slices.Index(c.layout, e.ID)
		if position < 0 {
			return failingNode{fault.New(fault.Internal, "column %s is not in the input", e)}
		}
		c.used = append(c.used, position)
		return columnNode(position)
	case *Call:
		return c.pace.watch(c.call(e), e.typ)
	}
	return failingNode{fault.Invalidf("parameter %s has no value", e)}
}

func (c *compiler) call(call *Call) node {
	switch call.Name {
	case "and", "or":
		return &logicNode{operands: c.branches(call.Args), decisive: call.Name == "or"}
	case "case":
		return &caseNode{branches: c.branches(call.Args), results: newMixer(call.typ)}
	case "coalesce":
		return &coalesceNode{branches: c.branches(call.Args), results: newMixer(call.typ)}
	}
	n := callNode{call: call, args: make([]*vector.Vector, len(call.Args))}
	if call.reading != nil {
		n.kernel = call.reading(c.payloads)
	} else {
		n.kernel = call.newKernel(call.typ)
	}
	constant := allConstant(call.Args)
	for i, arg := range call.Args {
		if call.seesNulls || constant && i == 0 {
			n.operands = append(n.operands, c.expanded(arg))
		} else {
			n.operands = append(n.operands, c.compile(arg))
		}
	}
	if call.seesNulls {
		return &n
	}
	return newStrictNode(n)
}

// expanded compiles e so that even a constant has a value per row.
func (c *compiler) expanded(e Expr) node {
	n := c.compile(e)
	if constant, ok := n.(constantNode); ok {
		repeated := &repeatNode{one: constant.one, out: vector.New(e.Type())}
		if bytesHeld(constant.one) > paceBytes/vector.BatchRows {
			return c.pace.watch(repeated, e.Type())
		}
		return repeated
	}
	return n
}

type columnNode int

func (n columnNode) eval(b *vector.Batch) (*vector.Vector, error) { return b.Columns[n], nil }

type constantNode struct{ one *vector.Vector }

func (n constantNode) eval(*vector.Batch) (*vector.Vector, error) { return n.one, nil }

type repeatNode struct{ one, out *vector.Vector }

func (n *repeatNode) eval(b *vector.Batch) (*vector.Vector, error) {
	if n.out.Len != b.Len {
		n.out.Repeat(n.one, b.Len)
	}
	return n.out, nil
}

type failingNode struct{ err error }

func (n failingNode) eval(*vector.Batch) (*vector.Vector, error) { return nil, n.err }

// callNode runs a kernel on its operands as they are.
type callNode struct {
	call     *Call
	kernel   kernel
	operands []node
	args     []*vector.Vector
}

func (n *callNode) eval(b *vector.Batch) (*vector.Vector, error) {
	if err := n.evalOperands(b); err != nil {
		return nil, err
	}
	return n.run(n.args, b.Len)
}

func (n *callNode) evalOperands(b *vector.Batch) (err error) {
	for i := 0; i < len(n.operands) && err == nil; i++ {
		n.args[i], err = n.operands[i].eval(b)
	}
	return err
}

func (n *callNode) run(args []*vector.Vector, rows int) (*vector.Vector, error) {
	v, err := n.kernel(args, rows)
	switch {
	case err == nil:
		return v, nil
	case errors.Is(err, errOverflow):
		return nil, fault.Invalidf("overflow of %s in %.200s", n.call.typ.Name(), n.call)
	case errors.Is(err, errDivisionByZero):
		return nil, fault.Invalidf("division by zero in %.200s", n.call)
	}
	return nil, err
}
