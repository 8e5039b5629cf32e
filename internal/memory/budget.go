// Package memory holds the one budget that statements and the cache draw on.
//
// Whatever grows with the data (sorted rows, groups, write buffers, payloads)
// is reserved before or as it is held, so that a statement that needs too much
// fails alone. Buffers of a fixed size per worker are not counted.
package memory

import (
	"sync/atomic"

	"github.com/flightd/flightd/internal/fault"
)

// Budget is a number of bytes shared by all statements.
type Budget struct {
	*pool
	charged atomic.Int64
}

// pool is what a budget and its accounts share.
type pool struct {
	limit int64
	used  atomic.Int64
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{pool: &pool{limit: limit}} }

// Used is the number of bytes reserved.
func (b *Budget) Used() int64 { return b.used.Load() }

// Limit is the number of bytes that can be reserved.
func (b *Budget) Limit() int64 { return b.limit }

// Reservation is one user's share of a budget. It is not safe for concurrent
// use.
type Reservation struct {
	budget  *Budget
	purpose string
	size    int64
}

// Reserve returns an empty reservation; purpose names its user in errors.
func (b *Budget) Reserve(purpose string) *Reservation {
	return &Reservation{budget: b, purpose: purpose}
}

// Resize sets the reservation to size bytes, or fails and leaves it as it was.
func (r *Reservation) Resize(size int64) error {
	change := size - r.size
	if !r.budget.add(change) {
		return fault.New(fault.Limit, "%s needs more memory than is left of the %d MiB for statements; raise --memory-limit",
			r.purpose, r.budget.limit>>20)
	}
	r.size = size
	return nil
}

func (b *Budget) add(change int64) bool {
	// Adding and taking back would let a request that is refused fail others too.
	for {
		used := b.used.Load()
		if change > b.limit-used {
			return false
		}
		if b.used.CompareAndSwap(used, used+change) {
			b.charged.Add(change)
			return true
		}
	}
}

// Grow adds size bytes to the reservation, or fails and leaves it as it was.
func (r *Reservation) Grow(size int64) error { return r.Resize(r.size + size) }

// Release gives everything back.
func (r *Reservation) Release() {
	r.budget.used.Add(-r.size)
	r.budget.charged.Add(-r.size)
	r.size = 0
}
