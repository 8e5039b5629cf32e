package activity

import (
	"context"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/auth"
)

// urgentPerUser is how many Urgent statements a user may run outside the limits.
const urgentPerUser = 4

type state int

const (
	absent state = iota
	queued
	running
	urgent
	waiting // for its client
	following
	states
)

// usage counts a user's statements by state.
type usage struct{ in [states]int }

// move needs mu.
func (r *Registry) move(s *Statement, to state) {
	switch s.state {
	case running:
		r.running--
	case queued:
		at := slices.Index(r.queue, s)
		r.queue = slices.Delete(r.queue, at, at+1)
		close(s.admitted)
	case absent:
		r.open[s] = struct{}{}
	}
	switch to {
	case running:
		r.running++
	case queued:
		r.queue, s.admitted = append(r.queue, s), make(chan struct{})
	case absent:
		delete(r.open, s)
	}
	s.usage.in[s.state]--
	s.usage.in[to]++
	s.state = to
}

func (r *Registry) isFull() bool { return r.config.MaxRunning > 0 && r.running >= r.config.MaxRunning }

func (r *Registry) userIsFull(s *Statement) bool {
	return s.User != auth.Everyone && r.config.MaxRunningPerUser > 0 && s.usage.in[running] >= r.config.MaxRunningPerUser
}

// admit returns once s may run.
func (r *Registry) admit(ctx context.Context, s *Statement) error {
	if isQueued, err := r.enter(s); !isQueued {
		return err
	}
	var expired <-chan time.Time
	if r.config.QueueTime > 0 {
		expired = time.After(r.config.QueueTime)
	}
	select {
	case <-s.admitted:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-expired:
		r.mu.Lock()
		defer r.mu.Unlock()
		if s.state != queued {
			return nil
		}
		return r.busy(s, "none ended within --queue-time "+r.config.QueueTime.String())
	}
}

func (r *Registry) enter(s *Statement) (isQueued bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.usage = r.users[s.User.Name]; s.usage == nil {
		s.usage = &usage{}
		r.users[s.User.Name] = s.usage
	}
	if !r.watching {
		r.watching = true
		time.AfterFunc(sweepInterval, r.sweep)
	}
	switch {
	case s.Follows && s.client.Refusal == nil:
		return false, r.enterFollower(s)
	case s.Urgent && s.usage.in[urgent] < urgentPerUser:
		r.move(s, urgent)
	case s.client.Refusal != nil:
		return false, s.client.Refusal
	case !r.isFull() && !r.userIsFull(s):
		r.move(s, running)
	case len(r.queue) >= r.config.MaxQueued, s.User != auth.Everyone && 2*s.usage.in[queued] >= r.config.MaxQueued:
		return false, r.busy(s, "the queue (--max-queued) has no room")
	default:
		r.move(s, queued)
	}
	return s.state == queued, nil
}

func (r *Registry) busy(s *Statement, and string) error {
	if r.userIsFull(s) {
		return Overload("the user runs %d statements (--max-running-per-user), and %s; try again later",
			r.config.MaxRunningPerUser, and)
	}
	return Overload("the server runs %d statements (--max-running), and %s; try again later", r.config.MaxRunning, and)
}

func (r *Registry) leave(s *Statement) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.stopped = true // a timer that fires from here on must leave the call alone
	if s.state != absent {
		r.move(s, absent)
		r.dispatch()
	}
}

// dispatch gives each free slot to the user who runs least, and among equals to who came first. It needs mu.
func (r *Registry) dispatch() {
	for !r.isFull() {
		var next *Statement
		for _, s := range r.queue {
			if !r.userIsFull(s) && (next == nil || s.usage.in[running] < next.usage.in[running]) {
				next = s
			}
		}
		if next == nil {
			return
		}
		r.move(next, running)
	}
}
