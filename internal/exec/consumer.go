package exec

import (
	"context"

	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/vector"
)

// rowsPerWorker is the least for which another worker saves more than it costs.
const rowsPerWorker = 2 * vector.BatchRows

// spread pushes numbered batches that hold rows in all. Each worker has its own
// function that makes them.
func (c consumer) spread(ctx context.Context, batches int, rows int64, newMaker func() func(i int) (*vector.Batch, error)) error {
	push := make([]func(i int) error, min(int64(c.workers), int64(batches), rows/rowsPerWorker+1))
	for worker := range push {
		batch, sink := newMaker(), c.newSink()
		push[worker] = func(i int) error {
			b, err := batch(i)
			if err != nil {
				return err
			}
			return sink(b)
		}
	}
	return parallel.For(ctx, len(push), batches, func(worker, i int) error { return push[worker](i) })
}

// reusable lets sources that run one after another share the sinks of c: each
// takes a consumer from the function that it returns.
func (c consumer) reusable() func() consumer {
	var sinks []vector.Sink
	return func() consumer {
		taken := 0
		return consumer{workers: c.workers, newSink: func() vector.Sink {
			if taken++; taken > len(sinks) {
				sinks = append(sinks, c.newSink())
			}
			return sinks[taken-1]
		}}
	}
}

// batchesOf is the number of batches of the usual size that hold rows.
func batchesOf(rows int) int { return rows/vector.BatchRows + min(1, rows%vector.BatchRows) }

// batchBounds returns which of the rows are in batch i.
func batchBounds(i, rows int) (from, to int) {
	from = i * vector.BatchRows
	return from, from + min(vector.BatchRows, rows-from)
}
