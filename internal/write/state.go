package write

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// state is the newest snapshot of a table, with its live files. It is valid
// during the table's turn, and only the committer changes it. The snapshots,
// slices and entries that it hands out never change, so they may be kept.
//
// It follows the names of manifests, never snapshot ids, which a rollback or a
// recreated table reuses.
type state struct {
	table     *paimon.Table    // with the newest schema
	snapshot  *paimon.Snapshot // nil before the first commit
	manifests []*paimon.Manifest

	// The data files are read only when a commit needs them.
	replayed   []*paimon.Manifest // what partitions describes
	partitions map[string]map[int32]*liveBucket
	fileCount  int64

	indexManifest string // what indexFiles describes
	indexFiles    map[bucketID][]*paimon.IndexEntry
	allIndexes    []*paimon.IndexEntry
}

// liveBucket is a bucket that has data files.
type liveBucket struct {
	files []*paimon.Entry // in the order they were added
	next  int64           // above every sequence number
	count int32           // the number of buckets that the files were written for, 0 if not fixed, or mixedCounts
}

const mixedCounts = -1

func bucketOfEntry(e *paimon.Entry) bucketID      { return bucketID{string(e.Partition), e.Bucket} }
func bucketOfIndex(e *paimon.IndexEntry) bucketID { return bucketID{string(e.Partition), e.Bucket} }

func compareBuckets(a, b bucketID) int {
	return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.number, b.number))
}

// buckets lists the buckets that have data or index files, in a stable order.
func (s *state) buckets() []bucketID {
	ids := slices.Collect(maps.Keys(s.indexFiles))
	for partition, buckets := range s.partitions {
		for number := range buckets {
			ids = append(ids, bucketID{partition, number})
		}
	}
	slices.SortFunc(ids, compareBuckets)
	return slices.Compact(ids)
}

// files returns a bucket's live data files, in the order they were added.
func (s *state) files(id bucketID) []*paimon.Entry {
	if b := s.partitions[id.partition][id.number]; b != nil {
		return slices.Clip(b.files)
	}
	return nil
}

// indexes returns a bucket's live index files, of every type.
func (s *state) indexes(id bucketID) []*paimon.IndexEntry { return slices.Clip(s.indexFiles[id]) }

// nextSequence is above every sequence number in the bucket.
func (s *state) nextSequence(id bucketID) int64 {
	if b := s.partitions[id.partition][id.number]; b != nil {
		return b.next
	}
	return 0
}

// size estimates the memory that the state holds.
func (s *state) size() int64 {
	const perTable, perManifest, perFile, perFileColumn = 4 << 10, 512, 640, 48
	size := perTable + perManifest*int64(len(s.manifests)+len(s.allIndexes))
	if s.table != nil {
		size += s.fileCount * (perFile + perFileColumn*int64(len(s.table.Schema.Fields)))
	}
	return size
}

// sameSnapshot tells snapshots apart by a file name, as not all writers give
// them a UUID.
func sameSnapshot(a, b *paimon.Snapshot) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ID == b.ID && a.DeltaManifestList == b.DeltaManifestList && a.BaseManifestList == b.BaseManifestList
}

func snapshotID(s *paimon.Snapshot) int64 {
	if s == nil {
		return 0
	}
	return s.ID
}

// advance reads the newest snapshot and schema.
func (s *state) advance(ctx context.Context, t *paimon.Table) error {
	var snapshot *paimon.Snapshot
	var now *paimon.Table
	err := t.Together(func() (err error) {
		snapshot, err = t.Knowing(s.snapshot).LatestSnapshot(ctx)
		return err
	}, func() (err error) {
		now, err = t.Load(ctx)
		return err
	})
	if err == nil && snapshot != nil && snapshot.SchemaID > now.Schema.ID { // the schema may be no older than the snapshot's
		now, err = t.Load(ctx)
	}
	if err != nil {
		return err
	}
	if !sameSnapshot(snapshot, s.snapshot) {
		manifests, err := t.Manifests(ctx, snapshot)
		if err != nil {
			return err
		}
		s.snapshot, s.manifests = snapshot, manifests
	}
	s.table = now
	return nil
}

// loadFiles reads the manifests that are new to the state, or all if the table
// did more than add some.
func (s *state) loadFiles(ctx context.Context) error {
	n := len(s.replayed)
	if s.partitions == nil || n > len(s.manifests) || !sameManifests(s.replayed, s.manifests[:n]) {
		live, err := s.table.LiveFiles(ctx, s.manifests)
		if err != nil {
			return err
		}
		s.partitions, s.fileCount = map[string]map[int32]*liveBucket{}, 0
		s.apply(live)
	} else if n < len(s.manifests) {
		entries, err := s.table.MergeEntries(ctx, s.manifests[n:])
		if err != nil {
			return err
		}
		s.apply(entries)
	}
	s.replayed = s.manifests
	if s.snapshot != nil && s.snapshot.IndexManifest == s.indexManifest {
		return nil
	}
	indexes, err := s.table.IndexFiles(ctx, s.snapshot)
	if err == nil {
		s.setIndexes(indexes)
	}
	return err
}

func sameManifests(a, b []*paimon.Manifest) bool {
	return slices.EqualFunc(a, b, func(a, b *paimon.Manifest) bool { return a.Name == b.Name })
}

// setIndexes notes the index files of s.snapshot.
func (s *state) setIndexes(all []*paimon.IndexEntry) {
	s.indexManifest, s.allIndexes, s.indexFiles = "", all, groupBy(all, bucketOfIndex)
	if s.snapshot != nil {
		s.indexManifest = s.snapshot.IndexManifest
	}
}

func groupBy[K comparable, T any](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

// record moves on to a snapshot that this process has published.
func (s *state) record(d *draft) {
	if s.partitions != nil && sameManifests(s.replayed, s.manifests) {
		s.apply(d.entries)
		s.replayed = d.manifests
	}
	s.snapshot, s.manifests = d.snapshot, d.manifests
	if d.changesIndexes {
		s.setIndexes(d.indexes)
	}
}

// apply takes entries whose deletions come before their additions.
func (s *state) apply(entries []*paimon.Entry) {
	for id, entries := range groupBy(entries, bucketOfEntry) {
		if s.partitions[id.partition] == nil {
			s.partitions[id.partition] = map[int32]*liveBucket{}
		}
		buckets := s.partitions[id.partition]
		b := cmp.Or(buckets[id.number], new(liveBucket))
		s.fileCount -= int64(len(b.files))
		b.apply(entries)
		s.fileCount += int64(len(b.files))
		if buckets[id.number] = b; len(b.files) == 0 {
			delete(buckets, id.number)
		}
		if len(buckets) == 0 {
			delete(s.partitions, id.partition)
		}
	}
}

func (b *liveBucket) apply(entries []*paimon.Entry) {
	deletions := 0
	for deletions < len(entries) && entries[deletions].Kind == paimon.Delete {
		deletions++
	}
	if deletions > 0 {
		kept := without(b.files, entries[:deletions])
		*b = liveBucket{}
		b.add(kept)
	}
	b.add(entries[deletions:])
}

func (b *liveBucket) add(entries []*paimon.Entry) {
	for _, e := range entries {
		if count := max(e.TotalBuckets, 0); len(b.files) == 0 {
			b.count = count
		} else if count != b.count {
			b.count = mixedCounts
		}
		b.files, b.next = append(b.files, e), max(b.next, e.File.MaxSequence+1)
	}
}

// without returns a copy of files that lacks the deleted ones.
func without(files, deleted []*paimon.Entry) []*paimon.Entry {
	gone := identities(deleted)
	return slices.DeleteFunc(slices.Clone(files), func(e *paimon.Entry) bool { return gone[e.Identity()] })
}

func identities(entries []*paimon.Entry) map[paimon.Identity]bool {
	set := make(map[paimon.Identity]bool, len(entries))
	for _, e := range entries {
		set[e.Identity()] = true
	}
	return set
}

// touchedSince reports whether a commit other than a compaction has changed a
// bucket that matters since the snapshot read, which is nil for an empty table.
// Where history is missing or rewritten, as after a rollback, it says yes.
func (s *state) touchedSince(ctx context.Context, read *paimon.Snapshot, matters func(bucketID) bool) (bool, error) {
	later := s.snapshot
	for snapshotID(later) > snapshotID(read) {
		var earlier *paimon.Snapshot
		if later.ID > 1 {
			var err error
			if earlier, err = s.table.Snapshot(ctx, later.ID-1); fault.KindOf(err) == fault.NotFound {
				return true, nil
			} else if err != nil {
				return false, err
			}
		}
		if touched, err := s.touchedBy(ctx, earlier, later, matters); touched || err != nil {
			return touched, err
		}
		later = earlier
	}
	return !sameSnapshot(later, read), nil
}

// touchedBy is touchedSince for one snapshot and the one before it.
func (s *state) touchedBy(ctx context.Context, earlier, later *paimon.Snapshot, matters func(bucketID) bool) (bool, error) {
	if earlier != nil && later.TotalRecordCount-later.DeltaRecordCount != earlier.TotalRecordCount {
		return true, nil // later was built on a snapshot that has been replaced
	}
	if later.CommitKind == paimon.CommitCompact {
		return false, nil
	}
	delta, err := s.table.DeltaEntries(ctx, later)
	if err != nil || slices.ContainsFunc(delta, func(e *paimon.Entry) bool { return matters(bucketOfEntry(e)) }) {
		return err == nil, err
	}
	if earlier != nil && earlier.IndexManifest == later.IndexManifest {
		return false, nil
	}
	changed, err := changedIndexes(ctx, s.table, earlier, later)
	return slices.ContainsFunc(changed, matters), err
}

// changedIndexes lists the buckets whose index files differ in two snapshots.
func changedIndexes(ctx context.Context, t *paimon.Table, a, b *paimon.Snapshot) (changed []bucketID, err error) {
	seen := map[indexID]int{}
	for _, s := range []*paimon.Snapshot{a, b} {
		indexes, err := t.IndexFiles(ctx, s)
		if err != nil {
			return nil, err
		}
		for _, e := range indexes {
			seen[identifyIndex(e)]++
		}
	}
	for id, times := range seen {
		if times == 1 {
			changed = append(changed, id.bucket)
		}
	}
	return changed, nil
}

// indexID is what a deletion of an index file must share with its addition.
type indexID struct {
	bucket bucketID
	name   string
}

func identifyIndex(e *paimon.IndexEntry) indexID { return indexID{bucketOfIndex(e), e.Name} }
