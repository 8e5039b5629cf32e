package systable

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/evolve"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// state is a table at the snapshot that its options choose.
type state struct {
	paimon.Version
	table     *paimon.Table
	manifests []*paimon.Manifest
}

func stateOf(ctx context.Context, t *paimon.Table) (s state, err error) {
	s.table = t
	if s.Version, err = t.Version(ctx); err == nil {
		s.manifests, err = t.Manifests(ctx, s.Snapshot)
	}
	return s, err
}

// placedFiles returns the live files but for those that wait for a bucket, which
// Java lists only in $buckets.
func (s state) placedFiles(ctx context.Context) ([]*paimon.Entry, error) {
	entries, err := s.table.LiveFiles(ctx, s.manifests)
	return slices.DeleteFunc(entries, func(e *paimon.Entry) bool { return e.Bucket == paimon.PostponeBucket }), err
}

var manifestFields = []types.Field{
	required("file_name", text), required("file_size", long), required("num_added_files", long),
	required("num_deleted_files", long), required("schema_id", long), optional("min_partition_stats", text),
	optional("max_partition_stats", text), optional("min_row_id", long), optional("max_row_id", long),
}

func fillManifests(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	s, err := stateOf(ctx, t)
	if err != nil {
		return err
	}
	changelog, err := t.ChangelogManifests(ctx, s.Snapshot)
	if err != nil {
		return err
	}
	for _, m := range append(s.manifests, changelog...) {
		low, lowErr := partitionText(t, m.PartitionStats.Min)
		high, highErr := partitionText(t, m.PartitionStats.Max)
		if err := cmp.Or(lowErr, highErr); err != nil {
			return err
		}
		out.AppendValues(m.Name, m.Size, m.Added, m.Deleted, m.SchemaID, low, high,
			numberOrNull(m.MinRowID), numberOrNull(m.MaxRowID))
	}
	return nil
}

var fileFields = []types.Field{
	optional("partition", text), required("bucket", integer), required("file_path", text),
	required("file_format", text), required("schema_id", long), required("level", integer),
	required("record_count", long), required("file_size_in_bytes", long), optional("min_key", text),
	optional("max_key", text), required("null_value_counts", text), required("min_value_stats", text),
	required("max_value_stats", text), optional("min_sequence_number", long), optional("max_sequence_number", long),
	optional("creation_time", instant), optional("deleteRowCount", long), optional("file_source", text),
	optional("first_row_id", long), optional("write_cols", types.ArrayOf(text)),
}

func fillFiles(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	s, err := stateOf(ctx, t)
	if err != nil {
		return err
	}
	entries, err := s.placedFiles(ctx)
	if err != nil {
		return err
	}
	columns := slices.SortedFunc(slices.Values(s.Schema.Fields), func(a, b types.Field) int {
		return strings.Compare(a.Name, b.Name)
	})
	schemas := map[int64]*paimon.Schema{}
	for _, e := range entries {
		id := e.File.SchemaID
		if schemas[id] == nil {
			if schemas[id], err = t.SchemaByID(ctx, id); err != nil {
				return err
			}
		}
		if err := cmp.Or(ctx.Err(), appendFile(out, t, e, schemas[id], columns)); err != nil {
			return err
		}
	}
	return nil
}

// appendFile describes a file of the given schema, with statistics of today's columns.
func appendFile(out *vector.Batch, t *paimon.Table, e *paimon.Entry, schema *paimon.Schema, columns []types.Field) error {
	f := &e.File
	partition, partitionErr := partitionText(t, e.Partition)
	location, locationErr := filePath(t, e)
	if err := cmp.Or(partitionErr, locationErr); err != nil {
		return err
	}
	minKey, minErr := keyText(schema, f.MinKey)
	maxKey, maxErr := keyText(schema, f.MaxKey)
	stats, statsErr := statsTexts(f, schema, columns)
	if err := cmp.Or(minErr, maxErr, statsErr); err != nil {
		return fmt.Errorf("table %s: file %s: %w", t, f.Name, err)
	}
	out.AppendValues(partition, int64(e.Bucket), location, strings.TrimPrefix(path.Ext(f.Name), "."), f.SchemaID,
		int64(f.Level), f.Rows, f.Size, minKey, maxKey, stats[0], stats[1], stats[2], f.MinSequence, f.MaxSequence,
		numberOrNull(f.CreationTime), numberOrNull(f.DeleteRows), sourceText(f.Source), numberOrNull(f.FirstRowID),
		listOrNull(f.WriteColumns))
	return nil
}

func filePath(t *paimon.Table, e *paimon.Entry) (string, error) {
	if e.File.ExternalPath != "" {
		return e.File.ExternalPath, nil
	}
	dir, err := t.BucketDir(e.Partition, e.Bucket)
	return t.FS.URI(dir) + "/" + e.File.Name, err
}

func keyText(schema *paimon.Schema, row []byte) (types.Value, error) {
	fields := schema.KeyFields()
	if len(fields) == 0 {
		return nil, nil
	}
	values, err := paimon.DecodeRow(row, fields)
	return "[" + spellAll(fields, values, paimon.JavaObjectText) + "]", err
}

func sourceText(source *int32) types.Value {
	switch {
	case source == nil:
		return nil
	case *source == paimon.SourceAppend:
		return "APPEND"
	}
	return "COMPACT"
}

func listOrNull(names []string) types.Value {
	if names == nil {
		return nil
	}
	list := make([]types.Value, len(names))
	for i, name := range names {
		list[i] = name
	}
	return list
}

// statsTexts spells a file's null counts, minimums and maximums as Java's maps: {a=1, b=null}.
func statsTexts(f *paimon.DataFile, schema *paimon.Schema, columns []types.Field) (texts [3]string, err error) {
	recorded, err := f.RecordedStats(schema)
	if err != nil {
		return texts, err
	}
	var pairs [3][]string
	for _, column := range columns {
		values := [3]types.Value{f.Rows, nil, nil} // of a column that the file lacks
		if stats, ok := recorded[column.ID]; ok {
			values = [3]types.Value{
				numberOrNull(stats.Nulls), evolved(stats.Min, stats.Type, column.Type), evolved(stats.Max, stats.Type, column.Type),
			}
		}
		for i, t := range [3]*types.Type{long, column.Type, column.Type} {
			pairs[i] = append(pairs[i], column.Name+"="+spellOrNull(t, values[i], paimon.JavaObjectText))
		}
	}
	for i := range texts {
		texts[i] = "{" + strings.Join(pairs[i], ", ") + "}"
	}
	return texts, nil
}

// evolved casts a bound as a read would. One that does not cast is unknown: a
// shortened text need not be a number.
func evolved(bound types.Value, from, to *types.Type) types.Value {
	if bound == nil || from.Equal(to) {
		return bound
	}
	v := vector.Of(from, bound)
	cast, err := evolve.New(from, to)
	if cast != nil && err == nil {
		v, err = cast(v)
	}
	if err != nil {
		return nil
	}
	return v.Value(0)
}
