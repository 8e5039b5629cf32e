package write

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// appendEditor changes an append table. A row's new version is appended. Its old one is
// hidden by a deletion vector if the table has those, and else left out of a copy of its file.
type appendEditor struct {
	*Modification
	tracked *Insert // of rows that bring their row ids; nil until there is one
}

// trackingFields are stored with rows that leave the file which implied them. A NULL
// sequence number stands for the new file's.
var trackingFields = []types.Field{
	{ID: paimon.RowIDField.ID, Name: paimon.RowIDField.Name, Type: types.BigIntType},
	{ID: paimon.SequenceField.ID, Name: paimon.SequenceField.Name, Type: types.BigIntType},
}

func (e *appendEditor) add(ctx context.Context, rows *vector.Batch, kinds []byte) error {
	return e.insert.WriteKinds(ctx, rows, kinds)
}

func (e *appendEditor) update(ctx context.Context, locators []int64, rows *vector.Batch) error {
	if err := e.mark(locators...); err != nil {
		return err
	}
	if e.table.Options.RowTracking() {
		sequences := vector.New(types.BigIntType)
		sequences.AppendNulls(rows.Len)
		rows = &vector.Batch{Len: rows.Len, Columns: append(slices.Clip(rows.Columns), sequences)}
	}
	return e.move(ctx, rows)
}

func (e *appendEditor) delete(_ context.Context, locators []int64, _ *vector.Batch) error {
	return e.mark(locators...)
}

// storedFields are the columns of a row that moves to another file.
func (e *appendEditor) storedFields() []types.Field {
	if e.table.Options.RowTracking() {
		return slices.Concat(e.table.Schema.Fields, trackingFields)
	}
	return e.table.Schema.Fields
}

func (e *appendEditor) move(ctx context.Context, rows *vector.Batch) error {
	if !e.table.Options.RowTracking() {
		return writeAs(ctx, e.insert, UpdateAfter, rows)
	}
	if e.tracked == nil {
		e.tracked = e.insert.writer.newInsert(e.variant(e.storedFields(), false), e.insert.writer.budget)
		e.tracked.files = e.insert.files
	}
	return writeAs(ctx, e.tracked, UpdateAfter, rows)
}

func (e *appendEditor) finish(ctx context.Context) error {
	parts, err := e.markedParts(ctx)
	for i := 0; i < len(parts) && err == nil; i++ {
		if !e.removeUnread(parts[i]) {
			err = e.copyUnmarked(ctx, parts[i])
		}
	}
	if err != nil || e.tracked == nil {
		return err
	}
	if err := e.tracked.spill(ctx, 0); err != nil {
		return err
	}
	for _, entry := range e.tracked.entries() {
		entry.File.WriteColumns, entry.File.MinSequence, entry.File.MaxSequence = types.Names(e.storedFields()), 0, 0
		e.updated = append(e.updated, entry)
	}
	return nil
}

// removeUnread removes a part's marked rows if that takes no copy.
func (e *appendEditor) removeUnread(part scan.Part) bool {
	switch marks := e.marks[part.Number]; {
	case marks == nil:
	case int64(marks.GetCardinality()) == part.Files[0].File.Rows:
		e.removed = append(e.removed, part.Files...)
	case e.table.Options.DeletionVectors():
		e.hidden[anchorOf(part).FileID()], e.needed = marks, append(e.needed, part.Files...)
	default:
		return false
	}
	return true
}

func (e *appendEditor) copyUnmarked(ctx context.Context, part scan.Part) error {
	fields, marks := append(slices.Clip(e.storedFields()), scan.LocatorField), e.marks[part.Number]
	last := len(fields) - 1
	unmarked := func(b *vector.Batch, rows []int32) []int32 {
		for row, locator := range vector.Values[int64](b.Columns[last]) {
			if _, position := scan.Locate(locator); !marks.Contains(uint32(position)) {
				rows = append(rows, int32(row))
			}
		}
		return rows
	}
	e.removed = append(e.removed, part.Files...)
	return part.Read(ctx, fields, false, keeping(fields, unmarked, func(b *vector.Batch) error {
		return e.move(ctx, &vector.Batch{Len: b.Len, Columns: b.Columns[:last:last]})
	}))
}

func (e *appendEditor) close() {
	if e.tracked != nil {
		e.tracked.Abort()
	}
}
