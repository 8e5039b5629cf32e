package paimon

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const hashBytes = 4

// CrossesPartitions reports whether a key may move from one partition to another,
// so that a writer of dynamic buckets must look for it in all.
func (s *Schema) CrossesPartitions() bool {
	return len(s.PrimaryKeys) > 0 &&
		slices.ContainsFunc(s.PartitionKeys, func(name string) bool { return !slices.Contains(s.PrimaryKeys, name) })
}

// DynamicBucketRows is the number of keys that fill a dynamic bucket, and whether
// the table says so itself.
func (o Options) DynamicBucketRows() (rows int64, given bool) {
	rows, _ = strconv.ParseInt(o.value("dynamic-bucket.target-row-num"), 10, 64)
	return rows, o.has("dynamic-bucket.target-row-num")
}

// MaxDynamicBuckets bounds the buckets of a partition. Java keeps their numbers in 16 bits.
func (o Options) MaxDynamicBuckets() int32 {
	if n, _ := strconv.ParseInt(o.value("dynamic-bucket.max-buckets"), 10, 16); n > 0 {
		return int32(n)
	}
	return math.MaxInt16
}

func (t *Table) hashesKey(index *IndexEntry) cache.Key {
	return cache.Key{Kind: "key hashes", File: path.Join(t.Dir, index.Name)}
}

// KeyHashes returns, in ascending order, the hashes of the keys that a HashIndex
// file gives to its bucket. They are shared.
func (t *Table) KeyHashes(ctx context.Context, index *IndexEntry) ([]uint32, error) {
	return cache.Load(t.Cache, t.hashesKey(index), func() ([]uint32, int64, error) {
		f, name, err := t.openIndex(ctx, index)
		if err != nil {
			return nil, 0, err
		}
		defer f.Close()
		if f.Size() != hashBytes*index.Rows {
			return nil, 0, t.wrap(fault.Corruptf("index file %s has %d bytes for %d keys", name, f.Size(), index.Rows))
		}
		data, err := datafile.Input{ReaderAt: f, Size: f.Size()}.Bytes(0, f.Size())
		if err != nil {
			return nil, 0, t.wrap(fmt.Errorf("index file %s: %w", name, err))
		}
		hashes := make([]uint32, index.Rows)
		for i := range hashes {
			hashes[i] = binary.BigEndian.Uint32(data[hashBytes*i:])
		}
		slices.Sort(hashes) // those that flightd wrote are in order already
		return hashes, f.Size(), nil
	})
}

// WriteKeyHashes writes a bucket's HashIndex file, and returns its path too. The
// hashes ascend, and are kept.
func (t *Table) WriteKeyHashes(ctx context.Context, partition []byte, bucket int32,
	hashes []uint32) (index *IndexEntry, name string, err error) {
	data := make([]byte, hashBytes*len(hashes))
	for i, hash := range hashes {
		binary.BigEndian.PutUint32(data[hashBytes*i:], hash)
	}
	index = &IndexEntry{Partition: partition, Bucket: bucket, Type: HashIndex, Rows: int64(len(hashes))}
	if name, err = t.writeIndex(ctx, index, data); err == nil {
		t.Cache.Put(t.hashesKey(index), hashes, index.Size)
	}
	return index, name, err
}

// PrimaryKeyFields returns the key with any partition columns in it.
func (s *Schema) PrimaryKeyFields() []types.Field { return s.fieldsNamed(s.PrimaryKeys) }

// HashKeys returns the hash that a HashIndex holds for each row of a table's KeyFields.
func HashKeys(keys *vector.Batch) []uint32 {
	hashes := make([]uint32, keys.Len)
	new(rowBlock).hash(keys.Columns, hashes)
	return hashes
}
