package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// A large insert whose sequence numbers were overtaken leaves the table's turn to
// rewrite its files, up to maxOvertaken times.
const maxOvertaken = 3

var errOvertaken = errors.New("another commit took higher sequence numbers")

// lead is how many numbers a large insert skips, so that small commits do not
// overtake it while it encodes. Java would use up as many.
func (i *Insert) lead() int64 {
	size := i.buffered
	for _, b := range i.buckets {
		size += b.writtenBytes()
	}
	if size <= smallBytes {
		return 0
	}
	return i.rows
}

// number moves the buckets' next sequence numbers above the table's. One whose
// files were overtaken is marked stale, and skips `lead` numbers, so that as many
// more commits cannot overtake it again.
func (i *Insert) number(head *state, buckets []*bucket, lead int64) {
	if !i.keyed() && !i.fixed() {
		return
	}
	for _, b := range buckets {
		next := head.nextSequence(b.id)
		if i.keyed() && len(b.written) > 0 && b.written[0].MinSequence < next {
			b.stale, next = true, next+lead
		}
		b.sequence = max(b.sequence, next)
	}
}

// numberAhead numbers buckets that are flushed before the commit. The numbers
// will hold unless another commit gets past their lead.
func (i *Insert) numberAhead(head *state, buckets []*bucket) {
	lead := i.lead()
	i.number(head, buckets, lead)
	for _, b := range buckets {
		if len(b.written) == 0 {
			b.sequence += lead
		}
	}
}

// orderBySnapshot gives new files the next snapshot's id as their sequence number,
// in a table that asks for it. Two of them then have no order, so no key may be in both.
func (i *Insert) orderBySnapshot(head *state, added []*paimon.Entry) error {
	if !i.table.Options.SnapshotOrdering() {
		return nil
	}
	for _, files := range groupBy(added, bucketOfEntry) {
		if overlap, err := overlapping(i.key.fields, files); err != nil || overlap {
			return i.wrap(cmp.Or(err, fault.New(fault.Limit,
				"under 'sequence.snapshot-ordering', a statement's rows must fit in memory or ascend by key")))
		}
	}
	for _, e := range added {
		e.File.MinSequence, e.File.MaxSequence = snapshotID(head.snapshot)+1, snapshotID(head.snapshot)+1
	}
	return nil
}

func (b *bucket) writtenBytes() (size int64) {
	for _, f := range b.written {
		size += f.Size
	}
	return size
}

func (i *Insert) staleBytes() (size int64) {
	for _, b := range i.buckets {
		if b.stale {
			size += b.writtenBytes()
		}
	}
	return size
}

func (i *Insert) renumberStale(ctx context.Context) error {
	if i.staleBytes() == 0 {
		return nil
	}
	if err := i.files.wait(); err != nil {
		return i.wrap(err)
	}
	return i.inParallel(ctx, i.buckets, (*bucket).renumber)
}

// renumber replaces the stale files of a key table's bucket by copies with new
// sequence numbers. The files must be closed.
func (b *bucket) renumber(ctx context.Context) error {
	if !b.stale {
		return nil
	}
	written, logged := b.written, b.logged
	b.written, b.logged, b.stale = nil, nil, false
	if err := b.copyFiles(ctx, newChangelog(b), logged); err != nil {
		return err
	}
	return b.copyFiles(ctx, newOutput(b), written)
}

func (b *bucket) copyFiles(ctx context.Context, out *output, stale []paimon.DataFile) error {
	defer out.release()
	for _, f := range stale {
		name := path.Join(b.dir, f.Name)
		if err := out.copyFile(ctx, name); err != nil {
			return fmt.Errorf("renumbering %s: %w", name, err)
		}
		b.files.remove(name)
	}
	return nil
}
