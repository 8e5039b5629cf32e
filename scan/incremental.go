package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// openRange opens the range of snapshots that the table's options name, under its newest schema.
func openRange(ctx context.Context, t *paimon.Table) (*Source, error) {
	if t.System == paimon.ReadOptimized {
		return nil, fmt.Errorf("table %s: %w", t, fault.Unsupportedf("an incremental read of $ro"))
	}
	r, err := t.Range(ctx)
	if err != nil {
		return nil, err
	}
	changes := Changes{Snapshots: r.Snapshots, Before: r.Before, After: r.After, OnlyAdds: !t.IsLog()}
	switch r.Mode {
	case paimon.RangeChangelog:
		changes.Mode = Changelog
	case paimon.RangeDiff:
		changes.Mode = FileDiff
	case paimon.RangeExact:
		changes.Mode = Diff
	}
	return OpenChanges(t, t.Schema, changes)
}

// retractions returns the mask of a file's -U and -D rows.
func (s *segment) retractions() (*datafile.Mask, error) {
	if s.files[0].hasOnlyAdds() {
		return nil, nil
	}
	column, err := s.storedColumn(paimon.KindField)
	if err != nil {
		return nil, err
	}
	defer column.Close()
	all, mask := datafile.Range{To: s.files[0].File.Rows}, &datafile.Mask{}
	mask.Cover(all)
	walk := blocks{rows: datafile.Ranges{all}, size: vector.BatchRows}
	for from, n := walk.Next(); n > 0; from, n = walk.Next() {
		kinds, err := column.Read(from, n, nil)
		if err != nil {
			return nil, err
		}
		for i, kind := range vector.Values[int8](kinds) {
			if kind&1 == 1 {
				mask.Drop(from + int64(i))
			}
		}
	}
	return mask, nil
}

// onlyAdds reports whether the source leaves out the -U and -D rows of changes.
func (s *Source) onlyAdds() bool { return s.changes != nil && s.changes.OnlyAdds && s.rules != nil }

// recordSink returns the fields that a merge is to make for a request, which begin with
// needed, and a sink that turns its records into the request's columns.
func (r *reading) recordSink(needed []types.Field, sink vector.Sink) ([]types.Field, vector.Sink) {
	fields, wanted := slices.Clone(needed), r.request.Columns
	for _, f := range wanted {
		if indexOfID(fields, f.ID) < 0 && f.ID != RowKindField.ID && f.ID != paimon.SequenceField.ID {
			fields = append(fields, f)
		}
	}
	places := slices.Concat(fields, []types.Field{paimon.SequenceField, RowKindField})
	var speller kindSpeller
	var adds []int32
	kept, out := vector.NewBatch(wanted), &vector.Batch{Columns: make([]*vector.Vector, len(wanted))}
	send := func(b *vector.Batch) (err error) {
		kinds := b.Columns[len(places)-1]
		out.Len = b.Len
		for i, f := range wanted {
			if out.Columns[i] = b.Columns[indexOfID(places, f.ID)]; f.ID == RowKindField.ID {
				if out.Columns[i], err = speller.spell(kinds); err != nil {
					return err
				}
			}
		}
		if !r.source.onlyAdds() {
			return sink(out)
		}
		adds = adds[:0]
		for row, kind := range vector.Values[int8](kinds) {
			if kind&1 == 0 {
				adds = append(adds, int32(row))
			}
		}
		kept.Take(out, adds)
		return sink(kept)
	}
	return fields, func(b *vector.Batch) (err error) {
		for from := 0; from < b.Len && err == nil; from += vector.BatchRows {
			err = send(b.Slice(from, min(from+vector.BatchRows, b.Len)))
		}
		return err
	}
}
