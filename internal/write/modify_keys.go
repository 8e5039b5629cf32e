package write

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// keyEditor changes a key table. A change is one more record if the merge engine then
// yields exactly the new row. Otherwise the files that hold the key's versions are
// replaced by their merged rows, without that key's.
type keyEditor struct {
	*Modification
	updatesByRecord bool // unless a value is NULL, under partial-update
	primaryKey      columns
	keys            vector.Keys
	changed         map[string]struct{} // nil if nothing can be rewritten
	changedBytes    int64

	// Inserted rows wait, as they must be merged after the rows that are rewritten.
	waiting *vector.Batch
	kinds   []byte
	file    *spill.File
	spilled *spill.Run
}

func newKeyEditor(m *Modification, dir spill.Dir) *keyEditor {
	t := m.table
	e := &keyEditor{Modification: m, waiting: vector.NewBatch(t.Schema.Fields), file: dir.NewFile(t.Schema.Fields)}
	e.spilled, e.updatesByRecord = e.file.NewRun(), m.recordsAssign()
	e.primaryKey = m.insert.find(t.Schema.PrimaryKeyFields())
	if !t.Options.KeepsLastRecord() {
		e.changed = map[string]struct{}{}
	}
	return e
}

// recordsAssign reports whether a newer record of a whole row sets the assigned columns.
func (m *Modification) recordsAssign() bool {
	options, fields := m.table.Options, m.table.Schema.Fields
	order, _ := options.SequenceFields()
	switch options.MergeEngine() {
	case paimon.Deduplicate: // equal sequence fields leave it to the sequence number
		return !slices.ContainsFunc(m.assigned, func(c int) bool { return slices.Contains(order, fields[c].Name) })
	case paimon.PartialUpdate:
		groups, _ := options.SequenceGroups()
		return order == nil && groups == nil &&
			!slices.ContainsFunc(fields, func(f types.Field) bool { return options.AggregateFunction(f.Name) != "" })
	}
	return false
}

func (e *keyEditor) add(_ context.Context, rows *vector.Batch, kinds []byte) error {
	e.waiting.Append(rows)
	if e.kinds = append(e.kinds, kinds...); e.waiting.Size(0, e.waiting.Len) < pieceBytes {
		return nil
	}
	defer e.waiting.Reset()
	return e.spilled.Write(e.waiting)
}

func (e *keyEditor) update(ctx context.Context, locators []int64, rows *vector.Batch) error {
	rewritten := locators
	if e.updatesByRecord {
		rewritten = nil
		for row := 0; row < rows.Len && e.table.Options.MergeEngine() == paimon.PartialUpdate; row++ {
			if slices.ContainsFunc(e.assigned, func(c int) bool { return rows.Columns[c].IsNull(row) }) {
				rewritten = append(rewritten, locators[row])
			}
		}
	}
	if err := e.supersede(rows, rewritten); err != nil {
		return err
	}
	return writeAs(ctx, e.insert, UpdateAfter, rows)
}

func (e *keyEditor) delete(ctx context.Context, locators []int64, rows *vector.Batch) error {
	if e.table.Options.KeepsLastRecord() {
		return writeAs(ctx, e.insert, Deleted, rows)
	}
	return e.supersede(rows, locators)
}

// supersede keeps the old rows of some keys out of any rewrite, and has the files of
// the locators rewritten.
func (e *keyEditor) supersede(rows *vector.Batch, locators []int64) error {
	if e.changed == nil {
		return nil
	}
	if len(locators) > 0 && !e.insert.terms.rewrites {
		if err := e.planChangelog(); err != nil {
			return err
		}
	}
	const perKey = 48
	for row := range e.encodeKeys(rows) {
		e.changed[string(e.keys.At(row))] = struct{}{}
		e.changedBytes += perKey + int64(len(e.keys.At(row)))
	}
	if err := e.memory.Resize(e.changedBytes); err != nil {
		return err
	}
	return e.mark(locators...)
}

// planChangelog sees to it that streaming readers learn of a rewrite, if they must.
func (e *keyEditor) planChangelog() error {
	options := e.table.Options
	switch {
	case options.ChangelogOption() == "":
		return nil
	case options.LogsInput():
	case !logsCompactions(e.table) || options.MergeEngine() == paimon.FirstRow: // Flink takes first-row's stream for insertions only
		return e.insert.wrap(fault.Unsupportedf(
			"a change that its merge engine (%s) can take only by a rewrite, which has no changelog, under %s",
			options.MergeEngine(), options.ChangelogOption()))
	default:
		if err := e.table.CheckCompactable(); err != nil {
			return err
		}
	}
	e.insert.terms.rewrites = true
	return nil
}

// encodeKeys fills e.keys, and returns their number.
func (e *keyEditor) encodeKeys(rows *vector.Batch) int {
	encodeKeys(&e.keys, e.primaryKey.of(rows))
	return rows.Len
}

func (e *keyEditor) finish(ctx context.Context) error {
	parts, err := e.markedParts(ctx)
	if err != nil {
		return err
	}
	if e.insert.terms.rewrites {
		if err := e.insert.settle(ctx); err != nil {
			return err
		}
		e.insert.logsInput = false // logRewrite takes its place
	}
	fields := e.table.Schema.Fields
	copyRows := keeping(fields, e.unchanged, func(b *vector.Batch) error { return writeAs(ctx, e.insert, UpdateAfter, b) })
	for _, part := range parts {
		if err := part.Read(ctx, fields, false, copyRows); err != nil {
			return err
		}
		e.removed = append(e.removed, part.Files...)
	}
	insert := func(b *vector.Batch) error {
		if e.kinds == nil {
			return e.insert.Write(ctx, b)
		}
		defer func() { e.kinds = e.kinds[b.Len:] }()
		return e.insert.WriteKinds(ctx, b, e.kinds[:b.Len])
	}
	if err := e.spilled.Each(ctx, insert); err != nil {
		return err
	}
	return insert(e.waiting)
}

func (e *keyEditor) unchanged(b *vector.Batch, rows []int32) []int32 {
	for row := range e.encodeKeys(b) {
		if _, changed := e.changed[string(e.keys.At(row))]; !changed {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func (e *keyEditor) close() { e.file.Close() }
