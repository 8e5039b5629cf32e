package paimon

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// Leases records the snapshots that a process is reading, so that it deletes none of their
// files. The zero value is ready to use.
type Leases struct {
	mu     sync.Mutex
	holds  map[*Hold]bool
	guards map[string]*guard // by table directory
}

// guard keeps finding a snapshot and leasing it one step, as deleters see it.
type guard struct {
	deleter chan struct{} // full while someone deletes the table's files or changes its history
	finding sync.RWMutex  // shared from looking for a snapshot until it is leased
	// The snapshots of branch below floor are being expired. Under finding.
	branch string
	floor  int64

	consumers sync.RWMutex   // shared while one consumer changes
	consumer  [64]sync.Mutex // by a hash of its name
}

// Lease is one snapshot in use.
type Lease struct {
	Table    *Table
	Snapshot *Snapshot
	byTag    bool
}

// Hold is the leases of one statement.
type Hold struct {
	all    *Leases
	writes time.Time // when it began, if it may write files
	// Under all.mu.
	users  int
	leases []Lease
}

type holdKey struct{}

// Hold returns a context under which LatestSnapshot and Version lease what they
// return, until Release.
func (l *Leases) Hold(ctx context.Context, writes bool) (context.Context, *Hold) {
	h := &Hold{all: l}
	if writes {
		h.writes = time.Now()
	}
	h.use()
	return context.WithValue(ctx, holdKey{}, h), h
}

// use returns the leases that had been given back and are taken again.
func (h *Hold) use() []Lease {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	if h.users++; h.users > 1 {
		return nil
	}
	if h.all.holds == nil {
		h.all.holds = map[*Hold]bool{}
	}
	h.all.holds[h] = true
	return slices.Clone(h.leases)
}

// Release ends what Leases.Hold or Renew began.
func (h *Hold) Release() {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	if h.users--; h.users == 0 {
		delete(h.all.holds, h)
	}
}

// Renew keeps the leases until one more Release. If they had been given back, it fails
// with fault.NotFound for a snapshot that has expired since.
func (h *Hold) Renew(ctx context.Context) error {
	for _, lease := range h.use() {
		t, g := lease.Table, h.all.guardOf(lease.Table)
		g.finding.RLock()
		found, err := t.FS.Exists(ctx, t.manifestPath(lease.Snapshot.BaseManifestList))
		if err == nil && (!found || g.bars(lease)) {
			err = fault.New(fault.NotFound, "snapshot %d is gone; run the query again", lease.Snapshot.ID)
		}
		g.finding.RUnlock()
		if err != nil {
			h.Release()
			return t.wrap(err)
		}
	}
	return nil
}

func (l *Leases) guardOf(t *Table) *guard {
	key := t.Key()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.guards == nil {
		l.guards = map[string]*guard{}
	}
	if l.guards[key] == nil {
		l.guards[key] = &guard{deleter: make(chan struct{}, 1)}
	}
	return l.guards[key]
}

func (g *guard) bars(lease Lease) bool {
	return !lease.byTag && lease.Table.Branch == g.branch && lease.Snapshot.ID < g.floor
}

// leased runs find, and leases its snapshot if ctx has a Hold.
func (t *Table) leased(ctx context.Context, find func() (Version, error)) (Version, error) {
	h, ok := ctx.Value(holdKey{}).(*Hold)
	if !ok {
		return find()
	}
	g := h.all.guardOf(t)
	g.finding.RLock()
	defer g.finding.RUnlock()
	v, err := find()
	if err != nil || v.Snapshot == nil {
		return v, err
	}
	lease := Lease{t, v.Snapshot, v.byTag}
	if g.bars(lease) {
		return v, fault.New(fault.NotFound, "table %s: snapshot %d has expired", t, v.Snapshot.ID)
	}
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	if last := len(h.leases) - 1; last < 0 || !h.leases[last].equals(lease) {
		h.leases = append(h.leases, lease)
	}
	return v, nil
}

func (l Lease) equals(other Lease) bool {
	return l.Table.branchDir() == other.Table.branchDir() && l.Snapshot.Is(other.Snapshot)
}

// AsDeleter runs work while nobody else in the process is the deleter of any branch of t.
func (l *Leases) AsDeleter(ctx context.Context, t *Table, work func() error) error {
	g := l.guardOf(t)
	select {
	case g.deleter <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() {
		g.finding.Lock()
		g.floor = 0
		g.finding.Unlock()
		<-g.deleter
	}()
	return work()
}

// WithConsumer runs work while nobody else in the process changes one of t's consumers.
func (l *Leases) WithConsumer(t *Table, name string, work func() error) error {
	g := l.guardOf(t)
	one := &g.consumer[hashText(name)%uint64(len(g.consumer))]
	one.Lock()
	defer one.Unlock()
	g.consumers.RLock()
	defer g.consumers.RUnlock()
	return work()
}

// WithAllConsumers is WithConsumer for all of them. It is for t's deleter.
func (l *Leases) WithAllConsumers(t *Table, work func() error) error {
	g := l.guardOf(t)
	g.consumers.Lock()
	defer g.consumers.Unlock()
	return work()
}

// Fence is for t's deleter, who means to expire the snapshots from first to before end, or
// none. It lowers end to the first of them that is leased, bars the rest from new leases, and
// returns the leases on all of t's branches.
func (l *Leases) Fence(t *Table, first, end int64) (int64, []Lease) {
	g := l.guardOf(t)
	g.finding.Lock()
	defer g.finding.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	var leases []Lease
	for h := range l.holds {
		for _, lease := range h.leases {
			if lease.Table.Dir != t.Dir || lease.Table.Key() != t.Key() {
				continue
			}
			if leases = append(leases, lease); lease.Table.Branch == t.Branch && lease.Snapshot.ID >= first {
				end = min(end, lease.Snapshot.ID)
			}
		}
	}
	g.branch, g.floor = t.Branch, end
	return end, leases
}

// BeforeWrites returns limit, or an earlier time if a running statement other than ctx's may
// have written a file before it.
func (l *Leases) BeforeWrites(ctx context.Context, limit time.Time) time.Time {
	const clockSlack = 2 * time.Second // files are stamped by a coarser clock
	l.mu.Lock()
	defer l.mu.Unlock()
	for h := range l.holds {
		if began := h.writes.Add(-clockSlack); !h.writes.IsZero() && h != ctx.Value(holdKey{}) && began.Before(limit) {
			limit = began
		}
	}
	return limit
}
