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
// those snapshots may be unreadable, and the next expiry finishes with them. Consumers and
// changelogs go too, by the table's own options.
func (w *Writer) Expire(ctx context.Context, t *paimon.Table, options ExpireOptions) (expired int, err error) {
	err = w.asDeleter(ctx, t, func() error {
		if err := w.clearLapsedConsumers(ctx, t); err != nil {
			return err
		}
		if expired, err = w.expireSnapshots(ctx, t, options); err != nil {
			return err
		}
		_, err = w.expireChangelogs(ctx, t, ExpireOptions{}, false)
		return err
	})
	return expired, err
}

func (w *Writer) expireSnapshots(ctx context.Context, t *paimon.Table, options ExpireOptions) (int, error) {
	first, end, latest, err := expirable(ctx, t, options)
	if err != nil || end <= first {
		return 0, err
	}
	end, leases := w.leases.Fence(t, first, end)
	if end <= first {
		return 0, nil
	}
	if err := expire(ctx, t, first, end, latest, leases); err != nil {
		return 0, err
	}
	return int(end - first), w.deleteLapsedTags(ctx, t)
}

// over lays the options over one of the table's retentions.
func (o ExpireOptions) over(t *paimon.Table, r paimon.Retention) (paimon.Retention, error) {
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
	r, err := t.Retention()
	if err == nil {
		r, err = options.over(t, r)
	}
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
	needed, err := firstNeeded(ctx, t)
	return first, min(end, needed), newest.ID, err
}

// firstNeeded returns the oldest snapshot that consumers hold. That is one more than Java keeps,
// since exact changes and overwrites are read against the snapshot before.
func firstNeeded(ctx context.Context, t *paimon.Table) (int64, error) {
	if !t.Options.ConsumersHoldSnapshots() {
		return paimon.AllSnapshots, nil
	}
	unconsumed, err := t.FirstUnconsumed(ctx)
	return unconsumed - 1, err
}

func expire(ctx context.Context, t *paimon.Table, first, end, latest int64, leases []paimon.Lease) error {
	_, keepsChangelogs, err := t.ChangelogRetention()
	if err != nil {
		return err
	}
	garbage := t.NewGarbage()
	addDeleted, addMetadata := garbage.AddDeleted, garbage.AddMetadata
	if keepsChangelogs {
		addDeleted, addMetadata = garbage.AddRewritten, garbage.AddExpired
	}
	for id := first; id <= end; id++ {
		s, err := t.Snapshot(ctx, id)
		if fault.KindOf(err) == fault.NotFound { // another process is at it too
			continue
		}
		if err == nil && id > first {
			err = addDeleted(ctx, s)
		}
		if err == nil && id < end {
			err = addMetadata(ctx, s)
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
	if keepsChangelogs {
		if err := t.KeepChangelogs(ctx, first, end); err != nil {
			return err
		}
	}
	if needed, err := firstNeeded(ctx, t); err != nil || needed < end {
		return cmp.Or(err, fault.New(fault.Conflict, "table %s: another process placed a consumer meanwhile; nothing expired", t))
	}
	ctx = context.WithoutCancel(ctx) // stopping now would leave snapshots without their files
	if err := garbage.Remove(ctx); err != nil {
		return err
	}
	return t.RemoveSnapshots(ctx, first, end)
}
