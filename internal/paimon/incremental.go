package paimon

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/parallel"
)

// The options that choose a range of snapshots, and those that say how it is read.
const (
	BetweenOption          = "incremental-between"
	BetweenTimestampOption = "incremental-between-timestamp"
	ToAutoTagOption        = "incremental-to-auto-tag"
	rangeModeOption        = "incremental-between-scan-mode"
	tagToSnapshotOption    = "incremental-between-tag-to-snapshot"
	readSequenceOption     = "table-read.sequence-number.enabled"
)

var rangeSelectors = []string{BetweenOption, BetweenTimestampOption, ToAutoTagOption, ExactBetweenOption}

// The ways to read a range.
const (
	RangeDelta     = "delta"
	RangeChangelog = "changelog"
	RangeDiff      = "diff"
)

// Range is the history that an incremental read covers. The zero value is empty.
type Range struct {
	Mode string
	// Snapshots are those whose delta or changelog files count, oldest first.
	Snapshots []*Snapshot
	// Before, set only for a diff, and After are its ends. Nil is the empty table.
	Before, After *Snapshot
}

// IsIncremental reports whether the options choose a range of snapshots.
func (o Options) IsIncremental() bool { return slices.ContainsFunc(rangeSelectors, o.has) }

// ShowsSequence reports whether $audit_log and $binlog have the column _SEQUENCE_NUMBER.
func (o Options) ShowsSequence() bool { return o.isTrue(readSequenceOption) }

// Range finds and leases the range that the options name.
func (t *Table) Range(ctx context.Context) (Range, error) {
	if err := t.Options.checkTravel(); err != nil {
		return Range{}, t.wrap(err)
	}
	for _, key := range []string{rangeModeOption, tagToSnapshotOption} {
		if err := optionsByKey[key].syntax.check(key, t.Options.value(key)); err != nil {
			return Range{}, t.wrap(err)
		}
	}
	key := t.Options.selector()
	for _, option := range []string{"scan.fallback-branch", "scan.primary-branch"} {
		if name := t.Options.value(option); !IsBlank(name) && normalBranch(name) != t.Branch {
			return Range{}, t.wrap(fault.Unsupportedf("'%s' on a table that is read with a second branch ('%s')", key, option))
		}
	}
	value := t.Options.value(key)
	if key == ToAutoTagOption {
		return t.rangeToAutoTag(ctx, value)
	}
	from, to, found := strings.Cut(value, ",")
	if !found || strings.Contains(to, ",") {
		return Range{}, t.wrap(fault.Invalidf("option %q takes a start and an end with a comma between them, not %q", key, value))
	}
	if key == ExactBetweenOption {
		return t.exactRange(ctx, from, to)
	}
	if key == BetweenTimestampOption {
		return t.rangeOfTimes(ctx, from, to)
	}
	return t.rangeOfNames(ctx, from, to)
}

// rangeMode resolves 'auto'.
func (o Options) rangeMode() string {
	switch mode := o.value(rangeModeOption); {
	case mode != "auto":
		return mode
	case o.value("changelog-producer") == "none":
		return RangeDelta
	}
	return RangeChangelog
}

// leasedTag returns a tag's snapshot, or nil if there is no such tag.
func (t *Table) leasedTag(ctx context.Context, name string) (*Snapshot, error) {
	v, err := t.leased(ctx, func() (Version, error) {
		switch tag, err := t.readTag(ctx, name); {
		case errors.Is(err, fs.ErrNotExist):
			return Version{}, nil
		case err != nil:
			return Version{}, t.wrap(err)
		default:
			return Version{Snapshot: &tag.Snapshot, byTag: true}, nil
		}
	})
	return v.Snapshot, err
}

func (t *Table) leasedByID(ctx context.Context, id int64) (*Snapshot, error) {
	v, err := t.leased(ctx, func() (v Version, err error) {
		v.Snapshot, err = t.Snapshot(ctx, id)
		return v, err
	})
	return v.Snapshot, err
}

// rangeOfNames takes two tags if both exist, and else two ids.
func (t *Table) rangeOfNames(ctx context.Context, from, to string) (Range, error) {
	first, err := t.leasedTag(ctx, from)
	if err != nil {
		return Range{}, err
	}
	last, err := t.leasedTag(ctx, to)
	if err != nil {
		return Range{}, err
	}
	if first != nil && last != nil {
		return t.rangeOfTags(ctx, from, to, first, last)
	}
	start, startErr := strconv.ParseInt(from, 10, 64)
	end, endErr := strconv.ParseInt(to, 10, 64)
	switch {
	case startErr == nil && endErr == nil && end < start:
		return Range{}, t.wrap(fault.Invalidf("the range ends at snapshot %d, before its start at snapshot %d", end, start))
	case startErr == nil && endErr == nil:
		return t.rangeOfIDs(ctx, start, end)
	case (startErr == nil || first != nil) && (endErr == nil || last != nil):
		return Range{}, t.wrap(fault.Invalidf("a range lies between two tags or two snapshot ids, and %q and %q are one of each", from, to))
	case startErr == nil || first != nil:
		from = to
	}
	names, _ := t.listNamed(ctx, t.branchDir(), "tag")
	return Range{}, t.notFound("tag", from, names)
}

func (t *Table) rangeOfTags(ctx context.Context, from, to string, first, last *Snapshot) (Range, error) {
	switch {
	case last.ID < first.ID:
		return Range{}, t.wrap(fault.Invalidf("the range ends at tag %q (snapshot %d), before its start at tag %q (snapshot %d)",
			to, last.ID, from, first.ID))
	case !t.Options.isTrue(tagToSnapshotOption):
		return Range{Mode: RangeDiff, Before: first, After: last}, nil
	case t.Options.rangeMode() == RangeDiff:
		return Range{}, t.wrap(fault.Invalidf("'%s' contradicts '%s' = 'diff'", tagToSnapshotOption, rangeModeOption))
	}
	return t.rangeOfIDs(ctx, first.ID, last.ID)
}

// rangeOfIDs returns the range after start, up to and including end.
func (t *Table) rangeOfIDs(ctx context.Context, start, end int64) (r Range, err error) {
	ids, err := t.listNumbered(ctx, "snapshot")
	if err != nil || len(ids) == 0 || start == end {
		return r, t.wrap(err)
	}
	if r.Mode = t.Options.rangeMode(); r.Mode == RangeDiff {
		if r.Before, err = t.leasedByID(ctx, start); err == nil {
			r.After, err = t.leasedByID(ctx, end)
		}
		return r, err
	}
	if earliest, latest := ids[0], ids[len(ids)-1]; start < earliest-1 || end > latest {
		return r, fault.New(fault.NotFound, "table %s: the snapshots after %d and up to %d are not all there; it has snapshots %d to %d",
			t, start, end, earliest, latest)
	}
	if _, err = t.leasedByID(ctx, start+1); err != nil { // expiry goes from the oldest, so this keeps them all
		return r, err
	}
	ids = ids[:0]
	for id := start + 1; id <= end; id++ {
		ids = append(ids, id)
	}
	if r.Snapshots, err = parallel.Map(ctx, t.concurrentReads(), ids, t.Snapshot); err != nil {
		return r, err
	}
	r.After = r.Snapshots[len(ids)-1]
	r.Snapshots = slices.DeleteFunc(r.Snapshots, func(s *Snapshot) bool {
		return s.CommitKind == CommitOverwrite || r.Mode == RangeDelta && s.CommitKind != CommitAppend
	})
	return r, nil
}

// parseTimes takes two numbers of milliseconds, or two timestamps.
func parseTimes(from, to string) (start, end int64, err error) {
	start, startErr := strconv.ParseInt(from, 10, 64)
	end, endErr := strconv.ParseInt(to, 10, 64)
	if startErr != nil || endErr != nil {
		var hasStart, hasEnd bool
		start, hasStart = parseInstant(from)
		if end, hasEnd = parseInstant(to); !hasStart || !hasEnd {
			return 0, 0, fault.Invalidf("option %q takes two timestamps or two numbers of milliseconds, not %q and %q",
				BetweenTimestampOption, from, to)
		}
	}
	if end < start {
		err = fault.Invalidf("the range ends at %s, before its start at %s", formatMillis(end), formatMillis(start))
	}
	return start, end, err
}

// rangeOfTimes returns the range of the commits after one time, up to and including another.
func (t *Table) rangeOfTimes(ctx context.Context, from, to string) (r Range, err error) {
	start, end, err := parseTimes(from, to)
	if err != nil {
		return r, t.wrap(err)
	}
	earliest, lastID, err := t.firstWith(ctx, commitTime)
	if pin, ok := t.ownPin(ctx); ok { // later commits may fall within the times too
		lastID = pin.Snapshot
	}
	if err != nil || earliest == nil || lastID == 0 || start == end || end < earliest.TimeMillis {
		return r, err
	}
	last, _, err := t.bisect(ctx, earliest, lastID, commitTime, end)
	if err != nil {
		return r, err
	}
	startID := earliest.ID - 1
	switch {
	case earliest.TimeMillis <= start:
		first, _, err := t.bisect(ctx, earliest, lastID, commitTime, start)
		if err != nil {
			return r, err
		}
		startID = min(first.ID, last.ID)
	case t.Options.rangeMode() != RangeDiff:
	case earliest.ID > 1:
		startID = earliest.ID
	default:
		r.Mode = RangeDiff
		r.After, err = t.leasedByID(ctx, last.ID)
		return r, err
	}
	return t.rangeOfIDs(ctx, startID, last.ID)
}
