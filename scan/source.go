package scan

import (
	"context"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// Source is a table at one snapshot.
type Source struct {
	table    *paimon.Table
	schema   *paimon.Schema
	snapshot *paimon.Snapshot // nil before the first commit

	partitionFields []types.Field
	rules           mergeread.Rules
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
	s.partitionFields = s.schema.PartitionFields()
	s.rules = mergeread.Rules{KeyFields: s.schema.KeyFields(), IgnoreRetracts: t.Options.IgnoreDelete()}
	return s, nil
}

// Table returns the table.
func (s *Source) Table() *paimon.Table { return s.table }

// Fields returns the table's columns.
func (s *Source) Fields() []types.Field { return s.schema.Fields }

// SnapshotID is 0 for a table with no commit.
func (s *Source) SnapshotID() int64 {
	if s.snapshot == nil {
		return 0
	}
	return s.snapshot.ID
}

func (s *Source) hasKeys() bool { return len(s.schema.PrimaryKeys) > 0 }

func (s *Source) manifests(ctx context.Context) ([]*paimon.Manifest, error) {
	if s.snapshot == nil {
		return nil, nil
	}
	return s.table.Manifests(ctx, s.snapshot)
}
