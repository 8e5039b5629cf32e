package paimon

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// Options are a table's options. The accessors apply Java's defaults;
// CheckReadable and CheckWritable report values that do not parse.
type Options map[string]string

// PostponeBucket holds the rows of a table with 'bucket' = '-2' that no
// compaction has placed yet. Readers do not see them.
const PostponeBucket = -2

// Buckets is the number of buckets, -1 where it is not fixed, or PostponeBucket.
func (o Options) Buckets() int32 {
	n, _ := strconv.ParseInt(o.value("bucket"), 10, 32)
	return int32(n)
}

// BlobAsDescriptor reports whether reads return descriptors instead of payloads.
func (o Options) BlobAsDescriptor() bool { return o.isTrue("blob-as-descriptor") }

// DataEvolution reports whether files hold column slices of row id ranges.
func (o Options) DataEvolution() bool { return o.isTrue("data-evolution.enabled") }

// RowTracking reports whether commits assign row ids.
func (o Options) RowTracking() bool { return o.isTrue("row-tracking.enabled") }

// IgnoreDelete reports whether a key table disregards retractions.
func (o Options) IgnoreDelete() bool { return o.isTrue("ignore-delete") }

// DefaultPartitionName stands for a partition value that is NULL or blank.
func (o Options) DefaultPartitionName() string { return o.value("partition.default-name") }

// TopLevel is the level that a full compaction writes to.
func (o Options) TopLevel() int32 {
	if levels, err := strconv.ParseInt(o.value("num-levels"), 10, 32); err == nil {
		return int32(levels - 1)
	}
	trigger, _ := strconv.ParseInt(o.value("num-sorted-run.compaction-trigger"), 10, 32)
	return int32(min(trigger, math.MaxInt32-1))
}

// TargetFileSize is the size at which a data file is closed.
func (o Options) TargetFileSize(keyed bool) int64 {
	if size, ok := parseSize(o.value("target-file-size")); ok {
		return size
	}
	if keyed {
		return 128 << 20
	}
	return 256 << 20
}

// Compression is the codec of data files, and its level if it is zstd.
func (o Options) Compression() (codec string, zstdLevel int) {
	zstdLevel, _ = strconv.Atoi(o.value("file.compression.zstd-level")) // one that is no number gives the fastest
	return o.value("file.compression"), zstdLevel
}

// BlobCompaction reports whether compaction also joins .blob files.
func (o Options) BlobCompaction() bool { return o.isTrue("blob-compaction.enabled") }

// BlobTargetFileSize is the size at which a .blob file is closed.
func (o Options) BlobTargetFileSize() int64 {
	if size, ok := parseSize(o.value("blob.target-file-size")); ok {
		return size
	}
	return o.TargetFileSize(false)
}

// value returns a known option's value, under any of its names, or its default.
func (o Options) value(key string) string {
	known := optionsByKey[key]
	for _, name := range known.names {
		if value, ok := o[name]; ok {
			return known.syntax.normalize(value)
		}
	}
	return known.fallback
}

// has reports whether a known option is given, under any of its names.
func (o Options) has(key string) bool {
	return slices.ContainsFunc(optionsByKey[key].names, func(name string) bool { _, ok := o[name]; return ok })
}

func (o Options) isTrue(key string) bool { return o.value(key) == "true" }

func (o Options) keys() []string { return slices.Sorted(maps.Keys(o)) }

func (o Options) setIfAbsent(key, value string) {
	if _, ok := o[key]; !ok {
		o[key] = value
	}
}

// splitList splits a list of column names.
func splitList(list string) []string {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// syntax is the form of an option's values. The zero syntax is any text.
type syntax struct {
	expected string
	matches  func(normalized string) bool
}

func (s syntax) normalize(value string) string {
	if s.matches == nil {
		return value
	}
	return strings.ToLower(strings.TrimSpace(value))
}

func (s syntax) check(key, value string) error {
	if s.matches == nil || s.matches(s.normalize(value)) {
		return nil
	}
	return fault.Invalidf("option %q must be %s, not %q", key, s.expected, value)
}

func oneOf(values ...string) syntax {
	last := len(values) - 1
	return syntax{
		strings.Join(values[:last], ", ") + " or " + values[last],
		func(v string) bool { return slices.Contains(values, v) },
	}
}

func integer(expected string, bits int, allowed func(int64) bool) syntax {
	return syntax{expected, func(v string) bool {
		n, err := strconv.ParseInt(v, 10, bits)
		return err == nil && allowed(n)
	}}
}

func isPositive(n int64) bool { return n > 0 }

var (
	anyText      = syntax{}
	boolean      = oneOf("true", "false")
	anyInt       = integer("an integer", 32, func(int64) bool { return true })
	anyLong      = integer("an integer", 64, func(int64) bool { return true })
	instant      = syntax{"a time such as '2024-01-02 03:04:05'", func(v string) bool { _, ok := parseInstant(v); return ok }}
	positiveInt  = integer("a positive integer", 32, isPositive)
	positiveLong = integer("a positive integer", 64, isPositive)
	bucketCount  = integer("a positive integer, -1 or -2", 32, func(n int64) bool { return n != 0 && n >= PostponeBucket })
	byteSize     = syntax{"a size such as '128 mb'", func(v string) bool { _, ok := parseSize(v); return ok }}
	duration     = syntax{"a duration such as '1 h'", regexp.MustCompile(
		`^\d{1,18}\s*(|d|h|m|s|ms|µs|ns|(day|hour|min|minute|sec|second|(milli|micro|nano)(second)?)s?)$`).MatchString}
	statsMode = syntax{"none, counts, truncate(n) or full", regexp.MustCompile(
		`^(none|counts|full|truncate\([1-9]\d{0,8}\))$`).MatchString}
)

var sizeShifts = map[string]int{
	"": 0, "b": 0, "bytes": 0, "k": 10, "kb": 10, "kibibytes": 10, "m": 20, "mb": 20, "mebibytes": 20,
	"g": 30, "gb": 30, "gibibytes": 30, "t": 40, "tb": 40, "tebibytes": 40,
}

func parseSize(text string) (int64, bool) {
	unit := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(text[:len(text)-len(unit)], 10, 64)
	shift, ok := sizeShifts[strings.TrimSpace(unit)]
	return n << shift, ok && err == nil && n <= math.MaxInt64>>shift
}

// ExpiresRecords reports whether another engine's compaction may drop rows for their age.
func (o Options) ExpiresRecords() bool { return o.has("record-level.expire-time") }
