package write

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
)

// terms are what an insert does besides adding rows.
type terms struct {
	checks    []func(ctx context.Context, head *state) error
	removed   []*paimon.Entry
	overwrite *scope
}

func (t *terms) isPlain() bool { return t.checks == nil && t.removed == nil && t.overwrite == nil }

// require has check pass before each attempt to commit. It is for rows that were
// computed from the table, so the commit also fails if the table is altered.
func (i *Insert) require(check func(ctx context.Context, head *state) error) {
	i.terms.checks = append(i.terms.checks, check)
}

// remove names live files that the insert replaces.
func (i *Insert) remove(entries []*paimon.Entry) {
	i.terms.removed = append(i.terms.removed, entries...)
}

// Commit makes the rows visible and durable, and returns how many were written.
// If it fails the table is as it was, unless the error says that the outcome is
// unknown.
func (i *Insert) Commit(ctx context.Context) (rows int64, err error) {
	defer i.Abort()
	if i.ended != nil || i.rows == 0 && i.terms.isPlain() {
		return 0, i.ended
	}
	if !i.keyed() { // these files hold no sequence numbers, so they need not wait
		if err := i.inParallel(ctx, i.buckets, (*bucket).flush); err != nil {
			return 0, err
		}
	}
	if err := i.writer.admit(ctx, i.table); err != nil {
		return 0, err
	}
	err = i.writer.queues.do(ctx, i.table, func(q *queue) error { return i.writer.propose(ctx, q, i.proposal()) })
	if err != nil {
		return 0, err
	}
	return i.rows, i.writer.committed(ctx, i.table, i.touched)
}

func (i *Insert) proposal() proposal {
	return proposal{table: i.table, files: i.files, build: i.build, blind: i.terms.isPlain() && !i.keyed() && !i.fixed()}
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
	if err := i.finishFiles(ctx, head, lost); err != nil {
		return c, err
	}
	c = change{
		kind: paimon.CommitAppend, added: i.entries(), deleted: slices.Clip(i.terms.removed), inserted: i.terms.isPlain(),
	}
	if i.terms.overwrite != nil {
		err = i.terms.overwrite.replace(i.table, head, &c)
	}
	i.touched = c.buckets()
	return c, err
}

// finishFiles leaves every row in a closed file whose sequence numbers are above
// the table's.
func (i *Insert) finishFiles(ctx context.Context, head *state, lost int) error {
	// A rewrite may take longer than another process needs for a commit, so each
	// lost race multiplies the lead by 16.
	const longestLead = 24
	if i.terms.overwrite == nil { // else no other file stays in these buckets
		i.number(head, i.buckets, 1<<min(4*lost, longestLead)-1)
	}
	if slices.ContainsFunc(i.buckets, func(b *bucket) bool { return b.stale }) {
		if err := i.files.wait(); err != nil {
			return i.wrap(err)
		}
		if err := i.inParallel(ctx, i.buckets, (*bucket).renumber); err != nil {
			return err
		}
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
