package paimon

import (
	"context"
	"strconv"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
)

// FileNamer makes the names of one writer's data files. It is safe for
// concurrent use.
type FileNamer struct {
	prefix string
	count  atomic.Int64
}

// NewFileNamer returns a namer whose names no other shares.
func NewFileNamer(prefix string) *FileNamer {
	return &FileNamer{prefix: prefix + uuid.NewString() + "-"}
}

// Next returns a new name with an extension such as "parquet".
func (n *FileNamer) Next(extension string) string {
	return n.prefix + strconv.FormatInt(n.count.Add(1)-1, 10) + "." + extension
}

// WriteManifest writes one or more entries to a new, durable manifest. A nil
// Partition, key or statistic is written as Paimon's empty one.
func (t *Table) WriteManifest(ctx context.Context, entries []*Entry) (*Manifest, error) {
	records := make([]entryRecord, len(entries))
	for i, e := range entries {
		records[i] = entryRecord{manifestVersion, e.withEmptyRows()}
	}
	m, err := t.Schema.summarize(records)
	if err != nil {
		return nil, t.wrap(err)
	}
	m.Added, m.Deleted = countKinds(entries)
	if m.Name, m.Size, err = writeRecords(ctx, t, entryFormat, "manifest-", records); err != nil {
		return nil, err
	}
	return m, nil
}

// WriteManifestList writes a new, durable list of any number of manifests.
func (t *Table) WriteManifestList(ctx context.Context, manifests []*Manifest) (name string, size int64, err error) {
	records := make([]listRecord, len(manifests))
	for i, m := range manifests {
		records[i] = listRecord{manifestVersion, *m}
	}
	return writeRecords(ctx, t, listFormat, "manifest-list-", records)
}

// WriteIndexManifest writes a new, durable list of all live index files. If there
// are none it returns the empty name.
func (t *Table) WriteIndexManifest(ctx context.Context, entries []*IndexEntry) (name string, err error) {
	if len(entries) == 0 {
		return "", nil
	}
	records := make([]indexRecord, len(entries))
	for i, e := range entries {
		records[i] = indexRecord{indexManifestVersion, *e}
		if len(e.Partition) == 0 {
			records[i].Partition = emptyRow
		}
	}
	name, _, err = writeRecords(ctx, t, indexFormat, "index-manifest-", records)
	return name, err
}

func writeRecords[R any](ctx context.Context, t *Table, format *avroFormat[R], prefix string, records []R) (
	name string, size int64, err error) {
	name = prefix + uuid.NewString() + "-0"
	data, err := format.encode(records)
	if err == nil {
		err = storage.WriteFile(ctx, t.FS, t.manifestPath(name), data)
	}
	if err != nil {
		return "", 0, t.wrap(err)
	}
	return name, int64(len(data)), nil
}

// withEmptyRows returns a copy of e without the nils that other readers reject.
func (e *Entry) withEmptyRows() Entry {
	filled := *e
	f := &filled.File
	if f.ValueStats.Min == nil {
		f.ValueStatsColumns = []string{}
	}
	for _, stats := range []*Stats{&f.KeyStats, &f.ValueStats} {
		if stats.Min == nil {
			*stats = Stats{emptyRow, emptyRow, []*int64{}}
		}
	}
	for _, row := range []*[]byte{&filled.Partition, &f.MinKey, &f.MaxKey} {
		if len(*row) == 0 {
			*row = emptyRow
		}
	}
	return filled
}

// summarize computes the bounds by which readers skip a manifest.
func (s *Schema) summarize(records []entryRecord) (*Manifest, error) {
	m := new(Manifest)
	fields := s.PartitionFields()
	columns := make([]ColumnStats, len(fields))
	allTracked := true
	for i := range records {
		e := &records[i].Entry
		values, err := DecodeRow(e.Partition, fields)
		if err != nil {
			return nil, err
		}
		for c, value := range values {
			columns[c].add(value)
		}
		m.SchemaID = max(m.SchemaID, e.File.SchemaID)
		widen(&m.MinBucket, &m.MaxBucket, e.Bucket, e.Bucket)
		widen(&m.MinLevel, &m.MaxLevel, e.File.Level, e.File.Level)
		if first := e.File.FirstRowID; first != nil {
			widen(&m.MinRowID, &m.MaxRowID, *first, *first+e.File.Rows-1)
		} else {
			allTracked = false
		}
	}
	if !allTracked {
		m.MinRowID, m.MaxRowID = nil, nil
	}
	m.PartitionStats = NewStats(fields, columns, types.MaxLength)
	return m, nil
}

// widen makes the range from **low to **high, which starts nil, cover [from, to].
func widen[T int32 | int64](low, high **T, from, to T) {
	if *low == nil {
		*low, *high = new(from), new(to)
	}
	**low, **high = min(**low, from), max(**high, to)
}
