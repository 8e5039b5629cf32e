package exec

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// matchState is what is known of a streaming row. It only rises.
type matchState = int8

const (
	unmatched matchState = iota
	unknown              // the Test of a Mark join was NULL
	matched
	unreached // by any row
)

var errSecondMatch = fault.Invalidf("a subquery used as an expression returned more than one row")

// prober is one worker's part of a join.
type prober struct {
	*join
	table      *joinTable
	next       vector.Sink
	keys       *projector
	conditions []*expr.Evaluator
	test       *expr.Evaluator
	reader     indexReader

	states        []matchState // by row of the streaming batch
	streamWidths  widths       // of that batch, if its rows may repeat
	cursors       pairs        // the next of each chain that is being walked
	pending       pairs
	partners, all []int32

	pair      vector.Batch // in the join's layout
	gatherers []gatherer   // by position in the layout
	mark      gatherer
	result    vector.Batch
}

// pairs are streaming rows and held rows, side by side.
type pairs struct{ stream, held []int32 }

func (p pairs) len() int                 { return len(p.stream) }
func (p pairs) slice(from, to int) pairs { return pairs{p.stream[from:to], p.held[from:to]} }

func (p *pairs) resize(n int) pairs {
	return pairs{vector.Resize(&p.stream, n), vector.Resize(&p.held, n)}
}

func (j *join) newProber(table *joinTable, next vector.Sink) *prober {
	p := &prober{
		join: j, table: table, next: next, keys: j.newProjector(j.streamKeys, j.stream),
		conditions: plan.Map(j.node.Conditions, func(e expr.Expr) *expr.Evaluator { return j.compile(e, j.layout) }),
		pair:       vector.Batch{Columns: make([]*vector.Vector, len(j.layout))},
		gatherers:  make([]gatherer, len(j.layout)),
		result:     vector.Batch{Columns: make([]*vector.Vector, len(j.outputs))},
	}
	if j.node.Test != nil {
		p.test = j.compile(j.node.Test, j.layout)
	}
	return p
}

// push joins a batch with a table that has all the rows it can match.
func (p *prober) push(ctx context.Context, b *vector.Batch) error {
	clear(vector.Resize(&p.states, b.Len))
	if p.yieldsPairs() && p.yieldsStream() && (p.table.index.next == nil || p.node.Kind == plan.Single) {
		return p.extend(ctx, b)
	}
	if err := p.match(ctx, b); err != nil {
		return err
	}
	return p.yieldStream(ctx, b)
}

// find lends the first held row with the key of each row of b.
func (p *prober) find(b *vector.Batch) ([]int32, error) {
	keys, err := p.keys.eval(b)
	if err != nil {
		return nil, err
	}
	return p.reader.find(p.table.index, keys.Columns, b.Len), nil
}

// extend yields each row of b once, uncopied, with its only match or with NULLs.
func (p *prober) extend(ctx context.Context, b *vector.Batch) error {
	partners, err := p.find(b)
	if err == nil && (len(p.conditions) > 0 || p.table.index.next != nil || p.yieldsHeld()) {
		heads := partners
		partners = vector.Resize(&p.partners, b.Len)
		vector.Fill(partners, noRow)
		err = p.walk(ctx, b, p.table.index, heads, unreached, func(found pairs) error {
			for i, row := range found.stream {
				partners[row] = found.held[i]
			}
			return p.record(found)
		})
	}
	if err != nil {
		return err
	}
	return p.yieldInParts(ctx, b, pairs{sequence(&p.all, b.Len), partners})
}

// match yields the pairs of b, if the join does, and records which rows matched.
func (p *prober) match(ctx context.Context, b *vector.Batch) error {
	heads, err := p.find(b)
	switch {
	case err != nil:
		return err
	case p.yieldsPairs():
		return p.walk(ctx, b, p.table.index, heads, unreached, func(found pairs) error {
			if err := p.record(found); err != nil {
				return err
			}
			return p.yield(b, found, false)
		})
	case p.test != nil && !p.hashesTest():
		return p.walkTest(ctx, b, p.table.index, heads, matched)
	case len(p.conditions) > 0:
		err = p.walk(ctx, b, p.table.index, heads, matched, p.record)
	default:
		p.recordChains(heads)
	}
	if err == nil && p.hashesTest() {
		err = p.findUnknown(ctx, b)
	}
	return err
}

// record notes which rows matched, on the sides where that matters.
func (p *prober) record(found pairs) error {
	single := p.node.Kind == plan.Single
	if p.yieldsStream() {
		for _, row := range found.stream {
			if single && p.states[row] == matched {
				return errSecondMatch
			}
			p.states[row] = matched
		}
	}
	if p.yieldsHeld() {
		for _, row := range found.held {
			if !p.table.matched.add(row) && single {
				return errSecondMatch
			}
		}
	}
	return nil
}

// recordChains is record for a join that yields no pairs and has no conditions.
func (p *prober) recordChains(heads []int32) {
	if !p.node.HoldsLeft {
		for i, head := range heads {
			p.states[i] = max(p.states[i], matched*matchState(types.Bit(head != noRow)))
		}
		return
	}
	next := p.table.index.next
	for _, row := range heads {
		for row != noRow && p.table.matched.add(row) && next != nil { // whoever adds a head adds the rest
			row = next[row] - 1
		}
	}
}

// findUnknown tests the pairs with a NULL among the operands of a hashed Test.
func (p *prober) findUnknown(ctx context.Context, b *vector.Batch) error {
	keys, tested := p.keys.result.Columns[:len(p.node.Keys)], p.keys.result.Columns[len(p.node.Keys):]
	if index := p.table.nullTest; index != nil {
		if err := p.walkTest(ctx, b, index, p.reader.find(index, keys, b.Len), unknown); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(tested, (*vector.Vector).HasNulls) {
		return nil
	}
	heads := p.reader.find(p.table.anyTest, keys, b.Len)
	for row := range heads {
		if !hasNull(tested, row) {
			heads[row] = noRow
		}
	}
	return p.walkTest(ctx, b, p.table.anyTest, heads, unknown)
}

// walkTest raises the state of each row by the Test of its matches, until it is enough.
func (p *prober) walkTest(ctx context.Context, b *vector.Batch, index *joinIndex, heads []int32, enough matchState) error {
	return p.walk(ctx, b, index, heads, enough, func(found pairs) error {
		truth, err := p.test.Eval(p.gather(b, found, p.test.Columns(), false))
		if err != nil {
			return err
		}
		for i, isTrue := range vector.Values[bool](truth) {
			state := matched * matchState(types.Bit(isTrue))
			if truth.IsNull(i) {
				state = unknown
			}
			p.states[found.stream[i]] = max(p.states[found.stream[i]], state)
		}
		return nil
	})
}

// walk visits, a bounded number at a time, the pairs of each row of b and the chain
// at its head that pass the conditions. It leaves a left row once its state is enough.
//
// All chains advance one step at a time, so that their cache misses overlap. Without
// keys, a step pairs the whole batch with one held row.
func (p *prober) walk(ctx context.Context, b *vector.Batch, index *joinIndex, heads []int32, enough matchState,
	visit func(pairs) error,
) error {
	cursors, n := p.cursors.resize(len(heads)), 0
	for row, head := range heads {
		cursors.stream[n], cursors.held[n] = int32(row), head
		n += types.Bit(head != noRow)
	}
	cursors, p.streamWidths = cursors.slice(0, n), widths{}
	if index.next == nil {
		return p.filter(ctx, b, cursors, visit)
	}
	p.streamWidths = p.measureStream(b)
	for {
		if cursors = p.unsettled(cursors, enough); cursors.len() == 0 {
			return nil
		}
		pending, n := p.pending.resize(max(vector.BatchRows, cursors.len())), 0
		for cursors.len() > 0 && n+cursors.len() <= pending.len() {
			copy(pending.stream[n:], cursors.stream)
			n += copy(pending.held[n:], cursors.held)
			cursors = advance(cursors, index.next)
		}
		if err := p.filter(ctx, b, pending.slice(0, n), visit); err != nil {
			return err
		}
	}
}

// measureStream measures the columns of b that pairs may need.
func (p *prober) measureStream(b *vector.Batch) widths {
	return measureWidths(plan.Map(p.streamNeeds, func(position int) *vector.Vector { return b.Columns[position] })...)
}

// advance moves each cursor along its chain, and drops those that end.
func advance(cursors pairs, next []int32) pairs {
	n := 0
	for i, held := range cursors.held {
		link := atomic.LoadInt32(&next[held]) // see firstUnmatched
		cursors.stream[n], cursors.held[n] = cursors.stream[i], link-1
		n += types.Bit(link != 0)
	}
	return cursors.slice(0, n)
}

// unsettled leaves out the pairs whose left row has a state that is enough.
func (p *prober) unsettled(cursors pairs, enough matchState) pairs {
	if enough == unreached {
		return cursors
	}
	n := 0
	if p.node.HoldsLeft {
		for i, row := range cursors.held {
			row = p.table.firstUnmatched(row)
			cursors.stream[n], cursors.held[n] = cursors.stream[i], row
			n += types.Bit(row != noRow)
		}
		return cursors.slice(0, n)
	}
	for i, row := range cursors.stream {
		cursors.stream[n], cursors.held[n] = row, cursors.held[i]
		n += types.Bit(p.states[row] < enough)
	}
	return cursors.slice(0, n)
}

// filter visits the candidates that pass the conditions.
func (p *prober) filter(ctx context.Context, b *vector.Batch, candidates pairs, visit func(pairs) error) error {
	sides := []picked{{p.streamWidths, candidates.stream}, {p.table.widths, candidates.held}}
	return inParts(ctx, sides, func(from, to int) error {
		found := candidates.slice(from, to)
		for _, condition := range p.conditions {
			passed, err := condition.Select(p.gather(b, found, condition.Columns(), false))
			if err != nil || len(passed) == 0 {
				return err
			}
			vector.Gather(found.stream, found.stream, passed)
			vector.Gather(found.held, found.held, passed)
			found = found.slice(0, len(passed))
		}
		return visit(found)
	})
}
