package flightsql

import (
	"container/list"
	"sync"
	"time"
)

// registry holds what clients refer to by an id. It drops what has been idle too long and,
// when full, what the owner who holds most has used least recently. Unlike a cache, it
// always keeps the newest entry.
type registry[T any] struct {
	maxCount int
	maxBytes int64
	maxIdle  time.Duration
	// ownerOf, if set, names a value's user. Else all have one owner.
	ownerOf func(T) string
	// onDrop, if set, hears of each id that the registry drops by itself.
	onDrop func(id string, value T)

	mu     sync.Mutex
	byID   map[string]*registered[T]
	byUse  list.List // of *registered[T], the most recent first
	shares map[string]*share
	bytes  int64
}

// share is what one owner holds.
type share struct {
	owner string
	byUse list.List
	bytes int64
}

type registered[T any] struct {
	id             string
	value          T
	bytes          int64
	used           time.Time
	share          *share
	inAll, inShare *list.Element
}

func newRegistry[T any](maxCount int, maxBytes int64, maxIdle time.Duration) *registry[T] {
	return &registry[T]{
		maxCount: maxCount, maxBytes: maxBytes, maxIdle: maxIdle, byID: map[string]*registered[T]{}, shares: map[string]*share{},
	}
}

// sharedBy makes r tell owners apart.
func (r *registry[T]) sharedBy(ownerOf func(T) string) *registry[T] {
	r.ownerOf = ownerOf
	return r
}

// put adds or replaces a value that holds so many bytes.
func (r *registry[T]) put(id string, value T, bytes int64) {
	owner := ""
	if r.ownerOf != nil {
		owner = r.ownerOf(value)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unlink(id)
	if r.shares[owner] == nil {
		r.shares[owner] = &share{owner: owner}
	}
	entry := &registered[T]{id: id, value: value, bytes: bytes, used: time.Now(), share: r.shares[owner]}
	entry.inAll, entry.inShare = r.byUse.PushFront(entry), entry.share.byUse.PushFront(entry)
	r.byID[id] = entry
	r.bytes += bytes
	entry.share.bytes += bytes
	r.dropIdle()
	r.makeRoom(entry)
}

// get returns a value and counts that as a use.
func (r *registry[T]) get(id string) (value T, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropIdle()
	entry, ok := r.byID[id]
	if !ok {
		return value, false
	}
	r.byUse.MoveToFront(entry.inAll)
	entry.share.byUse.MoveToFront(entry.inShare)
	entry.used = time.Now()
	return entry.value, true
}

func (r *registry[T]) remove(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unlink(id)
}

func (r *registry[T]) unlink(id string) {
	entry, ok := r.byID[id]
	if !ok {
		return
	}
	delete(r.byID, id)
	r.byUse.Remove(entry.inAll)
	r.bytes -= entry.bytes
	entry.share.bytes -= entry.bytes
	if entry.share.byUse.Remove(entry.inShare); entry.share.byUse.Len() == 0 {
		delete(r.shares, entry.share.owner)
	}
}

func (r *registry[T]) drop(entry *registered[T]) {
	r.unlink(entry.id)
	if r.onDrop != nil {
		r.onDrop(entry.id, entry.value)
	}
}

func (r *registry[T]) dropIdle() {
	for len(r.byID) > 0 {
		oldest := r.byUse.Back().Value.(*registered[T])
		if time.Since(oldest.used) <= r.maxIdle {
			return
		}
		r.drop(oldest)
	}
}

func (r *registry[T]) makeRoom(newest *registered[T]) {
	for len(r.byID) > r.maxCount {
		r.drop(r.victim(newest, func(s *share) int64 { return int64(s.byUse.Len()) }))
	}
	for r.bytes > r.maxBytes {
		victim := r.victim(newest, func(s *share) int64 { return s.bytes })
		// One huge entry overdraws the limit until the next comes, and costs the others nothing.
		if victim == nil || victim.share.bytes < newest.share.bytes && r.bytes-newest.bytes <= r.maxBytes {
			return
		}
		r.drop(victim)
	}
}

// victim returns the least recently used entry of the largest share, but never the spared one.
func (r *registry[T]) victim(spared *registered[T], size func(*share) int64) (chosen *registered[T]) {
	for _, s := range r.shares {
		oldest := s.byUse.Back().Value.(*registered[T])
		if oldest != spared && (chosen == nil || size(s) > size(chosen.share) ||
			size(s) == size(chosen.share) && oldest.used.Before(chosen.used)) {
			chosen = oldest
		}
	}
	return chosen
}
