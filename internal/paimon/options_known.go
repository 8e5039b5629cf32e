package paimon

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// activity is what an option bears on. Writing needs all that reading does.
type activity int

const (
	reading activity = iota
	writing
	compacting
	publishing   // Iceberg metadata
	housekeeping // flightd checks it only in CREATE TABLE, as no value of it makes a result wrong
)

// option is one row of knownOptions.
type option struct {
	names     []string // the current one first
	syntax    syntax
	fallback  string // Java's default
	bearsOn   activity
	limited   bool     // whether only the default and the values in built are implemented
	built     []string // see limited
	immutable bool
}

// known describes an option whose every value is implemented or harmless.
func known(bearsOn activity, key string, s syntax, fallback string) option {
	return option{names: []string{key}, syntax: s, fallback: fallback, bearsOn: bearsOn}
}

// refused describes an option that rules out an activity, unless it has its
// default or one of the built values.
func refused(bearsOn activity, key string, s syntax, fallback string, built ...string) option {
	o := known(bearsOn, key, s, fallback)
	o.limited, o.built = true, built
	return o
}

func (o option) fixed() option {
	o.immutable = true
	return o
}

func (o option) formerly(names ...string) option {
	o.names = append(o.names, names...)
	return o
}

// knownOptions lists every option that flightd knows. Others are kept in the
// schema and ignored. A * stands for column names.
var knownOptions = []option{
	known(reading, "bucket", bucketCount, "-1"),
	known(reading, "file-index.read.enabled", boolean, "true"),
	known(reading, "bucket-key", anyText, "").fixed(),
	known(reading, "bucket-function.type", anyText, "default").fixed(),
	known(reading, "ignore-delete", boolean, "false").
		formerly("first-row.ignore-delete", "deduplicate.ignore-delete", "partial-update.ignore-delete"),
	known(reading, "orc.timestamp-ltz.legacy.type", boolean, "true"),
	known(reading, "row-tracking.enabled", boolean, "false").fixed(),
	known(reading, "data-evolution.enabled", boolean, "false").fixed(),
	known(reading, "blob-field", anyText, "").fixed(),
	known(reading, "blob-descriptor-field", anyText, "").formerly("blob.stored-descriptor-fields").fixed(),
	known(reading, "blob-view-field", anyText, "").fixed(),
	known(reading, "blob-view.resolve.enabled", boolean, "true"),
	known(reading, "blob-as-descriptor", boolean, "false"),
	known(reading, "partition.legacy-name", boolean, "true").fixed(),
	known(reading, "partition.default-name", anyText, "__DEFAULT_PARTITION__").fixed(),
	known(reading, "data-file.path-directory", anyText, "").fixed(),
	known(reading, "data-file.thin-mode", boolean, "false"),

	// These choose a branch and a snapshot. A new table has no other branch to name.
	refused(housekeeping, BranchOption, anyText, mainBranch),
	refused(housekeeping, "scan.fallback-branch", anyText, ""),
	refused(housekeeping, "scan.primary-branch", anyText, ""),
	known(reading, snapshotIDOption, positiveLong, ""),
	known(reading, tagOption, anyText, ""),
	known(reading, VersionOption, anyText, ""),
	known(reading, timestampOption, instant, ""),
	known(reading, TimestampMillisOption, anyLong, "").formerly("log.scan.timestamp-millis"),
	known(reading, watermarkOption, anyLong, ""),
	refused(reading, ModeOption, oneOf("default", "latest", "latest-full", "full", "from-snapshot", "from-snapshot-full",
		"from-timestamp", "compacted-full", "from-creation-timestamp", "from-file-creation-time", "incremental", "latest-delta"),
		"default", "latest", "latest-full", "full", "from-snapshot", "from-snapshot-full", "from-timestamp", "incremental").
		formerly("log.scan"),

	// These change which rows a table holds.
	refused(reading, "type", anyText, "table", "materialized-table").fixed(),
	known(writing, "merge-engine", oneOf("deduplicate", "partial-update", "aggregation", "first-row"),
		"deduplicate").fixed(),
	known(writing, "sequence.field", anyText, ""),
	known(writing, "sequence.snapshot-ordering", boolean, "false").fixed(),
	known(writing, "fields.*.sequence-group", anyText, ""),
	known(writing, "fields.*.aggregate-function", anyText, ""),
	known(writing, "fields.default-aggregate-function", anyText, ""),
	known(writing, "aggregation.remove-record-on-delete", boolean, "false").fixed(),
	known(writing, "partial-update.remove-record-on-delete", boolean, "false").fixed(),
	known(writing, "partial-update.remove-record-on-sequence-group", anyText, "").fixed(),
	known(writing, "deletion-vectors.enabled", boolean, "false"),
	known(writing, "deletion-vectors.merge-on-read", boolean, "false"),
	refused(writing, "postpone.merge-on-read", boolean, "false"),
	refused(writing, "pk-clustering-override", boolean, "false").fixed(),
	refused(writing, "primary-key.nullable", boolean, "false").fixed(),
	refused(reading, "query-auth.enabled", boolean, "false"),

	// These change how a column is stored.
	refused(writing, "vector.file.format", anyText, ""),
	refused(writing, "fields.*.map.storage-layout", anyText, "default"),

	// These mean other data than one snapshot.
	refused(reading, "chain-table.enabled", boolean, "false"),
	refused(reading, "scan.fallback-snapshot-branch", anyText, ""),
	refused(reading, "scan.fallback-delta-branch", anyText, ""),
	refused(reading, "scan.creation-time-millis", anyText, ""),
	refused(reading, "scan.file-creation-time-millis", anyText, ""),
	refused(reading, "scan.bucket", anyText, ""),
	known(reading, BetweenOption, anyText, ""),
	known(reading, BetweenTimestampOption, anyText, ""),
	known(reading, ToAutoTagOption, anyText, ""),
	known(reading, ExactBetweenOption, anyText, ""),
	known(reading, rangeModeOption, oneOf("auto", RangeDelta, RangeChangelog, RangeDiff), "auto"),
	known(reading, tagToSnapshotOption, boolean, "false"),
	known(reading, readSequenceOption, boolean, "false"),

	known(writing, "dynamic-bucket.target-row-num", positiveLong, "2000000"),
	known(writing, "dynamic-bucket.max-buckets", integer("-1, or from 1 to 32767", 16, func(n int64) bool {
		return n == -1 || n > 0
	}), "-1"),
	known(writing, "target-file-size", byteSize, ""),
	known(writing, "blob.target-file-size", byteSize, ""),
	known(writing, blobNullOnMissingFileOption, boolean, "false"),
	known(writing, BlobNullOnFetchFailureOption, boolean, "false"),
	known(writing, "changelog-producer", oneOf("none", "input", "lookup", "full-compaction"), "none"),
	known(writing, "changelog-producer.row-deduplicate", boolean, "false"),
	known(writing, "changelog-producer.row-deduplicate-ignore-fields", anyText, ""),
	known(writing, "changelog-producer.compaction-interval", duration, ""),
	known(writing, "changelog-file.prefix", anyText, "changelog-"),
	known(writing, "changelog-file.stats-mode", statsMode, "truncate(16)"),
	known(writing, "force-lookup", boolean, "false").fixed(),
	known(writing, "lookup-wait", boolean, "true").formerly("changelog-producer.lookup-wait"),
	known(writing, "rowkind.field", anyText, "").fixed(),
	known(writing, "ignore-update-before", boolean, "false"),
	refused(writing, "fields.*.default-value", anyText, ""),
	refused(writing, "vector-field", anyText, ""),
	refused(writing, "write.sequence-number-init-mode", oneOf("scan", "snapshot"), "scan"),
	refused(writing, "data-file.external-paths", anyText, ""),
	refused(writing, "data-file.external-paths.strategy", anyText, "none"),
	// Releases that have this option choose their manifest decoder by it.
	refused(writing, "manifest.format", anyText, "avro"),
	// A commit that skipped these would leave an outside system stale.
	refused(writing, "commit.callbacks", anyText, ""),
	refused(writing, "metastore.partitioned-table", boolean, "false"),
	refused(writing, "metastore.tag-to-partition", anyText, ""),

	refused(publishing, icebergStorageOption, oneOf("disabled", "table-location", "hadoop-catalog", "hive-catalog", "rest-catalog"),
		"disabled", "table-location", "hadoop-catalog"),
	known(publishing, "metadata.iceberg.storage-location", oneOf("table-location", "catalog-location"), ""),
	known(publishing, "metadata.iceberg.format-version", oneOf("2", "3"), "2"),
	known(publishing, "metadata.iceberg.manifest-compression", oneOf("deflate", "snappy", "zstd", "zstandard", "null"), ""),
	refused(publishing, "metadata.iceberg.manifest-legacy-version", boolean, "false"),
	known(publishing, "metadata.iceberg.compaction.min.file-num", positiveInt, "10"),
	known(publishing, "metadata.iceberg.compaction.max.file-num", positiveInt, "50"),
	known(publishing, "metadata.iceberg.delete-after-commit.enabled", boolean, "true"),
	known(publishing, "metadata.iceberg.previous-versions-max", anyInt, "0"),

	known(writing, UpkeepOption, boolean, "false"),
	known(writing, "write-only", boolean, "false"),
	known(writing, "num-levels", positiveInt, ""),
	known(writing, "num-sorted-run.compaction-trigger", positiveInt, "5"),
	known(writing, "num-sorted-run.stop-trigger", positiveInt, ""),
	known(writing, "compaction.min.file-num", positiveInt, "5"),
	known(writing, "compaction.max-size-amplification-percent", anyInt, "200"),
	known(writing, "compaction.size-ratio", anyInt, "1"),
	known(writing, "compaction.small-file-ratio", proportion, "0.7"),
	// A compaction that ignored these would lose an index or an order.
	refused(compacting, "lookup.remote-file.enabled", boolean, "false"),
	refused(compacting, "clustering.incremental", boolean, "false"),
	refused(compacting, "pk-vector.index.columns", anyText, ""),
	refused(compacting, "pk-btree.index.columns", anyText, ""),
	refused(compacting, "pk-bitmap.index.columns", anyText, ""),
	refused(compacting, "pk-multivalue.index.columns", anyText, ""),
	refused(compacting, "pk-full-text.index.columns", anyText, ""),

	// A table may mix formats, so Parquet can be added to any; but a new table
	// must not promise a format that it will not get.
	refused(housekeeping, "file.format", anyText, "parquet"),
	refused(housekeeping, "file.format.per.level", anyText, ""),
	known(housekeeping, "primary-key", anyText, "").fixed(),
	known(housekeeping, "partition", anyText, "").fixed(),
	known(housekeeping, "file.compression", oneOf(
		"zstd", "snappy", "gzip", "lz4", "lz4_raw", "lzo", "brotli", "none", "uncompressed"), "zstd"),
	known(housekeeping, "file.compression.zstd-level", anyInt, "1"),
	known(housekeeping, "file.block-size", byteSize, ""),
	known(housekeeping, "target-file-row-num", positiveLong, ""),
	known(housekeeping, "metadata.stats-mode", statsMode, "truncate(16)"),
	known(housekeeping, "fields.*.stats-mode", statsMode, ""),
	known(housekeeping, "metadata.stats-dense-store", boolean, "true"),
	known(housekeeping, "blob-compaction.enabled", boolean, "false"),
	known(housekeeping, "manifest.target-file-size", byteSize, "8 mb"),
	known(housekeeping, "manifest.merge-min-count", positiveInt, "30"),
	known(housekeeping, "index-file-in-data-file-dir", boolean, "false").fixed(),
	known(housekeeping, "deletion-vectors.bitmap64", boolean, "false"),
	known(housekeeping, "sequence.field.sort-order", oneOf("ascending", "descending"), "ascending"),
	known(housekeeping, DynamicOverwriteOption, boolean, "true"),
	known(housekeeping, "delete.force-produce-changelog", boolean, "false"),
	known(housekeeping, "write-buffer-size", byteSize, "256 mb"),
	known(housekeeping, "source.split.target-size", byteSize, "128 mb"),
	known(housekeeping, "full-compaction.delta-commits", positiveInt, ""),
	known(housekeeping, "streaming-read-overwrite", boolean, "false"),
	known(housekeeping, "commit.max-retries", anyInt, "10"),
	known(housekeeping, "commit.timeout", duration, ""),
	known(housekeeping, "snapshot.num-retained.min", positiveInt, "10"),
	known(housekeeping, "snapshot.num-retained.max", positiveInt, "2147483647"),
	known(housekeeping, "snapshot.time-retained", duration, "1 h"),
	known(housekeeping, "changelog.num-retained.min", positiveInt, ""),
	known(housekeeping, "changelog.num-retained.max", positiveInt, ""),
	known(housekeeping, "changelog.time-retained", duration, ""),
	known(housekeeping, "consumer.expiration-time", duration, ""),
	known(housekeeping, "partition.expiration-time", duration, ""),
	known(housekeeping, "record-level.expire-time", duration, ""),
	known(housekeeping, "record-level.time-field", anyText, ""),
}

var optionsByKey = func() map[string]*option {
	byKey := map[string]*option{}
	for i, o := range knownOptions {
		for _, name := range o.names {
			byKey[name] = &knownOptions[i]
		}
	}
	return byKey
}()

// lookupOption returns nil for an option that flightd does not know.
func lookupOption(key string) *option {
	if o := optionsByKey[key]; o != nil || !strings.HasPrefix(key, "fields.") {
		return o
	}
	for i, o := range knownOptions {
		if suffix, ok := strings.CutPrefix(o.names[0], "fields.*"); ok && strings.HasSuffix(key, suffix) {
			return &knownOptions[i]
		}
	}
	return nil
}

// check reports the first option that rules out an activity.
func (o Options) check(a activity) error {
	for _, key := range o.keys() {
		known := lookupOption(key)
		if known == nil || known.bearsOn != a {
			continue
		}
		if err := known.syntax.check(key, o[key]); err != nil {
			return err
		}
		value := strings.ToLower(strings.TrimSpace(o[key]))
		if known.limited && value != known.fallback && !slices.Contains(known.built, value) {
			return fault.Unsupportedf("%s a table with '%s' = '%s'", activityNames[a], key, o[key])
		}
	}
	return nil
}

var activityNames = [...]string{
	reading: "reading", writing: "writing to", compacting: "compacting",
	publishing: "Iceberg metadata for", housekeeping: "creating",
}
