package exec

import (
	"context"
	"math"
	"sync"

	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/vector"
)

const (
	maxHeldRows = math.MaxInt32 / 2
	// leastHeldBytes are held even when the budget is spent, like a worker's buffers,
	// since partitions smaller than this would take longer and save nothing.
	leastHeldBytes = 1 << 20
	// keptDictBytes is the largest dictionary that held rows keep.
	keptDictBytes = 64 << 10
	vectorBytes   = 160 // of a vector without rows
)

// allowance is the memory of an operator that can do with less by spilling. It
// takes at most half of what others leave, so that the operators after it have room.
type allowance struct {
	budget   *memory.Budget
	memory   *memory.Reservation
	reserved int64
}

func (r Runner) newAllowance(purpose string) *allowance {
	return &allowance{budget: r.Budget, memory: r.Budget.Reserve(purpose)}
}

// covers reports whether the operator may hold size bytes, and reserves them.
func (a *allowance) covers(size int64) bool {
	if size > a.reserved && 2*size <= a.budget.Limit()-a.budget.Used()+a.reserved && a.memory.Resize(size) == nil {
		a.reserved = size
	}
	return size <= max(a.reserved, min(leastHeldBytes, a.budget.Limit()/8))
}

// shrink gives back what is reserved beyond size.
func (a *allowance) shrink(size int64) {
	if size < a.reserved && a.memory.Resize(size) == nil {
		a.reserved = size
	}
}

// holder keeps copies of the batches that workers give it, until one does not fit.
type holder struct {
	allowance *allowance
	rowCost   int64 // bytes that each row will need besides its own

	mu      sync.Mutex
	batches []*vector.Batch
	dicts   map[*vector.Vector]bool
	rows    int
	size    int64
	full    bool
}

// keep reports whether it kept b. It always keeps the first batch, and none after
// one that it refused.
func (h *holder) keep(b *vector.Batch) bool {
	kept := h.admit(b, b.Size(0, b.Len))
	if kept == nil {
		return false
	}
	for i, v := range b.Columns {
		c := vector.New(v.Type)
		if keepsDict(v) {
			c.Len, c.Dict, c.Valid, c.Data = v.Len, v.Dict, append(c.Valid, v.Valid...), append(c.Data, v.Data...)
		} else {
			c.Append(v)
		}
		kept.Columns[i] = c
	}
	return true
}

func keepsDict(v *vector.Vector) bool {
	return v.Dict != nil && v.Dict.Size(0, v.Dict.Len) <= keptDictBytes
}

// admit returns a batch for the caller to copy b into, or nil.
func (h *holder) admit(b *vector.Batch, size int64) *vector.Batch {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.dicts == nil {
		h.dicts = map[*vector.Vector]bool{}
	}
	size += h.size + h.rowCost*int64(b.Len) + vectorBytes*int64(1+len(b.Columns))
	for _, v := range b.Columns {
		if !h.full && keepsDict(v) && !h.dicts[v.Dict] {
			h.dicts[v.Dict] = true
			size += v.Dict.Size(0, v.Dict.Len)
		}
	}
	if h.full = h.full || (h.rows+b.Len > maxHeldRows || !h.allowance.covers(size)) && h.rows > 0; h.full {
		return nil
	}
	kept := &vector.Batch{Len: b.Len, Columns: make([]*vector.Vector, len(b.Columns))}
	h.batches, h.rows, h.size = append(h.batches, kept), h.rows+b.Len, size
	return kept
}

// drain pushes the batches to sink and forgets them.
func (h *holder) drain(ctx context.Context, sink vector.Sink) error {
	batches := h.batches
	h.batches, h.dicts = nil, nil
	return parallel.For(ctx, 1, len(batches), func(_, i int) error { return sink(batches[i]) })
}

// source pushes rows to a consumer.
type source func(out consumer) error

// replay is the source of the batches of a run.
func replay(ctx context.Context, run *spill.Run) source {
	return func(out consumer) error {
		return out.spread(ctx, run.Len(), run.Rows(), func() func(int) (*vector.Batch, error) {
			var reader spill.Reader
			return func(i int) (*vector.Batch, error) { return reader.Read(run, i) }
		})
	}
}
