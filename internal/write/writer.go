package write

import (
	"context"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
)

const (
	// maxBuffered is the most memory that one statement's rows take. It also
	// takes no more than a third of the budget, as its query needs some too.
	maxBuffered = 768 << 20
	// commitPatience is how long a commit goes on losing to other processes.
	commitPatience = time.Minute
)

// Writer starts the inserts of one server, into the tables of one warehouse. It
// is safe for concurrent use.
type Writer struct {
	budget      *memory.Budget
	bufferLimit int64
	patience    time.Duration

	mu     sync.Mutex
	queues map[string]*queue // by table directory
}

// New returns a writer whose buffers draw on budget.
func New(budget *memory.Budget) *Writer {
	return &Writer{
		budget:      budget,
		bufferLimit: min(maxBuffered, budget.Limit()/3),
		patience:    commitPatience,
		queues:      map[string]*queue{},
	}
}

// Begin starts an insert, which must end with Commit or Abort.
func (w *Writer) Begin(_ context.Context, t *paimon.Table) (*Insert, error) {
	if err := t.CheckWritable(); err != nil {
		return nil, err
	}
	return &Insert{
		writer: w,
		target: newTarget(t),
		queue:  w.queueOf(t),
		memory: w.budget.Reserve("writing to table " + t.String()),
		known:  map[bucketID]*bucket{},
	}, nil
}

func (w *Writer) queueOf(t *paimon.Table) *queue {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queues[t.Dir] == nil {
		w.queues[t.Dir] = &queue{turn: make(chan struct{}, 1)}
	}
	return w.queues[t.Dir]
}

// queue lets this process commit to a table one statement at a time, in order
// of arrival.
type queue struct {
	turn   chan struct{}
	ledger ledger // belongs to whoever has the turn
}

// do waits for the turn and runs work.
func (q *queue) do(ctx context.Context, work func() error) error {
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
