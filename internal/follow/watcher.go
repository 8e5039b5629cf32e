package follow

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/write"
)

const (
	// How often a table is looked at for the commits of other processes.
	localPoll  = 100 * time.Millisecond
	remotePoll = 500 * time.Millisecond
	// outagePatience is how long looks may fail before the followers are told.
	outagePatience = time.Minute
)

// Hub holds the watchers of one server.
type Hub struct {
	writer *write.Writer
	budget *memory.Budget

	mu       sync.Mutex
	watchers map[string]map[string]*watcher // by Table.Key, and then by viewKey
}

// NewHub returns a hub that hears of the writer's commits at once.
func NewHub(writer *write.Writer, budget *memory.Budget) *Hub {
	h := &Hub{writer: writer, budget: budget, watchers: map[string]map[string]*watcher{}}
	writer.Observe(h.changed)
	return h
}

// viewKey is the same for followers that read a table's files alike.
func viewKey(t *paimon.Table) string {
	return fmt.Sprintf("%q %d %d %q", t.Branch, t.Schema.ID, t.Schema.TimeMillis, t.Options)
}

// changed takes a new snapshot, or nil after any other change to a table.
func (h *Hub) changed(t *paimon.Table, s *paimon.Snapshot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.watchers) == 0 {
		return
	}
	for _, w := range h.watchers[t.Key()] {
		if s == nil {
			w.askToLook()
		} else if w.table.Branch == t.Branch {
			w.announced.Store(s)
			w.wakeUp()
		}
	}
}

func (h *Hub) join(t *paimon.Table) (_ *watcher, leave func()) {
	key, view := t.Key(), viewKey(t)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers[key] == nil {
		h.watchers[key] = map[string]*watcher{}
	}
	w := h.watchers[key][view]
	if w == nil {
		w = startWatcher(t, h.budget)
		h.watchers[key][view] = w
	}
	w.followers.Add(1)
	return w, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if w.followers.Add(-1) > 0 {
			return
		}
		w.stop()
		w.steps.forget(0)
		if delete(h.watchers[key], view); len(h.watchers[key]) == 0 {
			delete(h.watchers, key)
		}
	}
}

// head is what was last seen of a table. Unless the table is rolled back, it only moves on.
type head struct {
	latest  *paimon.Snapshot // nil before the first commit
	altered bool             // the newest schema reads otherwise than the followers'
	err     error            // why the table cannot be followed
	looks   int64            // the requests to look that it answers
	stale   chan struct{}    // closed when there is a later head
}

// watcher keeps the head of one table.
type watcher struct {
	table     *paimon.Table
	steps     steps
	followers atomic.Int64
	head      atomic.Pointer[head]
	stop      context.CancelFunc

	wake      chan struct{}
	announced atomic.Pointer[paimon.Snapshot] // by this process
	looks     atomic.Int64                    // requested so far
	lastGood  time.Time                       // of a look
}

func startWatcher(t *paimon.Table, budget *memory.Budget) *watcher {
	ctx, stop := context.WithCancel(context.Background())
	w := &watcher{table: t, stop: stop, wake: make(chan struct{}, 1)}
	w.steps.memory = budget.Reserve("the recent changes of table " + t.String())
	w.head.Store(&head{stale: make(chan struct{})})
	go w.run(ctx)
	return w
}

func (w *watcher) wakeUp() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *watcher) askToLook() (request int64) {
	defer w.wakeUp()
	return w.looks.Add(1)
}

// refresh returns once the head is no older than the call.
func (w *watcher) refresh(ctx context.Context) error {
	for request := w.askToLook(); ; {
		h := w.head.Load()
		if h.looks >= request {
			return nil
		}
		select {
		case <-h.stale:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (w *watcher) run(ctx context.Context) {
	interval := localPoll
	if w.table.Keeper != nil || storage.IsObjectStore(w.table.FS) {
		interval = remotePoll
	}
	poll := time.NewTicker(interval)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
			w.look(ctx)
			w.steps.forget(stepLife)
		case <-w.wake:
			if h := *w.head.Load(); h.looks < w.looks.Load() {
				w.look(ctx)
			} else if s := w.announced.Swap(nil); paimon.IDOf(s) > paimon.IDOf(h.latest) {
				h.latest = s
				w.publish(h)
			}
		}
	}
}

func (w *watcher) publish(h head) {
	h.stale = make(chan struct{})
	close(w.head.Swap(&h).stale)
}

func (w *watcher) look(ctx context.Context) {
	w.announced.Store(nil) // the look finds it, unless it has been rolled back
	old := w.head.Load()
	h := head{looks: w.looks.Load()}
	switch h.err = w.read(ctx, &h); {
	case h.err == nil:
		w.lastGood = time.Now()
	case !isFinal(h.err) && time.Since(w.lastGood) < outagePatience:
		return // whoever asked for the look waits for the next
	}
	if h.looks != old.looks || h.altered != old.altered || h.err != nil || old.err != nil || !same(h.latest, old.latest) {
		w.publish(h)
	}
}

func (w *watcher) read(ctx context.Context, h *head) (err error) {
	defer fault.Recover(&err)
	t := w.table
	// The schema comes second, so that a table that lost its snapshots to a drop is not taken for empty.
	h.latest, err = t.LatestSnapshot(ctx)
	newest, schemaErr := t.NewestSchema(ctx)
	own := newest
	if schemaErr == nil && newest.ID > t.Schema.ID {
		later := *t
		later.Schema = newest
		own, schemaErr = later.SchemaByID(ctx, t.Schema.ID)
	}
	switch {
	case fault.KindOf(schemaErr) == fault.NotFound:
		return final(fault.NotFound, "table %s was dropped or renamed", t)
	case schemaErr != nil:
		return schemaErr
	case own.ID != t.Schema.ID || own.TimeMillis != t.Schema.TimeMillis:
		return final(fault.Conflict, "table %s was replaced by another; %s", t, startAnew)
	}
	h.altered = !readAlike(t.Schema, newest)
	return err
}

func same(a, b *paimon.Snapshot) bool { return a == b || a != nil && b != nil && a.Is(b) }
