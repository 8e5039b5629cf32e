package write

import (
	"context"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

const (
	// An append table rests so long between compactions. A key table does not, as
	// its runs slow every read.
	appendRest = 250 * time.Millisecond
	expiryRest = 10 * time.Second
	// After a failure a chore waits firstBackOff, and twice as long after each
	// further one. From maxFailures on it also waits for another commit.
	firstBackOff = time.Second
	maxFailures  = 9
)

// upkeep runs the chores of tables in the background: a goroutine for each table
// that has any, of which at most half the processors' number work at a time.
type upkeep struct {
	ctx   context.Context // ends with Close
	stop  context.CancelFunc
	slots chan struct{}

	mu     sync.Mutex
	tables map[string]*care
}

func newUpkeep() *upkeep {
	u := &upkeep{slots: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)), tables: map[string]*care{}}
	u.ctx, u.stop = context.WithCancel(context.Background())
	return u
}

// care is the upkeep of one table.
type care struct {
	compacting chan struct{} // is full while a compaction runs
	wake       chan struct{}
	courtesy   courtesy

	mu                 sync.Mutex
	table              *paimon.Table    // as the last commit had it
	commits            map[bucketID]int // since the bucket was last looked at
	compaction, expiry chore
	changelog          chore              // the compaction that commits owe
	unlogged           int                // commits since the last such
	working            *chore             // under way, or nil
	hurried            int                // callers of Settle that wait
	done               chan struct{}      // closed when the goroutine ends; nil without one
	interrupt          context.CancelFunc // of the chore under way, or nil
}

// chore is one kind of background work.
type chore struct {
	name      string
	isWanted  bool
	notBefore time.Time
	failures  int
}

func (u *upkeep) careOf(t *paimon.Table) *care {
	key := t.BranchKey()
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.tables[key] == nil {
		u.tables[key] = &care{
			compacting: make(chan struct{}, 1), wake: make(chan struct{}, 1), commits: map[bucketID]int{},
			compaction: chore{name: "compaction"}, expiry: chore{name: "expiry"}, changelog: chore{name: "changelog"},
		}
	}
	return u.tables[key]
}

func (u *upkeep) all() []*care {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Collect(maps.Values(u.tables))
}

// hold waits until no other compaction of the table runs, and keeps it so.
func (c *care) hold(ctx context.Context) (release func(), err error) {
	return acquire(ctx, c.compacting)
}

func acquire(ctx context.Context, slots chan struct{}) (release func(), err error) {
	select {
	case slots <- struct{}{}:
		return func() { <-slots }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// lagging lists the buckets that have had so many commits since the last look,
// unless compaction is backing off.
func (c *care) lagging(commits int) (ids []bucketID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.compaction.failures > 0 && time.Now().Before(c.compaction.notBefore) {
		return nil
	}
	for id, n := range c.commits {
		if n >= commits {
			ids = append(ids, id)
		}
	}
	return ids
}

// schedule asks for an expiry, and for a look at some buckets.
func (w *Writer) schedule(t *paimon.Table, buckets []bucketID) {
	c := w.upkeep.careOf(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range buckets {
		c.commits[id]++
	}
	c.table, c.expiry.isWanted, c.compaction.isWanted = t, true, len(c.commits) > 0
	w.startTending(c)
}

// startTending has the table's wanted chores done. It needs c.mu.
func (w *Writer) startTending(c *care) {
	if w.upkeep.ctx.Err() != nil {
		return
	}
	if c.done == nil {
		c.done = make(chan struct{})
		go w.tend(c)
	}
	c.nudge()
}

func (c *care) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// tend does a table's chores until none is wanted.
func (w *Writer) tend(c *care) {
	ctx := w.upkeep.ctx
	for {
		next, delay := c.nextChore(ctx)
		if next == nil {
			return
		}
		if delay > 0 {
			select {
			case <-time.After(delay):
			case <-c.wake:
			case <-ctx.Done():
			}
		} else if release, err := acquire(ctx, w.upkeep.slots); err == nil {
			w.doChore(ctx, c, next)
			release()
		}
	}
}

// nextChore returns the chore that is due first. With nil the goroutine must end.
func (c *care) nextChore(ctx context.Context) (next *chore, delay time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ch := range []*chore{&c.changelog, &c.compaction, &c.expiry} {
		if ch.failures > 0 && c.hurried > 0 {
			ch.isWanted = false
		}
		if ch.isWanted && (next == nil || ch.notBefore.Before(next.notBefore)) {
			next = ch
		}
	}
	if next == nil || ctx.Err() != nil {
		close(c.done)
		c.done = nil
		return nil, 0
	}
	if c.hurried > 0 {
		return next, 0
	}
	return next, time.Until(next.notBefore)
}

func (w *Writer) doChore(ctx context.Context, c *care, ch *chore) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.mu.Lock()
	t, looked := c.table, map[bucketID]int{}
	if ch == &c.compaction {
		looked, c.commits = c.commits, looked
	}
	if ch == &c.changelog {
		c.unlogged = 0
	}
	ch.isWanted, c.working, c.interrupt = false, ch, cancel
	c.mu.Unlock()

	rest, err := w.runChore(ctx, t, c, ch, slices.SortedFunc(maps.Keys(looked), compareBuckets))
	if fault.KindOf(err) == fault.NotFound { // the table was dropped or renamed
		err = nil
	}
	if ctx.Err() == nil {
		c.conclude(ch, t, err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.working, c.interrupt = nil, nil; err == nil {
		if ch != &c.changelog { // a commit may have set its time meanwhile
			ch.notBefore = time.Now().Add(rest)
		}
		ch.isWanted = ch.isWanted || ch == &c.expiry && rest == 0
		return
	}
	for id, n := range looked {
		c.commits[id] += n
	}
	ch.isWanted = ch.failures < maxFailures
}

// runChore returns how long the chore should rest.
func (w *Writer) runChore(ctx context.Context, t *paimon.Table, c *care, ch *chore, buckets []bucketID) (rest time.Duration, err error) {
	defer fault.Recover(&err)
	// The table may have been altered since its commit.
	switch t, err = t.Load(ctx); {
	case err == nil && ch == &c.changelog && owesCompaction(t):
		return 0, w.compactOwed(ctx, t, 1)
	case err != nil || ch == &c.changelog || !t.Options.Upkeep():
		return expiryRest, err
	case ch == &c.expiry:
		return w.expireSome(ctx, t)
	}
	if len(t.Schema.PrimaryKeys) == 0 {
		rest = appendRest
	}
	return rest, w.compact(ctx, &compaction{table: t, buckets: buckets, workers: 1})
}

// expireSome asks for no rest if 'snapshot.expire.limit' may have left more to do.
func (w *Writer) expireSome(ctx context.Context, t *paimon.Table) (rest time.Duration, err error) {
	retention, err := t.Retention()
	if err != nil {
		return 0, err
	}
	n, err := w.Expire(ctx, t, ExpireOptions{})
	if n > 0 && int64(n) >= retention.Limit {
		return 0, err
	}
	return expiryRest, err
}

// conclude notes how a chore went, and logs a failure.
func (c *care) conclude(ch *chore, t *paimon.Table, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		ch.failures = 0
		return
	}
	ch.failures = min(ch.failures+1, maxFailures)
	backOff := firstBackOff << (ch.failures - 1)
	ch.notBefore = time.Now().Add(backOff)
	slog.Warn("upkeep failed", "table", t.String(), "work", ch.name, "pause", backOff, "error", err)
}

// Settle does at once the upkeep that commits have asked for, and waits for it. What
// fails is not tried again. A process that is about to end calls it before Close.
func (w *Writer) Settle(ctx context.Context) {
	for _, c := range w.upkeep.all() {
		c.await(ctx)
	}
}

func (c *care) await(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	done := c.done
	if done == nil {
		return
	}
	c.hurried++
	c.nudge()
	c.mu.Unlock()
	select {
	case <-done:
	case <-ctx.Done():
	}
	c.mu.Lock()
	c.hurried--
}

// Close stops background work, and waits until it has removed its unfinished files.
func (w *Writer) Close() {
	w.stopWatching()
	w.finishChangelogs()
	w.upkeep.stop()
	w.Settle(context.Background())
}

// withoutCompaction runs work while this process writes no compaction of the table,
// which would bring back the directories of one that is dropped or renamed.
func (w *Writer) withoutCompaction(ctx context.Context, t *paimon.Table, work func() error) error {
	c := w.upkeep.careOf(t)
	c.mu.Lock()
	if c.interrupt != nil {
		c.interrupt()
	}
	c.mu.Unlock()
	release, err := c.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	return work()
}
