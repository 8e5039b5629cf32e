package scan

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/flightd/flightd/internal/formattable"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// Source is a table at one snapshot.
type Source struct {
	table    *paimon.Table
	schema   *paimon.Schema
	snapshot *paimon.Snapshot // nil before the first commit

	partitionFields                []types.Field
	rules                          *mergeread.Rules // nil for an append table
	dataEvolution, hasUniqueLevels bool
	lowestLevel, highestLevel      int32 // of the files that are read, in a key table

	companion          *Source // a second branch, or nil
	companionIsPrimary bool

	changes *Changes // nil unless the rows are changes

	editing *editing // nil unless a statement changes what it reads

	plain *formattable.Set // nil unless the files are plain ones, which no snapshot names
}

// Open pins the snapshot that the table's options name, or else the newest. An
// older snapshot is read under the schema that it was committed with.
func Open(ctx context.Context, t *paimon.Table) (*Source, error) {
	if t.Options.IsFormatTable() {
		return openFormatTable(t)
	}
	if t.Options.IsIncremental() {
		return openRange(ctx, t)
	}
	s, version, err := openBranch(ctx, t)
	if err != nil {
		return nil, err
	}
	return s, s.openCompanion(ctx, version)
}

func openBranch(ctx context.Context, t *paimon.Table) (_ *Source, version paimon.Version, err error) {
	if err = t.CheckReadable(); err == nil {
		version, err = t.Version(ctx)
	}
	if err != nil {
		return nil, version, err
	}
	s, err := newSource(t, version)
	return s, version, err
}

func newSource(t *paimon.Table, version paimon.Version) (s *Source, err error) {
	s = &Source{table: t, schema: version.Schema, snapshot: version.Snapshot}
	s.partitionFields, s.dataEvolution = s.schema.PartitionFields(), t.Options.DataEvolution()
	if len(s.schema.PrimaryKeys) > 0 {
		err = s.adoptKeyOptions()
	}
	return s, err
}

func (s *Source) adoptKeyOptions() (err error) {
	options := s.table.Options
	s.hasUniqueLevels = options.HasUniqueLevels()
	s.lowestLevel, s.highestLevel = int32(types.Bit(options.HidesLevel0())), math.MaxInt32
	if s.table.System == paimon.ReadOptimized {
		s.lowestLevel, s.highestLevel = options.TopLevel(), options.TopLevel()
	}
	if s.rules, err = mergeread.NewRules(s.schema, options); err != nil || s.predatesRename() {
		// Today's options may name a column that an older schema lacks, or calls otherwise.
		if s.rules, err = mergeread.NewRules(s.schema, s.schema.Options); err != nil {
			return fmt.Errorf("table %s: %w", s.table, err)
		}
	}
	return nil
}

// predatesRename reports whether a column that is read has since lost its name.
func (s *Source) predatesRename() bool {
	if s.schema.ID == s.table.Schema.ID {
		return false
	}
	today := map[int]string{}
	for _, f := range s.table.Schema.Fields {
		today[f.ID] = f.Name
	}
	return slices.ContainsFunc(s.schema.Fields, func(f types.Field) bool { return today[f.ID] != f.Name })
}

// hides reports whether a file's level keeps it from being read.
func (s *Source) hides(e *entry) bool {
	return s.rules != nil && (e.File.Level < s.lowestLevel || e.File.Level > s.highestLevel)
}

// Table returns the table.
func (s *Source) Table() *paimon.Table { return s.table }

// Fields returns the table's columns.
func (s *Source) Fields() []types.Field {
	fields := slices.Clone(s.schema.Fields)
	for i, field := range fields {
		if s.mayBeNull(i) || s.companion != nil && s.companion.mayBeNull(i) {
			fields[i] = nullable(field)
		}
	}
	return fields
}

// mayBeNull also holds where a retraction can leave NULL: in any column but a key.
func (s *Source) mayBeNull(column int) bool {
	field := s.schema.Fields[column]
	if s.dataEvolution && s.changes != nil { // a commit may have written only some columns
		return !s.IsPartition(field) || !field.Type.NotNull
	}
	showsRetractions := s.changes != nil && !s.changes.OnlyAdds || s.table.IsLog()
	return !field.Type.NotNull || s.rules != nil && (s.rules.Folds() || showsRetractions) && !slices.Contains(s.schema.PrimaryKeys, field.Name)
}

// Snapshot is nil for a table with no commit.
func (s *Source) Snapshot() *paimon.Snapshot { return s.snapshot }

// SnapshotID is 0 for a table with no commit.
func (s *Source) SnapshotID() int64 { return paimon.IDOf(s.snapshot) }

func (s *Source) keyFields() []types.Field {
	if s.rules == nil {
		return nil
	}
	return s.rules.KeyFields
}
