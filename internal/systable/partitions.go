package systable

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// place is a partition, or one of its buckets.
type place struct {
	partition string // a serialised row
	bucket    int32
}

// total sums up the live files of a place.
type total struct {
	place
	text               string // of the partition
	rows, bytes, files int64
	updated            *int64
	buckets            int32
}

func (t *total) add(e *paimon.Entry) {
	sign := int64(1)
	if e.Kind == paimon.Delete {
		sign = -1
	}
	t.rows, t.bytes, t.files = t.rows+sign*e.File.Rows, t.bytes+sign*e.File.Size, t.files+sign
	if at := e.File.CreationTime; at != nil && (t.updated == nil || *at > *t.updated) {
		t.updated = at
	}
	t.buckets = e.TotalBuckets
}

// sumUp returns the total of each partition, or each bucket, that has files.
func sumUp(entries []*paimon.Entry, byBucket bool) map[place]*total {
	totals := map[place]*total{}
	for _, e := range entries {
		at := place{partition: string(e.Partition)}
		if byBucket {
			at.bucket = e.Bucket
		}
		if totals[at] == nil {
			totals[at] = &total{place: at}
		}
		totals[at].add(e)
	}
	maps.DeleteFunc(totals, func(_ place, t *total) bool { return t.files <= 0 })
	return totals
}

// sorted spells the partitions, and orders the totals by that text.
func sorted(t *paimon.Table, totals map[place]*total, spell func(*paimon.Table, []byte) (string, error)) (
	_ []*total, err error,
) {
	for _, sum := range totals {
		if sum.text, err = spell(t, []byte(sum.partition)); err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(totals), func(a, b *total) int {
		return cmp.Or(strings.Compare(a.text, b.text), cmp.Compare(a.bucket, b.bucket))
	}), nil
}

var bucketFields = []types.Field{
	optional("partition", text), required("bucket", integer), required("record_count", long),
	required("file_size_in_bytes", long), required("file_count", long), optional("last_update_time", instant),
}

func fillBuckets(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	s, err := stateOf(ctx, t)
	if err != nil {
		return err
	}
	var all []*paimon.Entry // in Java, deleted files too count for a bucket's last update
	for _, m := range s.manifests {
		entries, err := t.Entries(ctx, m)
		if err != nil {
			return err
		}
		all = append(all, entries...)
	}
	rows, err := sorted(t, sumUp(all, true), partitionText)
	for _, sum := range rows {
		out.AppendValues(sum.text, int64(sum.bucket), sum.rows, sum.bytes, sum.files, numberOrNull(sum.updated))
	}
	return err
}

var partitionFields = []types.Field{
	optional("partition", text), required("record_count", long), required("file_size_in_bytes", long),
	required("file_count", long), optional("last_update_time", instant), optional("created_at", instant),
	optional("created_by", text), optional("updated_by", text), optional("options", text),
	required("total_buckets", integer), required("done", types.BooleanType), optional("deleted_record_count", long),
}

func fillPartitions(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	s, err := stateOf(ctx, t)
	if err != nil {
		return err
	}
	totals, err := s.partitionTotals(ctx)
	if err != nil {
		return err
	}
	deleted, err := s.deletedRows(ctx)
	if err != nil {
		return err
	}
	rows, err := sorted(t, totals, partitionSpec)
	for _, sum := range rows {
		count, ok := deleted[sum.partition]
		if !ok {
			count = int64(0)
		}
		// Only a catalog service records who made a partition, and whether it is done.
		out.AppendValues(sum.text, sum.rows, sum.bytes, sum.files, numberOrNull(sum.updated), nil, nil, nil, nil,
			int64(sum.buckets), false, count)
	}
	return err
}

// partitionTotals includes the partitions of a fallback or primary branch.
func (s state) partitionTotals(ctx context.Context) (map[place]*total, error) {
	files, err := s.placedFiles(ctx)
	if err != nil {
		return nil, err
	}
	totals := sumUp(files, false)
	companion, err := s.table.Companion(ctx, s.Version)
	if companion == nil || err != nil {
		return totals, err
	}
	other, err := stateOf(ctx, companion.Table)
	if err != nil {
		return nil, err
	}
	files, err = other.placedFiles(ctx)
	for at, sum := range sumUp(files, false) {
		if companion.IsPrimary || totals[at] == nil {
			totals[at] = sum
		}
	}
	return totals, err
}

// deletedRows sums up each partition's deletion vectors. Old ones record no count,
// which makes the sum NULL.
func (s state) deletedRows(ctx context.Context) (map[string]types.Value, error) {
	vectors, err := s.table.DeletionVectors(ctx, s.Snapshot)
	sums := map[string]types.Value{}
	for file, v := range vectors {
		sum, seen := sums[file.Partition]
		n, isKnown := sum.(int64)
		if sums[file.Partition] = nil; v.Cardinality != nil && (isKnown || !seen) {
			sums[file.Partition] = n + *v.Cardinality
		}
	}
	return sums, err
}

// partitionSpec spells a partition like a path, but unescaped: day=2024-01-02/kind=a.
func partitionSpec(t *paimon.Table, row []byte) (string, error) {
	values, err := t.PartitionValues(row)
	if err != nil {
		return "", fmt.Errorf("table %s: partition: %w", t, err)
	}
	var parts []string
	for i, field := range t.Schema.PartitionFields() {
		value := ""
		if values[i] != nil {
			value = paimon.JavaText(field.Type, values[i])
		}
		if paimon.IsBlank(value) {
			value = t.Options.DefaultPartitionName()
		}
		parts = append(parts, field.Name+"="+value)
	}
	return strings.Join(parts, "/"), nil
}
