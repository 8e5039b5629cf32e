package follow

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

const startAnew = "drop what you have, and follow it again without after_snapshot"

// finalError ends a stream that cannot be resumed where it stopped, and says itself what to do.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func final(kind fault.Kind, format string, args ...any) error {
	return finalError{fault.New(kind, format, args...)}
}

func isFinal(err error) bool { return errors.As(err, &finalError{}) }

func errRolledBack(t *paimon.Table, id int64) error {
	return final(fault.Conflict, "table %s: snapshot %d was rolled back or replaced, and its id may be used again; %s", t, id, startAnew)
}

func errAltered(t *paimon.Table) error {
	return fault.New(fault.Conflict, "table %s: its columns, or the options that say how its rows merge, were altered", t)
}

// Explain adds to the error that ended a follower how its client goes on.
func (f *Follower) Explain(err error) error {
	switch {
	case err != nil && f.node.Consumer != "" && strings.HasSuffix(err.Error(), startAnew):
		return fmt.Errorf("%w, once sys.reset_consumer has removed consumer %q", err, f.node.Consumer)
	case err == nil || isFinal(err):
		return err
	case f.node.Consumer != "":
		return fmt.Errorf("%w; to resume, follow with consumer %q again, and drop the rows that you have not acknowledged", err, f.node.Consumer)
	case f.after == nil:
		return fmt.Errorf("%w; to resume, %s", err, startAnew)
	}
	return fmt.Errorf("%w; to resume, follow with after_snapshot => %d, and drop any rows of later snapshots", err, *f.after)
}

// errGone says why a snapshot that a follower needs is missing, or is another.
func (w *watcher) errGone(ctx context.Context, id int64) error {
	switch earliest, err := w.table.EarliestID(ctx); {
	case err != nil:
		return err
	case earliest > id:
		return w.errExpired(ctx, id)
	}
	var h head
	if err := w.read(ctx, &h); isFinal(err) {
		return err
	}
	return errRolledBack(w.table, id)
}

func (w *watcher) errExpired(ctx context.Context, id int64) error {
	earliest, err := w.table.EarliestID(ctx)
	if err != nil {
		return err
	}
	return final(fault.NotFound, "table %s: snapshot %d has expired, and the earliest left is %d; %s", w.table, id, earliest, startAnew)
}
