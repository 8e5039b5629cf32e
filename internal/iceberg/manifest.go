package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
)

// What a manifest lists.
const (
	data    = 0
	deletes = 1
)

// The statuses of an entry.
const (
	existing = iota
	added
	deleted
)

// maxEntries keeps a manifest within a few MiB.
const maxEntries = 20_000

// manifest is a record of a manifest list.
type manifest struct {
	Path              string             `avro:"manifest_path"`
	Size              int64              `avro:"manifest_length"`
	SpecID            int32              `avro:"partition_spec_id"`
	Content           int32              `avro:"content"`
	SequenceNumber    int64              `avro:"sequence_number"`
	MinSequenceNumber int64              `avro:"min_sequence_number"`
	SnapshotID        int64              `avro:"added_snapshot_id"`
	AddedFiles        int32              `avro:"added_files_count"`
	ExistingFiles     int32              `avro:"existing_files_count"`
	DeletedFiles      int32              `avro:"deleted_files_count"`
	AddedRows         int64              `avro:"added_rows_count"`
	ExistingRows      int64              `avro:"existing_rows_count"`
	DeletedRows       int64              `avro:"deleted_rows_count"`
	Partitions        []partitionSummary `avro:"partitions"`
	FirstRowID        *int64             `avro:"first_row_id"`
}

type partitionSummary struct {
	HasNull bool    `avro:"contains_null"`
	HasNaN  bool    `avro:"contains_nan"`
	Lower   *[]byte `avro:"lower_bound"`
	Upper   *[]byte `avro:"upper_bound"`
}

type entry struct {
	Status             int32    `avro:"status"`
	SnapshotID         int64    `avro:"snapshot_id"`
	SequenceNumber     int64    `avro:"sequence_number"`
	FileSequenceNumber int64    `avro:"file_sequence_number"`
	File               dataFile `avro:"data_file"`

	partition []byte // Paimon's, from which File.Partition is written
}

type dataFile struct {
	Content    int32          `avro:"content"`
	Path       string         `avro:"file_path"`
	Format     string         `avro:"file_format"`
	Partition  map[string]any `avro:"partition"`
	Rows       int64          `avro:"record_count"`
	Size       int64          `avro:"file_size_in_bytes"`
	Nulls      []pair[int64]  `avro:"null_value_counts"`
	Lower      []pair[[]byte] `avro:"lower_bounds"`
	Upper      []pair[[]byte] `avro:"upper_bounds"`
	Referenced *string        `avro:"referenced_data_file"`
	Offset     *int64         `avro:"content_offset"`
	Length     *int64         `avro:"content_size_in_bytes"`
	FirstRowID *int64         `avro:"first_row_id"`
}

type pair[V any] struct {
	Column int32 `avro:"key"`
	Value  V     `avro:"value"`
}

func newEntry(snapshotID int64, partition []byte, f dataFile) *entry {
	return &entry{added, snapshotID, snapshotID, snapshotID, f, partition}
}

func readRecords[R any](ctx context.Context, d directory, uri string) ([]*R, error) {
	content, err := storage.ReadFile(ctx, d.fs, d.file(uri))
	if err != nil {
		return nil, err
	}
	records, err := decode[R](content)
	if err != nil {
		return nil, fault.Corruptf("%s is damaged: %w", d.file(uri), err)
	}
	return records, nil
}

func (d directory) readList(ctx context.Context, s *snapshot) ([]*manifest, error) {
	list, err := readRecords[manifest](ctx, d, s.ManifestList)
	if slices.ContainsFunc(list, func(m *manifest) bool {
		return m.Content != data && m.Content != deletes || m.AddedFiles+m.ExistingFiles+m.DeletedFiles == 0
	}) {
		return nil, fault.Corruptf("%s is damaged, or has the fields of an older Iceberg", d.file(s.ManifestList))
	}
	return list, err
}

// readLive returns a manifest's live entries, with the row ids that they inherit from it.
func (d directory) readLive(ctx context.Context, m *manifest) ([]*entry, error) {
	entries, err := readRecords[entry](ctx, d, m.Path)
	entries = slices.DeleteFunc(entries, func(e *entry) bool { return e.Status == deleted })
	if err == nil && len(entries) != int(m.AddedFiles+m.ExistingFiles) {
		return nil, fault.Corruptf("%s is damaged: it lacks entries", d.file(m.Path))
	}
	var inherited int64
	for _, e := range entries {
		if e.Status = existing; m.FirstRowID != nil && e.File.FirstRowID == nil {
			e.File.FirstRowID = new(*m.FirstRowID + inherited)
			inherited += e.File.Rows
		}
	}
	return entries, err
}

// writeManifests adds manifests of entries to the snapshot that is being made.
func (b *builder) writeManifests(ctx context.Context, content int32, entries []*entry) error {
	header := map[string][]byte{
		"schema": jsonText(schemaOf(b.table.Schema)), "schema-id": strconv.AppendInt(nil, b.table.Schema.ID, 10),
		"partition-spec": jsonText(partitionSpec(b.table.Schema)), "partition-spec-id": []byte("0"),
		"format-version": []byte(strconv.Itoa(b.options.Version)), "content": []byte([]string{"data", "deletes"}[content]),
	}
	for part := range slices.Chunk(entries, maxEntries) {
		m := &manifest{Content: content, SequenceNumber: b.source.ID, MinSequenceNumber: b.source.ID, SnapshotID: b.source.ID}
		for _, e := range part {
			m.count(e)
		}
		var err error
		if m.Partitions, err = b.fillPartitions(part); err != nil {
			return err
		}
		file, err := encode(entrySchema(b.options.Version, b.table.Schema.PartitionFields()), b.options.Compression, header, part)
		if err != nil {
			return err
		}
		m.Size = int64(len(file))
		if m.Path, err = b.write(ctx, uuid.NewString()+"-m1.avro", file); err != nil {
			return err
		}
		b.manifests = append(b.manifests, m)
	}
	return nil
}

func (m *manifest) count(e *entry) {
	m.MinSequenceNumber = min(m.MinSequenceNumber, e.SequenceNumber)
	switch e.Status {
	case added:
		m.AddedFiles, m.AddedRows = m.AddedFiles+1, m.AddedRows+e.File.Rows
	case existing:
		m.ExistingFiles, m.ExistingRows = m.ExistingFiles+1, m.ExistingRows+e.File.Rows
	default:
		m.DeletedFiles, m.DeletedRows = m.DeletedFiles+1, m.DeletedRows+e.File.Rows
	}
}

// fillPartitions gives entries their partition values, and returns the bounds of those.
func (b *builder) fillPartitions(entries []*entry) ([]partitionSummary, error) {
	fields := b.table.Schema.PartitionFields()
	summaries := make([]partitionSummary, len(fields))
	lows, highs := make([]types.Value, len(fields)), make([]types.Value, len(fields))
	for _, e := range entries {
		values, err := b.table.PartitionValues(e.partition)
		if err != nil {
			return nil, err
		}
		e.File.Partition = map[string]any{}
		for i, value := range values {
			if e.File.Partition[avroName(fields[i].Name)] = value; value == nil {
				summaries[i].HasNull = true
				continue
			}
			if lows[i] == nil || types.Compare(value, lows[i]) < 0 {
				lows[i], summaries[i].Lower = value, new(bound(fields[i].Type, value))
			}
			if highs[i] == nil || types.Compare(value, highs[i]) > 0 {
				highs[i], summaries[i].Upper = value, new(bound(fields[i].Type, value))
			}
		}
	}
	return summaries, nil
}

func (b *builder) writeList(ctx context.Context) (uri string, err error) {
	file, err := encode(listSchema(b.options.Version), b.options.Compression, nil, b.manifests)
	if err != nil {
		return "", err
	}
	return b.write(ctx, fmt.Sprintf("snap-1-%s.avro", uuid.NewString()), file)
}
