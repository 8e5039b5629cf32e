package paimon

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// WriteDeletionVectors writes one or more vectors of a bucket, by the name of their
// data file, to a new index file. It may change how the bitmaps are laid out.
func (t *Table) WriteDeletionVectors(ctx context.Context, partition []byte, bucket int32,
	vectors map[string]*roaring.Bitmap) (*IndexEntry, error) {
	const version = 1
	index := &IndexEntry{Partition: partition, Bucket: bucket, Type: DeletionVectorIndex, Rows: int64(len(vectors))}
	data, isWide := []byte{version}, t.Options.isTrue("deletion-vectors.bitmap64")
	for _, name := range slices.Sorted(maps.Keys(vectors)) {
		offset := len(data)
		var err error
		if data, err = AppendDeletionVector(data, vectors[name], isWide); err != nil {
			return nil, t.wrap(err)
		}
		length := len(data) - offset
		if !isWide { // Java counts the size and the checksum only in the other form
			length -= 8
		}
		index.DeletionVectors = append(index.DeletionVectors, &DeletionVectorRange{
			DataFile: name, Offset: int32(offset), Length: int32(length), Cardinality: new(int64(vectors[name].GetCardinality())),
		})
	}
	if len(data) > math.MaxInt32 {
		return nil, t.wrap(fault.New(fault.Limit, "the deletion vectors of one bucket exceed 2 GiB"))
	}
	_, err := t.writeIndex(ctx, index, data)
	return index, err
}

// writeIndex writes a new index file, gives index its name and size, and returns its path.
func (t *Table) writeIndex(ctx context.Context, index *IndexEntry, data []byte) (name string, err error) {
	dir := path.Join(t.Dir, "index")
	if t.Options.isTrue("index-file-in-data-file-dir") {
		if dir, err = t.BucketDir(index.Partition, index.Bucket); err != nil {
			return "", err
		}
	}
	index.Name, index.Size = "index-"+uuid.NewString()+"-0", int64(len(data))
	name = path.Join(dir, index.Name)
	return name, t.wrap(storage.WriteFile(ctx, t.FS, name, data))
}

// AppendDeletionVector appends a vector between its size and its checksum. The wide form is also Iceberg's.
func AppendDeletionVector(data []byte, deleted *roaring.Bitmap, isWide bool) ([]byte, error) {
	head := []byte(deletionMagic32)
	if isWide { // one bitmap, for the positions whose high half is 0
		head = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64([]byte(deletionMagic64), 1), 0)
	}
	body := bytes.NewBuffer(head)
	deleted.RunOptimize()
	_, err := deleted.WriteTo(body)
	data = append(binary.BigEndian.AppendUint32(data, uint32(body.Len())), body.Bytes()...)
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(body.Bytes())), err
}
