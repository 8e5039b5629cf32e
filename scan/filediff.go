package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// planFileDiff plans the files that only one of two snapshots has.
func (s *Source) planFileDiff(ctx context.Context, request Request) (*Plan, error) {
	if s.dataEvolution || s.table.Options.IsClustered() {
		return nil, fmt.Errorf("table %s: %w", s.table, fault.Unsupportedf(
			"an incremental diff under 'data-evolution.enabled' or 'pk-clustering-override'"))
	}
	p, prune := &Plan{source: s, request: request}, newPruner(s, request.Predicate)
	before, err := p.filesOf(ctx, s.changes.Before, prune, &p.oldDeletions)
	if err != nil {
		return nil, err
	}
	after, err := p.filesOf(ctx, s.changes.After, prune, &p.deletions)
	if err != nil {
		return nil, err
	}
	sides := map[paimon.Identity]mergeread.Side{}
	for _, e := range before {
		sides[e.Identity()] = mergeread.Before
	}
	for _, e := range after {
		if _, isOld := sides[e.Identity()]; isOld {
			sides[e.Identity()] = mergeread.Both
		} else {
			sides[e.Identity()] = mergeread.After
		}
	}
	partitions, err := s.group(ctx, slices.DeleteFunc(slices.Concat(before, after), func(e *paimon.Entry) bool {
		return sides[e.Identity()] == mergeread.Both || e.Bucket == paimon.PostponeBucket
	}))
	if err != nil {
		return nil, err
	}
	for _, part := range partitions {
		if prune.keepsPartition(part.values) {
			if err := cmp.Or(p.addFileDiff(part, sides, prune), prune.err); err != nil {
				return nil, fmt.Errorf("table %s: %w", s.table, err)
			}
		}
	}
	return p, nil
}

// filesOf returns a snapshot's files, at least in the partitions that may match, and their deletion vectors.
func (p *Plan) filesOf(ctx context.Context, snapshot *paimon.Snapshot, prune *pruner,
	deletions *map[paimon.FileID]*paimon.DeletionVector) ([]*paimon.Entry, error) {
	t := p.source.table
	manifests, err := t.Manifests(ctx, snapshot)
	if err == nil && t.Options.DeletionVectors() {
		*deletions, err = t.DeletionVectors(ctx, snapshot)
	}
	if err != nil {
		return nil, err
	}
	kept := slices.DeleteFunc(slices.Clone(manifests), func(m *paimon.Manifest) bool { return !prune.keepsManifest(m) })
	p.manifests = p.manifests.plus(Count{len(kept), len(manifests) - len(kept)})
	return t.LiveFiles(ctx, kept)
}

func (p *Plan) addFileDiff(part *partition, sides map[paimon.Identity]mergeread.Side, prune *pruner) error {
	s, buckets := p.source, part.buckets[0][0].TotalBuckets
	for _, entries := range part.buckets {
		if i := slices.IndexFunc(entries, func(e *entry) bool { return e.TotalBuckets != buckets }); i >= 0 && s.table.Options.Buckets() != -1 {
			return fault.Unsupportedf("an incremental diff across a change from %d to %d buckets", buckets, entries[i].TotalBuckets)
		}
		entries = slices.DeleteFunc(entries, func(e *entry) bool {
			return !prune.keepsBucket(e) || !prune.keepsKeys(part.values, e) || s.rules == nil && sides[e.Identity()] == mergeread.Before
		})
		if s.rules == nil {
			p.addFiles(part.values, entries, prune)
			continue
		}
		files, err := s.mergeFiles(entries)
		if err != nil {
			return err
		}
		for i, e := range entries {
			files[i].Side = sides[e.Identity()]
		}
		for _, section := range mergeread.Sections(s.rules.KeyFields, files) {
			p.addSection(part.values, section, entries, prune)
		}
	}
	return nil
}

// readsFileDiff reports whether the source's mode is FileDiff.
func (s *Source) readsFileDiff() bool { return s.changes != nil && s.changes.Mode == FileDiff }

// ComparesRows reports whether the source needs each column whole, with all fields of a ROW.
func (s *Source) ComparesRows() bool { return s.changes != nil && !s.readsWritten() }

// supplant sends on what a section's new files hold that its old ones do not.
func (r *reading) supplant(ctx context.Context, job mergeread.Job, sink vector.Sink) error {
	return mergeread.Supplant(ctx, job, r.changesOf(job.Section, sink))
}

// changesOf reads all columns where a section has two sides, since any of them can make a key count as updated.
func (r *reading) changesOf(section *mergeread.Section, sink vector.Sink) mergeread.Changes {
	var compared []types.Field
	if slices.ContainsFunc(section.Files, func(f mergeread.File) bool { return f.Side != section.Files[0].Side }) {
		compared = r.source.Fields()
	}
	fields, records := r.recordSink(compared, sink)
	return mergeread.Changes{Fields: fields, Compared: compared, Sink: records}
}
