package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/formattable"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// Request says what a scan reads.
type Request struct {
	Columns []types.Field
	// Outputs is how many of Columns go to the sink. The others are for filters.
	Outputs int
	// Predicate only prunes. The filters must imply it.
	Predicate *predicate.Predicate
}

// Plan is the files that a request must read.
type Plan struct {
	source    *Source
	request   Request
	deletions map[paimon.FileID]*paimon.DeletionVector
	splits    []split
	manifests Count
	rows      int64 // stored in the splits
	companion *Plan // of the branch that supplies the other partitions, or nil

	oldDeletions map[paimon.FileID]*paimon.DeletionVector // of the files that FileDiff finds Before
	binlog       *binlog                                  // nil unless the rows that are read are then packed

	listing formattable.Listing // in place of splits, for plain files, whose rows are a guess
}

// split is files that are read together: one file, the files that hold the
// columns of the same rows, or a section whose keys must be merged.
type split struct {
	partition []types.Value
	entries   []*entry
	*merged               // nil unless the split is a section
	compared  *comparison // nil unless the entries are of both sides of a Diff
	// window is the stored rows that a Part reads, or nil for all. Of a section it
	// stands for a range of keys.
	window *datafile.Range
}

// state is the files of a snapshot.
type state struct {
	partitions []*partition
	deletions  map[paimon.FileID]*paimon.DeletionVector
	manifests  Count
}

// stateAt lists at least the partitions that prune keeps, and of their files at least
// those that may match wanted.
func (s *Source) stateAt(ctx context.Context, snapshot *paimon.Snapshot, prune *pruner, wanted *predicate.Predicate) (st state, err error) {
	manifests, err := s.table.Manifests(ctx, snapshot)
	if err != nil {
		return st, err
	}
	kept := slices.DeleteFunc(slices.Clone(manifests), func(m *paimon.Manifest) bool { return !prune.keepsManifest(m) })
	st.manifests = Count{len(kept), len(manifests) - len(kept)}
	err = s.table.Together(func() (err error) {
		st.partitions, err = s.list(ctx, kept, wanted)
		return err
	}, func() (err error) {
		if s.table.Options.DeletionVectors() {
			st.deletions, err = s.table.DeletionVectors(ctx, snapshot)
		}
		return err
	})
	return st, err
}

func (s *Source) planBranch(ctx context.Context, request Request, taken takenPartitions) (*Plan, error) {
	prune := newPruner(s, request.Predicate)
	wanted := request.Predicate
	if taken != nil { // a branch supplies a partition even if none of its files match
		wanted = nil
	}
	files, err := s.stateAt(ctx, s.snapshot, prune, wanted)
	if err != nil {
		return nil, err
	}
	p := &Plan{source: s, request: request, deletions: files.deletions, manifests: files.manifests}
	s.editing.note(request.Predicate)
	for _, part := range files.partitions {
		if !prune.keepsPartition(part.values) || !taken.take(s, part) {
			continue
		}
		for _, bucket := range part.buckets {
			if err := cmp.Or(p.addBucket(part, bucket, prune), prune.err); err != nil {
				return nil, fmt.Errorf("table %s: %w", s.table, err)
			}
		}
	}
	return p, nil
}

func (p *Plan) addBucket(part *partition, entries []*entry, prune *pruner) error {
	switch s, partition := p.source, part.values; {
	case entries[0].Bucket == paimon.PostponeBucket: // its rows wait for a compaction to place them
		if s.table.Options.MergesPostponed() {
			return fault.Unsupportedf("reading rows that have no bucket yet ('postpone.merge-on-read')")
		}
	case !slices.ContainsFunc(entries, prune.keepsBucket):
	case s.rules != nil:
		return p.addKeyedFiles(partition, entries, prune)
	case s.dataEvolution:
		return p.addRowRanges(partition, slices.Clone(entries), prune)
	default:
		p.addFiles(partition, prune.candidates(s.table.Cache, part, entries), prune)
	}
	return nil
}

func (p *Plan) add(s split, rows int64) {
	p.splits = append(p.splits, s)
	p.rows += rows
}

// addFiles plans files that are each read alone.
func (p *Plan) addFiles(partition []types.Value, entries []*entry, prune *pruner) {
	for i, e := range entries {
		if prune.keepsRows(partition, entries[i:i+1]) {
			p.add(split{partition: partition, entries: entries[i : i+1]}, e.File.Rows)
		}
	}
}

// deletion returns the deletion vector of one of the files, or nil.
func (p *Plan) deletion(entries ...*entry) *paimon.DeletionVector {
	for i := 0; i < len(entries) && len(p.deletions) > 0; i++ {
		if v := p.deletions[entries[i].FileID()]; v != nil {
			return v
		}
	}
	return nil
}

// Rows is the number of rows stored in the plan's files.
func (p *Plan) Rows() int64 {
	if p.companion != nil {
		return p.rows + p.companion.Rows()
	}
	return p.rows
}
