package write

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/vector"
)

// ledger sums up the live files of a table with fixed buckets. It follows the
// table's manifests, so that a commit reads only those that are new to it.
type ledger struct {
	manifests []*paimon.Manifest
	next      map[bucketID]int64 // above every sequence number in the bucket
	counts    map[string]int32   // by partition: its number of buckets, or mixedCounts
}

const mixedCounts = -1

// advance makes l describe the given manifests.
func (l *ledger) advance(ctx context.Context, t *paimon.Table, manifests []*paimon.Manifest) error {
	n := len(l.manifests)
	extends := n > 0 && n <= len(manifests) &&
		slices.EqualFunc(l.manifests, manifests[:n], func(a, b *paimon.Manifest) bool { return a.Name == b.Name }) &&
		!slices.ContainsFunc(manifests[n:], func(m *paimon.Manifest) bool { return m.Deleted > 0 })
	if !extends {
		*l = ledger{next: map[bucketID]int64{}, counts: map[string]int32{}}
	}
	added, err := t.LiveFiles(ctx, manifests[len(l.manifests):])
	if err != nil {
		return err
	}
	l.record(manifests, added)
	return nil
}

// record notes that manifests hold what l describes, and some more files.
func (l *ledger) record(manifests []*paimon.Manifest, added []*paimon.Entry) {
	l.manifests = manifests
	for _, e := range added {
		id := bucketID{string(e.Partition), e.Bucket}
		l.next[id] = max(l.next[id], e.File.MaxSequence+1)
		if count, known := l.counts[id.partition]; known && count != e.TotalBuckets {
			l.counts[id.partition] = mixedCounts
		} else {
			l.counts[id.partition] = e.TotalBuckets
		}
	}
}

// number checks buckets against the ledger, and moves their next sequence
// numbers above the table's. One whose files were overtaken is marked stale, and
// skips `lead` numbers, so that as many more commits cannot overtake it again.
func (i *Insert) number(buckets []*bucket, lead int64) error {
	l, want := &i.queue.ledger, i.table.Options.Buckets()
	for _, b := range buckets {
		if count, known := l.counts[b.id.partition]; known && count != want {
			return i.wrap(fault.Unsupportedf("writing %d buckets to %s, whose files were written with another 'bucket',",
				want, path.Dir(b.dir)))
		}
		next := l.next[b.id]
		if i.keyed() && len(b.written) > 0 && b.written[0].MinSequence < next {
			b.stale, next = true, next+lead
		}
		b.sequence = max(b.sequence, next)
	}
	return nil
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

func (o *output) copyFile(ctx context.Context, name string) error {
	f, err := o.table.FS.Open(ctx, name)
	if err != nil {
		return err
	}
	defer f.Close()
	file, err := parquet.Open(datafile.Input{ReaderAt: f, Size: f.Size(), Path: name})
	if err != nil {
		return err
	}
	var rowSize int64
	columns := make([]datafile.Column, len(o.values.fields))
	for c, field := range o.values.fields {
		if columns[c], err = file.Column(field); err != nil {
			return err
		}
		defer columns[c].Close()
		rowSize += columns[c].RowSize()
	}
	rows := &vector.Batch{Columns: make([]*vector.Vector, len(columns))}
	for from := int64(0); from < file.Rows(); from += int64(rows.Len) {
		rows.Len = int(min(file.Rows()-from, int64(rowsPerPiece(rowSize))))
		for c, column := range columns {
			if rows.Columns[c], err = column.Read(from, rows.Len, nil); err != nil {
				return err
			}
		}
		if err := o.write(ctx, rows); err != nil {
			return err
		}
	}
	return o.close()
}
