package blob

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// Reads from the page cache are fastest one after the other, on the core that uses the bytes.
// So reads overlap only once they have proved slow.
const (
	slowRead = 2 * time.Millisecond
	// maxReaders is the most reads of one Load that are under way at once.
	maxReaders = 16
	// MaxDepth is the most loads that a Prefetcher should have under way.
	MaxDepth = 8
)

// Prefetcher runs loads ahead of their use while they are slow, and uses them in order. Each
// load fills a slot, of which it makes at most Depth. It belongs to one goroutine.
type Prefetcher[Slot any] struct {
	Depth   int
	NewSlot func() Slot

	idle    []Slot
	waiting []*prefetch[Slot]
	slow    bool
}

type prefetch[Slot any] struct {
	slot Slot
	use  func(Slot) error
	done sync.WaitGroup
	slow bool
	err  error
}

func (t *prefetch[Slot]) run(load func(Slot) error) {
	defer fault.Recover(&t.err)
	start := time.Now()
	t.err = load(t.slot)
	t.slow = time.Since(start) > slowRead
}

// Add has load called, perhaps on another goroutine, and then use, by this or a later call.
// After an error nothing is under way.
func (p *Prefetcher[Slot]) Add(load, use func(Slot) error) error {
	t := &prefetch[Slot]{use: use}
	if last := len(p.idle) - 1; last >= 0 {
		t.slot, p.idle = p.idle[last], p.idle[:last]
	} else {
		t.slot = p.NewSlot()
	}
	if p.waiting = append(p.waiting, t); p.slow {
		t.done.Go(func() { t.run(load) })
		return p.useAllBut(p.Depth - 1)
	}
	t.run(load)
	return p.Finish()
}

// Finish uses all that was added.
func (p *Prefetcher[Slot]) Finish() error { return p.useAllBut(0) }

func (p *Prefetcher[Slot]) useAllBut(n int) (err error) {
	for len(p.waiting) > n || err != nil && len(p.waiting) > 0 {
		t := p.waiting[0]
		t.done.Wait()
		if err = cmp.Or(err, t.err); err == nil {
			err = t.use(t.slot)
		}
		p.waiting, p.idle, p.slow = p.waiting[1:], append(p.idle, t.slot), t.slow
	}
	return err
}

// readAll calls read for each number below n, and gets help if that takes long.
func readAll(n int, read func(i int) error) error {
	if n == 1 {
		return read(0)
	}
	var next atomic.Int64
	errs := make([]error, min(n, maxReaders))
	work := func(err *error) {
		defer next.Store(int64(n)) // a failure stops the others
		defer fault.Recover(err)
		for i := next.Add(1); i <= int64(n) && *err == nil; i = next.Add(1) {
			*err = read(int(i - 1))
		}
	}
	var helpers sync.WaitGroup
	helpers.Add(1)
	timer := time.AfterFunc(slowRead, func() {
		defer helpers.Done()
		for i := 1; i < len(errs); i++ {
			helpers.Go(func() { work(&errs[i]) })
		}
	})
	if work(&errs[0]); !timer.Stop() {
		helpers.Wait()
	}
	return cmp.Or(errs...)
}
