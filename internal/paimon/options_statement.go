package paimon

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// The options that choose a snapshot. The first two are what SQL's clauses mean.
const (
	VersionOption         = "scan.version"
	TimestampMillisOption = "scan.timestamp-millis"
	snapshotIDOption      = "scan.snapshot-id"
	tagOption             = "scan.tag-name"
	timestampOption       = "scan.timestamp"
	watermarkOption       = "scan.watermark"
)

var selectors = []string{
	snapshotIDOption, tagOption, VersionOption, timestampOption, TimestampMillisOption, watermarkOption,
	BetweenOption, BetweenTimestampOption, ToAutoTagOption, ExactBetweenOption,
}

// BranchOption names the branch to read.
const BranchOption = "branch"

// ModeOption says by what kind of option the snapshot is chosen.
const ModeOption = "scan.mode"

// modeSelectors lists the modes that need a selector, and those that each takes.
// Any goes with the default mode, and none with another.
var modeSelectors = map[string][]string{
	"from-snapshot":      {snapshotIDOption, tagOption, VersionOption, watermarkOption},
	"from-snapshot-full": {snapshotIDOption, VersionOption},
	"from-timestamp":     {timestampOption, TimestampMillisOption},
	"incremental":        rangeSelectors,
}

// tuningOptions steer how Flink and Spark spread a read, and cannot change its rows.
// Hints that were written for them may give these; flightd takes no notice.
var tuningOptions = map[string]syntax{
	"source.split.target-size":                     byteSize,
	"source.split.open-file-cost":                  byteSize,
	"source.split.target-size-with-column-pruning": boolean,
	"scan.parallelism":                             anyInt,
	"scan.infer-parallelism":                       boolean,
	"scan.infer-parallelism.max":                   anyInt,
	"scan.manifest.parallelism":                    anyInt,
	"scan.max-splits-per-task":                     anyInt,
	"scan.split-enumerator.batch-size":             anyInt,
	"scan.split-enumerator.mode":                   oneOf("fair", "preemptive"),
	"scan.dedicated-split-generation":              boolean,
	"scan.plan-sort-partition":                     boolean,
	"read.batch-size":                              positiveInt,
	"read.shuffle-bucket-with-partition":           boolean,
	"file-reader-async-threshold":                  byteSize,
	"sink.parallelism":                             anyInt,
}

// statementOptions are the others that SET and hints may give.
var statementOptions = append(
	[]string{"blob-as-descriptor", "blob-view.resolve.enabled", "file-index.read.enabled", BranchOption, ModeOption, DynamicOverwriteOption,
		rangeModeOption, tagToSnapshotOption},
	selectors...)

// IsReadOption reports whether SET and hints may give an option at all.
func IsReadOption(key string) bool {
	_, isTuning := tuningOptions[key]
	return isTuning || slices.Contains(statementOptions, key)
}

// CheckReadOption says why SET or a hint may not give an option this value.
func CheckReadOption(key, value string) error {
	if syntax, ok := tuningOptions[key]; ok {
		return syntax.check(key, value)
	}
	switch known := lookupOption(key); {
	case IsReadOption(key):
		return cmp.Or(known.syntax.check(key, value), Options{key: value}.check(reading))
	case known == nil:
		candidates := append(slices.Clone(statementOptions), slices.Sorted(maps.Keys(tuningOptions))...)
		return fault.Invalidf("unknown option %q%s", key, fault.Suggest(key, candidates))
	case known.immutable:
		return fault.Invalidf("option %q is fixed when a table is created", key)
	}
	return fault.Unsupportedf("setting option %q for a session or a statement", key)
}

// WithOptions returns t as a statement sees it. The session's options lie over the
// table's, and the statement's own over those; a layer that chooses a snapshot
// replaces the choice of those below.
func (t *Table) WithOptions(ctx context.Context, session, statement Options) (*Table, error) {
	for _, layer := range []Options{session, statement} {
		for _, key := range layer.keys() {
			if err := CheckReadOption(key, layer[key]); err != nil {
				return nil, t.wrap(err)
			}
		}
	}
	branch, switches := statement[BranchOption]
	if named, ok := t.namedBranch(); ok && switches && normalBranch(named) != normalBranch(branch) {
		return nil, t.wrap(fault.Invalidf("'branch' = '%s' contradicts the table's name", branch))
	} else if !ok && !switches {
		branch, switches = session[BranchOption]
	}
	if switches && normalBranch(branch) != t.Branch {
		var err error
		if t, err = t.OnBranch(ctx, branch); err != nil {
			return nil, err
		}
	}
	return t.overlay(session).overlay(statement), nil
}

func (t *Table) overlay(layer Options) *Table {
	if len(layer) == 0 {
		return t
	}
	changed := *t
	changed.Options, changed.travel = t.Options.under(layer), t.travel.under(layer)
	maps.DeleteFunc(changed.travel, func(key, _ string) bool { return !isTravelOption(key) })
	return &changed
}

func (o Options) under(layer Options) Options {
	merged := Options{}
	maps.Copy(merged, o)
	if mode := layer.value(ModeOption); layer.Travels() || mode != "default" && modeSelectors[mode] == nil {
		maps.DeleteFunc(merged, func(key, _ string) bool { return isTravelOption(key) })
	}
	maps.Copy(merged, layer)
	return merged
}

func isTravelOption(key string) bool {
	known := optionsByKey[key]
	return known != nil && (known.names[0] == ModeOption || slices.Contains(selectors, known.names[0]))
}

// Travels reports whether the options choose a snapshot, or a range of them.
func (o Options) Travels() bool { return o.selector() != "" }

// selector returns the first option that chooses a snapshot, or nothing.
func (o Options) selector() string {
	if i := slices.IndexFunc(selectors, o.has); i >= 0 {
		return selectors[i]
	}
	return ""
}

// checkTravel makes sure that the options choose at most one snapshot.
func (o Options) checkTravel() error {
	key, mode := o.selector(), o.value(ModeOption)
	for _, other := range selectors {
		if other != key && o.has(other) {
			return fault.Invalidf("the options %q and %q cannot both be given", key, other)
		}
	}
	switch taken := modeSelectors[mode]; {
	case key == "" && taken != nil:
		offered := slices.DeleteFunc(slices.Clone(taken), func(key string) bool { return key == ExactBetweenOption }) // paimon_diff's own
		return fault.Invalidf("'%s' = '%s' needs one of the options %s", ModeOption, mode, strings.Join(offered, ", "))
	case key == "":
		return nil
	case mode != "default" && !slices.Contains(taken, key):
		return fault.Invalidf("'%s' = '%s' contradicts the option %q", ModeOption, mode, key)
	}
	return optionsByKey[key].syntax.check(key, o.value(key))
}
