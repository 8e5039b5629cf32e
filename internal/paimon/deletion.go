package paimon

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/storage"
)

// The bytes that start a deletion vector's body.
const (
	deletionMagic32 = "\x5e\x43\xf2\xd0"
	deletionMagic64 = "\xd1\xd3\x39\x64"
)

// DeletionVector names the deleted rows of one data file.
type DeletionVector struct {
	Index *IndexEntry
	*DeletionVectorRange
}

// FileID identifies a data file within a snapshot.
type FileID struct {
	Partition string
	Bucket    int32
	Name      string
}

// FileID returns the identity of the entry's file.
func (e *Entry) FileID() FileID { return FileID{string(e.Partition), e.Bucket, e.File.Name} }

// DeletionVectors returns a snapshot's deletion vectors. The map is shared.
func (t *Table) DeletionVectors(ctx context.Context, s *Snapshot) (map[FileID]*DeletionVector, error) {
	if s == nil || s.IndexManifest == "" {
		return nil, nil
	}
	key := cache.Key{Kind: "deletion vectors", File: t.manifestPath(s.IndexManifest)}
	return cache.Load(t.Cache, key, func() (map[FileID]*DeletionVector, int64, error) {
		indexes, err := t.IndexFiles(ctx, s)
		vectors := map[FileID]*DeletionVector{}
		for _, index := range indexes {
			for _, r := range index.DeletionVectors {
				vectors[FileID{string(index.Partition), index.Bucket, r.DataFile}] = &DeletionVector{index, r}
			}
		}
		return vectors, 256 * int64(len(vectors)), err
	})
}

// DeletedRows reads the deletion vector of a file of so many rows.
func (t *Table) DeletedRows(ctx context.Context, v *DeletionVector, rows int64) (*datafile.Mask, error) {
	key := cache.Key{Kind: "deleted rows", File: path.Join(t.Dir, v.Index.Name), Part: int64(v.Offset)}
	return cache.Load(t.Cache, key, func() (*datafile.Mask, int64, error) {
		deleted, err := t.DeletedPositions(ctx, v, rows)
		if err != nil {
			return nil, 0, err
		}
		mask := datafile.MaskOf(deleted.ToDense())
		return mask, mask.Size(), nil
	})
}

// DeletedPositions is DeletedRows as a bitmap of the caller's own.
func (t *Table) DeletedPositions(ctx context.Context, v *DeletionVector, rows int64) (*roaring.Bitmap, error) {
	e, err := t.indexAsEntry(v.Index)
	if err != nil {
		return nil, err
	}
	f, name, err := t.OpenData(ctx, e)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// One read, which cannot be taken for damage if it fails. Writers differ in whether the length counts the frame.
	const frame = 8
	from := min(max(int64(v.Offset), 0), f.Size())
	data, err := datafile.Input{ReaderAt: f, Size: f.Size()}.Bytes(from, min(max(int64(v.Length), 0)+frame, f.Size()-from))
	if err != nil {
		return nil, t.wrap(fmt.Errorf("deletion vector of %s: %w", v.DataFile, err))
	}
	deleted, err := readDeletionVector(datafile.Input{ReaderAt: bytes.NewReader(data), Size: int64(len(data))})
	switch {
	case err != nil:
	case !deleted.IsEmpty() && int64(deleted.Maximum()) >= rows:
		err = fmt.Errorf("it deletes row %d of %d", deleted.Maximum(), rows)
	case v.Cardinality != nil && uint64(*v.Cardinality) != deleted.GetCardinality():
		err = fmt.Errorf("it deletes %d rows, but %d were committed", deleted.GetCardinality(), *v.Cardinality)
	default:
		return deleted, nil
	}
	return nil, t.wrap(damaged(name, fmt.Errorf("deletion vector of %s: %w", v.DataFile, err)))
}

func (t *Table) openIndex(ctx context.Context, index *IndexEntry) (storage.File, string, error) {
	e, err := t.indexAsEntry(index)
	if err != nil {
		return nil, "", err
	}
	return t.OpenFile(ctx, e)
}

// indexAsEntry leads to an index file, which lies where the table's options say.
func (t *Table) indexAsEntry(index *IndexEntry) (*Entry, error) {
	e := Entry{Partition: index.Partition, Bucket: index.Bucket}
	e.File = DataFile{Name: index.Name, Size: index.Size, ExternalPath: index.ExternalPath}
	if index.ExternalPath == "" && !t.Options.isTrue("index-file-in-data-file-dir") {
		if err := checkFileName(index.Name); err != nil {
			return nil, t.wrap(err)
		}
		e.File.ExternalPath = t.FS.URI(path.Join(t.Dir, "index", index.Name))
	}
	return &e, nil
}

// readDeletionVector reads a size, a body of that size, and the body's checksum.
func readDeletionVector(in datafile.Input) (*roaring.Bitmap, error) {
	size, err := in.Bytes(0, 4)
	if err != nil {
		return nil, err
	}
	data, err := in.Bytes(4, int64(binary.BigEndian.Uint32(size))+4)
	if err != nil {
		return nil, err
	}
	body, sum := data[:len(data)-4], binary.BigEndian.Uint32(data[len(data)-4:])
	if crc32.ChecksumIEEE(body) != sum {
		return nil, errors.New("it fails its checksum")
	}
	if bitmap, ok := bytes.CutPrefix(body, []byte(deletionMagic32)); ok {
		return readBitmap(bytes.NewReader(bitmap))
	}
	// The wide form is a count of bitmaps, each after the high half of its positions.
	parts, ok := bytes.CutPrefix(body, []byte(deletionMagic64))
	switch {
	case !ok || len(parts) < 8:
		return nil, errors.New("it is of no known form")
	case binary.LittleEndian.Uint64(parts) == 0:
		return roaring.New(), nil
	case binary.LittleEndian.Uint64(parts) > 1 || len(parts) < 12 || binary.LittleEndian.Uint32(parts[8:]) != 0:
		return nil, errors.New("it deletes a row past 2^32")
	}
	return readBitmap(bytes.NewReader(parts[12:]))
}

func readBitmap(r *bytes.Reader) (*roaring.Bitmap, error) {
	bitmap := roaring.New()
	_, err := bitmap.ReadFrom(r)
	return bitmap, err
}
