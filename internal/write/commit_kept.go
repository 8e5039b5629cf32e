package write

import (
	"context"
	"errors"
	"io/fs"

	"github.com/flightd/flightd/internal/paimon"
)

// publishOn publishes a draft that follows base: through the table's catalog, if that keeps
// its snapshots. It fails as publish does.
func (d *draft) publishOn(ctx context.Context, t *paimon.Table, base *paimon.Snapshot) error {
	if t.Keeper == nil {
		return publish(ctx, t, d.snapshot)
	}
	err := t.CommitKept(ctx, base, d.snapshot, d.entries)
	switch {
	case errors.Is(err, paimon.ErrUnsure):
		return unknownf("%w", err)
	case errors.Is(err, fs.ErrExist):
		return errLost
	}
	return err
}
