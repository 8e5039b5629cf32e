package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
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
	splits    []*split
	manifests Count
	rows      int64 // stored in the splits
}

// split is files that are read together: one file, the files that hold the
// columns of the same rows, or a section whose keys must be merged.
type split struct {
	partition []types.Value
	entries   []*entry
	section   *mergeread.Section // its files are those of entries, in order
}

// bucket is the live files of one bucket of one partition.
type bucket struct {
	partition []types.Value
	entries   []*entry
}

// Plan prunes as far as manifests allow.
func (s *Source) Plan(ctx context.Context, request Request) (*Plan, error) {
	p := &Plan{source: s, request: request}
	manifests, err := s.manifests(ctx)
	if err != nil {
		return nil, err
	}
	prune := newPruner(s, request.Predicate)
	kept := slices.DeleteFunc(slices.Clone(manifests), func(m *paimon.Manifest) bool { return !prune.keepsManifest(m) })
	p.manifests = Count{len(kept), len(manifests) - len(kept)}
	files, err := s.table.LiveFiles(ctx, kept)
	if err != nil {
		return nil, err
	}
	buckets, err := s.bucketsOf(ctx, files, prune)
	for i := 0; i < len(buckets) && err == nil; i++ {
		switch b := buckets[i]; {
		case s.hasKeys():
			err = p.addSections(b, prune)
		case s.table.Options.DataEvolution():
			err = p.addRowRanges(b, prune)
		default:
			p.addFiles(b, prune)
		}
	}
	if prune.err != nil || err != nil {
		return nil, fmt.Errorf("table %s: %w", s.table, cmp.Or(prune.err, err))
	}
	return p, nil
}

// bucketsOf groups files by bucket, in order of first mention, and leaves out the
// partitions and buckets that cannot match.
func (s *Source) bucketsOf(ctx context.Context, files []*paimon.Entry, prune *pruner) ([]*bucket, error) {
	type partition struct {
		values  []types.Value
		buckets map[int32]*bucket // nil if the partition is pruned
	}
	var buckets []*bucket
	partitions, layouts := map[string]*partition{}, layouts{source: s}
	for _, file := range files {
		part := partitions[string(file.Partition)]
		if part == nil {
			values, err := paimon.DecodeRow(file.Partition, prune.partitionFields)
			if err != nil {
				return nil, fmt.Errorf("partition of file %s: %w", file.File.Name, err)
			}
			if part = (&partition{values: values}); prune.keepsPartition(values) {
				part.buckets = map[int32]*bucket{}
			}
			partitions[string(file.Partition)] = part
		}
		// Files of a negative bucket wait for a compaction to give them a real one.
		if part.buckets == nil || file.Bucket < 0 || !prune.keepsBucket(file) {
			continue
		}
		b := part.buckets[file.Bucket]
		if b == nil {
			b = &bucket{partition: part.values}
			part.buckets[file.Bucket], buckets = b, append(buckets, b)
		}
		layout, err := layouts.of(ctx, &file.File)
		if err != nil {
			return nil, err
		}
		b.entries = append(b.entries, &entry{Entry: file, layout: layout})
	}
	return buckets, nil
}

func (p *Plan) add(s *split, rows int64) {
	p.splits = append(p.splits, s)
	p.rows += rows
}

// addFiles plans a bucket of an append table.
func (p *Plan) addFiles(b *bucket, prune *pruner) {
	if b.entries[0].TotalBuckets > 0 {
		slices.SortStableFunc(b.entries, func(a, b *entry) int { return cmp.Compare(a.File.MinSequence, b.File.MinSequence) })
	}
	for i, e := range b.entries {
		if prune.keepsRows(b.partition, e) {
			p.add(&split{partition: b.partition, entries: b.entries[i : i+1]}, e.File.Rows)
		}
	}
}

// Rows is the number of rows stored in the plan's files. It is exact if reading
// without filters gives as many.
func (p *Plan) Rows() (n int64, exact bool) {
	return p.rows, p.request.Predicate == nil && !slices.ContainsFunc(p.splits, func(s *split) bool { return s.section != nil })
}
