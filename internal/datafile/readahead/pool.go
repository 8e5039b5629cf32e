package readahead

import (
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
)

const (
	mostRequests = 32 // under way for bytes that nobody waits for yet
	mostBytes    = 256 << 20
	leastSpan    = 64 << 10
	mostSpan     = 4 << 20
)

// Pool is the memory and the requests that some files share. It holds nothing once they are closed.
type Pool struct {
	limit, spanSize int64

	mu           sync.Mutex
	memory       *memory.Reservation
	queue        []*span // wanted, but perhaps begun or dropped since
	held         []*span
	size, unread int64 // of held, and of those that have served no read
	requests     int
	clock        int64
}

// NewPool returns a pool that takes at most an eighth of what is free in a budget.
func NewPool(budget *memory.Budget) *Pool {
	limit := min(mostBytes, (budget.Limit()-budget.Used())/8)
	return &Pool{limit: limit, spanSize: min(max(limit/64, leastSpan), mostSpan), memory: budget.Reserve("reading ahead")}
}

// span is a stretch of a file that takes one request. Its fields are under the pool's lock,
// but data and err are settled once done is closed.
type span struct {
	file      *File
	from, to  int64
	done      chan struct{} // nil until it is begun
	data      []byte
	err       error
	served    int64 // bytes, since it was last wanted
	usedAt    int64
	users     int // its request, and reads
	isDropped bool
}

// class is the logarithm of the size of its buffer.
func (s *span) class() int { return bits.Len64(uint64(s.to - s.from - 1)) }

func (s *span) size() int64 { return 1 << s.class() }

// isSpent allows for the gaps that were fetched only to spare requests.
func (s *span) isSpent() bool { return s.served >= (s.to-s.from)*3/4 }

func anySpan(*span) bool { return true }

var buffers [64]sync.Pool

// advance begins as many wanted spans as there is room for.
func (p *Pool) advance() {
	for ; len(p.queue) > 0; p.queue = p.queue[1:] {
		s := p.queue[0]
		if s.done != nil || s.isDropped {
			continue
		}
		if p.requests >= mostRequests || p.unread+s.size() > p.limit/2 || !p.begin(s, (*span).isSpent) {
			return
		}
	}
}

// begin starts a span's request, if dropping spans that may go makes room for it.
func (p *Pool) begin(s *span, mayGo func(*span) bool) bool {
	for p.size+s.size() > p.limit || p.memory.Resize(p.size+s.size()) != nil {
		var victim *span
		for _, other := range p.held {
			if other.users == 0 && mayGo(other) && (victim == nil || other.goesBefore(victim)) {
				victim = other
			}
		}
		if victim == nil {
			return false
		}
		p.drop(victim)
	}
	p.clock++
	p.held, p.size, p.unread = append(p.held, s), p.size+s.size(), p.unread+s.size()
	s.done, s.usedAt = make(chan struct{}), p.clock
	s.users++
	p.requests++
	go p.fetch(s)
	return true
}

// goesBefore orders spans by how little they would be missed.
func (s *span) goesBefore(other *span) bool {
	if s.isSpent() != other.isSpent() {
		return s.isSpent()
	}
	return s.usedAt < other.usedAt
}

func (p *Pool) fetch(s *span) {
	if spare, ok := buffers[s.class()].Get().(*[]byte); ok {
		s.data = (*spare)[:s.to-s.from]
	} else {
		s.data = make([]byte, s.to-s.from, s.size())
	}
	s.err = fill(s.file.source, s.data, s.from)
	p.mu.Lock()
	defer p.mu.Unlock()
	close(s.done)
	p.requests--
	p.leave(s)
}

func fill(source io.ReaderAt, dst []byte, offset int64) (err error) {
	defer fault.Recover(&err)
	if n, err := source.ReadAt(dst, offset); n < len(dst) {
		return err
	}
	return nil
}

// leave ends one use of a span.
func (p *Pool) leave(s *span) {
	s.users--
	s.recycle()
	p.advance()
}

func (s *span) recycle() {
	if s.isDropped && s.users == 0 && s.data != nil {
		buffers[s.class()].Put(new(s.data))
		s.data = nil
	}
}

// setServed keeps the count of unread bytes in step.
func (p *Pool) setServed(s *span, served int64) {
	if s.served == 0 {
		p.unread -= s.size()
	}
	if s.served = served; served == 0 {
		p.unread += s.size()
	}
}

func (p *Pool) drop(s *span) {
	isIt := func(other *span) bool { return other == s }
	s.file.spans, s.isDropped = slices.DeleteFunc(s.file.spans, isIt), true
	if s.done == nil {
		return
	}
	p.setServed(s, 1)
	p.held, p.size = slices.DeleteFunc(p.held, isIt), p.size-s.size()
	_ = p.memory.Resize(p.size) // shrinking cannot fail
	s.recycle()
}
