package write

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// ChangeHistory is Exclusively for work on tags, branches and snapshots.
func (w *Writer) ChangeHistory(ctx context.Context, t *paimon.Table, work func() error) error {
	return w.asDeleter(ctx, t, func() error { return w.alone(ctx, t, work) })
}

// Rewind is ChangeHistory for work that takes snapshots away, which must then not be taken
// for lost and committed again.
func (w *Writer) Rewind(ctx context.Context, t *paimon.Table, work func() error) error {
	return w.asDeleter(ctx, t, func() error {
		return w.leases.WithAllConsumers(t, func() error {
			return w.queues.do(ctx, t, func(q *queue) error {
				if err := w.refresh(ctx, q, t, false); err != nil && fault.KindOf(err) != fault.Corrupt { // a rollback may mend that
					return err
				}
				q.watch.receipts = nil
				err := tellingConsumers(ctx, t, work) // which may fail having done a part
				return errors.Join(err, mendLedgers(context.WithoutCancel(ctx), t))
			})
		})
	})
}

// DeleteTag deletes a tag, and the files that only it used.
func (w *Writer) DeleteTag(ctx context.Context, t *paimon.Table, name string) error {
	return w.asDeleter(ctx, t, func() error {
		tag, err := t.Tag(ctx, name)
		if err != nil {
			return err
		}
		return w.deleteTag(ctx, t, tag)
	})
}

func (w *Writer) deleteTag(ctx context.Context, t *paimon.Table, tag *paimon.Tag) error {
	if err := t.RemoveTag(ctx, tag); err != nil {
		return err
	}
	if s, err := t.Snapshot(ctx, tag.ID); err == nil && s.Is(&tag.Snapshot) {
		return nil
	}
	if err := w.removeFilesOf(ctx, t, &tag.Snapshot); err != nil {
		slog.Warn("the files of a deleted tag stay as orphans", "tag", tag.Name, "error", err)
	}
	return nil
}

func (w *Writer) removeFilesOf(ctx context.Context, t *paimon.Table, s *paimon.Snapshot) error {
	garbage := t.NewGarbage()
	if err := errors.Join(garbage.AddLive(ctx, s), garbage.AddMetadata(ctx, s)); err != nil {
		return err
	}
	used, err := w.usage(ctx, t, s.ID)
	if err != nil {
		return err
	}
	garbage.Spare(used)
	return garbage.Remove(ctx)
}

func (w *Writer) deleteLapsedTags(ctx context.Context, t *paimon.Table) error {
	tags, err := t.Tags(ctx)
	for _, tag := range tags {
		if err == nil && tag.Lapsed(time.Now()) {
			err = w.deleteTag(ctx, t, tag)
		}
	}
	return err
}
