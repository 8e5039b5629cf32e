package uploads

import (
	"context"
	"sync"

	"github.com/flightd/flightd/internal/fault"
)

const quotaRemedy = "insert them, or drop them with CALL sys.discard_uploads()"

// account counts what a user has staged: the whole uploads of all servers, and those that this one is receiving.
type account struct {
	*Store
	dir string

	lock     sync.Mutex
	arriving map[string]int64 // the bytes so far, by id
	// Both include those arriving. They may also include what has gone since the last count.
	bytes int64
	count int
}

func (s *Store) accountOf(user string) *account {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.accounts[user] == nil {
		s.accounts[user] = &account{Store: s, dir: dirOf(user), arriving: map[string]int64{}}
	}
	return s.accounts[user]
}

func (a *account) recount(ctx context.Context) error {
	found, err := a.list(ctx, a.dir)
	if err != nil {
		return err
	}
	a.bytes, a.count = 0, len(a.arriving)
	for _, size := range a.arriving {
		a.bytes += size
	}
	now := a.now()
	for id, u := range found {
		if _, isArriving := a.arriving[id]; !isArriving && u.expires.After(now) {
			a.bytes, a.count = a.bytes+u.size, a.count+1
		}
	}
	return nil
}

// begin admits an upload, which must be ended.
func (a *account) begin(ctx context.Context, id string) error {
	a.lock.Lock()
	defer a.lock.Unlock()
	if err := a.recount(ctx); err != nil {
		return err
	}
	if a.count >= a.MaxCount {
		return fault.New(fault.Limit, "a user may have %d uploads staged (--max-staged-uploads); %s", a.MaxCount, quotaRemedy)
	}
	a.arriving[id] = 0
	return nil
}

// grow lets an upload have size bytes in all.
func (a *account) grow(ctx context.Context, id string, size int64) error {
	if size > a.MaxSize {
		return fault.New(fault.Limit, "an upload may have %d bytes (--max-upload-size)", a.MaxSize)
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	more := max(0, size-a.arriving[id])
	if a.bytes+more > a.MaxBytes {
		if err := a.recount(ctx); err != nil {
			return err
		}
	}
	if a.bytes+more > a.MaxBytes {
		return fault.New(fault.Limit, "a user's staged uploads may have %d bytes (--max-staged-size); %s", a.MaxBytes, quotaRemedy)
	}
	a.bytes += more
	a.arriving[id] += more
	return nil
}

func (a *account) end(id string) {
	a.lock.Lock()
	defer a.lock.Unlock()
	delete(a.arriving, id)
}
