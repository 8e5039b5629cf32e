package paimon

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/types"
)

// LogsInput reports whether a commit's changelog is the records as they came.
func (o Options) LogsInput() bool { return o.value("changelog-producer") == "input" }

// LogsLookups reports whether changes are logged as records leave level 0.
func (o Options) LogsLookups() bool { return o.value("changelog-producer") == "lookup" }

// LogsFullCompactions reports whether changes are logged as records reach the top level.
func (o Options) LogsFullCompactions() bool {
	return o.value("changelog-producer") == "full-compaction"
}

// LooksUp reports whether a record that leaves level 0 is merged with its key's row in the
// higher levels. That row stays there, but of a key's records above level 0 only the lowest counts.
func (o Options) LooksUp() bool { return o.LogsLookups() || o.isTrue("force-lookup") }

// LookupWait reports whether a statement waits for its records to leave level 0.
func (o Options) LookupWait() bool { return o.isTrue("lookup-wait") }

// FullCompactionPace says when the producer full-compaction runs: after so many commits, or
// so long after the first of them. A zero is not set.
func (o Options) FullCompactionPace() (commits int, interval time.Duration) {
	commits, _ = strconv.Atoi(o.value("full-compaction.delta-commits"))
	interval, _ = ParseDuration(o.value("changelog-producer.compaction-interval"))
	return commits, interval
}

// DeduplicatedFields returns those of fields that must differ for an update to be logged, or
// nil if every update is.
func (o Options) DeduplicatedFields(fields []types.Field) []types.Field {
	if !o.isTrue("changelog-producer.row-deduplicate") {
		return nil
	}
	ignored := splitList(o.value("changelog-producer.row-deduplicate-ignore-fields"))
	return slices.DeleteFunc(slices.Clone(fields), func(f types.Field) bool { return slices.Contains(ignored, f.Name) })
}

// ChangelogPrefix is how the names of changelog files begin.
func (o Options) ChangelogPrefix() (string, error) {
	const key = "changelog-file.prefix"
	return o.value(key), checkStaysInside(key, o.value(key))
}

// ChangelogStats says what manifests keep of a changelog file's values: whether the counts of
// NULLs, and bounds of what length, if any.
func (o Options) ChangelogStats() (counts bool, length int) {
	switch mode := o.value("changelog-file.stats-mode"); mode {
	case "none", "counts":
		return mode == "counts", 0
	case "full":
		return true, math.MaxInt32
	default:
		length, _ = strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(mode, "truncate("), ")"))
		return true, length
	}
}
