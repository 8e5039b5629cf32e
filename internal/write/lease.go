package write

import (
	"context"

	"github.com/flightd/flightd/internal/iceberg"
	"github.com/flightd/flightd/internal/paimon"
)

// Hold returns the context for one write. Until release, this process deletes no file of a
// snapshot that is found under it, and takes none that it writes for an orphan.
func (w *Writer) Hold(ctx context.Context) (_ context.Context, release func()) {
	ctx, hold := w.leases.Hold(ctx, true)
	return ctx, hold.Release
}

// HoldToRead is Hold for a query.
func (w *Writer) HoldToRead(ctx context.Context) (context.Context, *paimon.Hold) {
	return w.leases.Hold(ctx, false)
}

// Exclusively runs work, which changes a table's schema, history or place, while this
// process neither commits to the table nor deletes its files.
func (w *Writer) Exclusively(ctx context.Context, t *paimon.Table, work func() error) error {
	defer w.observer(t, nil)
	return w.withoutCompaction(ctx, t, func() error {
		return w.leases.AsDeleter(ctx, t, func() error { return w.alone(ctx, t, work) })
	})
}

// alone runs work, for the table's deleter, while no commit is made and no consumer moves.
func (w *Writer) alone(ctx context.Context, t *paimon.Table, work func() error) error {
	return w.leases.WithAllConsumers(t, func() error { return w.exclusively(ctx, t, work) })
}

// asDeleter runs work while this process deletes no other files of the table. Commits go on.
func (w *Writer) asDeleter(ctx context.Context, t *paimon.Table, work func() error) error {
	if err := t.CheckHistoryChangeable(); err != nil {
		return err
	}
	return w.leases.AsDeleter(ctx, t, func() error {
		defer w.syncIceberg(ctx, t) // work that fails may have done a part
		return work()
	})
}

func (w *Writer) syncIceberg(ctx context.Context, t *paimon.Table) {
	if t.Options.PublishesIceberg() {
		_ = w.exclusively(context.WithoutCancel(ctx), t, func() error {
			iceberg.Sync(ctx, t)
			return nil
		})
	}
}
