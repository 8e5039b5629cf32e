package exec

import (
	"context"
	"fmt"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fair"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/vector"
)

// Runner holds what plans run with.
type Runner struct {
	FS      storage.FS // where payloads are read
	Budget  *memory.Budget
	Spill   spill.Dir // for rows beyond the budget
	Workers int       // the most in a pipeline; at least 1

	// What the operators above give to those below. A Runner is passed by value, and
	// its maps are never changed.
	sieves    map[*plan.Sieve]*vector.Vector // the keys of held rows
	shared    map[*plan.With]*sharedRows
	top       *topBound // of the nearest top-N
	payloads  *expr.Payloads
	following *following // nil unless a table is followed
	analysis  *analysis  // nil unless the run is measured
}

// Run pushes the rows of an optimised plan to sinks, which run concurrently.
// It calls newSink serially, at most Workers times.
func (r Runner) Run(ctx context.Context, root *plan.Output, newSink func() vector.Sink) (err error) {
	defer fault.Recover(&err)
	r.Budget = r.Budget.For(ctx)
	r.payloads = expr.NewPayloads(ctx, blob.NewLoader(r.FS), r.Budget)
	defer r.payloads.Close()
	fair.Enter()
	defer fair.Leave()
	return r.run(ctx, root, consumer{workers: r.Workers, newSink: newSink})
}

// consumer is the rest of a pipeline.
type consumer struct {
	workers int // the most sinks it may be asked for
	newSink func() vector.Sink
}

// after returns c with one more step in front of each of its sinks.
func (c consumer) after(step func(next vector.Sink) vector.Sink) consumer {
	return consumer{workers: c.workers, newSink: func() vector.Sink { return step(c.newSink()) }}
}

// run pushes all rows of node to out.
func (r Runner) run(ctx context.Context, node plan.Node, out consumer) error {
	if r.analysis != nil {
		return r.measure(ctx, node, out)
	}
	return r.operate(ctx, node, out)
}

func (r Runner) operate(ctx context.Context, node plan.Node, out consumer) error {
	switch node := node.(type) {
	case *plan.Output:
		return r.output(ctx, node, out)
	case *plan.Analyze:
		return r.analyze(ctx, node, out)
	case *plan.Join:
		return r.join(ctx, node, out)
	case *plan.Union:
		return r.union(ctx, node, out)
	case *plan.Recursion:
		return r.recursion(ctx, node, out)
	case *plan.With:
		return r.with(ctx, node, out)
	case *plan.Reference:
		return r.reference(ctx, node, out)
	case *plan.Unnest:
		return r.unnest(ctx, node, out)
	case *plan.Range:
		return runRange(ctx, node, out)
	case *plan.Scan:
		return r.scan(ctx, node, out)
	case *plan.Follow:
		return r.follow(ctx, out)
	case *plan.Values:
		return emit(ctx, node.Rows, out.newSink())
	case *plan.Filter:
		return r.filter(ctx, node, out)
	case *plan.Project:
		return r.project(ctx, node, out)
	case *plan.Aggregate:
		return r.aggregate(ctx, node, out)
	case *plan.Sort:
		return r.sort(ctx, node, out)
	case *plan.Window:
		return r.window(ctx, node, out)
	case *plan.Expand:
		return r.expand(ctx, node, out)
	case *plan.IfEmpty:
		return r.ifEmpty(ctx, node, out)
	case *plan.Limit:
		return r.limit(ctx, node, out)
	}
	return fmt.Errorf("no operator runs %T", node)
}

// emit pushes any number of rows in batches of the usual size.
func emit(ctx context.Context, rows *vector.Batch, sink vector.Sink) error {
	return inBatches(ctx, rows.Len, func(from, to int) error { return sink(rows.Slice(from, to)) })
}

// inBatches calls f for consecutive ranges of n rows, until it fails or ctx ends.
func inBatches(ctx context.Context, n int, f func(from, to int) error) error {
	for from := 0; from < n; from += vector.BatchRows {
		if err := ctx.Err(); err != nil {
			return err
		}
		fair.Yield(n - from)
		if err := f(from, min(n, from+vector.BatchRows)); err != nil {
			return err
		}
	}
	return nil
}

func (r Runner) compile(e expr.Expr, layout []expr.ColumnID) *expr.Evaluator {
	return expr.CompileWith(e, layout, r.payloads)
}

// projector evaluates a list of expressions for one worker.
type projector struct {
	evaluators []*expr.Evaluator
	result     vector.Batch
}

func (r Runner) newProjector(exprs []expr.Expr, input plan.Node) *projector {
	layout := plan.IDs(input.Columns())
	return &projector{
		evaluators: plan.Map(exprs, func(e expr.Expr) *expr.Evaluator { return r.compile(e, layout) }),
		result:     vector.Batch{Columns: make([]*vector.Vector, len(exprs))},
	}
}

// eval returns a column per expression, lent until the next call.
func (p *projector) eval(b *vector.Batch) (_ *vector.Batch, err error) {
	p.result.Len = b.Len
	for i, evaluator := range p.evaluators {
		if p.result.Columns[i], err = evaluator.Eval(b); err != nil {
			return nil, err
		}
	}
	return &p.result, nil
}

// paced cuts batches for next, which evaluates p, so that large values come few at a time.
func (p *projector) paced(next vector.Sink) vector.Sink {
	return func(b *vector.Batch) error {
		for from, to := 0, b.Len; from < b.Len; from, to = to, b.Len {
			for _, evaluator := range p.evaluators {
				to = min(to, evaluator.Cut(b, from))
			}
			if err := next(b.Slice(from, to)); err != nil {
				return err
			}
		}
		return nil
	}
}

// into returns a sink that gives next the values of its rows.
func (p *projector) into(next vector.Sink) vector.Sink {
	return p.paced(func(b *vector.Batch) error {
		result, err := p.eval(b)
		if err != nil {
			return err
		}
		return next(result)
	})
}
