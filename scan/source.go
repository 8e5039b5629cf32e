package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// Source is a table at one snapshot.
type Source struct {
	table    *paimon.Table
	schema   *paimon.Schema
	snapshot *paimon.Snapshot // nil before the first commit

	partitionFields                             []types.Field
	rules                                       *mergeread.Rules // nil for an append table
	dataEvolution, hidesLevel0, hasUniqueLevels bool
}

// Open pins the snapshot that the table's options name, or else the newest. An
// older snapshot is read under the schema that it was committed with.
func Open(ctx context.Context, t *paimon.Table) (*Source, error) {
	err := t.CheckReadable()
	if err != nil {
		return nil, err
	}
	s := &Source{table: t, schema: t.Schema}
	if id, ok := t.Options.ScanSnapshotID(); !ok {
		s.snapshot, err = t.LatestSnapshot(ctx)
	} else if s.snapshot, err = t.Snapshot(ctx, id); err == nil {
		s.schema, err = t.SchemaByID(ctx, s.snapshot.SchemaID)
	}
	if err != nil {
		return nil, err
	}
	s.partitionFields, s.dataEvolution = s.schema.PartitionFields(), t.Options.DataEvolution()
	if len(s.schema.PrimaryKeys) == 0 {
		return s, nil
	}
	s.hidesLevel0, s.hasUniqueLevels = t.Options.HidesLevel0(), t.Options.HasUniqueLevels()
	if s.rules, err = mergeread.NewRules(s.schema, t.Options); err != nil {
		// Today's options may name a column that an older schema lacks.
		if s.rules, err = mergeread.NewRules(s.schema, s.schema.Options); err != nil {
			return nil, fmt.Errorf("table %s: %w", t, err)
		}
	}
	return s, nil
}

// Table returns the table.
func (s *Source) Table() *paimon.Table { return s.table }

// Fields returns the table's columns.
func (s *Source) Fields() []types.Field {
	if s.rules == nil || !s.rules.Folds() {
		return s.schema.Fields
	}
	// A retraction can leave NULL in any column but a key.
	fields := slices.Clone(s.schema.Fields)
	for i, field := range fields {
		if !slices.Contains(s.schema.PrimaryKeys, field.Name) {
			fields[i] = nullable(field)
		}
	}
	return fields
}

// SnapshotID is 0 for a table with no commit.
func (s *Source) SnapshotID() int64 {
	if s.snapshot == nil {
		return 0
	}
	return s.snapshot.ID
}

func (s *Source) keyFields() []types.Field {
	if s.rules == nil {
		return nil
	}
	return s.rules.KeyFields
}
