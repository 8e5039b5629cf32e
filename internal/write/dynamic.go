package write

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/vector"
)

// With dynamic buckets, each bucket has an index file of the hashes of its keys.
// An insert notes the hashes that it has sent to each bucket, and holds them
// against every index file that is new to it. Where another commit has meanwhile
// given a hash to another bucket, the insert's rows follow it there.

// partitionIndex is what an insert knows about one partition's hashes.
type partitionIndex struct {
	buckets map[int32]*bucket // those of the insert's that have hashes
	files   map[int32]*paimon.IndexEntry
}

// placeByHash places the rows that wait in from, whose partition's buckets it
// first brings into line with head.
func (i *Insert) placeByHash(ctx context.Context, head *state, from *bucket) error {
	files, err := i.hashIndexes(head, from.id.partition)
	if err != nil {
		return err
	}
	if from.index == nil {
		from.index = &partitionIndex{buckets: map[int32]*bucket{}}
	}
	checked := from.index.files
	from.index.files = files
	lost, err := i.lostHashes(ctx, from.index, checked)
	if err == nil {
		err = i.relocate(ctx, head, from, lost)
	}
	if err != nil || from.buffer == nil {
		return err
	}
	rows := from.buffer
	from.abandon()
	return i.distribute(ctx, from, rows)
}

// hashIndexes returns a partition's index files by bucket.
func (i *Insert) hashIndexes(head *state, partition string) (map[int32]*paimon.IndexEntry, error) {
	files := map[int32]*paimon.IndexEntry{}
	if i.terms.overwrite != nil {
		return files, nil // they go with the rows that they describe
	}
	// A bucket whose rows were all deleted has an index and no data.
	for _, e := range head.allIndexes {
		if e.Type == paimon.HashIndex && string(e.Partition) == partition {
			files[e.Bucket] = e
		}
	}
	for number := range head.partitions[partition] {
		if files[number] == nil {
			return nil, i.wrap(fault.Unsupportedf("writing to dynamic buckets of which one (%d) has rows but no hash index", number))
		}
	}
	return files, nil
}

// lostHashes takes from the insert's buckets the hashes that an index file gives
// to another, and returns them in order. It passes over the files checked before.
func (i *Insert) lostHashes(ctx context.Context, index *partitionIndex,
	checked map[int32]*paimon.IndexEntry) (map[*bucket][]uint32, error) {
	lost := map[*bucket][]uint32{}
	for number, file := range index.files {
		if len(index.buckets) == 0 || checked[number] != nil && checked[number].Name == file.Name {
			continue
		}
		theirs, err := i.table.KeyHashes(ctx, file)
		if err != nil {
			return nil, err
		}
		for _, b := range index.buckets {
			if b.id.number != number {
				eachShared(b.hashes, theirs, func(at int) { lost[b] = append(lost[b], b.hashes[at]) })
			}
		}
	}
	for b, hashes := range lost {
		slices.Sort(hashes)
		b.hashes = slices.DeleteFunc(slices.Clone(b.hashes), func(hash uint32) bool { return hasHash(hashes, hash) })
	}
	return lost, nil
}

func hasHash(hashes []uint32, hash uint32) bool {
	_, found := slices.BinarySearch(hashes, hash)
	return found
}

// relocate rewrites the files of the buckets that lost hashes, and places the rows
// of those hashes again. A key's versions stay in order, as its files do.
func (i *Insert) relocate(ctx context.Context, head *state, from *bucket, lost map[*bucket][]uint32) error {
	if len(lost) == 0 {
		return nil
	}
	if err := i.files.wait(); err != nil {
		return i.wrap(err)
	}
	stale := map[*bucket][]paimon.DataFile{}
	for b := range lost {
		stale[b], b.written, b.stale = b.written, nil, false
	}
	for b, files := range stale {
		for _, f := range files {
			i.number(head, []*bucket{b}, 0)
			moved, err := b.sift(ctx, path.Join(b.dir, f.Name), lost[b])
			if err != nil {
				return i.wrap(err)
			}
			if err := i.distribute(ctx, from, moved); err != nil {
				return err
			}
			receivers := slices.Collect(maps.Values(from.index.buckets))
			i.number(head, receivers, 0)
			if err := i.inParallel(ctx, receivers, (*bucket).flush); err != nil {
				return err
			}
		}
	}
	return nil
}

// sift replaces a file by one without the rows that have the given hashes, and
// returns those.
func (b *bucket) sift(ctx context.Context, name string, unwanted []uint32) (*vector.Batch, error) {
	out, moved, kept := newOutput(b), vector.NewBatch(b.buffered), vector.NewBatch(b.buffered)
	defer out.release()
	err := b.reread(ctx, name, func(rows *vector.Batch) error {
		var stay, leave []int32
		for row, hash := range paimon.HashKeys(b.key.of(rows)) {
			if hasHash(unwanted, hash) {
				leave = append(leave, int32(row))
			} else {
				stay = append(stay, int32(row))
			}
		}
		moved.AppendRows(rows, leave)
		kept.Take(rows, stay)
		return out.write(ctx, kept)
	})
	if err != nil {
		return nil, err
	}
	b.files.remove(name)
	return moved, out.close()
}

// distribute shares rows out among the buckets of from's partition.
func (i *Insert) distribute(ctx context.Context, from *bucket, rows *vector.Batch) error {
	const rowBits = 32
	hashes, items := paimon.HashKeys(i.key.of(rows)), numbered(nil, rows.Len)
	for row, hash := range hashes {
		items[row] |= uint64(hash) << rowBits
	}
	items, _ = sortItems(items, nil, rowBits)
	for at, item := range items {
		hashes[at] = uint32(item >> rowBits)
	}
	numbers, err := i.assignBuckets(ctx, from.index, hashes, items)
	if err != nil {
		return err
	}
	to, err := i.share(from.id.partition, rows, numbers)
	if err != nil {
		return err
	}
	added := make([][]uint32, len(to))
	for at, item := range items {
		if number := numbers[uint32(item)]; at == 0 || hashes[at] != hashes[at-1] {
			added[number] = append(added[number], hashes[at])
		}
	}
	for number, b := range to {
		if b != nil {
			b.hashes, from.index.buckets[b.id.number] = unite(b.hashes, added[number]), b
		}
	}
	return nil
}

// assignBuckets returns each row's bucket. The low half of items[at] is the row
// that has hashes[at], which ascend.
func (i *Insert) assignBuckets(ctx context.Context, index *partitionIndex, hashes []uint32, items []uint64) ([]int32, error) {
	const fresh, repeated = -1, -2
	numbers, sizes := slices.Repeat([]int32{fresh}, len(items)), map[int32]int64{}
	for number, b := range index.buckets {
		eachShared(hashes, b.hashes, func(at int) { numbers[uint32(items[at])] = number })
		sizes[number] = int64(len(b.hashes))
	}
	for number, file := range index.files {
		known, err := i.table.KeyHashes(ctx, file)
		if err != nil {
			return nil, err
		}
		eachShared(hashes, known, func(at int) { numbers[uint32(items[at])] = number })
		if sizes[number] += file.Rows; index.buckets[number] != nil {
			eachShared(index.buckets[number].hashes, known, func(int) { sizes[number]-- })
		}
	}
	var repeats []int
	for at := 1; at < len(hashes); at++ {
		if hashes[at] == hashes[at-1] {
			numbers[uint32(items[at])], repeats = repeated, append(repeats, at)
		}
	}
	// New keys are placed in order of arrival, which keeps neighbours together.
	free := newVacancies(i.table.Options, sizes)
	if _, given := i.table.Options.DynamicBucketRows(); !given {
		free.roomy = min(free.full, max(smallIndex, indexGrowth*int64(len(items))))
	}
	for row, number := range numbers {
		if number == fresh {
			numbers[row] = free.take()
		}
	}
	for _, at := range repeats {
		numbers[uint32(items[at])] = numbers[uint32(items[at-1])]
	}
	return numbers, nil
}

// share makes each row one of its bucket's, and returns those buckets by number.
func (i *Insert) share(partition string, rows *vector.Batch, numbers []int32) (to []*bucket, err error) {
	for row, number := range numbers {
		if int(number) >= len(to) {
			to = append(to, make([]*bucket, int(number)+1-len(to))...)
		}
		if to[number] == nil {
			if to[number], err = i.bucketOf(bucketID{partition, number}); err != nil {
				return nil, err
			}
			to[number].buffer = rows
		}
		vector.Grow(&to[number].chosen, 1)[0] = int32(row)
	}
	return to, nil
}

// writeIndexes adds to c a new index file for each bucket that gains hashes.
func (i *Insert) writeIndexes(ctx context.Context, c *change) error {
	if len(i.indexFiles) > 0 {
		if err := i.files.wait(); err != nil {
			return i.wrap(err)
		}
		for _, name := range i.indexFiles {
			i.files.remove(name)
		}
		i.indexFiles = nil
	}
	for _, from := range i.buckets {
		if from.index == nil {
			continue
		}
		for _, number := range slices.Sorted(maps.Keys(from.index.buckets)) {
			if err := i.writeIndex(ctx, c, from.index.buckets[number], from.index.files[number]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (i *Insert) writeIndex(ctx context.Context, c *change, b *bucket, old *paimon.IndexEntry) (err error) {
	var known []uint32
	if old != nil {
		if known, err = i.table.KeyHashes(ctx, old); err != nil {
			return err
		}
	}
	all := unite(known, b.hashes)
	if len(all) == len(known) {
		return nil
	}
	staged := *i.table
	staged.FS = i.files
	index, name, err := staged.WriteKeyHashes(ctx, []byte(b.id.partition), b.id.number, all)
	if err != nil {
		return err
	}
	i.indexFiles = append(i.indexFiles, name)
	if c.addedIndexes = append(c.addedIndexes, index); old != nil {
		c.deletedIndexes = append(c.deletedIndexes, old)
	}
	return nil
}
