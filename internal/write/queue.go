package write

import (
	"container/list"
	"context"
	"sync"

	"github.com/flightd/flightd/internal/paimon"
)

// The states of tables that nobody is writing to take at most one part in
// stateShare of the memory limit, apart from the one used last.
const stateShare = 16

// queue lets this process make one commit to a table at a time, in order of
// arrival.
type queue struct {
	turn  chan struct{}
	lobby lobby

	// These belong to whoever has the turn.
	head  state
	watch watch

	// Under queues.mu.
	key   string
	table *paimon.Table // as its last user saw it
	users int
	idle  *list.Element // its place in queues.idle while it has no users
	size  int64         // of head, when it became idle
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

// queues holds a queue for each branch of each table in use, and keeps those
// used last for the sake of their states.
type queues struct {
	limit int64 // on idleSize

	mu       sync.Mutex
	byKey    map[string]*queue
	idle     list.List // longest unused first
	idleSize int64
}

// acquire returns the table's queue, which must be released.
func (qs *queues) acquire(t *paimon.Table) *queue {
	key := t.BranchKey()
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byKey[key]
	switch {
	case q == nil:
		if qs.byKey == nil {
			qs.byKey = map[string]*queue{}
		}
		q = &queue{key: key, turn: make(chan struct{}, 1)}
		qs.byKey[key] = q
	case q.idle != nil:
		qs.leaveIdle(q)
	}
	q.users++
	q.table = t
	return q
}

func (qs *queues) release(q *queue) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if q.users--; q.users > 0 {
		return
	}
	q.idle, q.size = qs.idle.PushBack(q), q.head.size()
	qs.idleSize += q.size
	for qs.idleSize-q.size > qs.limit {
		oldest := qs.idle.Front().Value.(*queue)
		qs.leaveIdle(oldest)
		if oldest.head = (state{}); oldest.watch.timer == nil { // else the recheck will release it again
			delete(qs.byKey, oldest.key)
		}
	}
}

func (qs *queues) leaveIdle(q *queue) {
	qs.idle.Remove(q.idle)
	qs.idleSize -= q.size
	q.idle = nil
}

// tables lists the tables that have a queue.
func (qs *queues) tables() (tables []*paimon.Table) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for _, q := range qs.byKey {
		tables = append(tables, q.table)
	}
	return tables
}

// do runs work during the table's turn.
func (qs *queues) do(ctx context.Context, t *paimon.Table, work func(*queue) error) error {
	q := qs.acquire(t)
	defer qs.release(q)
	return q.do(ctx, func() error { return work(q) })
}
