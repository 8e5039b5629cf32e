package paimon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// Version is a state of a table.
type Version struct {
	Snapshot *Snapshot // nil before the first commit
	Schema   *Schema
	byID     bool // the snapshot was asked for by its id
	byTag    bool
}

// Version returns the snapshot that the options name, with the schema that it was
// committed under; or else the newest of both.
func (t *Table) Version(ctx context.Context) (v Version, err error) {
	if err := t.Options.checkTravel(); err != nil {
		return v, t.wrap(err)
	}
	if t.Options.IsIncremental() {
		return v, t.wrap(fault.Unsupportedf("'%s' where one snapshot is needed", t.Options.selector()))
	}
	if v, ok, err := t.pinnedVersion(ctx); ok {
		return v, err
	}
	key := t.Options.selector()
	if key == "" {
		v.Snapshot, err = t.LatestSnapshot(ctx)
		v.Schema = t.Schema
		return v, err
	}
	v, err = t.leased(ctx, func() (Version, error) { return t.travelBy(ctx, key, t.Options.value(key)) })
	if err == nil {
		v.Schema, err = t.SchemaByID(ctx, v.Snapshot.SchemaID)
	}
	return v, err
}

// travelBy finds the snapshot that one option names, whose syntax is checked.
func (t *Table) travelBy(ctx context.Context, key, value string) (v Version, err error) {
	number, _ := strconv.ParseInt(value, 10, 64)
	switch key {
	case snapshotIDOption:
		v.byID = true
		v.Snapshot, err = t.Snapshot(ctx, number)
	case TimestampMillisOption:
		v.Snapshot, err = t.snapshotAtTime(ctx, number)
	case timestampOption:
		millis, _ := parseInstant(value)
		v.Snapshot, err = t.snapshotAtTime(ctx, millis)
	case watermarkOption:
		v.Snapshot, err = t.snapshotAtWatermark(ctx, number)
	default:
		return t.travelByName(ctx, value, key == VersionOption)
	}
	return v, err
}

// travelByName finds a tag. A version that is no tag may be an id or watermark-N.
func (t *Table) travelByName(ctx context.Context, name string, isVersion bool) (Version, error) {
	switch tag, err := t.readTag(ctx, name); {
	case err == nil:
		return Version{Snapshot: &tag.Snapshot, byTag: true}, nil
	case !errors.Is(err, fs.ErrNotExist):
		return Version{}, t.wrap(err)
	}
	if _, err := strconv.ParseUint(name, 10, 63); isVersion && err == nil {
		return t.travelBy(ctx, snapshotIDOption, name)
	}
	if digits, found := strings.CutPrefix(name, "watermark-"); isVersion && found && anyLong.matches(digits) {
		return t.travelBy(ctx, watermarkOption, digits)
	}
	names, _ := t.listNamed(ctx, t.branchDir(), "tag")
	return Version{}, t.notFound("tag", name, names)
}

// InstantType is what a time to travel to is read as. Text without a zone is UTC.
var InstantType = &types.Type{Kind: types.TimestampLTZ, Precision: 6}

// InstantMillis rounds a value of InstantType down to the unit of commit times.
func InstantMillis(instant types.Value) int64 {
	return InstantType.ToTime(instant.(int64)).UnixMilli()
}

func parseInstant(text string) (millis int64, ok bool) {
	instant, err := cast.Value(strings.ToUpper(text), types.StringType, InstantType)
	if err != nil {
		return 0, false
	}
	return InstantMillis(instant), true
}

func formatMillis(millis int64) string {
	return time.UnixMilli(millis).UTC().Format("2006-01-02 15:04:05.000 UTC")
}

// measure is a number that does not fall from one snapshot to the next. A snapshot
// may lack it.
type measure func(*Snapshot) (int64, bool)

func commitTime(s *Snapshot) (int64, bool) { return s.TimeMillis, true }

func watermark(s *Snapshot) (int64, bool) {
	if s.Watermark == nil {
		return 0, false
	}
	return *s.Watermark, *s.Watermark != math.MinInt64 // Flink's, before it has one
}

// snapshotAtTime returns the last snapshot that was committed by then.
func (t *Table) snapshotAtTime(ctx context.Context, millis int64) (*Snapshot, error) {
	first, lastID, err := t.firstWith(ctx, commitTime)
	switch {
	case err != nil:
		return nil, err
	case first == nil:
		return nil, t.noSnapshot("at or before "+formatMillis(millis), "it has no snapshots")
	case first.TimeMillis > millis:
		return nil, t.noSnapshot("at or before "+formatMillis(millis),
			fmt.Sprintf("the oldest, snapshot %d, is from %s", first.ID, formatMillis(first.TimeMillis)))
	}
	below, _, err := t.bisect(ctx, first, lastID, commitTime, millis)
	return below, err
}

// snapshotAtWatermark returns the first snapshot whose watermark has reached a value.
func (t *Table) snapshotAtWatermark(ctx context.Context, value int64) (*Snapshot, error) {
	wanted := fmt.Sprintf("with a watermark of %d or more", value)
	first, lastID, err := t.firstWith(ctx, watermark)
	switch {
	case err != nil:
		return nil, err
	case first == nil:
		return nil, t.noSnapshot(wanted, "none has a watermark")
	case *first.Watermark >= value:
		return first, nil
	}
	below, above, err := t.bisect(ctx, first, lastID, watermark, value)
	if above == nil && err == nil {
		err = t.noSnapshot(wanted, fmt.Sprintf("the highest is %d", *below.Watermark))
	}
	return above, err
}

func (t *Table) noSnapshot(wanted, exists string) error {
	return fault.New(fault.NotFound, "table %s has no snapshot %s; %s", t, wanted, exists)
}

// firstWith returns the oldest snapshot that has a measure, or nil, and the newest id.
func (t *Table) firstWith(ctx context.Context, of measure) (first *Snapshot, lastID int64, err error) {
	ids, err := t.listNumbered(ctx, "snapshot")
	for _, id := range ids {
		s, err := t.readSnapshot(ctx, id)
		if errors.Is(err, fs.ErrNotExist) { // it has just expired
			continue
		}
		if err != nil {
			return nil, 0, t.wrap(err)
		}
		if _, ok := of(s); ok {
			return s, slices.Max(ids), nil
		}
	}
	return nil, 0, t.wrap(err)
}

// bisect returns the snapshots on either side of a value, or twice one that has it.
// Of several that have it, it stops at the first that it meets, and so at Java's.
func (t *Table) bisect(ctx context.Context, first *Snapshot, high int64, of measure, value int64) (
	below, above *Snapshot, err error,
) {
	below = first
	for low := first.ID; low <= high; {
		middle := low + (high-low)/2
		s, err := t.lastWith(ctx, of, low, middle)
		if err != nil {
			return nil, nil, err
		}
		if s == nil {
			low = middle + 1
			continue
		}
		switch found, _ := of(s); {
		case found < value:
			below, low = s, middle+1
		case found > value:
			above, high = s, s.ID-1
		default:
			return s, s, nil
		}
	}
	return below, above, nil
}

// lastWith returns the newest snapshot from low to high that has a measure, or nil.
func (t *Table) lastWith(ctx context.Context, of measure, low, high int64) (*Snapshot, error) {
	for id := high; id >= low; id-- {
		s, err := t.Snapshot(ctx, id)
		if err != nil {
			return nil, err
		}
		if _, ok := of(s); ok {
			return s, nil
		}
	}
	return nil, nil
}
