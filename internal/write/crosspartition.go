package write

import (
	"context"
	"path"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// Where the primary key lacks a partition column, no index is stored: an insert
// finds the bucket of each of its keys by reading the table's.

// locations is where an insert's keys lie.
type locations struct {
	read  *paimon.Snapshot
	byKey map[string]*bucket // nil for a key that is nowhere
	size  int64
	free  map[string]*vacancies // by partition
	all   *vector.Batch         // the insert's rows as they came, if they were all placed at the commit
}

// checkLocations undoes the placing if another commit may have moved a key.
func (i *Insert) checkLocations(ctx context.Context, head *state) (undone bool, err error) {
	l := i.locations
	touched, err := head.touchedSince(ctx, l.read, func(bucketID) bool { return true })
	if err != nil || !touched || i.terms.overwrite != nil {
		return false, err
	}
	if l.all == nil {
		return false, conflictf(i.table, "another commit came during a large insert of keys that may change partition")
	}
	if err := i.files.wait(); err != nil {
		return false, i.wrap(err)
	}
	for _, b := range i.buckets {
		for _, f := range b.written {
			i.files.remove(path.Join(b.dir, f.Name))
		}
		b.dropChangelog()
		b.written, b.stale = nil, false
	}
	i.known[bucketID{number: unplaced}].buffer, i.locations = l.all, nil
	return true, nil
}

// placeByKey places the rows that wait in from, which holds those of all partitions.
func (i *Insert) placeByKey(ctx context.Context, head *state, from *bucket) error {
	rows := from.buffer
	if rows == nil || rows.Len == 0 {
		from.abandon()
		return nil
	}
	if s := i.terms.overwrite; s != nil && (s.dynamic || len(s.static) > 0) {
		return i.wrap(fault.Unsupportedf("overwriting some partitions of a table whose keys may change partition"))
	}
	if i.locations == nil {
		i.locations = &locations{read: head.snapshot, byKey: map[string]*bucket{}, free: map[string]*vacancies{}}
	}
	from.abandon()
	primary := i.find(i.table.Schema.PrimaryKeyFields())
	var keys vector.Keys
	encodeKeys(&keys, primary.of(rows))
	if err := i.locate(ctx, head, &keys, primary.fields, rows); err != nil {
		return err
	}
	return i.move(head, &keys, rows)
}

// locate finds the keys that are new to the insert.
func (i *Insert) locate(ctx context.Context, head *state, keys *vector.Keys, fields []types.Field, rows *vector.Batch) error {
	const perKey = 64
	l := i.locations
	for row := range keys.Len() {
		if _, known := l.byKey[string(keys.At(row))]; !known {
			l.byKey[string(keys.At(row))], l.size = nil, l.size+perKey+int64(len(keys.At(row)))
		}
	}
	if err := i.memory.Resize(i.held()); err != nil || i.terms.overwrite != nil {
		return err
	}
	request := scan.Request{Columns: fields, Outputs: len(fields), Predicate: covering(i.key.fields[0], i.key.of(rows).Columns[0])}
	var stored vector.Keys
	return scan.ReadPlaced(ctx, i.table, head.snapshot, request, func(partition []byte, number int32, b *vector.Batch) (err error) {
		encodeKeys(&stored, b)
		for row := 0; row < b.Len && err == nil; row++ {
			if found, wanted := l.byKey[string(stored.At(row))]; wanted && found == nil {
				l.byKey[string(stored.At(row))], err = i.bucketOf(bucketID{string(partition), number})
			}
		}
		return err
	})
}

// covering returns a predicate that all of values pass, or nil.
func covering(field types.Field, values *vector.Vector) *predicate.Predicate {
	const fewValues = 1 << 10
	if field.Type.Kind == types.Float || field.Type.Kind == types.Double {
		return nil // NaN and the two zeros are keys, but do not compare as keys do
	}
	var all []types.Value
	for row := range values.Len {
		if all = append(all, values.Value(row)); values.Len > fewValues && len(all) == fewValues {
			all = append(all[:0], slices.MinFunc(all, types.Compare), slices.MaxFunc(all, types.Compare))
		}
	}
	if values.Len <= fewValues {
		return predicate.Leaf(predicate.In, field, all...)
	}
	return predicate.AllOf(predicate.Leaf(predicate.GreaterOrEqual, field, slices.MinFunc(all, types.Compare)),
		predicate.Leaf(predicate.LessOrEqual, field, slices.MaxFunc(all, types.Compare)))
}

// move sends each row to its key's bucket. If the row is of another partition, then
// under deduplicate the key is deleted there and starts anew; under the other
// engines the key keeps its partition.
func (i *Insert) move(head *state, keys *vector.Keys, rows *vector.Batch) (err error) {
	l, kinds := i.locations, kindsOf(rows)
	replaces := i.table.Options.MergeEngine() == paimon.Deduplicate
	var to []*bucket
	var sources, deletions []int32
	for row, partition := range i.partitionsOf(rows) {
		b := l.byKey[string(keys.At(row))]
		if b != nil && b.id.partition != partition && replaces && !isRetraction(kinds[row]) {
			if i.table.Options.IgnoreDelete() {
				return i.wrap(fault.Unsupportedf("moving a key to another partition under 'ignore-delete'"))
			}
			deletions, sources, to = append(deletions, int32(len(to))), append(sources, int32(row)), append(to, b)
			b = nil
		}
		if b == nil {
			if b, err = i.bucketOf(bucketID{partition, i.vacanciesOf(head, partition).take()}); err != nil {
				return err
			}
			l.byKey[string(keys.At(row))] = b
		}
		sources, to = append(sources, int32(row)), append(to, b)
	}
	placed := vector.NewBatch(i.target.buffered)
	placed.AppendRows(rows, sources)
	for _, row := range deletions {
		kindsOf(placed)[row] = Deleted
	}
	return i.settleIn(to, placed)
}

// settleIn makes each row one of the given bucket's, and gives it that partition's values.
func (i *Insert) settleIn(to []*bucket, rows *vector.Batch) error {
	values, places := vector.NewBatch(i.partition.fields), map[*bucket]int32{}
	picks := make([]int32, len(to))
	for row, b := range to {
		if b.chosen == nil {
			partition, err := i.table.PartitionValues([]byte(b.id.partition))
			if err != nil {
				return i.wrap(err)
			}
			b.buffer, places[b] = rows, int32(values.Len)
			values.AppendValues(partition...)
		}
		b.chosen, picks[row] = append(b.chosen, int32(row)), places[b]
	}
	i.partition.of(rows).Take(values, picks)
	return nil
}

// partitionsOf returns the partition of each row.
func (t *target) partitionsOf(rows *vector.Batch) []string {
	partitions := make([]string, rows.Len)
	var r router
	for from := 0; from < rows.Len; from += vector.BatchRows {
		for id, members := range r.split(t, rows.Slice(from, min(rows.Len, from+vector.BatchRows))) {
			for _, row := range members {
				partitions[from+int(row)] = id.partition
			}
		}
	}
	return partitions
}

func (i *Insert) vacanciesOf(head *state, partition string) *vacancies {
	free := i.locations.free
	if free[partition] == nil {
		sizes := map[int32]int64{}
		for number, b := range head.partitions[partition] {
			for _, e := range b.files {
				sizes[number] += e.File.Rows
			}
		}
		free[partition] = newVacancies(i.table.Options, sizes)
	}
	return free[partition]
}
