package follow

import (
	"context"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/scan"
)

// beginConsumer stores the node's consumer if it is new. Unless the statement says where
// to start, it moves the follower to the consumer's place.
func (f *Follower) beginConsumer(ctx context.Context) error {
	t := f.watcher.table
	c, err := f.hub.writer.BeginConsumer(ctx, t, f.node.Consumer, f.node.After, f.table.Snapshot())
	if err != nil {
		return finalError{err}
	}
	switch last := c.NextSnapshot - 1; {
	case f.after != nil:
	case !c.OwedRows, last == 0 && f.table.Snapshot() != nil:
		f.after = &last
	case last != paimon.IDOf(f.table.Snapshot()):
		// The client may hold a part of these rows, which later ones would not retract.
		s, err := t.Snapshot(ctx, last)
		if fault.KindOf(err) == fault.NotFound {
			return f.watcher.errGone(ctx, last)
		}
		if err == nil {
			f.table, err = scan.OpenChanges(t, t.Schema, scan.Changes{Mode: scan.Diff, After: s})
		}
		return err
	}
	return nil
}
