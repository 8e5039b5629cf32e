package scan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// partition is the live files of one partition. It is shared through the cache.
type partition struct {
	name    string // stands for exactly these files in the cache; empty outside a listing
	values  []types.Value
	buckets [][]*entry
}

// list replays manifests, and groups the files by partition and bucket. If manifests
// were left out, only the partitions that they cannot hold come out right. Files that
// cannot match wanted may be missing.
func (s *Source) list(ctx context.Context, manifests []*paimon.Manifest, wanted *predicate.Predicate) ([]*partition, error) {
	digest := sha256.New()
	fmt.Fprintln(digest, s.table.Name, s.table.Branch) // branches give the same schema ids different meanings
	for _, m := range manifests {
		fmt.Fprintln(digest, m.Name)
	}
	key := cache.Key{Kind: "listing", File: s.table.Dir + string(digest.Sum(nil))}
	if partitions, ok := cache.Get[[]*partition](s.table.Cache, key); ok {
		return partitions, nil
	}
	if wanted != nil && s.table.ShouldSift(manifests) {
		return s.sift(ctx, manifests, wanted)
	}
	files, err := s.table.LiveFiles(ctx, manifests)
	if err != nil {
		return nil, err
	}
	partitions, err := s.group(ctx, files)
	if err != nil {
		return nil, err
	}
	if paimon.AreSiftable(manifests) {
		sortPartitions(partitions)
	}
	for i, part := range partitions {
		part.name = fmt.Sprint(key.File, "/", i)
	}
	const entrySize = 800 // it keeps the decoded manifest alive
	s.table.Cache.Put(key, partitions, entrySize*int64(len(files)))
	return partitions, nil
}

// group keeps partitions and buckets in order of first mention.
func (s *Source) group(ctx context.Context, files []*paimon.Entry) (partitions []*partition, err error) {
	type bucketKey struct {
		*partition
		number int32
	}
	byBytes, buckets := map[string]*partition{}, map[bucketKey]int{}
	entries, layouts := make([]entry, len(files)), layouts{source: s}
	for i, file := range files {
		part := byBytes[string(file.Partition)]
		if part == nil {
			part = &partition{}
			if part.values, err = paimon.DecodeRow(file.Partition, s.partitionFields); err != nil {
				return nil, fmt.Errorf("table %s: partition of file %s: %w", s.table, file.File.Name, err)
			}
			byBytes[string(file.Partition)], partitions = part, append(partitions, part)
		}
		b, ok := buckets[bucketKey{part, file.Bucket}]
		if !ok {
			b, part.buckets = len(part.buckets), append(part.buckets, nil)
			buckets[bucketKey{part, file.Bucket}] = b
		}
		entries[i].Entry = file
		if entries[i].layout, err = layouts.of(ctx, &file.File); err != nil {
			return nil, err
		}
		part.buckets[b] = append(part.buckets[b], &entries[i])
	}
	for key, b := range buckets {
		if bucket := key.buckets[b]; bucket[0].TotalBuckets > 0 && !s.readsWritten() { // the order of appends, which a compaction upsets
			slices.SortStableFunc(bucket, func(a, b *entry) int { return cmp.Compare(a.File.MinSequence, b.File.MinSequence) })
		}
	}
	return partitions, nil
}
