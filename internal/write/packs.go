package write

import (
	"context"
	"path"
	"sync"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// Beyond maxOpenPacks partitions, a pack is closed after each batch.
	maxOpenPacks = 64
	// packMemory is about what an open pack holds.
	packMemory = 256 << 10
)

// packer copies the payloads of a key table's new rows to packs, so that only references are
// buffered, sorted and merged. A partition's buckets share one, in the directory of the first,
// since a row may not have its bucket yet.
type packer struct {
	*target
	dir string

	mu     sync.Mutex
	loader *blob.Loader
	file   storage.Writer // nil between packs
	writer *blob.Writer
	uri    string
}

// packerOf needs i.mu.
func (i *Insert) packerOf(partition string) (*packer, error) {
	if p := i.packers[partition]; p != nil {
		return p, nil
	}
	row := []byte(partition)
	if i.crosses { // nor its partition: that of NULLs stands in
		row = paimon.EncodeRow(i.partition.fields, make([]types.Value, len(i.partition.fields)))
	}
	dir, err := i.table.BucketDir(row, 0)
	if err != nil {
		return nil, err
	}
	if i.packers == nil {
		i.packers = map[string]*packer{}
	}
	i.packers[partition] = &packer{target: i.target, dir: dir, loader: blob.NewLoader(i.table.FS)}
	return i.packers[partition], nil
}

// pack returns some rows of b, or all if rows is nil, with references for their payloads.
func (i *Insert) pack(ctx context.Context, partition string, b *vector.Batch, rows []int32) (*vector.Batch, error) {
	i.mu.Lock()
	p, err := i.packerOf(partition)
	i.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if rows == nil {
		for row := range b.Len {
			rows = append(rows, int32(row))
		}
	}
	packed := vector.NewBatch(i.target.buffered)
	packed.Len = len(rows)
	for c, field := range i.target.buffered {
		if !i.table.Schema.IsPacked(field) {
			packed.Columns[c].AppendRows(b.Columns[c], rows)
		} else if err := p.add(ctx, packed.Columns[c], b.Columns[c], rows, kindsOf(b)); err != nil {
			return nil, i.wrap(err)
		}
	}
	return packed, nil
}

func (p *packer) add(ctx context.Context, dst, src *vector.Vector, rows []int32, kinds []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.loader.Close()
	leaf := func(dst, src *vector.Vector) (err error) {
		for row := 0; row < src.Len && err == nil; row++ {
			err = p.addValue(ctx, dst, src, row)
		}
		return err
	}
	for _, row := range rows {
		if isRetraction(kinds[row]) && !dst.Type.NotNull {
			dst.AppendNulls(1)
		} else if err := blob.Convert(dst, src.Slice(int(row), int(row)+1), leaf); err != nil {
			return err
		}
	}
	if p.openPacks.Load() > maxOpenPacks {
		return p.close()
	}
	return nil
}

func (p *packer) addValue(ctx context.Context, dst, src *vector.Vector, row int) error {
	if src.IsNull(row) {
		dst.AppendNulls(1)
		return nil
	}
	value := src.Bytes(row)
	if d, _ := blob.DescriptorOf(value); blob.IsRecord(value) && p.keepsPack != nil && p.keepsPack(d.URI) {
		dst.AppendBytes(value)
		return nil
	}
	if p.file == nil {
		name := path.Join(p.dir, p.names.Next(paimon.PackExtension))
		file, err := p.files.Create(ctx, name)
		if err != nil {
			return err
		}
		p.file, p.writer, p.uri = file, blob.NewWriter(file, p.loader), p.table.FS.URI(name)
		p.openPacks.Add(1)
	}
	offset := p.writer.NextOffset()
	if err := p.writer.Append(ctx, src, row); err != nil {
		return err
	}
	blob.AppendRecord(dst, blob.Descriptor{URI: p.uri, Offset: offset, Length: blob.PayloadSize(value)})
	if p.writer.Size() >= p.table.Options.BlobTargetFileSize() {
		return p.close()
	}
	return nil
}

func (p *packer) close() error {
	file, writer := p.file, p.writer
	if file == nil {
		return nil
	}
	p.file, p.writer = nil, nil
	p.openPacks.Add(-1)
	if err := writer.Close(); err != nil {
		return err
	}
	return file.Close()
}

// closePacks makes the packs durable, which a group's commit would not.
func (i *Insert) closePacks() error {
	if i.packers == nil {
		return nil
	}
	for _, p := range i.packers {
		if err := p.close(); err != nil {
			return i.wrap(err)
		}
	}
	if err := i.files.wait(); err != nil {
		return i.wrap(err)
	}
	return nil
}

// storedPacks returns a converter whose URIs are those to store.
func (t *target) storedPacks() *blob.Packs {
	return blob.NewPacks(func(uri string) (string, error) {
		name, err := t.table.PackPath(uri)
		return t.table.PackURI(name), err
	})
}

// describePacked replaces the references among a key table's values by descriptors.
func (o *output) describePacked(values []*vector.Vector) error {
	if o.main.packs == nil {
		o.main.packs = o.storedPacks()
	}
	for _, c := range o.packed.positions {
		descriptors := vector.New(blob.AsBytes(o.input[c].Type))
		if err := blob.Convert(descriptors, values[c], o.main.packs.Describe); err != nil {
			return err
		}
		values[c] = descriptors
	}
	return nil
}

// followPacked is the inverse, for rows that are read back.
func (t *target) followPacked(values []*vector.Vector) error {
	for _, c := range t.packed.positions {
		references := vector.New(t.input[c].Type)
		if err := blob.Convert(references, values[c], t.storedPacks().Follow); err != nil {
			return err
		}
		values[c] = references
	}
	return nil
}

// listPacks writes a data file's sidecar.
func (o *output) listPacks(f *parquetFile) error {
	name := f.meta.Name + paimon.PackListSuffix
	file, err := o.files.Create(context.Background(), path.Join(o.dir, name)) // too small to be worth cancelling
	if err != nil {
		return err
	}
	if _, err := file.Write(paimon.EncodePackList(f.packs.URIs())); err != nil {
		return err
	}
	f.meta.ExtraFiles = append(f.meta.ExtraFiles, name)
	return file.Close()
}
