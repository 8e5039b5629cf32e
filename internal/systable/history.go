package systable

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var snapshotFields = []types.Field{
	required("snapshot_id", long), required("schema_id", long), required("commit_user", text),
	required("commit_identifier", long), required("commit_kind", text), required("commit_time", instant),
	required("base_manifest_list", text), required("delta_manifest_list", text),
	optional("changelog_manifest_list", text), optional("total_record_count", long),
	optional("delta_record_count", long), optional("changelog_record_count", long), optional("watermark", long),
	optional("next_row_id", long), optional("operation", text), optional("writer_version", text),
}

func fillSnapshots(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	snapshots, err := t.Snapshots(ctx)
	for _, s := range snapshots {
		out.AppendValues(s.ID, s.SchemaID, s.CommitUser, s.CommitIdentifier, s.CommitKind, s.TimeMillis,
			s.BaseManifestList, s.DeltaManifestList, types.TextOrNull(s.ChangelogManifestList), s.TotalRecordCount,
			s.DeltaRecordCount, numberOrNull(s.ChangelogRecordCount), numberOrNull(s.Watermark),
			numberOrNull(s.NextRowID), types.TextOrNull(s.Operation), types.TextOrNull(s.WriterVersion))
	}
	return err
}

var schemaFields = []types.Field{
	required("schema_id", long), required("fields", text), required("partition_keys", text),
	required("primary_keys", text), required("options", text), optional("comment", text),
	required("update_time", instant),
}

func fillSchemas(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	schemas, err := t.Schemas(ctx)
	for _, s := range schemas {
		out.AppendValues(s.ID, flatJSON(s.StoredFields), flatJSON(s.PartitionKeys), flatJSON(s.PrimaryKeys),
			flatJSON(s.Options), types.TextOrNull(s.Comment), s.TimeMillis)
	}
	return err
}

func flatJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was parsed from JSON
	return strings.TrimSuffix(out.String(), "\n")
}

var optionFields = []types.Field{required("key", text), required("value", text)}

func fillOptions(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	schema, err := t.NewestSchema(ctx)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(schema.Options)) {
		out.AppendValues(key, schema.Options[key])
	}
	return nil
}

var tagFields = []types.Field{
	required("tag_name", text), required("snapshot_id", long), required("schema_id", long),
	required("commit_time", instant), optional("record_count", long), optional("create_time", instant),
	optional("time_retained", text),
}

func fillTags(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	tags, err := t.Tags(ctx)
	for _, tag := range tags {
		out.AppendValues(tag.Name, tag.ID, tag.SchemaID, tag.TimeMillis, tag.TotalRecordCount,
			wallClock(tag.Created), isoDuration(tag.Retained))
	}
	return err
}

// wallClock reads the parts of a time, from the year on.
func wallClock(parts []int) types.Value {
	if len(parts) == 0 {
		return nil
	}
	var p [7]int
	copy(p[:], parts)
	return time.Date(p[0], time.Month(p[1]), p[2], p[3], p[4], p[5], p[6], time.UTC).UnixMilli()
}

// isoDuration spells seconds as Java's Duration does: PT36H1M0.5S.
func isoDuration(seconds json.Number) types.Value {
	whole, fraction, _ := strings.Cut(seconds.String(), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return nil
	}
	out := "PT"
	if n >= 3600 {
		out += fmt.Sprint(n/3600, "H")
	}
	if n/60%60 > 0 {
		out += fmt.Sprint(n/60%60, "M")
	}
	if fraction = strings.TrimRight("."+fraction, ".0"); n%60 > 0 || fraction != "" || n == 0 {
		out += fmt.Sprint(n%60, fraction, "S")
	}
	return out
}

var branchFields = []types.Field{required("branch_name", text), required("create_time", instant)}

func fillBranches(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	branches, err := t.Branches(ctx)
	for _, branch := range branches {
		out.AppendValues(branch.Name, branch.Modified.UnixMilli())
	}
	return err
}

var consumerFields = []types.Field{required("consumer_id", text), required("next_snapshot_id", long)}

func fillConsumers(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	consumers, err := t.Consumers(ctx)
	for _, consumer := range consumers {
		out.AppendValues(consumer.Name, consumer.NextSnapshot)
	}
	return err
}
