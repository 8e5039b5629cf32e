package write

import (
	"context"
	"errors"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// Foreign is a snapshot that another engine has prepared, with all its files.
type Foreign struct {
	TableID  string  // as paimon.Table.Origin gave it
	BaseUUID *string // of the snapshot that it was built on; not all engines say
	Snapshot *paimon.Snapshot
}

// CommitForeign publishes another engine's snapshot during the table's turn, and reports false
// if it does not follow the newest. Conflicts, retries and upkeep are that engine's affair.
func (w *Writer) CommitForeign(ctx context.Context, t *paimon.Table, f Foreign) (won bool, err error) {
	err = w.queues.do(ctx, t, func(q *queue) error {
		switch id, _, err := t.Origin(ctx); {
		case err != nil:
			return err
		case id != f.TableID:
			return fault.New(fault.NotFound, "table %s is not the one with the id %q, which was dropped or renamed", t, f.TableID)
		}
		if len(q.watch.receipts) > 0 { // a commit of ours that was replaced must be restored first
			if err := w.refresh(ctx, q, t, false); err != nil {
				return err
			}
		}
		latest, err := t.LatestSnapshot(ctx)
		if err != nil {
			return err
		}
		if f.Snapshot.ID != snapshotID(latest)+1 || f.BaseUUID != nil && (latest == nil || latest.UUID != *f.BaseUUID) {
			return errLost
		}
		if err := t.CheckProposal(ctx, f.Snapshot); err != nil {
			return err
		}
		if err := publish(context.WithoutCancel(ctx), t, f.Snapshot); err != nil {
			return err
		}
		if sameSnapshot(latest, q.watch.audited) { // it replaced nothing, so our commits need not wait for a rename
			q.watch.audited = f.Snapshot
		}
		w.commits.Add(1)
		w.observer(t, f.Snapshot)
		return nil
	})
	if err != nil && !errors.Is(err, errLost) {
		return false, err
	}
	w.upkeep.careOf(t).courtesy.note(err == nil)
	return err == nil, nil
}
