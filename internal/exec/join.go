package exec

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// join is one run of a Join. It holds the rows of one input in a joinTable, and
// streams the other past it through a prober per worker. Held rows that do not fit
// in memory are joined piece by piece; see join_spill.go.
type join struct {
	Runner
	node         *plan.Join
	held, stream plan.Node
	allowance    *allowance
	out          func() consumer
	heldWorkers  int

	// The held columns are those that are needed, and then any other keys.
	heldValues []expr.Expr
	heldFields []types.Field
	heldIDs    []expr.ColumnID // of the needed columns

	// The keys are the node's, and then the operands of a Test that is hashed.
	heldKeys   []int // positions among the held columns
	streamKeys []expr.Expr
	nullsMatch []bool

	streamFields []types.Field
	streamNeeds  []int // the positions of the streaming columns that are needed

	layout  []expr.ColumnID // of a pair: the streaming columns, then heldIDs
	outputs []int           // positions in layout, or markColumn
}

const markColumn = -1

func (r Runner) join(ctx context.Context, node *plan.Join, out consumer) error {
	j := newJoin(r, node, out)
	defer j.allowance.memory.Release()
	held := func(out consumer) error { return r.run(ctx, j.held, r.computing(out, j.heldValues, j.held)) }
	stream := func(out consumer) error { return j.run(ctx, j.stream, out) } // with the sieves that j gains
	return j.joinSources(ctx, held, stream, 0)
}

func newJoin(r Runner, node *plan.Join, out consumer) *join {
	j := &join{
		Runner: r, node: node, held: node.Right, stream: node.Left,
		allowance: r.newAllowance("a join"), out: out.reusable(), heldWorkers: r.Workers,
	}
	if node.HoldsLeft {
		j.held, j.stream = j.stream, j.held
	}
	if node.HoldsLeft || j.yieldsPairs() && node.Kind != plan.Single {
		j.heldWorkers = out.workers // the order of held rows shows in the result
	}
	needed := append(expr.Columns(node.Conditions...), plan.IDs(node.Columns())...)
	if node.Test != nil {
		needed = append(needed, expr.Columns(node.Test)...)
	}
	for _, column := range j.held.Columns() {
		if slices.Contains(needed, column.ID) {
			j.heldValues, j.heldIDs = append(j.heldValues, column), append(j.heldIDs, column.ID)
		}
	}
	j.streamFields = plan.Fields(j.stream.Columns())
	for i, column := range j.stream.Columns() {
		if slices.Contains(needed, column.ID) {
			j.streamNeeds = append(j.streamNeeds, i)
		}
	}
	for _, key := range slices.Concat(node.Keys, testKeys(node)) {
		j.addKey(key)
	}
	j.heldFields = plan.Map(j.heldValues, func(e expr.Expr) types.Field { return types.Field{Type: e.Type()} })
	j.layout = append(plan.IDs(j.stream.Columns()), j.heldIDs...)
	j.outputs = plan.Map(node.Columns(), func(c *expr.Column) int { return slices.Index(j.layout, c.ID) })
	return j
}

func (j *join) addKey(key plan.JoinKey) {
	held, stream := key.Right, key.Left
	if j.node.HoldsLeft {
		held, stream = stream, held
	}
	position := slices.IndexFunc(j.heldValues, func(e expr.Expr) bool { return expr.Equal(e, held) })
	if position < 0 {
		position, j.heldValues = len(j.heldValues), append(j.heldValues, held)
	}
	j.heldKeys, j.streamKeys = append(j.heldKeys, position), append(j.streamKeys, stream)
	j.nullsMatch = append(j.nullsMatch, key.NullsMatch)
}

// testKeys returns keys that match just when the node's Test is true, if it is made
// of equalities of scalars between the sides. It is NULL only if a key is.
func testKeys(node *plan.Join) (keys []plan.JoinKey) {
	if node.Test == nil {
		return nil
	}
	over := func(e expr.Expr, input plan.Node) bool {
		ids := plan.IDs(input.Columns())
		return !slices.ContainsFunc(expr.Columns(e), func(id expr.ColumnID) bool { return !slices.Contains(ids, id) })
	}
	for _, conjunct := range expr.Conjuncts(node.Test) {
		call, ok := conjunct.(*expr.Call)
		if !ok || call.Name != "=" {
			return nil
		}
		left, right := call.Args[0], call.Args[1]
		if !over(left, node.Left) || !over(right, node.Right) {
			left, right = right, left
		}
		if !over(left, node.Left) || !over(right, node.Right) || !comparesByValue(left.Type(), right.Type()) {
			return nil
		}
		keys = append(keys, plan.JoinKey{Left: left, Right: right})
	}
	return keys
}

// comparesByValue reports whether scalars of two types are equal when they are stored alike.
func comparesByValue(a, b *types.Type) bool {
	return !a.IsNested() && (a.Equal(b) || a.IsText() && b.IsText() ||
		a.Kind == types.Decimal && b.Kind == types.Decimal && a.Scale == b.Scale && a.Layout() == b.Layout())
}

func (j *join) hashesTest() bool { return len(j.heldKeys) > len(j.node.Keys) }

// keysOf picks the keys from held columns.
func (j *join) keysOf(columns []*vector.Vector) []*vector.Vector {
	return plan.Map(j.heldKeys, func(position int) *vector.Vector { return columns[position] })
}

// yieldsPairs reports whether the result has columns of both sides.
func (j *join) yieldsPairs() bool {
	return j.node.Kind != plan.Semi && j.node.Kind != plan.Anti && j.node.Kind != plan.Mark
}

// yieldsHeld reports whether held rows are yielded for having a match, or none.
func (j *join) yieldsHeld() bool {
	return j.node.Kind == plan.Full || j.node.HoldsLeft && j.node.Kind != plan.Inner
}

// yieldsStream is yieldsHeld for the streaming rows.
func (j *join) yieldsStream() bool {
	return j.node.Kind == plan.Full || !j.node.HoldsLeft && j.node.Kind != plan.Inner
}

// isEmpty reports whether the result is empty because an input is.
func (j *join) isEmpty(hasHeld, hasStream bool) bool {
	if j.node.Kind == plan.Semi {
		return !hasHeld || !hasStream
	}
	return !hasHeld && !j.yieldsStream() || !hasStream && !j.yieldsHeld()
}

func (j *join) newHolder() *holder {
	return &holder{allowance: j.allowance, rowCost: indexRowBytes * int64(1+types.Bit(j.hashesTest()))}
}

// joinSources joins rows that have been partitioned level times.
func (j *join) joinSources(ctx context.Context, held, stream source, level int) error {
	h, overflow := j.newHolder(), j.newOverflow(j.heldFields, level)
	defer overflow.file.Close()
	newWriter := func() vector.Sink {
		return overflow.newWriter(func(b *vector.Batch) ([]*vector.Vector, error) { return j.keysOf(b.Columns), nil })
	}
	err := held(consumer{workers: j.heldWorkers, newSink: func() vector.Sink {
		write := newWriter()
		return func(b *vector.Batch) error {
			if h.keep(b) {
				return nil
			}
			return write(b)
		}
	}})
	if err != nil || j.isEmpty(h.rows > 0, true) {
		return err
	}
	if h.full {
		if err := h.drain(ctx, newWriter()); err != nil {
			return err
		}
		return j.joinSpilled(ctx, overflow, stream, level)
	}
	table, err := j.newTable(ctx, h)
	if err != nil {
		return err
	}
	if level == 0 {
		j.allowance.shrink(table.bytes())
		for _, sieve := range j.node.Sieves {
			j.sieves = extended(j.sieves, sieve, table.columns[j.heldKeys[sieve.Key]])
		}
	}
	return j.probe(ctx, table, stream, func(p *prober, b *vector.Batch) error { return p.push(ctx, b) })
}

// probe has push take each streaming batch, and then yields the held rows that are due.
func (j *join) probe(ctx context.Context, table *joinTable, stream source, push func(*prober, *vector.Batch) error) error {
	err := stream(j.out().after(func(next vector.Sink) vector.Sink {
		p := j.newProber(table, next)
		return p.keys.paced(func(b *vector.Batch) error { return push(p, b) })
	}))
	if err != nil || !j.yieldsHeld() {
		return err
	}
	out := j.out()
	probers := make([]*prober, min(out.workers, table.rows/rowsPerWorker+1))
	for i := range probers {
		probers[i] = j.newProber(table, out.newSink())
	}
	return parallel.For(ctx, len(probers), batchesOf(table.rows), func(worker, i int) error {
		from, to := batchBounds(i, table.rows)
		return probers[worker].yieldHeld(ctx, int32(from), int32(to))
	})
}
