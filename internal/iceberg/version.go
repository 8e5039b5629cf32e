package iceberg

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

// maxSnapshots bounds the JSON that every commit writes, unless the table retains more by number.
const maxSnapshots = 1000

// publish writes the version that lists history and then, unless it is nil, source.
func (p *publisher) publish(ctx context.Context, history []*snapshot, source *paimon.Snapshot) error {
	b := &builder{publisher: p, source: source}
	next, err := b.compose(ctx, history)
	if err != nil {
		b.discard(ctx)
		return err
	}
	old, version := p.current, next.CurrentSnapshotID
	if old != nil {
		if next.LastUpdated = old.LastUpdated; source == nil && bytes.Equal(jsonText(next), jsonText(old)) {
			return nil
		}
	}
	next.LastUpdated = max(time.Now().UnixMilli(), next.Snapshots[len(next.Snapshots)-1].TimeMillis)
	if version <= p.version {
		err = p.dir.fs.Overwrite(ctx, p.dir.versionFile(version), jsonText(next))
	} else if err = p.dir.fs.Publish(ctx, p.dir.versionFile(version), jsonText(next)); errors.Is(err, fs.ErrExist) {
		// A store's own retry gets the same answer, so only the file can tell whose it is.
		if found, _ := p.dir.read(ctx, version); found != nil && !bytes.Equal(jsonText(found), jsonText(next)) {
			b.discard(ctx)
		}
		return errOvertaken
	}
	if err != nil {
		return err
	}
	p.current, p.version = next, version
	// A slow writer can create a version that others have passed and deleted. Unless it
	// keeps the parent, which they share, it cannot tell what they still use.
	if keepsParent := len(history) > 0 && slices.Contains(next.Snapshots, history[len(history)-1]); old != nil &&
		(keepsParent || p.checkStillLatest(ctx) == nil) {
		report(p.table, p.dir.retire(ctx, old, next))
	}
	return nil
}

func (b *builder) compose(ctx context.Context, history []*snapshot) (*metadata, error) {
	t := b.table
	m := &metadata{
		FormatVersion: b.options.Version, UUID: uuid.NewString(), Location: t.FS.URI(t.Dir),
		LastColumnID: t.Schema.HighestFieldID, CurrentSchemaID: t.Schema.ID,
		PartitionSpecs:  []object{{"spec-id": 0, "fields": partitionSpec(t.Schema)}},
		LastPartitionID: firstPartitionID + len(t.Schema.PartitionKeys) - 1,
		SortOrders:      []object{{"order-id": 0, "fields": []object{}}},
		Snapshots:       slices.Clone(history), Properties: map[string]string{}, Refs: map[string]ref{},
	}
	if old := b.current; old != nil { // readers that have loaded the table go on refreshing it
		m.UUID, m.LastColumnID, m.NextRowID = old.UUID, max(m.LastColumnID, old.LastColumnID), old.NextRowID
	}
	if m.FormatVersion < 3 {
		m.NextRowID = nil
	} else if m.NextRowID == nil {
		m.NextRowID = new(int64(0))
	}
	if err := b.setSchemas(ctx, m, history != nil); err != nil {
		return nil, err
	}
	if b.source != nil {
		var parent *snapshot
		if history != nil {
			parent = history[len(history)-1]
		}
		s, err := b.build(ctx, m, parent)
		if err != nil {
			return nil, err
		}
		m.Snapshots = append(m.Snapshots, s)
	}
	m.CurrentSnapshotID = m.Snapshots[len(m.Snapshots)-1].ID
	m.LastSequenceNumber = m.CurrentSnapshotID
	return m, b.expire(ctx, m)
}

// setSchemas lists the table's schemas, but for old ones that Iceberg cannot spell.
func (p *publisher) setSchemas(ctx context.Context, m *metadata, continues bool) error {
	if continues {
		old := p.current.Schemas
		if len(old) > 0 && bytes.Equal(jsonText(old[len(old)-1]), jsonText(schemaOf(p.table.Schema))) {
			m.Schemas = old
			return nil
		}
		if err := p.checkFiles(ctx, false); err != nil { // another engine may have changed a type
			return err
		}
	}
	schemas, err := p.table.Schemas(ctx)
	for _, s := range schemas {
		if s.ID <= m.CurrentSchemaID && paimon.LacksInIceberg(types.RowOf(s.Fields...)) == nil {
			m.Schemas = append(m.Schemas, schemaOf(s))
		}
	}
	return err
}

// expire sets m's tags, and drops the other snapshots that have expired or are due to.
func (p *publisher) expire(ctx context.Context, m *metadata) error {
	tags, err := p.table.Tags(ctx)
	if err != nil {
		return err
	}
	earliest, err := p.table.EarliestID(ctx)
	if err != nil {
		return err
	}
	tagged := map[int64]bool{m.CurrentSnapshotID: true}
	for _, tag := range tags {
		if tag.Name != "main" && m.upTo(&tag.Snapshot) != nil { // Iceberg takes main for the current snapshot
			m.Refs[tag.Name], tagged[tag.ID] = ref{tag.ID, "tag", math.MaxInt64}, true
		}
	}
	r, _ := p.table.Retention() // expiry reports an option that does not parse
	limit := time.Now().Add(-r.Time).UnixMilli()
	m.Snapshots = slices.DeleteFunc(m.Snapshots, func(s *snapshot) bool {
		age := m.CurrentSnapshotID - s.ID
		return !tagged[s.ID] && (s.ID < earliest || age >= r.Min && (age >= min(r.Max, maxSnapshots) || s.TimeMillis < limit))
	})
	return nil
}
