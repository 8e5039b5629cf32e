package login

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"net/netip"
	"runtime"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/flightd/flightd/internal/auth/users"
	"github.com/flightd/flightd/internal/fault"
)

const (
	maxHashing = 4
	// Bounds on the logins that wait for a hash, but for those from a familiar origin.
	maxWaiting          = 256
	maxWaitingPerOrigin = 64
)

var errBusy = fault.New(fault.Limit, "too many logins are waiting; try again shortly")

// passwords checks passwords, a few at a time.
type passwords struct {
	matches  func(hash, password string) bool
	throttle *throttle
	key      []byte
	right    *lru.Cache[string, struct{}] // by digest
	running  singleflight.Group           // a pool's connections share one hash
	slots    chan struct{}

	mu       sync.Mutex
	waiting  int
	byOrigin map[netip.Addr]int
}

func newPasswords() *passwords {
	right, _ := lru.New[string, struct{}](maxKnownNames) // only a size of 0 fails
	return &passwords{
		matches:  users.CheckPassword,
		throttle: newThrottle(),
		key:      []byte(rand.Text()),
		right:    right,
		// Half of the cores stay with those who have logged in.
		slots:    make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), maxHashing)),
		byOrigin: map[netip.Addr]int{},
	}
}

// check returns nil if the password has the hash, which is empty for an unknown user.
func (p *passwords) check(ctx context.Context, a attempt, hash, password string) error {
	if err := p.throttle.allow(a); err != nil {
		return err
	}
	mac := hmac.New(sha256.New, p.key)
	mac.Write([]byte(hash + ":" + a.name + ":" + password)) // only the last may have a colon
	digest := string(mac.Sum(nil))
	if _, ok := p.right.Get(digest); !ok {
		done := p.running.DoChan(digest+a.origin.String(), func() (_ any, err error) {
			defer fault.Recover(&err)
			return nil, p.hash(a, hash, password, digest)
		})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case result := <-done:
			if result.Err != nil {
				return result.Err
			}
		}
	}
	p.throttle.welcome(a)
	return nil
}

func (p *passwords) hash(a attempt, hash, password, digest string) error {
	familiar, err := p.throttle.charge(a)
	if err != nil {
		return err
	}
	if !familiar { // the throttle alone bounds the others
		if !p.queue(a.origin) {
			return errBusy
		}
		defer p.leaveQueue(a.origin)
	}
	p.slots <- struct{}{}
	defer func() { <-p.slots }()
	if !p.matches(hash, password) {
		return errWrongPassword
	}
	p.right.Add(digest, struct{}{})
	p.throttle.refund(a, familiar)
	return nil
}

func (p *passwords) queue(origin netip.Addr) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == maxWaiting || p.byOrigin[origin] == maxWaitingPerOrigin {
		return false
	}
	p.waiting++
	p.byOrigin[origin]++
	return true
}

func (p *passwords) leaveQueue(origin netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting--
	if p.byOrigin[origin]--; p.byOrigin[origin] == 0 {
		delete(p.byOrigin, origin)
	}
}
