package paimon

import (
	"context"
	"hash/fnv"
	"slices"
	"time"
)

// A Pin leads a later statement, perhaps in another process, to the version of a table
// that an earlier one read. Ids are reused, so the caller checks what it then finds.
type Pin struct {
	Branch, Travel   uint64 // hashes of the name, and of the option that chose the snapshot
	Schema, Snapshot int64  // Snapshot is 0 before the first commit
}

// Pin returns the pin of a snapshot that t.Version gave.
func (t *Table) Pin(snapshotID int64) Pin {
	pin := Pin{Branch: hashText(t.PortableName()), Schema: t.Schema.ID, Snapshot: snapshotID}
	if key := t.Options.selector(); key != "" {
		pin.Travel = hashText(key + "=" + t.Options.value(key))
	}
	return pin
}

func hashText(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

type pinsKey struct{}

// WithPins returns a context under which NewestSchema and Version look no further than the pins.
func WithPins(ctx context.Context, pins []Pin) context.Context {
	return context.WithValue(ctx, pinsKey{}, pins)
}

// upToPin returns the ascending schema ids that are not later than the branch's pin.
func (t *Table) upToPin(ctx context.Context, ids []int64) []int64 {
	pins, _ := ctx.Value(pinsKey{}).([]Pin)
	for _, pin := range pins {
		if at := slices.Index(ids, pin.Schema); at >= 0 && pin.Branch == hashText(t.PortableName()) {
			return ids[:at+1]
		}
	}
	return ids
}

// pinnedSchema is upToPin for a branch of which only the newest id is known.
func (t *Table) pinnedSchema(ctx context.Context, newest int64) int64 {
	pins, _ := ctx.Value(pinsKey{}).([]Pin)
	for _, pin := range pins {
		if pin.Branch == hashText(t.PortableName()) {
			return min(pin.Schema, newest)
		}
	}
	return newest
}

// ownPin returns the pin that an earlier statement made of t under the same choice of snapshot.
func (t *Table) ownPin(ctx context.Context) (Pin, bool) {
	pins, _ := ctx.Value(pinsKey{}).([]Pin)
	for _, pin := range pins {
		if own := t.Pin(0); pin.Branch == own.Branch && pin.Travel == own.Travel {
			return pin, true
		}
	}
	return Pin{}, false
}

// pinnedVersion returns the pinned snapshot, if the options' choice could move with later
// commits. A name or an id is looked up as it was, since a tag outlasts its snapshot.
func (t *Table) pinnedVersion(ctx context.Context) (v Version, ok bool, err error) {
	pin, ok := t.ownPin(ctx)
	if !ok {
		return v, false, nil
	}
	key := t.Options.selector()
	if !slices.Contains([]string{"", TimestampMillisOption, timestampOption, watermarkOption}, key) {
		return v, false, nil
	}
	if id := pin.Snapshot; id != 0 {
		v, err = t.leased(ctx, func() (v Version, err error) {
			v.Snapshot, err = t.Snapshot(ctx, id)
			return v, err
		})
	}
	if v.Schema = t.Schema; err == nil && key != "" {
		v.Schema, err = t.SchemaByID(ctx, v.Snapshot.SchemaID)
	}
	return v, true, err
}

// TimeRetained is how long a snapshot stays once it has ceased to be the newest, unless
// the number of snapshots is limited.
func (o Options) TimeRetained() (time.Duration, bool) {
	return ParseDuration(o.value("snapshot.time-retained"))
}
