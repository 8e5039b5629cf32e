package write

import (
	"cmp"
	"context"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// ExpireOptions override a table's retention options. A zero leaves the table's.
type ExpireOptions struct {
	RetainMin, RetainMax, MaxDeletes int64
	OlderThan                        time.Time
}

// minChecked is how many retained snapshots an expiry reads at least. The first says what
// must stay; the rest are read lest history go while what remains is damaged.
const minChecked = 16

// Expire deletes the oldest snapshots that the table's retention lets go, with the files that
// no snapshot, tag, branch or lease uses, and returns their number. After an error or a crash
// those snapshots may be unreadable, and the next expiry finishes with them.
func (w *Writer) Expire(ctx context.Context, t *paimon.Table, options ExpireOptions) (expired int, err error) {
	err = w.asDeleter(ctx, t, func() error {
		first, end, latest, err := expirable(ctx, t, options)
		if err != nil || end <= first {
			return err
		}
		end, leases := w.leases.Fence(t, first, end)
		if end <= first {
			return nil
		}
		if err := expire(ctx, t, first, end, latest, leases); err != nil {
			return err
		}
		expired = int(end - first)
		return w.deleteLapsedTags(ctx, t)
	})
	return expired, err
}

// retention lays the options over the table's.
func (o ExpireOptions) retention(t *paimon.Table) (paimon.Retention, error) {
	r, err := t.Retention()
	if err != nil {
		return r, err
	}
	// A bound that is given moves the table's other one out of its way.
	r.Min, r.Max = cmp.Or(o.RetainMin, min(r.Min, cmp.Or(o.RetainMax, r.Min))), cmp.Or(o.RetainMax, max(r.Max, o.RetainMin))
	if r.Limit = cmp.Or(o.MaxDeletes, r.Limit); !o.OlderThan.IsZero() {
		r.Time = time.Since(o.OlderThan)
	}
	if r.Min < 1 || r.Min > r.Max {
		return r, fault.Invalidf("table %s: at least %d and at most %d snapshots cannot be retained", t, r.Min, r.Max)
	}
	return r, nil
}

// expirable returns the ids from first to before end, by Java's rule, and the newest.
func expirable(ctx context.Context, t *paimon.Table, options ExpireOptions) (first, end, latest int64, err error) {
	r, err := options.retention(t)
	if err != nil {
		return 0, 0, 0, err
	}
	limit := time.Now().Add(-r.Time).UnixMilli()
	newest, err := t.LatestSnapshot(ctx)
	if err != nil || newest == nil || newest.ID <= r.Min {
		return 0, 0, 0, err
	}
	if first, err = t.EarliestID(ctx); err != nil || first == 0 {
		return 0, 0, 0, err
	}
	bound := first + min(newest.ID-r.Min+1-first, r.Limit)
	for end = min(max(first, newest.ID-r.Max+1), bound); end < bound; end++ {
		next, err := t.Snapshot(ctx, end+1)
		if err == nil && next.TimeMillis >= limit {
			break
		}
		if err != nil && fault.KindOf(err) != fault.NotFound {
			return 0, 0, 0, err
		}
	}
	if end <= first {
		return 0, 0, 0, nil
	}
	unconsumed, err := t.FirstUnconsumed(ctx)
	return first, min(end, unconsumed), newest.ID, err
}

func expire(ctx context.Context, t *paimon.Table, first, end, latest int64, leases []paimon.Lease) error {
	garbage := t.NewGarbage()
	for id := first; id <= end; id++ {
		s, err := t.Snapshot(ctx, id)
		if fault.KindOf(err) == fault.NotFound { // another process is at it too
			continue
		}
		if err == nil && id > first {
			err = garbage.AddDeleted(ctx, s)
		}
		if err == nil && id < end {
			err = garbage.AddMetadata(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	var checked []int64
	for id := end; id < min(latest, end+max(end-first, minChecked)); id++ {
		checked = append(checked, id)
	}
	used := t.NewUsage()
	if err := used.AddSnapshots(ctx, t, append(checked, latest)); err != nil {
		return err
	}
	if err := used.AddOthers(ctx, end, leases); err != nil {
		return err
	}
	garbage.Spare(used)
	ctx = context.WithoutCancel(ctx) // stopping now would leave snapshots without their files
	if err := garbage.Remove(ctx); err != nil {
		return err
	}
	return t.RemoveSnapshots(ctx, first, end)
}
