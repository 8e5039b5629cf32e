package write

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// placing runs work, which may move a consumer backwards, while this process expires nothing.
func (w *Writer) placing(ctx context.Context, t *paimon.Table, name string, work func() error) error {
	if err := paimon.CheckConsumerName(name); err != nil {
		return err
	}
	return w.leases.AsDeleter(ctx, t, func() error { return w.leases.WithConsumer(t, name, work) })
}

// BeginConsumer returns where a reader of that name goes on. A new one is stored at once: after
// the snapshot given or, given nil, as owed the rows of current, which is leased, or nil in an empty table.
func (w *Writer) BeginConsumer(ctx context.Context, t *paimon.Table, name string, after *int64, current *paimon.Snapshot) (
	c *paimon.Consumer, err error,
) {
	err = w.placing(ctx, t, name, func() error {
		switch c, err = t.Consumer(ctx, name); {
		case err == nil:
			err = t.CheckNotUndone(ctx, c)
			c.RolledBackTo = nil
		case fault.KindOf(err) != fault.NotFound:
		case after != nil:
			c, err = t.ConsumerAt(ctx, name, *after+1)
		case current == nil:
			c, err = &paimon.Consumer{Name: name, NextSnapshot: 1, OwedRows: true}, nil
		default:
			c, err = &paimon.Consumer{Name: name, NextSnapshot: current.ID + 1, After: current.DeltaManifestList, OwedRows: true}, nil
		}
		if err != nil {
			return err
		}
		return t.WriteConsumer(ctx, c) // even if unchanged, as a sign of life
	})
	return c, err
}

// Acknowledge records that a consumer is done with all snapshots up to an id. It never moves
// one back, so it may be repeated, and it waits for no commit or expiry.
func (w *Writer) Acknowledge(ctx context.Context, t *paimon.Table, name string, id int64) error {
	return w.leases.WithConsumer(t, name, func() error {
		c, err := t.Consumer(ctx, name)
		if err != nil {
			return err
		}
		if err := t.CheckNotUndone(ctx, c); err != nil {
			return err
		}
		if c.RolledBackTo != nil && id > *c.RolledBackTo {
			return fault.New(fault.Conflict, "table %s was rolled back to snapshot %d since consumer %q began to follow it, "+
				"so snapshot %d may not be the one that it read; follow the table again", t, *c.RolledBackTo, name, id)
		}
		if id >= c.NextSnapshot {
			s, err := t.SnapshotOrChangelog(ctx, id)
			if err != nil {
				return err
			}
			c.NextSnapshot, c.After = id+1, s.DeltaManifestList
		}
		c.OwedRows = c.OwedRows && id < c.NextSnapshot-1
		return t.WriteConsumer(ctx, c)
	})
}

// ResetConsumer says which snapshot a reader takes next or, given nil, forgets the reader.
func (w *Writer) ResetConsumer(ctx context.Context, t *paimon.Table, name string, next *int64) error {
	return w.placing(ctx, t, name, func() error {
		if next == nil {
			return t.RemoveConsumer(ctx, name)
		}
		c, err := t.ConsumerAt(ctx, name, *next)
		if err != nil {
			return err
		}
		return t.WriteConsumer(ctx, c)
	})
}

// ClearConsumers forgets the consumers that are chosen, and returns their number.
func (w *Writer) ClearConsumers(ctx context.Context, t *paimon.Table, chosen func(name string) (bool, error)) (cleared int64, err error) {
	names, err := t.ConsumerNames(ctx)
	for i := 0; i < len(names) && err == nil; i++ {
		err = w.leases.WithConsumer(t, names[i], func() error {
			if ok, err := chosen(names[i]); !ok || err != nil {
				return err
			}
			cleared++
			return t.RemoveConsumer(ctx, names[i])
		})
	}
	return cleared, err
}

// clearLapsedConsumers forgets those that have rested for 'consumer.expiration-time'.
func (w *Writer) clearLapsedConsumers(ctx context.Context, t *paimon.Table) error {
	patience, lapses := t.Options.ConsumerPatience()
	if !lapses {
		return nil
	}
	_, err := w.ClearConsumers(ctx, t, func(name string) (bool, error) {
		written, err := t.ConsumerWritten(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return time.Since(written) > patience, err
	})
	return err
}

// tellingConsumers runs work and, if that takes snapshots away, marks every consumer with the last
// one kept. Those that have not read beyond it may have been sent more.
func tellingConsumers(ctx context.Context, t *paimon.Table, work func() error) error {
	consumers, err := t.Consumers(ctx)
	if err != nil || len(consumers) == 0 {
		return work() // damage must not bar the rollback that may mend it
	}
	before, err := t.Snapshots(ctx)
	if err != nil || len(before) == 0 {
		return work()
	}
	if err := work(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	kept, err := lastKept(ctx, t, before)
	if err != nil || kept == before[len(before)-1].ID {
		return err
	}
	for _, c := range consumers {
		if c.RolledBackTo != nil && *c.RolledBackTo <= kept {
			continue
		}
		c.RolledBackTo = &kept
		if err := t.WriteConsumer(ctx, c); err != nil {
			return fmt.Errorf("the history is changed, but consumer %q could not be told: %w", c.Name, err)
		}
	}
	return nil
}

// lastKept returns the id up to which the table's history is what it was before.
func lastKept(ctx context.Context, t *paimon.Table, before []*paimon.Snapshot) (int64, error) {
	for _, old := range slices.Backward(before) {
		s, err := t.SnapshotOrChangelog(ctx, old.ID)
		if err == nil && s.Is(old) {
			return s.ID, nil
		}
		if err != nil && fault.KindOf(err) != fault.NotFound {
			return 0, err
		}
	}
	earliest, err := t.EarliestID(ctx)
	return min(earliest, before[0].ID-1), err
}
