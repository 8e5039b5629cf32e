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

// Analysis is what the operators of one run did.
type Analysis struct {
	mu    sync.Mutex
	nodes map[plan.Node]*nodeStats
}

type nodeStats struct {
	rows, bytes, spilled atomic.Int64
	// The nanoseconds from start to end, and how many of them an average worker
	// spent in the operators above.
	elapsed, above atomic.Int64
}

// Analyze runs a plan and drops its rows.
func (r Runner) Analyze(ctx context.Context, root *plan.Output) (*Analysis, error) {
	r.analysis = &Analysis{nodes: map[plan.Node]*nodeStats{}}
	return r.analysis, r.Run(ctx, root, func() vector.Sink { return func(*vector.Batch) error { return nil } })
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

func (a *Analysis) statsOf(node plan.Node) *nodeStats {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.nodes[node] == nil {
		a.nodes[node] = &nodeStats{}
	}
	return a.nodes[node]
}

// timeUpTo is the part of the run's time that a node and its inputs took.
func (a *Analysis) timeUpTo(node plan.Node) time.Duration {
	stats := a.statsOf(node)
	return time.Duration(stats.elapsed.Load() - stats.above.Load())
}

// Note spells a node's rows, their bytes, and the node's own part of the run's time.
func (a *Analysis) Note(node plan.Node) string {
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
