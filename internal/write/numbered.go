package write

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"regexp"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// NoNumber is below every number that a writer can give.
const NoNumber = -1

const longestWriterID = 128

var (
	writerID   = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
	errApplied = errors.New("another stream with the writer id has applied the number")
)

// Series is one stream's commits under a writer id, each of which is applied once. They are made
// one at a time.
type Series struct {
	user    string
	applied int64
}

// OpenSeries finds where a user's writer has got to. Two users' writers never meet.
func (w *Writer) OpenSeries(ctx context.Context, t *paimon.Table, user, id string) (*Series, error) {
	if len(id) > longestWriterID || !writerID.MatchString(id) {
		return nil, fault.Invalidf("a writer id has 1 to 128 letters, digits, dots, hyphens and underscores")
	}
	if t.Branch != "" { // snapshots move between branches without their traces
		return nil, fmt.Errorf("table %s: %w", t, fault.Unsupportedf("a writer id on a branch"))
	}
	owner := sha256.Sum256([]byte(id + "\x00" + user))
	s := &Series{user: fmt.Sprintf("%s%s-%x", userPrefix, id, owner[:16])}
	return s, w.queues.do(ctx, t, func(q *queue) error {
		if err := w.refresh(ctx, q, t, false); err != nil {
			return err
		}
		l, err := readLedger(ctx, t, q.head.snapshot, s.user)
		if err == nil {
			s.applied = l.last
		}
		return err
	})
}

// Applied returns the writer's last number as the series last saw it, or NoNumber.
func (s *Series) Applied() int64 { return s.applied }

// Outcome is what became of a stream's rows.
type Outcome struct {
	Snapshot int64 // 0 if none was made
	Rows     int64
	Repeated bool // another stream had applied them
}

// After says that the insert will commit after another, at whose end ended is closed. It numbers no
// files until then, as the other would overtake them.
func (i *Insert) After(ended <-chan struct{}) { i.terms.preceding = ended }

func (i *Insert) awaitPreceding(ctx context.Context) error {
	if i.terms.preceding != nil {
		select {
		case <-i.terms.preceding:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	return nil
}

// CommitOwn is Commit into a snapshot that no other insert shares. With a series, the rows are those
// of the numbers after its last commit, up to last.
func (i *Insert) CommitOwn(ctx context.Context, series *Series, last int64) (Outcome, error) {
	var made Outcome
	i.terms.published = &made.Snapshot
	if series != nil {
		i.terms.stamp = &stamp{user: series.user, after: series.applied, last: last}
	}
	var err error
	made.Rows, err = i.Commit(ctx)
	if errors.Is(err, errApplied) {
		made, err = Outcome{Repeated: true}, nil
	}
	if err == nil && series != nil && (made.Snapshot != 0 || made.Repeated) {
		series.applied = last
	}
	return made, err
}

// stamp makes a commit one of a writer's. Without one, its methods do nothing.
type stamp struct {
	user        string
	after, last int64

	// Of the attempt under way.
	ledger *ledger
	trace  paimon.Trace
}

// check lets a commit go on top of head only if the writer is where its stream left it.
func (s *stamp) check(ctx context.Context, head *state) (err error) {
	if s == nil {
		return nil
	}
	switch s.ledger, err = readLedger(ctx, head.table, head.snapshot, s.user); {
	case err != nil:
		return err
	case s.ledger.last >= s.last:
		return fault.New(fault.Conflict, "%w", errApplied)
	case s.ledger.last != s.after:
		return conflictf(head.table, "the writer's last number has changed, through a rollback or another stream with its id, "+
			"so connect again and resend from the number that you are told")
	}
	return nil
}

// sign marks a snapshot as the writer's, and stages the trace that must precede it.
func (s *stamp) sign(ctx context.Context, files *staging, snapshot *paimon.Snapshot) error {
	if s == nil {
		return nil
	}
	snapshot.CommitUser, snapshot.CommitIdentifier = s.user, s.last
	staged := *s.ledger.table
	staged.FS, s.trace = files, paimon.NewTrace(snapshot.ID, s.last)
	return staged.WriteTrace(ctx, s.user, s.trace)
}

// finish follows the publication. What it fails to do, the writer's next stream or commit does.
func (s *stamp) finish(ctx context.Context) {
	if s == nil {
		return
	}
	t := s.ledger.table
	err := t.WriteTrace(ctx, s.user, s.trace.Finished())
	if err == nil {
		err = t.RemoveTraces(ctx, s.user, append(s.ledger.traces, s.trace))
	}
	if err != nil {
		slog.Warn("cannot note a writer's commit", "table", t.String(), "error", err)
	}
}
