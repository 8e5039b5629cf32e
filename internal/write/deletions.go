package write

import (
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// deletions are the deletion vectors of one bucket, and changes to them.
type deletions struct {
	bucket  bucketID
	indexes []*paimon.IndexEntry
	byFile  map[paimon.FileID]*paimon.DeletionVector

	marked  map[string]*roaring.Bitmap // by data file: the newly deleted rows
	dropped map[string]bool            // data files that go
	tooFar  string                     // a file with a position that a bitmap cannot hold
}

// newDeletions takes the bucket's index files, of any type.
func newDeletions(id bucketID, indexes []*paimon.IndexEntry) *deletions {
	d := &deletions{
		bucket: id, byFile: map[paimon.FileID]*paimon.DeletionVector{},
		marked: map[string]*roaring.Bitmap{}, dropped: map[string]bool{},
	}
	for _, index := range indexes {
		if index.Type == paimon.DeletionVectorIndex {
			d.indexes = append(d.indexes, index)
		}
		for _, r := range index.DeletionVectors {
			file := paimon.FileID{Partition: id.partition, Bucket: id.number, Name: r.DataFile}
			d.byFile[file] = &paimon.DeletionVector{Index: index, DeletionVectorRange: r}
		}
	}
	return d
}

// has reports whether a file had a vector before any change.
func (d *deletions) has(e *paimon.Entry) bool { return d.byFile[e.FileID()] != nil }

// mark deletes a row of a data file.
func (d *deletions) mark(file string, position int64) {
	if position > math.MaxInt32 {
		d.tooFar = file
	}
	if d.marked[file] == nil {
		d.marked[file] = roaring.New()
	}
	d.marked[file].Add(uint32(position))
}

// drop removes the vectors of files that leave the table.
func (d *deletions) drop(files []*paimon.Entry) {
	for _, e := range files {
		d.dropped[e.File.Name] = true
	}
}

// write replaces the index files that the changes touch by at most one. Live are
// the bucket's data files before the changes.
func (d *deletions) write(ctx context.Context, t *paimon.Table, live []*paimon.Entry) (
	added, deleted []*paimon.IndexEntry, err error) {
	if d.tooFar != "" {
		return nil, nil, fault.Unsupportedf("deleting a row past 2^31 of file %s of table %s", d.tooFar, t)
	}
	isChanged := func(r *paimon.DeletionVectorRange) bool { return d.dropped[r.DataFile] || d.marked[r.DataFile] != nil }
	isSingle := len(t.Schema.PrimaryKeys) > 0 || t.Options.Buckets() > 0 // else a bucket may have many
	for _, index := range d.indexes {
		if isSingle && len(d.marked) > 0 || slices.ContainsFunc(index.DeletionVectors, isChanged) {
			deleted = append(deleted, index)
		}
	}
	for _, e := range live {
		v := d.byFile[e.FileID()]
		if v == nil || d.dropped[e.File.Name] || !slices.Contains(deleted, v.Index) {
			continue
		}
		rows, err := t.DeletedPositions(ctx, v, e.File.Rows)
		if err != nil {
			return nil, nil, err
		}
		if more := d.marked[e.File.Name]; more != nil {
			rows.Or(more)
		}
		d.marked[e.File.Name] = rows
	}
	if len(d.marked) == 0 {
		return nil, deleted, nil
	}
	index, err := t.WriteDeletionVectors(ctx, []byte(d.bucket.partition), d.bucket.number, d.marked)
	return []*paimon.IndexEntry{index}, deleted, err
}
