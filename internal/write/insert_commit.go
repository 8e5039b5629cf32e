package write

import (
	"cmp"
	"context"
	"errors"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// terms are what an insert does besides adding rows.
type terms struct {
	checks    []func(ctx context.Context, head *state) error
	overwrite *scope
	// amend adds to the change what else a statement with checks does.
	amend func(ctx context.Context, head *state, c *change) error
	// rewrites says that the rows replace files of a table with a changelog.
	rewrites bool
	merged   map[string]bool // by path: whether revealAtOnce has replaced a file of the insert

	// Those of CommitOwn, as in a proposal.
	stamp     *stamp
	published *int64

	preceding <-chan struct{} // see After; may be nil
}

func (t *terms) isPlain() bool { return t.checks == nil && t.overwrite == nil }

// require has check pass before each attempt to commit. It is for rows that were
// computed from the table, so the commit also fails if the table is altered.
func (i *Insert) require(check func(ctx context.Context, head *state) error) {
	i.terms.checks = append(i.terms.checks, check)
}

// Commit makes the rows visible and durable, and returns how many were written.
// If it fails the table is as it was, unless the error says that the outcome is
// unknown.
func (i *Insert) Commit(ctx context.Context) (rows int64, err error) {
	defer i.Abort()
	if i.ended != nil || i.rows == 0 && i.terms.isPlain() {
		return 0, i.ended
	}
	if err := i.settle(ctx); err != nil {
		return 0, err
	}
	if err := i.closePacks(); err != nil {
		return 0, err
	}
	if i.terms.checks == nil {
		if err := i.writer.lanes.giveWay(ctx, i.table); err != nil {
			return 0, err
		}
	}
	if err := i.writer.admit(ctx, i.table); err != nil {
		return 0, err
	}
	if i.terms.isPlain() && i.terms.published == nil && i.isSmall() && i.foldsWithOthers() {
		err = i.commitInGroup(ctx)
	} else {
		err = i.commitAlone(ctx)
	}
	if err != nil {
		return 0, err
	}
	return i.rows, nil
}

// commitAlone encodes without the table's turn, unless other commits keep
// overtaking its sequence numbers.
func (i *Insert) commitAlone(ctx context.Context) error {
	if !i.keyed() || !i.isSmall() && !i.crosses { // keys that may change partition are placed during the turn
		if err := i.spill(ctx, 0); err != nil {
			return err
		}
		if err := i.settle(ctx); err != nil {
			return err
		}
	}
	for {
		if err := i.files.wait(); err != nil {
			return i.wrap(err)
		}
		var unconfirmed *receipt
		err := i.writer.queues.do(ctx, i.table, func(q *queue) (err error) {
			unconfirmed, err = i.writer.propose(ctx, q, i.proposal())
			return err
		})
		if err == nil {
			i.removeMerged(ctx)
			return afterCommit(i.conclude(ctx, unconfirmed))
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
		i.overtaken++
		if err := i.renumberStale(ctx); err != nil {
			return err
		}
	}
}

// conclude follows a durable commit, which cancellation cannot undo.
func (i *Insert) conclude(ctx context.Context, unconfirmed *receipt) error {
	if err := i.writer.confirm(ctx, unconfirmed); err != nil {
		return err
	}
	if err := i.writer.committed(context.WithoutCancel(ctx), i.table, i.touched); err != nil {
		return fault.New(fault.Internal, "%w", err) // its own kind could invite a retry
	}
	return nil
}

func (i *Insert) proposal() proposal {
	return proposal{
		table: i.table, files: i.files, build: i.build, blind: i.terms.isPlain() && !i.keyed() && !i.fixed(),
		stamp: i.terms.stamp, published: i.terms.published,
	}
}

// build is the insert's builder.
func (i *Insert) build(ctx context.Context, head *state, lost int) (c change, err error) {
	if i.terms.checks != nil && head.table.Schema.ID != i.table.Schema.ID {
		return c, conflictf(i.table, "it was altered during the statement")
	}
	for _, check := range i.terms.checks {
		if err := check(ctx, head); err != nil {
			return c, err
		}
	}
	if err := i.placeAll(ctx, head); err != nil {
		return c, err
	}
	if err := i.finishFiles(ctx, head, lost); err != nil {
		return c, err
	}
	c = change{kind: paimon.CommitAppend, added: i.entries(), changelog: i.changelog(), inserted: i.terms.isPlain() && !i.crosses}
	if err := cmp.Or(i.writeIndexes(ctx, &c), i.orderBySnapshot(head, c.added)); err != nil {
		return c, err
	}
	if i.terms.overwrite != nil {
		err = i.terms.overwrite.replace(i.table, head, &c)
	}
	if err == nil && i.terms.amend != nil {
		err = i.terms.amend(ctx, head, &c)
	}
	if err == nil && i.terms.rewrites {
		err = i.logRewrite(ctx, head, &c)
	}
	if err == nil {
		err = i.revealAtOnce(ctx, head, &c)
	}
	i.touched = c.buckets()
	return c, err
}

// finishFiles leaves every row in a closed file whose sequence numbers are above
// the table's.
func (i *Insert) finishFiles(ctx context.Context, head *state, lost int) error {
	if i.terms.overwrite == nil { // else no other file stays in these buckets
		// A rewrite may take longer than another commit, so each multiplies the lead by 16.
		const longestLead = 24
		i.number(head, i.buckets, i.lead()+1<<min(4*(lost+i.overtaken), longestLead)-1)
	}
	if i.staleBytes() > smallBytes && i.overtaken < maxOvertaken {
		return errOvertaken
	}
	if err := i.renumberStale(ctx); err != nil {
		return err
	}
	return i.inParallel(ctx, i.buckets, (*bucket).flush)
}

// entries adds the written files. Those of an append table get their sequence
// numbers here, one per row, which orders them within a bucket.
func (i *Insert) entries() []*paimon.Entry {
	var entries []*paimon.Entry
	for _, b := range i.buckets {
		partition, next := []byte(b.id.partition), b.sequence
		for _, f := range b.written {
			if !i.keyed() {
				f.MinSequence, f.MaxSequence = next, next+f.Rows-1
				next += f.Rows
			}
			entries = append(entries, &paimon.Entry{
				Partition: partition, Bucket: b.id.number, TotalBuckets: i.table.Options.Buckets(), File: f,
			})
		}
	}
	return entries
}
