package activity

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// Statements are looked at in turns, so that sending a message takes no lock.
	sweepInterval = 50 * time.Millisecond
	// A statement is stalled when its client has moved less than progressBytes for stalledSweeps.
	stalledSweeps = int(2 * time.Second / sweepInterval)
	progressBytes = 256 << 10
)

// patience is what the sweeps have seen of a statement's client.
type patience struct {
	wasWaiting bool
	idleSweeps int
	moved      int64 // when idleSweeps was last 0
}

func (r *Registry) sweep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	stalled := map[string][]*Statement{}
	for s := range r.open {
		if r.look(s); s.idleSweeps >= stalledSweeps && !s.stopped {
			stalled[s.User.Name] = append(stalled[s.User.Name], s)
		}
	}
	r.dispatch()
	r.limitStalledCount(stalled)
	r.limitStalledMemory(stalled)
	if r.watching = len(r.open) > 0; r.watching {
		time.AfterFunc(sweepInterval, r.sweep)
	} else {
		clear(r.users)
	}
}

// look takes the slot of a statement that is found waiting twice in a row, and gives it back when it is not.
func (r *Registry) look(s *Statement) {
	isWaiting, moved := s.client.waits.Load() > 0, s.client.moved.Load()
	switch {
	case isWaiting && s.wasWaiting && (s.state == running || s.state == urgent):
		r.move(s, waiting)
	case !isWaiting && s.state == waiting:
		r.move(s, running)
	}
	s.wasWaiting = isWaiting
	if s.idleSweeps++; !isWaiting || moved-s.moved >= progressBytes {
		s.idleSweeps, s.moved = 0, moved
	}
}

// limitStalledCount ends a user's longest stalled statements, whose fixed buffers no budget counts.
func (r *Registry) limitStalledCount(stalled map[string][]*Statement) {
	limit := r.config.MaxStalledPerUser
	for user, list := range stalled {
		if limit == 0 || len(list) <= limit {
			continue
		}
		slices.SortFunc(list, func(a, b *Statement) int { return cmp.Or(a.idleSweeps-b.idleSweeps, cmp.Compare(b.ID, a.ID)) })
		for _, s := range list[limit:] {
			s.stop(Overload("more than %d of the user's statements (--max-stalled-per-user) waited for their clients, "+
				"and this one longest; read or close results", limit))
		}
		stalled[user] = list[:limit]
	}
}

// limitStalledMemory ends the largest statement of the user who holds most, if stalled
// statements hold more than half of the budget and there are others to want it.
func (r *Registry) limitStalledMemory(stalled map[string][]*Statement) {
	held := func(list ...*Statement) (bytes int64) {
		for _, s := range list {
			bytes += s.memory.Charged()
		}
		return bytes
	}
	byUser := slices.Collect(maps.Values(stalled))
	if len(r.open) < 2 || 2*held(slices.Concat(byUser...)...) <= r.budget.Limit() {
		return
	}
	most := slices.MaxFunc(byUser, func(a, b []*Statement) int { return cmp.Compare(held(a...), held(b...)) })
	largest := slices.MaxFunc(most, func(a, b *Statement) int { return cmp.Compare(held(a), held(b)) })
	largest.stop(Overload("statements that wait for their clients held more than half of the memory (--memory-limit), " +
		"and this one most; read results and send uploads without pausing"))
}
