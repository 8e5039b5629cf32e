package write

import (
	"context"
	"fmt"
	"path"
)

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
// will hold unless another commit gets to the bucket first.
func (i *Insert) numberAhead(ctx context.Context, buckets []*bucket) error {
	if !i.keyed() || i.terms.overwrite != nil {
		return nil
	}
	return i.writer.inspect(ctx, i.table, func(head *state) error {
		i.number(head, buckets, 0)
		return nil
	})
}

// renumber replaces the stale files of a key table's bucket by copies with new
// sequence numbers. The files must be closed.
func (b *bucket) renumber(ctx context.Context) error {
	if !b.stale {
		return nil
	}
	stale := b.written
	b.written, b.stale = nil, false
	out := newOutput(b)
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
