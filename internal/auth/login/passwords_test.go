package login

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// guessing has a hash that takes 30 ms, and under which a password is its own hash.
type guessing struct {
	*passwords
	t                     *testing.T
	hashes, active, crowd atomic.Int32
}

func guess(t *testing.T, test func(g *guessing)) {
	synctest.Test(t, func(t *testing.T) {
		g := &guessing{passwords: newPasswords(), t: t}
		g.matches = func(hash, password string) bool {
			g.hashes.Add(1)
			if g.active.Add(1) > maxHashing {
				g.crowd.Add(1)
			}
			defer g.active.Add(-1)
			time.Sleep(30 * time.Millisecond)
			return hash == password
		}
		test(g)
	})
}

// try logs in from the nth address. The users are ada and bob, whose password is "right".
func (g *guessing) try(name, password string, n int) error {
	a, hash := attempt{name, name == "ada" || name == "bob", netip.AddrFrom4([4]byte{10, 0, byte(n >> 8), byte(n)})}, ""
	if a.known {
		hash = "right"
	}
	return g.check(g.t.Context(), a, hash, password)
}

func (g *guessing) expect(name, password string, n int, want error) {
	g.t.Helper()
	if err := g.try(name, password, n); !errors.Is(err, want) {
		g.t.Fatalf("%s from %d: got %v, want %v", name, n, err, want)
	}
}

func TestARightPasswordIsHashedOnce(t *testing.T) {
	guess(t, func(g *guessing) {
		var pool sync.WaitGroup
		for range 200 {
			pool.Go(func() { g.expect("ada", "right", 0, nil) })
		}
		pool.Wait()
		g.expect("ada", "right", 1, nil)
		if n := g.hashes.Load(); n != 1 {
			g.t.Errorf("%d hashes", n)
		}
	})
}

func TestUsersAndUnknownNamesAreThrottledAlike(t *testing.T) {
	guess(t, func(g *guessing) {
		answers := map[string]string{}
		for _, name := range []string{"ada", "nobody"} {
			for range 12 {
				start := time.Now()
				answers[name] += fmt.Sprintln(g.try(name, "wrong", 0), time.Since(start))
			}
		}
		if answers["ada"] != answers["nobody"] || g.hashes.Load() != 20 {
			g.t.Errorf("%d hashes gave %v", g.hashes.Load(), answers)
		}
	})
}

func TestAGuesserStopsOneNameAtOneAddress(t *testing.T) {
	guess(t, func(g *guessing) {
		for range 10 {
			g.expect("ada", "right", 0, nil) // does not clear the count
			g.expect("ada", "wrong", 0, errWrongPassword)
		}
		g.expect("ada", "right", 0, ErrThrottled) // or guesses could go on at no cost
		g.expect("bob", "right", 0, nil)
		g.expect("ada", "right", 1, nil)
		time.Sleep(10 * time.Second)
		g.expect("ada", "right", 0, nil)
	})
}

func TestManyAddressesSpareAFamiliarOne(t *testing.T) {
	guess(t, func(g *guessing) {
		g.expect("ada", "right", 0, nil)
		for n := range 50 {
			g.expect("ada", "wrong", n+1, errWrongPassword)
		}
		g.expect("ada", "right", 99, ErrThrottled)
		g.expect("ada", "right", 0, nil)
	})
}

func TestGuessesCountBeforeTheyAreHashed(t *testing.T) {
	guess(t, func(g *guessing) {
		g.expect("ada", "right", 0, nil)
		var guesses sync.WaitGroup
		for n := range 100 {
			guesses.Go(func() { _ = g.try("ada", fmt.Sprint(n), 1) })
		}
		synctest.Wait()
		g.expect("ada", "right", 1, ErrThrottled)
		if guesses.Wait(); g.hashes.Load() != 11 {
			g.t.Errorf("%d hashes", g.hashes.Load())
		}
	})
}

func TestAFloodOfNamesIsBounded(t *testing.T) {
	guess(t, func(g *guessing) {
		for range 10 {
			g.expect("ada", "wrong", 1, errWrongPassword)
		}
		g.expect("bob", "right", 0, nil)
		var flood sync.WaitGroup
		for n := range maxUnknownNames + 100 {
			flood.Go(func() { _ = g.try(fmt.Sprint("name", n), "wrong", 0) })
		}
		synctest.Wait()
		g.expect("another", "wrong", 0, errBusy)
		g.expect("ada", "right", 1, ErrThrottled)
		g.expect("bob", "right", 0, nil)
		g.expect("ada", "right", 2, nil)
		flood.Wait()
		if g.hashes.Load() != 12+maxWaitingPerOrigin || g.crowd.Load() > 0 ||
			g.throttle.unknown.Len() > maxUnknownNames || len(g.byOrigin) > 0 {
			g.t.Errorf("%d hashes, %d in a crowd; holds %d names", g.hashes.Load(), g.crowd.Load(), g.throttle.unknown.Len())
		}
	})
}
