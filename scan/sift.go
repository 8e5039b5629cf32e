package scan

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// sift is list for the files that may match, without the cache.
func (s *Source) sift(ctx context.Context, manifests []*paimon.Manifest, wanted *predicate.Predicate) ([]*partition, error) {
	files, err := s.table.SiftFiles(ctx, manifests, func() *paimon.Sieve { return s.newSieve(ctx, wanted) })
	if err != nil {
		return nil, err
	}
	partitions, err := s.group(ctx, files)
	sortPartitions(partitions)
	return partitions, err
}

// sortPartitions gives an order that does not depend on which files were dropped, so
// that a server cuts a scan into the same parts whether or not it sifts.
func sortPartitions(partitions []*partition) {
	slices.SortFunc(partitions, func(a, b *partition) int {
		return bytes.Compare(a.buckets[0][0].Partition, b.buckets[0][0].Partition)
	})
	for _, part := range partitions {
		slices.SortFunc(part.buckets, func(a, b []*entry) int { return cmp.Compare(a[0].Bucket, b[0].Bucket) })
	}
}

// sieve drops only files that planning would. It keeps one that it cannot make out,
// so that planning reports the cause if the file is live.
type sieve struct {
	*pruner
	layouts    layouts
	onFile     *predicate.Predicate
	partitions map[string]siftedPartition
	file       []*entry
}

type siftedPartition struct {
	values            []types.Value
	isDamaged, isKept bool
}

func (s *Source) newSieve(ctx context.Context, wanted *predicate.Predicate) *paimon.Sieve {
	v := &sieve{newPruner(s, wanted), layouts{source: s}, wanted, map[string]siftedPartition{}, []*entry{{}}}
	if s.rules != nil {
		v.onFile = v.onKeys
	}
	made := &paimon.Sieve{KeepsFile: func(outline *paimon.Entry) bool {
		// With data evolution a row lies in several files, which are pruned together.
		return s.dataEvolution || outline.Bucket == paimon.PostponeBucket || v.keepsFile(ctx, outline)
	}}
	if v.onPartition != nil {
		made.KeepsPartition = func(row []byte) bool { return v.partition(row).isKept }
	}
	return made
}

func (v *sieve) partition(row []byte) siftedPartition {
	part, isKnown := v.partitions[string(row)]
	if !isKnown {
		values, err := paimon.DecodeRow(row, v.partitionFields)
		part = siftedPartition{values, err != nil, err != nil || v.keepsPartition(values)}
		v.partitions[string(row)] = part
	}
	return part
}

func (v *sieve) keepsFile(ctx context.Context, outline *paimon.Entry) bool {
	part := v.partition(outline.Partition)
	layout, err := v.layouts.of(ctx, &outline.File)
	if part.isDamaged || err != nil {
		return true
	}
	*v.file[0] = entry{outline, layout}
	return v.keepsBucket(v.file[0]) &&
		v.onFile.MayMatch(func(field types.Field) predicate.Stats { return v.stats(part.values, field, v.file) })
}
