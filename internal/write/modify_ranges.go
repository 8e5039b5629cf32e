package write

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// MaxRanges is the most ranges of row ids that one statement cuts the files of a table
// with data evolution into. Each becomes a file.
const MaxRanges = 10_000

// rangeEditor changes a table with data evolution, where a row's id is its place in a
// file. An update lays a file of the assigned columns over the rows' range. A delete is a
// deletion vector if the table has those; else the range is cut around the row, and only
// the blob files that hold it are copied.
type rangeEditor struct {
	appendEditor
	updates map[int]*updates // by file
	held    int64
	ranges  int
}

// updates are the new versions of some rows of a part.
type updates struct {
	rows      *vector.Batch // the assigned columns
	positions []int64
	order     []int32 // the rows, by position
}

func isBlobFile(e *paimon.Entry) bool { return strings.HasSuffix(e.File.Name, "."+blobExtension) }

// anchorOf returns the file whose deletion vector is that of the whole part.
func anchorOf(part scan.Part) *paimon.Entry {
	return slices.MinFunc(slices.DeleteFunc(slices.Clone(part.Files), isBlobFile), func(a, b *paimon.Entry) int {
		return cmp.Or(cmp.Compare(a.File.MaxSequence, b.File.MaxSequence), cmp.Compare(a.File.Name, b.File.Name))
	})
}

func (e *rangeEditor) assignedColumns() (assigned columns) {
	for _, c := range e.assigned {
		assigned.add(e.table.Schema.Fields[c], c)
	}
	return assigned
}

func (e *rangeEditor) update(_ context.Context, locators []int64, rows *vector.Batch) error {
	assigned := e.assignedColumns()
	values := assigned.of(rows)
	if err := checkNotNull(assigned.fields, values, 1); err != nil || len(e.assigned) == 0 {
		return e.wrapped(err)
	}
	for row, locator := range locators {
		file, position := scan.Locate(locator)
		u := e.updates[file]
		if u == nil {
			u = &updates{rows: vector.NewBatch(assigned.fields)}
			e.updates[file] = u
		}
		u.rows.AppendRows(values, []int32{int32(row)})
		u.positions, u.order = append(u.positions, position), append(u.order, int32(len(u.order)))
	}
	const perRow = 24
	e.held += 2*values.Size(0, values.Len) + perRow*int64(values.Len)
	return e.memory.Resize(e.held)
}

func (e *rangeEditor) wrapped(err error) error {
	if err == nil {
		return nil
	}
	return e.insert.wrap(err)
}

func (e *rangeEditor) finish(ctx context.Context) error {
	if len(e.marks)+len(e.updates) == 0 {
		return nil
	}
	parts, err := e.source.Parts(ctx, func(file int) bool { return e.marks[file] != nil || e.updates[file] != nil })
	if err != nil {
		return err
	}
	if err := e.checkGlobalIndexes(ctx); err != nil {
		return err
	}
	for _, part := range parts {
		if err := e.finishPart(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

// checkGlobalIndexes refuses to make an index wrong. One that names a deleted row is not.
func (e *rangeEditor) checkGlobalIndexes(ctx context.Context) error {
	indexes, err := e.table.IndexFiles(ctx, e.source.Pinned())
	for _, index := range indexes {
		for _, f := range e.assignedColumns().fields {
			if g := index.Global; g != nil && len(e.updates) > 0 &&
				(g.FieldID == int32(f.ID) || slices.Contains(g.ExtraFieldIDs, int32(f.ID))) {
				return e.insert.wrap(fault.Unsupportedf("updating column %q, which has a global index,", f.Name))
			}
		}
	}
	return err
}

func (e *rangeEditor) finishPart(ctx context.Context, part scan.Part) error {
	lead, u := part.Files[0], e.updates[part.Number]
	if lead.File.FirstRowID == nil {
		return e.insert.wrap(fault.Unsupportedf("changing file %s, which has no row ids,", lead.File.Name))
	}
	if u != nil {
		slices.SortFunc(u.order, func(a, b int32) int { return cmp.Compare(u.positions[a], u.positions[b]) })
	}
	w := &rangeWriter{rangeEditor: e, part: part, updates: u}
	ranges, fields := datafile.Ranges{{To: lead.File.Rows}}, e.assignedColumns().fields
	cut := !e.removeUnread(part)
	switch {
	case cut:
		ranges, fields = unmarked(e.marks[part.Number], lead.File.Rows), e.table.Schema.Fields
		if err := w.cut(ctx, ranges); err != nil {
			return err
		}
	case u == nil:
		return nil
	default:
		e.needed = append(e.needed, part.Files...)
	}
	sequence := lead.File.MaxSequence
	if u != nil {
		sequence = newest
	}
	isBlob := func(f types.Field) bool { return w.table.Schema.BlobMode(f) == paimon.ManagedBlobs }
	if err := w.copyColumns(ctx, slices.DeleteFunc(slices.Clone(fields), isBlob), ranges, sequence); err != nil {
		return err
	}
	for c, field := range e.assignedColumns().fields {
		if u != nil && isBlob(field) {
			if err := w.overlayBlobs(ctx, c, field, ranges); err != nil {
				return err
			}
		}
	}
	return nil
}

// unmarked returns the ranges between the marks, in a file of so many rows.
func unmarked(marks *roaring.Bitmap, rows int64) (ranges datafile.Ranges) {
	from := int64(0)
	for position := range roaring.Values(marks) {
		if int64(position) > from {
			ranges = append(ranges, datafile.Range{From: from, To: int64(position)})
		}
		from = int64(position) + 1
	}
	if from < rows {
		ranges = append(ranges, datafile.Range{From: from, To: rows})
	}
	return ranges
}

// within returns the updated rows whose positions lie in r, in order.
func (u *updates) within(r datafile.Range) []int32 {
	if u == nil {
		return nil
	}
	first := func(position int64) int {
		i, _ := slices.BinarySearchFunc(u.order, position, func(row int32, p int64) int {
			return cmp.Compare(u.positions[row], p)
		})
		return i
	}
	return u.order[first(r.From):first(r.To)]
}

// cut removes the part's data files, and replaces each blob file that does not lie within
// one of the ranges by its pieces that do.
func (w *rangeWriter) cut(ctx context.Context, ranges datafile.Ranges) error {
	if w.ranges += len(ranges); w.ranges > MaxRanges {
		return w.insert.wrap(fault.New(fault.Limit, "without 'deletion-vectors.enabled' each run of rows between deleted "+
			"ones becomes a file, and one statement may make %d", MaxRanges))
	}
	type layer struct {
		column   string
		sequence int64
	}
	var layers []layer
	pieces := map[layer]datafile.Ranges{}
	for _, f := range w.part.Files {
		from := *f.File.FirstRowID - *w.part.Files[0].File.FirstRowID
		left := ranges.Intersect(datafile.Ranges{{From: from, To: from + f.File.Rows}})
		if left.Rows() == f.File.Rows {
			w.needed = append(w.needed, f)
			continue
		}
		if w.removed = append(w.removed, f); isBlobFile(f) {
			l := layer{f.File.WriteColumns[0], f.File.MaxSequence}
			if _, known := pieces[l]; !known {
				layers = append(layers, l)
			}
			pieces[l] = append(pieces[l], left...)
		}
	}
	for _, l := range layers {
		fields := w.table.Schema.Fields
		c := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == l.column && f.Type.HasBlob() })
		if c < 0 { // the column has been dropped
			continue
		}
		slices.SortFunc(pieces[l], func(a, b datafile.Range) int { return cmp.Compare(a.From, b.From) })
		if err := w.copyBlobs(ctx, fields[c], pieces[l], l.sequence); err != nil {
			return err
		}
	}
	return nil
}
