package exec

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// analysis is what the operators of one run did.
type analysis struct {
	mu    sync.Mutex
	nodes map[plan.Node]*nodeStats
}

type nodeStats struct {
	rows, bytes, spilled atomic.Int64
	// The nanoseconds from start to end, and how many of them an average worker
	// spent in the operators above.
	elapsed, above atomic.Int64
}

func (r Runner) analyze(ctx context.Context, node *plan.Analyze, out consumer) error {
	r.analysis = &analysis{nodes: map[plan.Node]*nodeStats{}}
	discard := func(*vector.Batch) error { return nil }
	if err := r.run(ctx, node.Input, consumer{workers: r.Workers, newSink: func() vector.Sink { return discard }}); err != nil {
		return err
	}
	lines, err := plan.ExplainWith(ctx, node.Input, r.analysis.note)
	if err != nil {
		return err
	}
	rows := vector.NewBatch(plan.Fields(node.Columns()))
	for _, line := range lines {
		rows.AppendValues(line)
	}
	return emit(ctx, rows, out.newSink())
}

// measure is run while a plan is analysed.
func (r Runner) measure(ctx context.Context, node plan.Node, out consumer) error {
	stats := r.analysis.statsOf(node)
	r.Spill.Written = &stats.spilled
	var above atomic.Int64
	start, sinks := time.Now(), int64(0)
	err := r.operate(ctx, node, out.after(func(next vector.Sink) vector.Sink {
		sinks++
		return func(b *vector.Batch) error {
			start := time.Now()
			stats.rows.Add(int64(b.Len))
			stats.bytes.Add(b.Size(0, b.Len))
			err := next(b)
			above.Add(int64(time.Since(start)))
			return err
		}
	}))
	stats.elapsed.Add(int64(time.Since(start)))
	stats.above.Add(above.Load() / max(sinks, 1))
	return err
}

func (a *analysis) statsOf(node plan.Node) *nodeStats {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.nodes[node] == nil {
		a.nodes[node] = &nodeStats{}
	}
	return a.nodes[node]
}

// timeUpTo is the part of the run's time that a node and its inputs took.
func (a *analysis) timeUpTo(node plan.Node) time.Duration {
	stats := a.statsOf(node)
	return time.Duration(stats.elapsed.Load() - stats.above.Load())
}

// note spells a node's rows, their bytes, and the node's own part of the run's time.
func (a *analysis) note(node plan.Node) string {
	stats, own := a.statsOf(node), a.timeUpTo(node)
	if stats.elapsed.Load() == 0 {
		return " [not run]"
	}
	for _, input := range node.Inputs() {
		own -= a.timeUpTo(*input)
	}
	note := fmt.Sprintf(" [rows: %d, bytes: %d, time: %.2f ms", stats.rows.Load(), stats.bytes.Load(), max(own, 0).Seconds()*1000)
	if spilled := stats.spilled.Load(); spilled > 0 {
		note += fmt.Sprint(", bytes spilled: ", spilled)
	}
	return note + "]"
}
