package write

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/scan"
)

const (
	// lossesBeforeClaim is how often a statement is redone before others are asked to wait for it.
	lossesBeforeClaim = 2
	// claimFile, in a table's directory, holds the time until which other servers are
	// asked not to start statements that read what they change. It is only advice: no
	// result depends on it.
	claimFile = ".flightd-claim"
	// A claim is for a few times as long as the statement took, within these bounds.
	shortestClaim, longestClaim = time.Second, 10 * time.Minute
)

// lateError is a failure after the snapshot was published, so the statement must not be redone.
type lateError struct{ error }

func (e lateError) Unwrap() error { return e.error }

func afterCommit(err error) error {
	if err == nil {
		return nil
	}
	return lateError{err}
}

// DependOn makes the commit fail with fault.Conflict if one other than a compaction has
// touched, since the source's snapshot, a bucket that the source was asked for.
func (i *Insert) DependOn(ctx context.Context, source *scan.Source) error {
	reaches, err := source.Reach(ctx)
	if err != nil {
		return err
	}
	i.require(func(ctx context.Context, head *state) error {
		touched, err := head.touchedSince(ctx, source.Pinned(), func(id bucketID) bool {
			return reaches([]byte(id.partition), id.number)
		})
		if touched {
			return conflictf(i.table, "another commit changed rows that the statement read")
		}
		return err
	})
	return nil
}

// Isolate runs a statement that reads what it changes, from planning to commit, and runs
// it again after a conflict. This process runs one such statement at a time on a table. One
// that keeps losing holds back this process's inserts, and other servers' statements of its kind.
func (w *Writer) Isolate(ctx context.Context, t *paimon.Table, statement func() error) error {
	l, err := w.lanes.enter(ctx, t)
	if err != nil {
		return err
	}
	defer w.lanes.leave(l)
	c := claim{table: t, path: path.Join(t.Dir, claimFile)}
	defer c.withdraw()
	for lost, start := 0, time.Now(); ; {
		if err := c.awaitOthers(ctx); err != nil {
			return err
		}
		began := time.Now()
		err := statement()
		_, late := errors.AsType[lateError](err)
		if late || fault.KindOf(err) != fault.Conflict || errors.Is(err, errUnknown) {
			return err
		}
		if lost++; lost >= minAttempts && time.Since(start) >= w.patience {
			return fmt.Errorf("after %d attempts: %w", lost, err)
		}
		if lost >= lossesBeforeClaim {
			w.lanes.bar(l)
			c.stake(ctx, min(max(4*time.Since(began), shortestClaim), longestClaim))
		}
		if err := pause(ctx, lost); err != nil {
			return err
		}
	}
}

// lanes holds a lane for each table that isolated statements run on or wait for.
type lanes struct {
	mu    sync.Mutex
	byKey map[string]*lane
}

type lane struct {
	turn chan struct{}
	// Under lanes.mu.
	key    string
	users  int
	barred chan struct{} // unless nil, inserts wait until it is closed
}

// enter waits for the table's lane, in order of arrival.
func (ls *lanes) enter(ctx context.Context, t *paimon.Table) (*lane, error) {
	ls.mu.Lock()
	l := ls.byKey[t.BranchKey()]
	if l == nil {
		if ls.byKey == nil {
			ls.byKey = map[string]*lane{}
		}
		l = &lane{key: t.BranchKey(), turn: make(chan struct{}, 1)}
		ls.byKey[l.key] = l
	}
	l.users++
	ls.mu.Unlock()
	select {
	case l.turn <- struct{}{}:
		return l, nil
	case <-ctx.Done():
		ls.mu.Lock()
		defer ls.mu.Unlock()
		ls.forget(l)
		return nil, ctx.Err()
	}
}

func (ls *lanes) leave(l *lane) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l.barred != nil {
		close(l.barred)
		l.barred = nil
	}
	<-l.turn
	ls.forget(l)
}

func (ls *lanes) forget(l *lane) {
	if l.users--; l.users == 0 {
		delete(ls.byKey, l.key)
	}
}

func (ls *lanes) bar(l *lane) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l.barred == nil {
		l.barred = make(chan struct{})
	}
}

// giveWay waits for a statement that has barred the table's inserts, if there is one.
func (ls *lanes) giveWay(ctx context.Context, t *paimon.Table) error {
	ls.mu.Lock()
	var barred chan struct{}
	if l := ls.byKey[t.BranchKey()]; l != nil {
		barred = l.barred
	}
	ls.mu.Unlock()
	if barred == nil {
		return nil
	}
	select {
	case <-barred:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// claim is one statement's view of a table's claim file. Storage errors only cost fairness.
type claim struct {
	table *paimon.Table
	path  string
	until time.Time // zero unless the file is this statement's
}

// awaitOthers returns when no other server has a claim, and removes one that has run out.
func (c *claim) awaitOthers(ctx context.Context) error {
	for polls := 1; time.Now().After(c.until); polls++ {
		c.until = time.Time{}
		text, err := storage.ReadFile(ctx, c.table.FS, c.path)
		if err != nil {
			return ctx.Err()
		}
		millis, _ := strconv.ParseInt(string(text), 10, 64)
		if left := time.Until(time.UnixMilli(millis)); left <= 0 || left > longestClaim {
			c.remove()
			return nil
		}
		if err := pause(ctx, polls); err != nil {
			return err
		}
	}
	return nil
}

// stake claims the table for a time, unless another server has.
func (c *claim) stake(ctx context.Context, d time.Duration) {
	c.withdraw()
	until := time.Now().Add(d)
	switch err := c.table.FS.Publish(ctx, c.path, strconv.AppendInt(nil, until.UnixMilli(), 10)); {
	case err == nil:
		c.until = until
	case !errors.Is(err, fs.ErrExist):
		slog.Warn("a statement could not claim its table", "table", c.table, "error", err)
	}
}

func (c *claim) withdraw() {
	if !c.until.IsZero() {
		c.until = time.Time{}
		c.remove()
	}
}

func (c *claim) remove() {
	if err := c.table.FS.Remove(context.Background(), c.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("a claim stays until it runs out", "table", c.table, "error", err)
	}
}
