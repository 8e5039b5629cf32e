package activity

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
)

var ann, bob, root = &auth.Principal{Name: "ann"}, &auth.Principal{Name: "bob"}, &auth.Principal{Name: "root", Admin: true}

// job is a statement that runs until it is finished or stopped.
type job struct {
	client Client
	finish chan struct{}

	mu      sync.Mutex // a timer can wake the statement, which orders nothing
	running *Statement
	ended   bool
	err     error
}

func start(t *testing.T, r *Registry, request Request, reserve int64) *job {
	j := &job{finish: make(chan struct{})}
	request.Text, request.Redact = "SELECT 'secret'", func() string { return "SELECT ?" }
	go func() {
		err := r.Run(WithClient(t.Context(), &j.client), request, func(ctx context.Context, s *Statement) error {
			j.mu.Lock()
			j.running = s
			j.mu.Unlock()
			held := r.budget.For(ctx).Reserve("a test")
			defer held.Release()
			if err := held.Resize(reserve); err != nil {
				return err
			}
			select {
			case <-j.finish:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		j.mu.Lock()
		defer j.mu.Unlock()
		j.ended, j.err = true, err
	}()
	synctest.Wait()
	return j
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (j *job) expect(t *testing.T, state string) {
	t.Helper()
	synctest.Wait()
	j.mu.Lock()
	defer j.mu.Unlock()
	got := "queued"
	switch {
	case j.ended && j.err != nil:
		got = statusOf(j.err) + ": " + j.err.Error()
	case j.ended:
		got = "ok"
	case j.running != nil:
		got = "running"
	}
	if status, text, _ := strings.Cut(state, ": "); !strings.HasPrefix(got, status) || !strings.Contains(got, text) {
		t.Errorf("got %q, want %q", got, state)
	}
}

// withRegistry runs a test on a fake clock, with 100 bytes of memory.
func withRegistry(t *testing.T, config Config, test func(*testing.T, *Registry)) {
	synctest.Test(t, func(t *testing.T) { test(t, New(config, memory.NewBudget(100))) })
}

func TestQueueIsBoundedAndFair(t *testing.T) {
	withRegistry(t, Config{MaxRunning: 3, MaxRunningPerUser: 2, MaxQueued: 2, QueueTime: time.Second}, func(t *testing.T, r *Registry) {
		first := start(t, r, Request{User: ann}, 0)
		start(t, r, Request{User: ann}, 0).expect(t, "running")
		annsThird := start(t, r, Request{User: ann}, 0)
		annsThird.expect(t, "queued")
		start(t, r, Request{User: ann}, 0).expect(t, "resource_exhausted: --max-running-per-user")
		start(t, r, Request{User: root}, 0).expect(t, "running")
		bobs := start(t, r, Request{User: bob}, 0)
		start(t, r, Request{User: root}, 0).expect(t, "resource_exhausted: --max-queued")
		if got := r.Counts(); got != (Counts{Running: 3, Queued: 2}) {
			t.Errorf("counts: %+v", got)
		}
		close(first.finish)
		bobs.expect(t, "running")
		annsThird.expect(t, "queued")
		pass(time.Second)
		annsThird.expect(t, "resource_exhausted: --queue-time")
	})
}

func TestUrgentStatementsHaveAFewSlotsOfTheirOwn(t *testing.T) {
	withRegistry(t, Config{MaxRunning: 1}, func(t *testing.T, r *Registry) {
		start(t, r, Request{User: ann}, 0)
		for range urgentPerUser {
			start(t, r, Request{User: ann, Urgent: true}, 0).expect(t, "running")
		}
		start(t, r, Request{User: ann, Urgent: true}, 0).expect(t, "resource_exhausted")
		start(t, r, Request{User: root, Urgent: true}, 0).expect(t, "running")
	})
}

func TestUsersSeeAndCancelOnlyTheirOwn(t *testing.T) {
	withRegistry(t, Config{MaxRunning: 1, MaxQueued: 9}, func(t *testing.T, r *Registry) {
		anns, bobs := start(t, r, Request{User: ann}, 7), start(t, r, Request{User: bob}, 0)
		own, all := r.List(ann), r.List(root)
		if len(own) != 1 || own[0].Text != "SELECT 'secret'" || own[0].Memory != 7 || len(r.List(nil)) != 0 {
			t.Errorf("ann sees %+v", own)
		}
		if len(all) != 2 || all[0].Text != "SELECT ?" || all[1].State != "queued" {
			t.Fatalf("root sees %+v", all)
		}
		if err := r.Cancel(bob, own[0].ID); fault.KindOf(err) != fault.NotFound {
			t.Errorf("bob cancels ann's: %v", err)
		}
		if err := r.Cancel(root, all[1].ID); err != nil {
			t.Error(err)
		}
		bobs.expect(t, "cancelled: on request")
		anns.expect(t, "running")
	})
}

func TestTheLowerTimeoutCounts(t *testing.T) {
	withRegistry(t, Config{Timeout: time.Minute}, func(t *testing.T, r *Registry) {
		short, long := start(t, r, Request{User: ann, Timeout: time.Second}, 0), start(t, r, Request{User: ann, Timeout: time.Hour}, 0)
		pass(time.Second)
		short.expect(t, "deadline_exceeded: 1s")
		long.expect(t, "running")
		pass(time.Minute)
		long.expect(t, "deadline_exceeded: 1m0s")
		err := r.Run(t.Context(), Request{User: ann}, func(ctx context.Context, _ *Statement) error {
			<-ctx.Done()
			return nil
		})
		if err != nil {
			t.Errorf("work that succeeded too late: %v", err)
		}
		if err := r.Run(t.Context(), Request{}, nil); errors.Is(err, nil) {
			t.Error("a statement without a user ran")
		}
	})
}

func TestStalledStatementsKeepOnlyTheirShare(t *testing.T) {
	withRegistry(t, Config{MaxRunning: 1, MaxQueued: 9, MaxStalledPerUser: 2}, func(t *testing.T, r *Registry) {
		stall := func(user *auth.Principal, reserve int64) *job {
			j := start(t, r, Request{User: user}, reserve)
			j.expect(t, "running") // although those before it have not ended
			j.client.BeginWait()
			pass(3 * time.Second)
			return j
		}
		oldest, large, bobs := stall(ann, 0), stall(ann, 20), stall(bob, 25)
		oldest.expect(t, "running")
		small := stall(ann, 10)
		oldest.expect(t, "resource_exhausted: --max-stalled-per-user")
		large.expect(t, "resource_exhausted: half of the memory")
		small.expect(t, "running")
		bobs.expect(t, "running")

		// One that is slow but moves is not stalled.
		slow := start(t, r, Request{User: root}, 60)
		slow.client.BeginWait()
		for range 10 {
			pass(time.Second)
			slow.client.EndWait(progressBytes)
			slow.client.BeginWait()
		}
		slow.expect(t, "running")
	})
}
