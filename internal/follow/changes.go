package follow

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/write"
	"github.com/flightd/flightd/scan"
)

// changesOf says where to find what a snapshot did to the table's rows, or returns nil if it
// did nothing. Comparing the two snapshots is always right; the other ways are cheaper.
// before is nil for the first snapshot, and if it has expired.
func changesOf(ctx context.Context, t *paimon.Table, before, s *paimon.Snapshot, exact bool) (*scan.Changes, error) {
	manifests, err := t.DeltaManifests(ctx, s)
	if err != nil {
		return nil, err
	}
	keepsDeletions := !t.Options.DeletionVectors() || before != nil && before.IndexManifest == s.IndexManifest
	onlyAdds := keepsDeletions && !slices.ContainsFunc(manifests, func(m *paimon.Manifest) bool { return m.Deleted > 0 })
	switch {
	case onlyAdds && len(manifests) == 0, s.CommitKind == paimon.CommitCompact && compactionKeepsRows(t, s, keepsDeletions):
		return nil, nil
	case onlyAdds && s.CommitKind == paimon.CommitAppend && filesAreChanges(t, s, exact):
		return &scan.Changes{Mode: scan.Delta, Snapshots: []*paimon.Snapshot{s}, After: s}, nil
	}
	return &scan.Changes{Mode: scan.Diff, Before: before, After: s}, nil
}

// showsRowsLate reports whether a key table's new rows wait for a compaction before they are read.
func showsRowsLate(t *paimon.Table) bool {
	return t.Options.HidesLevel0() || t.Options.Buckets() == paimon.PostponeBucket
}

// compactionKeepsRows is false wherever an engine is known to reveal, delete or fold rows in a compaction.
func compactionKeepsRows(t *paimon.Table, s *paimon.Snapshot, keepsDeletions bool) bool {
	if len(t.Schema.PrimaryKeys) == 0 {
		return write.IsOurs(s) || keepsDeletions && s.DeltaRecordCount == 0
	}
	return keepsDeletions && !showsRowsLate(t) && !t.Options.Folds() && t.Options["record-level.expire-time"] == ""
}

// filesAreChanges reports whether the rows that a commit wrote, applied in order, give the table.
func filesAreChanges(t *paimon.Table, s *paimon.Snapshot, exact bool) bool {
	if len(t.Schema.PrimaryKeys) == 0 {
		return !t.Options.DataEvolution() // under which a new file may set columns of older rows
	}
	// Another engine's rows may have lower sequence numbers than those that they would replace.
	return !exact && write.IsOurs(s) && lastRowWins(t)
}

func lastRowWins(t *paimon.Table) bool {
	sequence, _ := t.Options.SequenceFields()
	return t.Options.MergeEngine() == paimon.Deduplicate && len(sequence) == 0 &&
		!t.Options.IgnoreDelete() && !showsRowsLate(t) && !t.Schema.CrossesPartitions()
}

// readingOptions begin the names of the options that decide which rows the same files give.
var readingOptions = []string{
	"merge-engine", "fields.", "sequence.", "partial-update.", "aggregation.", "first-row.", "deduplicate.", "ignore-",
	"deletion-vectors.", "postpone.", "record-level.", "data-evolution.", "blob-view", "blob-descriptor", "scan.",
}

// readAlike reports whether a follower under one schema can go on under the other.
func readAlike(a, b *paimon.Schema) bool {
	if a.ID == b.ID {
		return true
	}
	reading := func(s *paimon.Schema) paimon.Options {
		options := maps.Clone(s.Options)
		maps.DeleteFunc(options, func(key, _ string) bool {
			return !slices.ContainsFunc(readingOptions, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		})
		return options
	}
	sameColumn := func(a, b types.Field) bool { return a.ID == b.ID && a.Name == b.Name && a.Type.Equal(b.Type) }
	return slices.EqualFunc(a.Fields, b.Fields, sameColumn) && maps.Equal(reading(a), reading(b)) &&
		slices.Equal(a.PrimaryKeys, b.PrimaryKeys) && slices.Equal(a.PartitionKeys, b.PartitionKeys) &&
		(a.Options.Buckets() == paimon.PostponeBucket) == (b.Options.Buckets() == paimon.PostponeBucket)
}
