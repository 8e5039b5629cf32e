package scan

import (
	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// blobColumn gives each row a reference into the newest .blob file that has a
// value for it. It reads the indexes of those files and of collections, and no payload.
type blobColumn struct {
	files, nearby  []*blobFile // newest first
	out            *vector.Vector
	loader         *blob.Loader
	collectionSize int64 // 0 until needed
}

type blobFile struct {
	piece
	index *blobIndex // nil until needed
}

type blobIndex struct {
	*blob.Index
	uri string
}

func (s *segment) blobColumn(field types.Field) *blobColumn {
	c := &blobColumn{out: vector.New(field.Type), loader: blob.NewLoader(s.source.table.FS)}
	for _, p := range s.pieces(field) {
		c.files = append(c.files, &blobFile{piece: p})
	}
	return c
}

func (c *blobColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	c.out.Reset()
	c.nearby = c.nearby[:0]
	for _, f := range c.files {
		if f.rows.From < from+int64(n) && from < f.rows.To {
			c.nearby = append(c.nearby, f)
		}
	}
	if picks != nil {
		n = len(picks)
	}
	for i := range n {
		if picks != nil {
			i = int(picks[i])
		}
		if err := c.appendRow(from + int64(i)); err != nil {
			return nil, err
		}
	}
	return c.out, nil
}

func (c *blobColumn) appendRow(row int64) error {
	for _, f := range c.nearby {
		if row < f.rows.From || row >= f.rows.To {
			continue
		}
		if err := f.loadIndex(); err != nil {
			return err
		}
		offset, length := f.index.At(int(row - f.rows.From))
		if length == blob.Null {
			break
		}
		if length == blob.Placeholder {
			continue
		}
		record := blob.Descriptor{URI: f.index.uri, Offset: offset, Length: length}
		if c.out.Type.IsNested() {
			return c.loader.AppendCollection(f.ctx, c.out, record)
		}
		blob.AppendRecord(c.out, record)
		return nil
	}
	c.out.AppendNulls(1)
	return nil
}

func (f *blobFile) loadIndex() (err error) {
	if f.index != nil {
		return nil
	}
	f.index, err = cache.Load(f.table.Cache, cache.Key{Kind: "blob index", File: f.cacheName()}, func() (*blobIndex, int64, error) {
		handle, path, err := f.table.OpenFile(f.ctx, f.Entry)
		if err != nil {
			return nil, 0, err
		}
		defer handle.Close()
		index, err := blob.ReadIndex(handle)
		if err == nil && int64(index.Len()) != f.File.Rows {
			err = fault.Corruptf("it holds %d rows where its manifest says %d", index.Len(), f.File.Rows)
		}
		if err != nil {
			return nil, 0, f.explain(err)
		}
		return &blobIndex{index, f.table.FS.URI(path)}, index.Size(), nil
	})
	return err
}

// RowSize judges collections, whose sizes no index tells, by the first of them.
func (c *blobColumn) RowSize() int64 {
	const perReference = 256
	if !c.out.Type.IsNested() || len(c.files) == 0 {
		return perReference
	}
	if c.collectionSize == 0 {
		c.collectionSize = 16 * perReference
		sample := blobColumn{files: c.files, out: vector.New(c.out.Type), loader: c.loader}
		if first, err := sample.Read(max(0, c.files[0].rows.From), 1, nil); err == nil { // else a real read reports it
			c.collectionSize += first.Size(0, 1)
		}
	}
	return c.collectionSize
}

func (c *blobColumn) Close() { c.loader.Close() }
