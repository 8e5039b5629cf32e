package follow

import (
	"context"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// A follower keeps its snapshots from this process's expiry, unless its client has taken
// nothing for maxStall, or it has fallen behind the newest commit by maxLag.
const (
	maxStall = time.Minute
	maxLag   = time.Hour
)

// maxIdleBytes is the most rows, in bytes, by which the buffers of a waiting follower may have grown.
const maxIdleBytes = 256 << 10

// Follower is one run of a [plan.Follow].
type Follower struct {
	hub     *Hub
	node    *plan.Follow
	watcher *watcher
	leave   func()
	table   *scan.Source // of the first rows

	after *int64           // the last complete snapshot; nil until the first rows are
	at    *paimon.Snapshot // that snapshot; nil if it is 0 or has expired

	hold    *paimon.Hold
	stalled *time.Timer // gives the hold's lease back

	rows       vector.Sink
	pushed     int64 // bytes, into rows
	complete   func(snapshotID int64) error
	batch      vector.Batch
	ids, kinds *vector.Vector
}

// Follower returns one that has yet to run.
func (h *Hub) Follower(node *plan.Follow) *Follower {
	return &Follower{hub: h, node: node, table: node.Source, after: node.After}
}

// Start makes the follower keep its own snapshots from expiring. It will call complete after
// the rows of each. Stop must follow, even on an error.
func (f *Follower) Start(ctx context.Context, complete func(snapshotID int64) error) error {
	f.complete, f.batch.Columns = complete, make([]*vector.Vector, len(f.node.Read))
	_, f.hold = f.hub.writer.HoldToRead(ctx)
	f.stalled = time.AfterFunc(maxStall, func() { f.hold.Keep(nil, nil) })
	f.watcher, f.leave = f.hub.join(f.node.Source.Table())
	if err := f.findStart(ctx); err != nil {
		return err
	}
	f.hold.Keep(f.watcher.table, f.at)
	return nil
}

// Stop gives back what Start took.
func (f *Follower) Stop() {
	f.leave()
	f.stalled.Stop()
	f.hold.Release()
}

// Feed pushes the node's rows until something fails. It returns nil, to be called again with
// another sink, rather than wait for a commit while this one holds large buffers.
func (f *Follower) Feed(ctx context.Context, rows vector.Sink) error {
	f.rows, f.pushed = rows, 0
	f.ids, f.kinds = vector.New(types.BigIntType), vector.New(types.StringType)
	if f.after == nil {
		if err := f.sendTable(ctx); err != nil {
			return err
		}
	}
	account := memory.AccountOf(ctx)
	for {
		h := f.watcher.head.Load()
		if isCurrent, err := f.advance(ctx, h); err != nil {
			return err
		} else if !isCurrent {
			continue
		}
		if f.pushed > maxIdleBytes || f.pushed > 0 && account != nil && account.Charged() > 0 {
			return nil
		}
		f.stalled.Stop()
		select {
		case <-h.stale:
		case <-ctx.Done():
		}
	}
}

// findStart finds the snapshot to go on from, and then a head that is no older.
func (f *Follower) findStart(ctx context.Context) (err error) {
	t := f.watcher.table
	if f.node.Consumer != "" {
		if err := f.beginConsumer(ctx); err != nil {
			return err
		}
	}
	if f.after == nil {
		f.at = f.table.Snapshot()
	} else if *f.after > 0 {
		if f.at, err = t.Snapshot(ctx, *f.after); err != nil && fault.KindOf(err) != fault.NotFound {
			return err
		}
	}
	if err := f.watcher.refresh(ctx); err != nil {
		return err
	}
	h := f.watcher.head.Load()
	if f.after == nil || f.at != nil || *f.after == 0 || h.err != nil {
		return h.err
	}
	if *f.after >= paimon.IDOf(h.latest) {
		return final(fault.NotFound, "table %s has no snapshot %d to follow after, as its newest is %d; if it was rolled back or replaced, %s",
			t, *f.after, paimon.IDOf(h.latest), startAnew)
	}
	return nil
}

// sendTable sends the rows that the table had when the statement was planned, or its consumer first ran.
func (f *Follower) sendTable(ctx context.Context) error {
	if f.at != nil {
		if err := f.sendOwn(ctx, f.table, f.at); err != nil {
			return err
		}
	}
	return f.finish(f.at)
}

// advance delivers the next snapshot, or reports that the follower has reached the head.
func (f *Follower) advance(ctx context.Context, h *head) (isCurrent bool, err error) {
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case h.err != nil:
		return false, h.err
	case paimon.IDOf(h.latest) > *f.after:
		return false, f.sendNext(ctx, h.latest)
	case !same(h.latest, f.at):
		return false, f.watcher.errGone(ctx, *f.after)
	case h.altered:
		return false, errAltered(f.watcher.table)
	}
	return true, nil
}

func (f *Follower) sendNext(ctx context.Context, latest *paimon.Snapshot) (err error) {
	w, next := f.watcher, latest
	if id := *f.after + 1; id < latest.ID {
		if next, err = w.table.SnapshotOrChangelog(ctx, id); fault.KindOf(err) == fault.NotFound {
			return w.errGone(ctx, id)
		} else if err != nil {
			return err
		}
	}
	f.stalled.Reset(maxStall)
	s, err := w.step(ctx, f.at, next, f.node.Exact)
	switch {
	case err != nil || s.source == nil:
	case s.rows != nil:
		err = f.sendShared(s, next)
	default:
		err = f.sendOwn(ctx, s.source, next)
	}
	if err != nil {
		return err
	}
	if latest.TimeMillis-next.TimeMillis > maxLag.Milliseconds() {
		f.hold.Keep(nil, nil)
	} else {
		f.hold.Keep(w.table, next)
	}
	return f.finish(next)
}

func (f *Follower) finish(s *paimon.Snapshot) error {
	if err := f.complete(paimon.IDOf(s)); err != nil {
		return err
	}
	f.at, f.after = s, new(paimon.IDOf(s))
	return nil
}

func (f *Follower) sendShared(s *step, of *paimon.Snapshot) error {
	push := f.pusher(s.fields, of)
	for from := 0; from < s.rows.Len; from += vector.BatchRows {
		if err := push(s.rows.Slice(from, min(from+vector.BatchRows, s.rows.Len))); err != nil {
			return err
		}
	}
	return nil
}

// sendOwn reads for this follower alone.
func (f *Follower) sendOwn(ctx context.Context, source *scan.Source, of *paimon.Snapshot) error {
	var fields []types.Field
	for _, column := range f.node.Read {
		if column.Column != f.node.Snapshot && (column.Column != f.node.Kind || source.Changes() != nil) {
			fields = append(fields, column.Field)
		}
	}
	err := read(ctx, source, scan.Request{Columns: fields, Outputs: len(fields), Predicate: f.node.Predicate}, f.pusher(fields, of))
	if fault.KindOf(err) == fault.Corrupt { // a file may be missing for a good reason
		for _, needed := range []*paimon.Snapshot{f.at, of} {
			if stored, lost := f.watcher.table.Snapshot(ctx, paimon.IDOf(needed)); needed != nil && (lost != nil || !stored.Is(needed)) {
				return f.watcher.errGone(ctx, needed.ID)
			}
		}
	}
	return err
}

var inserted = vector.Of(scan.RowKindField.Type, "+I")

// pusher returns a sink that gives rows of some fields the node's columns. Rows without a kind are inserts.
func (f *Follower) pusher(fields []types.Field, of *paimon.Snapshot) vector.Sink {
	id := vector.Of(types.BigIntType, of.ID)
	return func(b *vector.Batch) error {
		f.stalled.Reset(maxStall)
		for i, column := range f.node.Read {
			switch at := slices.IndexFunc(fields, func(field types.Field) bool { return field.ID == column.Field.ID }); {
			case at >= 0:
				f.batch.Columns[i] = b.Columns[at]
			case column.Column == f.node.Snapshot:
				f.batch.Columns[i] = repeated(f.ids, id, b.Len)
			default:
				f.batch.Columns[i] = repeated(f.kinds, inserted, b.Len)
			}
		}
		f.batch.Len = b.Len
		f.pushed += f.batch.Size(0, b.Len)
		defer clear(f.batch.Columns)
		return f.rows(&f.batch)
	}
}

func repeated(v, one *vector.Vector, n int) *vector.Vector {
	v.Reset()
	v.Repeat(one, n)
	return v
}
