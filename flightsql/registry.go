package flightsql

import (
	"container/list"
	"sync"
	"time"
)

// registry holds what clients refer to by an id. It drops what has been idle
// too long and, when full, what was used least recently. Unlike a cache, it
// always keeps the newest entry.
type registry[T any] struct {
	maxCount int
	maxBytes int64
	maxIdle  time.Duration
	// onDrop, if set, hears of each id that the registry drops by itself.
	onDrop func(id string, value T)

	mu    sync.Mutex
	byID  map[string]*list.Element
	byUse list.List // of *registered[T], the most recent first
	bytes int64
}

type registered[T any] struct {
	id    string
	value T
	bytes int64
	used  time.Time
}

func newRegistry[T any](maxCount int, maxBytes int64, maxIdle time.Duration) *registry[T] {
	return &registry[T]{maxCount: maxCount, maxBytes: maxBytes, maxIdle: maxIdle, byID: map[string]*list.Element{}}
}

// put adds or replaces a value that holds so many bytes.
func (r *registry[T]) put(id string, value T, bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unlink(id)
	r.byID[id] = r.byUse.PushFront(&registered[T]{id, value, bytes, time.Now()})
	r.bytes += bytes
	r.sweep()
}

// get returns a value and counts that as a use.
func (r *registry[T]) get(id string) (value T, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sweep()
	element, ok := r.byID[id]
	if !ok {
		return value, false
	}
	r.byUse.MoveToFront(element)
	entry := element.Value.(*registered[T])
	entry.used = time.Now()
	return entry.value, true
}

func (r *registry[T]) remove(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unlink(id)
}

func (r *registry[T]) unlink(id string) {
	if element, ok := r.byID[id]; ok {
		r.bytes -= r.byUse.Remove(element).(*registered[T]).bytes
		delete(r.byID, id)
	}
}

func (r *registry[T]) sweep() {
	for len(r.byID) > 0 {
		oldest := r.byUse.Back().Value.(*registered[T])
		full := len(r.byID) > r.maxCount || r.bytes > r.maxBytes && len(r.byID) > 1
		if !full && time.Since(oldest.used) <= r.maxIdle {
			return
		}
		r.unlink(oldest.id)
		if r.onDrop != nil {
			r.onDrop(oldest.id, oldest.value)
		}
	}
}
