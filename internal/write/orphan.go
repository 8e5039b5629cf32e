package write

import (
	"context"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// orphanAge is, as in Java, how long a file is presumed to belong to a running write.
const orphanAge = 24 * time.Hour

// RemoveOrphans deletes, or only counts, the files that no snapshot, tag or lease of any branch
// uses and that last changed before olderThan, or a day ago if that is zero. It deletes
// nothing if a snapshot cannot be read.
func (w *Writer) RemoveOrphans(ctx context.Context, t *paimon.Table, olderThan time.Time, dryRun bool) (found int, err error) {
	if now := time.Now(); olderThan.IsZero() {
		olderThan = now.Add(-orphanAge)
	} else if olderThan.After(now) {
		return 0, fault.Invalidf("older_than must be in the past, or the files of running writes would pass for orphans")
	}
	err = w.asDeleter(ctx, t, func() error {
		// Files are listed first: whoever commits one after that is seen below, or is still running.
		garbage := t.NewGarbage()
		if err := garbage.AddOlder(ctx, w.leases.BeforeWrites(ctx, olderThan)); err != nil {
			return err
		}
		used, err := w.usage(ctx, t, paimon.AllSnapshots)
		if err != nil {
			return err
		}
		if garbage.HasPacks() {
			if err := used.AddPacks(ctx); err != nil {
				return err
			}
		}
		if found = garbage.Spare(used); dryRun {
			return nil
		}
		return garbage.Remove(ctx)
	})
	return found, err
}

// usage returns, to the table's deleter, the files in use, of those that are no newer than the
// snapshot last.
func (w *Writer) usage(ctx context.Context, t *paimon.Table, last int64) (*paimon.Usage, error) {
	used := t.NewUsage()
	if err := used.AddBranch(ctx, t, last); err != nil {
		return nil, err
	}
	_, leases := w.leases.Fence(t, 0, 0)
	return used, used.AddOthers(ctx, last, leases)
}
