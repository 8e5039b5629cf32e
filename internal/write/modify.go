package write

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// Modification is the changes of one statement to the rows that it has read from a
// source. It is not safe for concurrent use. After an error it can only be aborted.
//
// Update and Delete name each row at most once, by its locator. Their batches have the
// table's columns and, with row tracking, the row id. Delete needs them only in a key table.
type Modification struct {
	insert   *Insert
	table    *paimon.Table
	source   *scan.Source
	assigned []int // the columns that Update may change
	editor   editor
	memory   *memory.Reservation
	changes  bool

	// What the commit does besides adding the insert's rows.
	marks   map[int]*roaring.Bitmap // by file: the positions of rows that are to go
	added   []*paimon.Entry         // with their row ids, and the sequence numbers of their rows
	updated []*paimon.Entry         // with their row ids; their sequence numbers rise to the new snapshot's id
	removed []*paimon.Entry
	needed  []*paimon.Entry // files that stay, and must still be there
	hidden  map[paimon.FileID]*roaring.Bitmap
	dropped map[string]bool // whole partitions
}

// editor turns changed rows into files, in the way of one kind of table.
type editor interface {
	add(ctx context.Context, rows *vector.Batch, kinds []byte) error
	update(ctx context.Context, locators []int64, rows *vector.Batch) error
	delete(ctx context.Context, locators []int64, rows *vector.Batch) error
	// finish rewrites what must be, once all changes are known.
	finish(ctx context.Context) error
	close()
}

// Modify starts changes to a source from scan.OpenToEdit, which must end with Commit or
// Abort. Assigned lists the positions of the columns that updates may change.
func (w *Writer) Modify(ctx context.Context, source *scan.Source, assigned []int, dir spill.Dir) (*Modification, error) {
	t := source.Table()
	insert, err := w.Begin(ctx, t)
	if err != nil {
		return nil, err
	}
	insert.keepsPack = source.HasReadPack
	m := &Modification{
		insert: insert, table: t, source: source, assigned: assigned,
		memory: w.budget.For(ctx).Reserve("changing table " + t.String()),
		marks:  map[int]*roaring.Bitmap{}, hidden: map[paimon.FileID]*roaring.Bitmap{}, dropped: map[string]bool{},
	}
	switch {
	case insert.keyed():
		m.editor = newKeyEditor(m, dir)
	case t.Options.DataEvolution():
		m.editor = &rangeEditor{appendEditor: appendEditor{Modification: m}, updates: map[int]*updates{}}
	default:
		m.editor = &appendEditor{Modification: m}
	}
	return m, nil
}

// Insert adds rows as Insert.WriteKinds does, after all other changes.
func (m *Modification) Insert(ctx context.Context, rows *vector.Batch, kinds []byte) error {
	m.changes = true
	return m.editor.add(ctx, m.withoutRowID(rows), kinds)
}

// Update gives rows new values.
func (m *Modification) Update(ctx context.Context, locators []int64, rows *vector.Batch) error {
	m.changes = true
	return m.editor.update(ctx, locators, rows)
}

// Delete removes rows.
func (m *Modification) Delete(ctx context.Context, locators []int64, rows *vector.Batch) error {
	m.changes = true
	return m.editor.delete(ctx, locators, rows)
}

// DeletePartition removes all rows of the partition that has the values.
func (m *Modification) DeletePartition(values []types.Value) {
	m.changes = true
	m.dropped[string(paimon.EncodeRow(m.table.Schema.PartitionFields(), values))] = true
}

// Commit makes the changes one snapshot, unless there are none. It fails with
// fault.Conflict if another commit has touched what the source was asked for.
func (m *Modification) Commit(ctx context.Context) error {
	defer m.Abort()
	if !m.changes {
		return nil
	}
	if err := m.editor.finish(ctx); err != nil {
		return err
	}
	if err := m.insert.DependOn(ctx, m.source); err != nil {
		return err
	}
	m.insert.terms.amend = m.amend
	_, err := m.insert.Commit(ctx)
	return err
}

// Abort removes the new files. After Commit it does nothing.
func (m *Modification) Abort() {
	m.editor.close()
	m.insert.Abort()
	m.memory.Release()
}

func (m *Modification) withoutRowID(rows *vector.Batch) *vector.Batch {
	return &vector.Batch{Len: rows.Len, Columns: slices.Clip(rows.Columns[:len(m.table.Schema.Fields)])}
}

// writeAs writes rows that were read from the table, to which no default or
// 'rowkind.field' applies.
func writeAs(ctx context.Context, to *Insert, kind byte, rows *vector.Batch) error {
	return to.WriteKinds(ctx, rows, bytes.Repeat([]byte{kind}, rows.Len))
}

// mark notes that stored rows are to go.
func (m *Modification) mark(locators ...int64) error {
	last, marks := -1, (*roaring.Bitmap)(nil)
	for _, locator := range locators {
		file, position := scan.Locate(locator)
		if position > math.MaxInt32 {
			return m.insert.wrap(fault.Unsupportedf("changing a file of more than 2^31 rows"))
		}
		if file != last {
			if m.marks[file] == nil {
				m.marks[file] = roaring.New()
			}
			last, marks = file, m.marks[file]
		}
		marks.Add(uint32(position))
	}
	return nil
}

func (m *Modification) markedParts(ctx context.Context) ([]scan.Part, error) {
	if len(m.marks) == 0 {
		return nil, nil
	}
	return m.source.Parts(ctx, func(file int) bool { return m.marks[file] != nil })
}

// keeping passes on the rows of each batch that a test picks.
func keeping(fields []types.Field, pick func(b *vector.Batch, rows []int32) []int32, sink vector.Sink) vector.Sink {
	var rows []int32
	kept := vector.NewBatch(fields)
	return func(b *vector.Batch) error {
		switch rows = pick(b, rows[:0]); len(rows) {
		case 0:
			return nil
		case b.Len:
			return sink(b)
		}
		kept.Take(b, rows)
		return sink(kept)
	}
}

// amend adds to the insert's change all that is not a new row.
func (m *Modification) amend(ctx context.Context, head *state, c *change) error {
	for id, files := range groupBy(m.needed, bucketOfEntry) {
		if gone := without(files, head.files(id)); len(gone) > 0 {
			return conflictf(m.table, "another commit removed %s first", gone[0].File.Name)
		}
	}
	c.added, c.deleted = append(c.added, m.added...), append(c.deleted, m.removed...)
	for _, e := range m.updated {
		e := *e
		e.File.MaxSequence = max(e.File.MaxSequence, snapshotID(head.snapshot)+1)
		e.File.MinSequence = e.File.MaxSequence
		c.added = append(c.added, &e)
	}
	if len(m.updated) > 0 {
		c.kind = paimon.CommitOverwrite // streaming readers must not take these for new rows
	}
	if err := m.reviseVectors(ctx, head, c); err != nil {
		return err
	}
	return m.dropPartitions(head, c)
}

// reviseVectors hides rows, and drops the deletion vectors of the removed files.
func (m *Modification) reviseVectors(ctx context.Context, head *state, c *change) error {
	if hidesLevel0(m.table) || m.insert.terms.rewrites && logsCompactions(m.table) { // revealAtOnce does it, along with its own
		return nil
	}
	revised := map[bucketID]*deletions{}
	of := func(id bucketID) *deletions {
		if revised[id] == nil {
			revised[id] = newDeletions(id, head.indexes(id))
		}
		return revised[id]
	}
	for id, files := range groupBy(m.removed, bucketOfEntry) {
		of(id).drop(files)
	}
	for file, marks := range m.hidden {
		of(bucketID{file.Partition, file.Bucket}).marked[file.Name] = marks.Clone()
	}
	for id, vectors := range revised {
		added, deleted, err := vectors.write(ctx, m.insert.staged(), head.files(id))
		if err != nil {
			return err
		}
		c.addedIndexes, c.deletedIndexes = append(c.addedIndexes, added...), append(c.deletedIndexes, deleted...)
	}
	return nil
}

func (m *Modification) dropPartitions(head *state, c *change) error {
	if len(m.dropped) == 0 {
		return nil
	}
	for _, id := range head.buckets() {
		// Another writer may have laid the same values out differently.
		values, err := m.table.PartitionValues([]byte(id.partition))
		if err != nil {
			return m.insert.wrap(err)
		}
		if m.dropped[string(paimon.EncodeRow(m.table.Schema.PartitionFields(), values))] {
			c.deleted = append(c.deleted, head.files(id)...)
			c.deletedIndexes = append(c.deletedIndexes, head.indexes(id)...)
		}
	}
	return nil
}

// variant returns a table like m's whose files hold other columns, and never roll if whole.
func (m *Modification) variant(fields []types.Field, whole bool) *paimon.Table {
	t, schema := *m.table, *m.table.Schema
	if t.Schema, schema.Fields = &schema, fields; whole {
		t.Options = t.Options.WithoutRolling()
	}
	return &t
}
