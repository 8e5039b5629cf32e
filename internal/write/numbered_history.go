package write

import (
	"context"
	"errors"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// A writer's last number is that of its newest snapshot. Any engine may expire that snapshot, so
// each commit leaves two traces: one that is durable before the snapshot is published, and one
// after. While the snapshot's id is kept, the snapshot decides. Once it has expired the second trace
// does, and the first alone leaves a doubt, for which the writer is refused.

var errForgotten = errors.New("the snapshots that would tell which of its numbers were applied are gone, " +
	"after a rollback or a crash; check the table, and go on under a new writer id")

// ledger is what the table knows of one writer.
type ledger struct {
	table  *paimon.Table
	user   string
	last   int64          // or NoNumber
	traces []paimon.Trace // that its next commit makes needless
}

// readLedger finds a writer's last number, which is no older than head, and mends its traces.
func readLedger(ctx context.Context, t *paimon.Table, head *paimon.Snapshot, user string) (l *ledger, err error) {
	l = &ledger{table: t, user: user, last: NoNumber}
	if l.traces, err = t.Traces(ctx, user); err != nil {
		return nil, err
	}
	for _, trace := range l.traces {
		s := head
		if trace.Snapshot != snapshotID(head) || head == nil {
			if s, err = readBack(ctx, t, trace.Snapshot); err != nil {
				return nil, err
			}
		}
		isExpired := s == nil && trace.Snapshot <= snapshotID(head)
		switch {
		case isExpired && !trace.Done:
			return nil, l.forgotten()
		case isExpired, s != nil && s.CommitUser == user && s.CommitIdentifier == trace.Number:
			if l.last = trace.Number; !trace.Done { // its server stopped, or is about to say the same
				err = l.add(ctx, paimon.NewTrace(trace.Snapshot, trace.Number).Finished())
			}
			return l, err
		}
		if err := l.checkNotBuiltOn(ctx, s); err != nil {
			return nil, err
		}
		if trace.Done {
			return l, l.rewind(ctx, min(trace.Snapshot-1, snapshotID(head)))
		}
	}
	return l, nil
}

func (l *ledger) forgotten() error {
	return fault.Invalidf("table %s: writer %s: %w", l.table, l.user, errForgotten)
}

func (l *ledger) add(ctx context.Context, trace paimon.Trace) error {
	l.traces = append(l.traces, trace)
	return l.table.WriteTrace(ctx, l.user, trace)
}

// checkNotBuiltOn is given the snapshot that has the id of one of the writer's. If another engine
// renamed it over the writer's, the next one may still descend from the writer's (see replaced.go).
func (l *ledger) checkNotBuiltOn(ctx context.Context, usurper *paimon.Snapshot) error {
	if usurper == nil || IsOurs(usurper) {
		return nil
	}
	next, err := readBack(ctx, l.table, usurper.ID+1)
	if next == nil {
		return err
	}
	theirs, err := l.table.Manifests(ctx, usurper)
	if err != nil {
		return err
	}
	later, err := l.table.Manifests(ctx, next)
	if err == nil && (len(later) < len(theirs) || !sameManifests(theirs, later[:len(theirs)])) {
		return l.forgotten()
	}
	return err
}

// rewind follows the loss of the writer's last commit. It seeks the one before, from a snapshot
// down, and replaces the traces, which would pass for true once their ids were reused and expired.
func (l *ledger) rewind(ctx context.Context, from int64) (err error) {
	stale, isKnown := slices.Clone(l.traces), true
	l.traces = nil
	for id := from; id > 0 && l.traces == nil; id-- {
		var s *paimon.Snapshot
		switch s, err = readBack(ctx, l.table, id); {
		case err != nil:
		case s == nil:
			isKnown, err = false, l.add(ctx, paimon.NewTrace(0, 0)) // a doubt that lasts
		case s.CommitUser == l.user:
			l.last, err = s.CommitIdentifier, l.add(ctx, paimon.NewTrace(id, s.CommitIdentifier).Finished())
		}
		if err != nil {
			return err
		}
	}
	if err := l.table.RemoveTraces(ctx, l.user, stale); err != nil || isKnown {
		return err
	}
	return l.forgotten()
}

// mendLedgers follows a rollback. It needs the turn.
func mendLedgers(ctx context.Context, t *paimon.Table) error {
	users, err := t.TracedUsers(ctx)
	if len(users) == 0 {
		return err
	}
	head, err := t.LatestSnapshot(ctx)
	if err != nil {
		return err
	}
	for _, user := range users {
		if _, failure := readLedger(ctx, t, head, user); !errors.Is(failure, errForgotten) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
