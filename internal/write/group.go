package write

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// An insert that buffers at most smallBytes shares a commit with others. A
	// group is encoded during the table's turn, so it takes at most groupBytes.
	smallBytes = 1 << 20
	groupBytes = 16 << 20
)

// member is a complete, valid insert that waits for a commit. From when a group
// takes it until done has the outcome, the insert belongs to the group.
type member struct {
	*Insert
	ctx  context.Context
	done chan error
}

// lobby is where a table's small inserts gather while a commit is in flight.
type lobby struct {
	mu      sync.Mutex
	waiting []*member
	served  bool // a goroutine is making groups
}

// join reports whether the caller must see to it that the lobby is served.
func (l *lobby) join(m *member) (first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, m)
	first, l.served = !l.served, true
	return first
}

// leave reports whether m was still waiting.
func (l *lobby) leave(m *member) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.Index(l.waiting, m)
	if at >= 0 {
		l.waiting = slices.Delete(l.waiting, at, at+1)
	}
	return at >= 0
}

// take returns the next group, in order of arrival.
func (l *lobby) take() []*member {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := 0
	for size := int64(0); n < len(l.waiting) && size < groupBytes && l.waiting[0].canShare(l.waiting[n].Insert); n++ {
		size += l.waiting[n].buffered
	}
	group := slices.Clone(l.waiting[:n])
	l.waiting = slices.Delete(l.waiting, 0, n)
	return group
}

// close ends the service unless someone is waiting.
func (l *lobby) close() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.served = len(l.waiting) > 0
	return !l.served
}

// isSmall holds for an insert whose rows are few, and all still in memory.
func (i *Insert) isSmall() bool {
	return i.buffered <= smallBytes &&
		!slices.ContainsFunc(i.buckets, func(b *bucket) bool { return b.stream != nil || len(b.written) > 0 })
}

func (i *Insert) canShare(other *Insert) bool {
	a, b := i.table, other.table
	return (a.Schema == b.Schema || reflect.DeepEqual(a.Schema, b.Schema)) && maps.Equal(a.Options, b.Options)
}

// commitInGroup gives up on cancellation only while no group has taken the
// insert. After that it waits, so as to report what really happened.
func (i *Insert) commitInGroup(ctx context.Context) error {
	w, m := i.writer, &member{Insert: i, ctx: ctx, done: make(chan error, 1)}
	q := w.queues.acquire(i.table)
	defer w.queues.release(q)
	if q.lobby.join(m) {
		go w.serve(w.queues.acquire(i.table))
	}
	select {
	case err := <-m.done:
		return err
	case <-ctx.Done():
		if q.lobby.leave(m) {
			return ctx.Err()
		}
		return <-m.done
	}
}

// serve commits groups until nobody waits, and releases the queue.
func (w *Writer) serve(q *queue) {
	defer fault.Recover(new(error))
	defer w.queues.release(q)
	for !q.lobby.close() {
		_ = q.do(context.Background(), func() error { // the members get the errors
			w.commitGroup(q, q.lobby.take())
			return nil
		})
	}
}

// commitGroup sees to it that every member gets its outcome. It needs the turn.
func (w *Writer) commitGroup(q *queue, group []*member) {
	if len(group) == 0 {
		return
	}
	conclude, err := w.proposeGroup(q, group)
	switch {
	case err == nil:
		go func() { answer(group, conclude()) }()
	case len(group) > 1 && !errors.Is(err, errUnknown) && !errors.Is(err, errGaveUp):
		// The fault may be one member's, such as a sum that overflows.
		w.commitGroup(q, group[:len(group)/2])
		w.commitGroup(q, group[len(group)/2:])
	default:
		answer(group, err)
	}
}

func answer(group []*member, err error) {
	for _, m := range group {
		m.done <- err
	}
}

// proposeGroup commits the members' rows as one insert's. What it returns is to
// be called without the turn.
func (w *Writer) proposeGroup(q *queue, group []*member) (conclude func() error, err error) {
	defer fault.Recover(&err)
	ctx, release := whileAnyWaits(group)
	defer release()
	all := group[0].Insert
	if len(group) > 1 {
		all = w.newInsert(all.table, w.budget)
		defer all.Abort()
		if err := all.absorb(group); err != nil {
			return nil, err
		}
	}
	unconfirmed, err := w.propose(ctx, q, all.proposal())
	return func() (err error) {
		defer fault.Recover(&err)
		return all.conclude(ctx, unconfirmed)
	}, err
}

// whileAnyWaits returns a context that is cancelled when those of all members are.
func whileAnyWaits(group []*member) (_ context.Context, release func()) {
	if len(group) == 1 {
		return group[0].ctx, func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(group[0].ctx))
	var cancelled atomic.Int64
	stops := make([]func() bool, len(group))
	for n, m := range group {
		stops[n] = context.AfterFunc(m.ctx, func() {
			if cancelled.Add(1) == int64(len(group)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// absorb copies the rows of the members, and leaves them as they are.
func (i *Insert) absorb(group []*member) error {
	for _, m := range group {
		i.rows += m.rows
		i.files.others = append(i.files.others, m.files)
		for _, from := range m.buckets {
			to, err := i.bucketOf(from.id)
			if err != nil {
				return err
			}
			if to.buffer == nil {
				to.buffer = vector.NewBatch(i.target.buffered)
			}
			to.buffer.Append(from.buffer)
		}
	}
	for _, b := range i.buckets {
		i.account(b)
	}
	return i.memory.Resize(i.buffered + i.described)
}
