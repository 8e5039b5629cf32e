package write

import (
	"context"
	"reflect"
	"slices"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// rangeWriter writes files that keep the row ids of ranges of one part.
type rangeWriter struct {
	*rangeEditor
	part    scan.Part
	updates *updates // may be nil
}

// newOutput returns a writer of some columns to the part's bucket.
func (w *rangeWriter) newOutput(fields []types.Field) (*output, error) {
	t, lead := w.variant(fields, true), w.part.Files[0]
	t.Schema.PartitionKeys = nil // the rows are not routed
	dir, err := w.table.BucketDir(lead.Partition, lead.Bucket)
	b := &bucket{target: newTarget(t), id: bucketOfEntry(lead), dir: dir}
	b.files = w.insert.files
	return newOutput(b), err
}

// newest stands for a sequence number above those of the files that a new one lies over.
const newest = -1

// adopt adds a file whose first row is at a position of the part.
func (w *rangeWriter) adopt(f paimon.DataFile, position, sequence int64) {
	e := *w.part.Files[0]
	f.FirstRowID, f.MinSequence, f.MaxSequence = new(*e.File.FirstRowID+position), sequence, sequence
	if e.File = f; sequence != newest {
		w.added = append(w.added, &e)
		return
	}
	for _, old := range w.part.Files { // pypaimon numbers blob files by their rows, not by their snapshot
		if isBlobFile(old) == isBlobFile(&e) {
			e.File.MaxSequence = max(e.File.MaxSequence, old.File.MaxSequence+1)
		}
	}
	w.updated = append(w.updated, &e)
}

// read passes on the stored rows that are in ranges, deleted ones too, in pieces that each
// lie in one range. It calls end after a range's last.
func (w *rangeWriter) read(ctx context.Context, fields []types.Field, ranges datafile.Ranges,
	write func(rows *vector.Batch, position int64) error, end func(datafile.Range) error) error {
	if len(ranges) == 0 {
		return nil
	}
	first := int64(0)
	err := w.part.Read(ctx, fields, true, func(b *vector.Batch) error {
		next := first + int64(b.Len)
		for len(ranges) > 0 && ranges[0].From < next {
			from, to := max(ranges[0].From, first), min(ranges[0].To, next)
			if err := write(b.Slice(int(from-first), int(to-first)), from); err != nil {
				return err
			}
			if to < ranges[0].To {
				break
			}
			if err := end(ranges[0]); err != nil {
				return err
			}
			ranges = ranges[1:]
		}
		first = next
		return nil
	})
	if rows := w.part.Files[0].File.Rows; err == nil && first != rows {
		return w.insert.wrap(fault.Corruptf("file %s gave %d of its %d rows", w.part.Files[0].File.Name, first, rows))
	}
	return err
}

// copyColumns writes a Parquet file of some columns for each range, with the updates in it.
func (w *rangeWriter) copyColumns(ctx context.Context, fields []types.Field, ranges datafile.Ranges, sequence int64) error {
	if len(fields) == 0 {
		return nil
	}
	out, err := w.newOutput(fields)
	if err != nil {
		return err
	}
	defer out.release()
	write := func(rows *vector.Batch, position int64) error {
		return w.wrapped(out.write(ctx, w.withUpdates(fields, rows, position)))
	}
	return w.read(ctx, fields, ranges, write, func(r datafile.Range) error {
		if err := out.close(); err != nil {
			return w.wrapped(err)
		}
		f := out.written[len(out.written)-1]
		if len(fields) < len(w.table.Schema.Fields) {
			f.WriteColumns = types.Names(fields)
		}
		w.adopt(f, r.From, sequence)
		return nil
	})
}

// withUpdates returns the rows that start at a position, with their new values.
func (w *rangeWriter) withUpdates(fields []types.Field, rows *vector.Batch, first int64) *vector.Batch {
	changed := w.updates.within(datafile.Range{From: first, To: first + int64(rows.Len)})
	if len(changed) == 0 {
		return rows
	}
	result := &vector.Batch{Len: rows.Len, Columns: slices.Clone(rows.Columns)}
	for from, assigned := range w.assignedColumns().fields {
		c := slices.IndexFunc(fields, func(f types.Field) bool { return f.ID == assigned.ID })
		if c < 0 {
			continue
		}
		mixed, done := vector.New(assigned.Type), 0
		for _, row := range changed {
			at := int(w.updates.positions[row] - first)
			mixed.AppendRange(rows.Columns[c], done, at)
			mixed.AppendRange(w.updates.rows.Columns[from], int(row), int(row)+1)
			done = at + 1
		}
		mixed.AppendRange(rows.Columns[c], done, rows.Len)
		result.Columns[c] = mixed
	}
	return result
}

// copyBlobs writes a blob file of a column's present values for each range.
func (w *rangeWriter) copyBlobs(ctx context.Context, field types.Field, ranges datafile.Ranges, sequence int64) error {
	out, err := w.newOutput([]types.Field{field})
	if err != nil {
		return err
	}
	defer out.release()
	write := func(rows *vector.Batch, _ int64) error { return w.wrapped(out.writeBlobs(ctx, 0, rows.Columns[0])) }
	return w.read(ctx, []types.Field{field}, ranges, write, func(r datafile.Range) error {
		return w.adoptBlobs(out, r.From, sequence)
	})
}

func (w *rangeWriter) adoptBlobs(out *output, position, sequence int64) error {
	if err := out.closeBlobs(0); err != nil {
		return w.wrapped(err)
	}
	w.adopt(out.closed[len(out.closed)-1], position, sequence)
	return nil
}

// overlayBlobs writes the new values of an assigned BLOB column. A row that is given the
// reference that it has, as by another clause of a MERGE, has none.
func (w *rangeWriter) overlayBlobs(ctx context.Context, column int, field types.Field, ranges datafile.Ranges) error {
	values := w.updates.rows.Columns[column]
	var changed []int32
	var wasNull []bool // by row of the range
	compare := func(b *vector.Batch, first int64) error {
		present := b.Columns[0]
		for row := range b.Len {
			wasNull = append(wasNull, present.IsNull(row))
		}
		for _, row := range w.updates.within(datafile.Range{From: first, To: first + int64(b.Len)}) {
			if !reflect.DeepEqual(values.Value(int(row)), present.Value(int(w.updates.positions[row]-first))) {
				changed = append(changed, row)
			}
		}
		return nil
	}
	return w.read(ctx, []types.Field{field}, ranges, compare, func(r datafile.Range) error {
		defer func() { changed, wasNull = changed[:0], wasNull[:0] }()
		if len(changed) == 0 {
			return nil
		}
		return w.overlayRange(ctx, values, field, r.From, changed, wasNull)
	})
}

// overlayRange writes a blob file of the changed values, in which the other rows keep theirs.
func (w *rangeWriter) overlayRange(ctx context.Context, values *vector.Vector, field types.Field, first int64,
	changed []int32, wasNull []bool) error {
	out, err := w.newOutput([]types.Field{field})
	if err != nil {
		return err
	}
	defer out.release()
	f, err := out.create(ctx, blobExtension)
	if err != nil {
		return w.wrapped(err)
	}
	file := blob.NewWriter(f.out, out.loader)
	out.open[0] = &blobFile{f, file}
	for row, isNull := range wasNull {
		if len(changed) == 0 || w.updates.positions[changed[0]] != first+int64(row) {
			file.AppendUnchanged(isNull)
			continue
		}
		if err := file.Append(ctx, values, int(changed[0])); err != nil {
			return w.wrapped(err)
		}
		changed = changed[1:]
	}
	return w.adoptBlobs(out, first, newest)
}
