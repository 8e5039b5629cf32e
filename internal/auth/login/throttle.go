package login

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// ErrThrottled refuses a password without looking at it.
var ErrThrottled = refusef("too many failed logins for this user name")

// allowance lets burst guesses through at once, and then one in each interval.
type allowance struct {
	burst    int
	interval time.Duration
}

var (
	// perOrigin is for one name from one origin.
	perOrigin = allowance{10, 10 * time.Second}
	// perName is for one name from all the origins that it has not logged in from.
	perName = allowance{50, 2 * time.Second}
)

const (
	maxKnownNames      = 100_000
	maxUnknownNames    = 4096
	maxFamiliarOrigins = 64
)

// wait returns how long it is until the next guess, given when the past ones will be forgotten.
func (a allowance) wait(forgotten, now time.Time) time.Duration {
	if !forgotten.After(now) {
		return 0
	}
	return max(0, forgotten.Sub(now)-time.Duration(a.burst-1)*a.interval)
}

func (a allowance) spend(forgotten, now time.Time) time.Time {
	if forgotten.Before(now) {
		forgotten = now
	}
	return forgotten.Add(a.interval)
}

// attempt is a try at a name's password.
type attempt struct {
	name   string
	known  bool // the name is a user's
	origin netip.Addr
}

// throttle limits guesses for each name, never for an origin as a whole, which may be a proxy.
// Unknown names are treated like users, but kept apart, so that a flood of them erases no user's count.
type throttle struct {
	mu             sync.Mutex
	known, unknown *simplelru.LRU[string, *guesses]
}

// guesses holds the times at which the guesses at one name will be forgotten.
type guesses struct {
	all      time.Time
	byOrigin map[netip.Addr]time.Time // perName bounds its size
	familiar []netip.Addr             // where the right password came from, the latest last
}

func newThrottle() *throttle {
	t := &throttle{}
	t.known, _ = simplelru.NewLRU[string, *guesses](maxKnownNames, nil) // only a size of 0 fails
	t.unknown, _ = simplelru.NewLRU[string, *guesses](maxUnknownNames, nil)
	return t
}

func (t *throttle) guessesAt(a attempt) *guesses {
	names := t.unknown
	if a.known {
		names = t.known
	}
	g, ok := names.Get(a.name)
	if !ok {
		g = &guesses{byOrigin: map[netip.Addr]time.Time{}}
		names.Add(strings.Clone(a.name), g) // the name shares its bytes with the password
	}
	return g
}

func (g *guesses) refusal(origin netip.Addr, now time.Time) error {
	wait := perOrigin.wait(g.byOrigin[origin], now)
	if !slices.Contains(g.familiar, origin) {
		wait = max(wait, perName.wait(g.all, now))
	}
	if wait > 0 {
		return fmt.Errorf("%w; try again in %s", ErrThrottled, wait.Truncate(time.Second)+time.Second)
	}
	return nil
}

// allow refuses an attempt that is over the limit.
func (t *throttle) allow(a attempt) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.guessesAt(a).refusal(a.origin, time.Now())
}

// charge is like allow, and counts the attempt as wrong until refund is called.
func (t *throttle) charge(a attempt) (familiar bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	g, now := t.guessesAt(a), time.Now()
	if err := g.refusal(a.origin, now); err != nil {
		return false, err
	}
	for origin, forgotten := range g.byOrigin {
		if forgotten.Before(now) {
			delete(g.byOrigin, origin)
		}
	}
	g.byOrigin[a.origin] = perOrigin.spend(g.byOrigin[a.origin], now)
	if familiar = slices.Contains(g.familiar, a.origin); !familiar {
		g.all = perName.spend(g.all, now)
	}
	return familiar, nil
}

// refund takes back one charge. The others stay, or a busy user would clear a guesser's count.
func (t *throttle) refund(a attempt, wasFamiliar bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.guessesAt(a)
	g.byOrigin[a.origin] = g.byOrigin[a.origin].Add(-perOrigin.interval)
	if !wasFamiliar {
		g.all = g.all.Add(-perName.interval)
	}
}

// welcome notes that the right password came from the attempt's origin.
func (t *throttle) welcome(a attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.guessesAt(a)
	g.familiar = append(slices.DeleteFunc(g.familiar, func(o netip.Addr) bool { return o == a.origin }), a.origin)
	g.familiar = g.familiar[max(0, len(g.familiar)-maxFamiliarOrigins):]
}
