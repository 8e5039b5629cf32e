package write

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// ExpireChangelogs deletes the oldest of the changelogs that have outlived their snapshots, and
// returns their number. With all, it spares none, not even for a consumer.
func (w *Writer) ExpireChangelogs(ctx context.Context, t *paimon.Table, options ExpireOptions, all bool) (expired int, err error) {
	err = w.asDeleter(ctx, t, func() error {
		expired, err = w.expireChangelogs(ctx, t, options, all)
		return err
	})
	return expired, err
}

func (w *Writer) expireChangelogs(ctx context.Context, t *paimon.Table, options ExpireOptions, all bool) (int, error) {
	r, outlives, err := t.ChangelogRetention()
	if err == nil {
		r, err = options.over(t, r)
	}
	if err != nil {
		return 0, err
	}
	ids, err := t.ChangelogIDs(ctx)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	earliest, err := t.EarliestID(ctx)
	if err != nil || earliest == 0 {
		return 0, err
	}
	n, _ := slices.BinarySearch(ids, earliest) // an expiry that was cut short leaves copies of snapshots
	if !all {
		if outlives {
			n = min(n, len(ids)-1) // Java always keeps the newest
		}
		if n, err = expirableChangelogs(ctx, t, r, ids[:n]); err != nil {
			return 0, err
		}
	}
	if n == 0 {
		return 0, nil
	}
	return n, w.removeChangelogs(ctx, t, ids[:n], ids[n:], earliest)
}

// expirableChangelogs returns how many of the oldest go, by Java's rule. The numbers to retain
// count snapshots too.
func expirableChangelogs(ctx context.Context, t *paimon.Table, r paimon.Retention, ids []int64) (int, error) {
	newest, err := t.LatestSnapshot(ctx)
	if err != nil || newest == nil {
		return 0, err
	}
	unconsumed, err := t.FirstUnconsumed(ctx)
	if err != nil {
		return 0, err
	}
	limit := time.Now().Add(-r.Time).UnixMilli()
	for n, id := range ids {
		if int64(n) >= r.Limit || id >= unconsumed || id > newest.ID-r.Min {
			return n, nil
		}
		if id > newest.ID-r.Max {
			if s, err := t.SnapshotOrChangelog(ctx, id); err != nil && fault.KindOf(err) != fault.NotFound {
				return 0, err
			} else if err == nil && s.TimeMillis >= limit {
				return n, nil
			}
		}
	}
	return len(ids), nil
}

func (w *Writer) removeChangelogs(ctx context.Context, t *paimon.Table, ids, left []int64, earliest int64) error {
	garbage, used := t.NewGarbage(), t.NewUsage()
	for _, id := range ids {
		s, err := t.SnapshotOrChangelog(ctx, id)
		if err == nil {
			err = errors.Join(garbage.AddDeleted(ctx, s), garbage.AddMetadata(ctx, s))
		}
		if err != nil && fault.KindOf(err) != fault.NotFound { // or another process is at it too
			return err
		}
	}
	first, err := t.Snapshot(ctx, earliest)
	if err != nil {
		return err
	}
	latest, err := t.LatestSnapshot(ctx)
	if err != nil || latest == nil {
		return err
	}
	if len(left) > 0 {
		err = used.AddChangelog(ctx, t, left[0])
	} else {
		err = garbage.AddDeleted(ctx, first)
	}
	_, leases := w.leases.Fence(t, 0, 0)
	if err := errors.Join(err, used.Add(ctx, first), used.Add(ctx, latest), used.AddOthers(ctx, earliest, leases)); err != nil {
		return err
	}
	garbage.Spare(used)
	ctx = context.WithoutCancel(ctx) // stopping now would leave changelogs without their files
	if err := garbage.Remove(ctx); err != nil {
		return err
	}
	return t.RemoveChangelogs(ctx, ids, left)
}
