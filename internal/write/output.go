package write

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const blobExtension = "blob"

// output writes a bucket's rows to files, and starts new ones at the target
// size. For a key table the rows must ascend by key.
type output struct {
	*bucket
	loader *blob.Loader
	main   *parquetFile // nil between files
	open   []*blobFile  // by BLOB column; nil between files
	// The closed blob files of main's rows. They follow main in the manifest,
	// which is how they get their row ids.
	closed    []paimon.DataFile
	sequences *vector.Vector

	isChangelog bool // then keys may repeat
	logSequence int64
	taken       *vector.Batch
}

type openFile struct {
	out  storage.Writer
	meta paimon.DataFile
}

type parquetFile struct {
	openFile
	*parquet.Writer
	packs *blob.Packs // that its rows use, in a table that has any
}

type blobFile struct {
	openFile
	*blob.Writer
}

func newOutput(b *bucket) *output {
	return &output{
		bucket: b, loader: blob.NewLoader(b.table.FS), open: make([]*blobFile, len(b.blobs.fields)),
		sequences: vector.New(paimon.SequenceField.Type),
	}
}

func (o *output) held() int64 {
	const perBlobColumn = 1 << 20 // buffers for copying, and an index
	held := perBlobColumn * int64(len(o.open))
	if o.main != nil {
		held += o.main.Held()
	}
	return held
}

// release closes the files that blobs were copied from.
func (o *output) release() { o.loader.Close() }

func (o *output) create(ctx context.Context, extension string) (f openFile, err error) {
	names := o.names
	if o.isChangelog {
		names = o.logNames
	}
	f.meta = paimon.DataFile{
		Name: names.Next(extension), SchemaID: o.table.Schema.ID, CreationTime: new(time.Now().UnixMilli()),
		DeleteRows: new(int64(0)), Source: new(paimon.SourceAppend),
	}
	f.out, err = o.files.Create(ctx, path.Join(o.dir, f.meta.Name))
	return f, err
}

// write adds rows that have all the table's columns. Those of a key table end with
// their kind, and before it may bring their own sequence numbers.
func (o *output) write(ctx context.Context, b *vector.Batch) error {
	limit := o.table.Options.TargetFileSize(o.keyed())
	for from := 0; from < b.Len; {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows := b.Slice(from, min(b.Len, from+vector.BatchRows))
		rows = rows.Slice(0, o.values.of(rows).Cut(0, min(pieceBytes, limit)))
		from += rows.Len
		if err := o.writeMain(ctx, rows); err != nil {
			return err
		}
		for c, v := range o.blobs.of(rows).Columns {
			if err := o.writeBlobs(ctx, c, v); err != nil {
				return err
			}
		}
		if o.main.Size() >= limit {
			if err := o.close(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *output) writeMain(ctx context.Context, rows *vector.Batch) error {
	if o.main == nil {
		f, err := o.create(ctx, "parquet")
		if err != nil {
			return err
		}
		o.main = &parquetFile{openFile: f, Writer: parquet.NewWriter(f.out, o.stored)}
		o.main.Compress(o.table.Options.Compression())
		for c, position := range o.key.positions { // a key table's values are all its columns
			o.main.Mirror(c, len(o.stored)-len(o.values.fields)+position)
		}
	}
	stored, meta := o.key.of(rows), &o.main.meta
	if o.keyed() {
		if meta.Rows == 0 {
			meta.MinKey = paimon.EncodeRow(o.key.fields, stored.Row(0))
		}
		meta.MaxKey = paimon.EncodeRow(o.key.fields, stored.Row(rows.Len-1))
		*meta.DeleteRows += countRetractions(kindsOf(rows))
		stored.Columns = append(stored.Columns, o.sequencesOf(rows), rows.Columns[len(rows.Columns)-1])
	}
	stored.Columns = append(stored.Columns, o.storedValues(rows)...)
	if o.packed.fields != nil {
		if err := o.describePacked(stored.Columns[len(o.stored)-len(o.values.fields):]); err != nil {
			return err
		}
	}
	meta.Rows += int64(rows.Len)
	return o.main.Write(stored)
}

// sequencesOf also notes their range. Rows that bring none share one per file.
func (o *output) sequencesOf(rows *vector.Batch) *vector.Vector {
	meta := &o.main.meta
	if len(rows.Columns) > len(o.buffered) {
		own := rows.Columns[len(o.input)]
		low, high := slices.Min(vector.Values[int64](own)), slices.Max(vector.Values[int64](own))
		if meta.Rows > 0 {
			low, high = min(low, meta.MinSequence), max(high, meta.MaxSequence)
		}
		meta.MinSequence, meta.MaxSequence = low, high
		return own
	}
	if o.isChangelog {
		meta.MinSequence, meta.MaxSequence = o.logSequence, o.logSequence
	} else if meta.Rows == 0 {
		meta.MinSequence, meta.MaxSequence = o.sequence, o.sequence
		o.sequence++
	}
	o.sequences.Repeat(vector.Of(o.sequences.Type, meta.MinSequence), rows.Len)
	return o.sequences
}

func (o *output) writeBlobs(ctx context.Context, column int, v *vector.Vector) error {
	limit := o.table.Options.BlobTargetFileSize()
	for row := range v.Len {
		if o.open[column] == nil {
			f, err := o.create(ctx, blobExtension)
			if err != nil {
				return err
			}
			o.open[column] = &blobFile{f, blob.NewWriter(f.out, o.loader)}
		}
		if err := o.open[column].Append(ctx, v, row); err != nil {
			return err
		}
		if o.open[column].Size() >= limit {
			if err := o.closeBlobs(column); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *output) closeBlobs(column int) error {
	f := o.open[column]
	if f == nil {
		return nil
	}
	if err := f.Close(); err != nil {
		return err
	}
	f.meta.Size, f.meta.Rows, f.meta.WriteColumns = f.Size(), f.Rows(), []string{o.blobs.fields[column].Name}
	o.open[column], o.closed = nil, append(o.closed, f.meta)
	return f.out.Close()
}

// close ends the open files and adds them to the bucket's.
func (o *output) close() error {
	f := o.main
	if f == nil {
		return nil
	}
	for column := range o.open {
		if err := o.closeBlobs(column); err != nil {
			return err
		}
	}
	stats, err := f.Close()
	if err != nil {
		return err
	}
	f.meta.Size = f.Size()
	f.meta.KeyStats = manifestStats(o.key.fields, stats, paimon.KeyStatsLength)
	if stats = stats[len(stats)-len(o.values.fields):]; o.isChangelog {
		f.meta.ValueStats = o.changelogStats(stats)
		o.main, o.logged = nil, append(o.logged, f.meta)
		return f.out.Close()
	}
	f.meta.ValueStats = manifestStats(o.values.fields, stats, paimon.ValueStatsLength)
	if len(o.open) > 0 {
		f.meta.WriteColumns = types.Names(o.values.fields)
	}
	if f.packs != nil {
		if err := o.listPacks(f); err != nil {
			return err
		}
	}
	o.written = append(append(o.written, f.meta), o.closed...)
	o.main, o.closed = nil, nil
	return f.out.Close()
}

// manifestStats encodes the first of stats, one per field.
func manifestStats(fields []types.Field, stats []parquet.ColumnStats, truncateAt int) paimon.Stats {
	columns := make([]paimon.ColumnStats, len(fields))
	for i := range columns {
		columns[i] = paimon.ColumnStats(stats[i])
	}
	return paimon.NewStats(fields, columns, truncateAt)
}
