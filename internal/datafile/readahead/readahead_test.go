package readahead_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/readahead"
	"github.com/flightd/flightd/internal/memory"
)

const kib, mib = 1 << 10, 1 << 20

// store counts requests, and holds them until its gate, if it has one, is closed.
type store struct {
	data     []byte
	requests atomic.Int64
	gate     chan struct{}
	err      error
}

func newStore(size int) *store {
	s := &store{data: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(s.data)
	return s
}

func (s *store) ReadAt(dst []byte, offset int64) (int, error) {
	if s.requests.Add(1); s.gate != nil {
		<-s.gate
	}
	if s.err != nil {
		return 0, s.err
	}
	return bytes.NewReader(s.data).ReadAt(dst, offset)
}

func (s *store) open(budget *memory.Budget) *readahead.File {
	return readahead.NewPool(budget).Open(s, int64(len(s.data)))
}

func (s *store) check(t *testing.T, f *readahead.File, from, to int64) {
	t.Helper()
	got := make([]byte, to-from)
	if n, err := f.ReadAt(got, from); err != nil || n != len(got) || !bytes.Equal(got, s.data[from:to]) {
		t.Errorf("bytes %d to %d: read %d with error %v, or they differ", from, to, n, err)
	}
}

func TestRequestsAreFew(t *testing.T) {
	near := []datafile.Span{{From: 2 * mib, To: 2*mib + 9}, {From: mib + 200*kib, To: 2*mib - kib}, {From: mib, To: mib + 100*kib}}
	for name, c := range map[string]struct {
		size         int
		wanted, read []datafile.Span
		requests     int64
	}{
		"near ranges":  {4 * mib, near, near, 1},
		"far ranges":   {4 * mib, []datafile.Span{{To: 9}, {From: mib, To: mib + 9}}, []datafile.Span{{To: 9}, {From: mib, To: mib + 9}}, 2},
		"a long range": {9 * mib, []datafile.Span{{To: 9 * mib}}, []datafile.Span{{To: 9 * mib}}, 3},
		"a small file": {mib, nil, []datafile.Span{{From: mib - 8, To: mib}, {To: 4}, {From: 500 * kib, To: 600 * kib}}, 1},
		"a footer":     {4 * mib, nil, []datafile.Span{{From: 4*mib - 8, To: 4 * mib}, {From: 4*mib - 90*kib, To: 4*mib - 8}}, 1},
	} {
		s := newStore(c.size)
		f := s.open(memory.NewBudget(4 << 30))
		f.Want(c.wanted)
		for _, span := range c.read {
			s.check(t, f, span.From, span.To)
		}
		if f.Close(); s.requests.Load() != c.requests {
			t.Errorf("%s: %d requests, want %d", name, s.requests.Load(), c.requests)
		}
	}
}

func TestManyRequestsAreUnderWayWithinTheBudget(t *testing.T) {
	for limit, want := range map[int64]int64{4 << 30: 32, 8 * mib: 8} {
		synctest.Test(t, func(t *testing.T) {
			s, budget := newStore(16*mib), memory.NewBudget(limit)
			s.gate = make(chan struct{})
			f := s.open(budget)
			for at := int64(0); at < 16*mib; at += 256 * kib {
				f.Want([]datafile.Span{{From: at, To: at + 64*kib}})
			}
			if synctest.Wait(); s.requests.Load() != want || budget.Used() != want*64*kib {
				t.Errorf("%d requests hold %d bytes of %d, want %d", s.requests.Load(), budget.Used(), limit, want)
			}
			if f.Close(); budget.Used() != 0 {
				t.Errorf("%d bytes stay reserved", budget.Used())
			}
			close(s.gate)
		})
	}
}

func TestReadsAreRightWhateverIsWanted(t *testing.T) {
	s := newStore(8 * mib)
	for _, limit := range []int64{0, mib, 16 * mib, 4 << 30} {
		budget := memory.NewBudget(limit)
		f := s.open(budget)
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			readers.Go(func() {
				r := rand.New(rand.NewPCG(seed, 0))
				for range 200 {
					from := r.Int64N(10*mib) - mib
					f.Want([]datafile.Span{{From: from, To: from + r.Int64N(1<<r.IntN(22)) - 9}})
					from = r.Int64N(8 * mib)
					if s.check(t, f, from, min(from+r.Int64N(1<<r.IntN(20)), 8*mib)); budget.Used() > limit/8 {
						t.Errorf("%d bytes of %d are reserved", budget.Used(), limit)
					}
				}
			})
		}
		readers.Wait()
		if f.Close(); budget.Used() != 0 {
			t.Errorf("%d bytes stay reserved", budget.Used())
		}
	}
}

func TestFailureReachesTheReader(t *testing.T) {
	s := newStore(2 * mib)
	s.err = errors.New("the store is gone")
	f := s.open(memory.NewBudget(1 << 30))
	defer f.Close()
	f.Want([]datafile.Span{{To: mib}})
	if _, err := f.ReadAt(make([]byte, 9), 5); !errors.Is(err, s.err) {
		t.Errorf("got %v", err)
	}
}
