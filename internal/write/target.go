package write

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// target is what all the buckets of one insert share.
type target struct {
	table   *paimon.Table
	files   *staging
	names   *paimon.FileNamer
	streams atomic.Int32 // buckets with an open file

	logNames  *paimon.FileNamer // of changelog files
	logsInput bool              // each flush has a changelog

	openPacks atomic.Int64
	keepsPack func(uri string) bool // whether a reference into a file may be stored as it is; may be nil

	input         []types.Field // the table's columns, with keys NOT NULL even where the schema forgets to say so
	partition     columns
	bucketKey     columns
	key           columns // none in an append table
	values, blobs columns
	packed        columns       // those of a key table's values that hold references to packs
	rowKind       columns       // the one that 'rowkind.field' names, if any
	buffered      []types.Field // input and, in a key table, the row kind
	stored        []types.Field // the columns of a Parquet file; values come last

	defaults []*vector.Vector // by column: one value, or nil
	rules    *mergeread.Rules // nil in an append table
	crosses  bool             // a key may change partition, so rows wait for their buckets all in one
	unusable error            // why no row can be written
}

// columns are some of a table's columns.
type columns struct {
	fields    []types.Field
	positions []int
}

func newTarget(table *paimon.Table) *target {
	s := table.Schema
	t := &target{table: table, files: newStaging(table.FS), names: paimon.NewFileNamer("data-"), input: slices.Clone(s.Fields)}
	for i, f := range s.Fields {
		if slices.Contains(s.PrimaryKeys, f.Name) {
			t.input[i].Type = f.Type.WithNotNull(true)
		}
		if s.IsPacked(f) {
			t.packed.add(f, i)
			t.values.add(f, i)
		} else if s.BlobMode(f) == paimon.ManagedBlobs {
			t.blobs.add(f, i)
		} else {
			t.values.add(f, i)
		}
	}
	t.partition, t.bucketKey, t.key = t.find(s.PartitionFields()), t.find(s.BucketFields()), t.find(s.KeyFields())
	for _, f := range t.key.fields {
		t.stored = append(t.stored, paimon.KeyField(f))
	}
	t.buffered = t.input
	if t.keyed() {
		t.buffered = append(slices.Clone(t.input), paimon.KindField)
		t.stored = append(t.stored, paimon.SequenceField, paimon.KindField)
	}
	t.stored = append(t.stored, asStored(t.values.fields)...)
	t.crosses = t.dynamic() && s.CrossesPartitions()
	if err := t.loadRules(); err != nil {
		t.unusable = fmt.Errorf("table %s: %w", table, err)
	}
	return t
}

// asStored gives columns the types that they have in a data file, where a BLOB is a descriptor or a view.
func asStored(fields []types.Field) []types.Field {
	fields = slices.Clone(fields)
	for i, f := range fields {
		fields[i].Type = blob.AsBytes(f.Type)
	}
	return fields
}

// loadRules reads what the table says about new rows.
func (t *target) loadRules() (err error) {
	t.defaults = make([]*vector.Vector, len(t.input))
	for i, f := range t.input {
		value, err := t.table.Schema.DefaultValue(f)
		if err != nil {
			return err
		}
		if value != nil {
			t.defaults[i] = vector.Of(f.Type, value)
		}
		if f.Name == t.table.Options.RowKindField() {
			t.rowKind.add(f, i)
		}
	}
	if !t.keyed() {
		return nil
	}
	prefix, err := t.table.Options.ChangelogPrefix()
	if err != nil && t.table.Options.ChangelogOption() != "" {
		return err
	}
	t.logNames, t.logsInput = paimon.NewFileNamer(prefix), t.table.Options.LogsInput()
	if t.rules, err = mergeread.NewRules(t.table.Schema, t.table.Options); err == nil && t.rules.Folds() {
		_, err = t.rules.NewFolder(t.input)
	}
	return err
}

// kindsOf returns the last column of a key table's batch.
func kindsOf(b *vector.Batch) []byte { return vector.Values[byte](b.Columns[len(b.Columns)-1]) }

func (t *target) keyed() bool { return len(t.key.fields) > 0 }

// fixed reports whether rows are hashed to a fixed number of buckets.
func (t *target) fixed() bool { return t.table.Options.Buckets() > 0 }

func (t *target) find(fields []types.Field) (found columns) {
	for _, f := range fields {
		found.add(f, slices.IndexFunc(t.input, func(column types.Field) bool { return column.ID == f.ID }))
	}
	return found
}

func (c *columns) add(f types.Field, position int) {
	c.fields, c.positions = append(c.fields, f), append(c.positions, position)
}

// of returns these columns of a batch of all the table's.
func (c columns) of(b *vector.Batch) *vector.Batch {
	view := &vector.Batch{Len: b.Len, Columns: make([]*vector.Vector, len(c.positions))}
	for i, position := range c.positions {
		view.Columns[i] = b.Columns[position]
	}
	return view
}
