package write

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/paimon"
)

const (
	// maxManifestEntries keeps a manifest within a few MiB.
	maxManifestEntries = 20_000
	// The newest manifests are merged when mergeAt of them fit in mergeBytes.
	mergeAt    = 30
	mergeBytes = 4 << 20
	// toleratedDead entries are not worth a rewrite of all manifests.
	toleratedDead = 128
)

// draft is a snapshot whose files are written, but which is not published.
type draft struct {
	snapshot       *paimon.Snapshot
	manifests      []*paimon.Manifest
	entries        []*paimon.Entry // of the delta: deletions, then additions
	changesIndexes bool
	indexes        []*paimon.IndexEntry // all that are live, if changesIndexes
}

// writeDraft stages the manifests of the snapshot that follows s.
func (s *state) writeDraft(ctx context.Context, files *staging, c *change) (d *draft, err error) {
	t := *s.table
	t.FS = files
	next := successor(s.snapshot, t.Schema.ID)
	next.CommitKind = c.commitKind()
	added := withKind(c.added, paimon.Add)
	if t.Options.RowTracking() {
		next.NextRowID = new(trackRows(added, next))
	}
	next.DeltaRecordCount = storedRows(added) - storedRows(c.deleted)
	next.TotalRecordCount += next.DeltaRecordCount
	d = &draft{snapshot: next, entries: append(withKind(c.deleted, paimon.Delete), added...)}
	if d.changesIndexes = c.changesIndexes(); d.changesIndexes {
		d.indexes = c.applyToIndexes(s.allIndexes)
		if next.IndexManifest, err = t.WriteIndexManifest(ctx, d.indexes); err != nil {
			return nil, err
		}
	}
	delta, err := writeManifests(ctx, &t, d.entries)
	if err != nil {
		return nil, err
	}
	if next.DeltaManifestList, next.DeltaManifestListSize, err = t.WriteManifestList(ctx, delta); err != nil {
		return nil, err
	}
	if err := writeChangelogList(ctx, &t, next, c.changelog); err != nil {
		return nil, err
	}
	base, err := mergeManifests(ctx, &t, s.manifests)
	if err != nil {
		return nil, err
	}
	next.BaseManifestList, next.BaseManifestListSize, err = t.WriteManifestList(ctx, base)
	d.manifests = slices.Concat(base, delta)
	return d, err
}

// writeChangelogList makes some files the changelog of s. Without any it has no list.
func writeChangelogList(ctx context.Context, t *paimon.Table, s *paimon.Snapshot, files []*paimon.Entry) error {
	manifests, err := writeManifests(ctx, t, withKind(files, paimon.Add))
	if err != nil || len(files) == 0 {
		return err
	}
	s.ChangelogRecordCount = new(storedRows(files))
	s.ChangelogManifestList, s.ChangelogManifestListSize, err = t.WriteManifestList(ctx, manifests)
	return err
}

// commitKind follows Java: streaming readers take an append's files for new rows.
func (c *change) commitKind() string {
	isVectors := func(e *paimon.IndexEntry) bool { return e.Type == paimon.DeletionVectorIndex }
	if c.kind == paimon.CommitAppend &&
		(len(c.deleted) > 0 || slices.ContainsFunc(slices.Concat(c.addedIndexes, c.deletedIndexes), isVectors)) {
		return paimon.CommitOverwrite
	}
	return c.kind
}

func (c *change) applyToIndexes(live []*paimon.IndexEntry) []*paimon.IndexEntry {
	deleted := groupBy(c.deletedIndexes, identifyIndex)
	kept := slices.DeleteFunc(slices.Clone(live), func(e *paimon.IndexEntry) bool { return deleted[identifyIndex(e)] != nil })
	return append(kept, c.addedIndexes...)
}

// withKind returns copies of entries.
func withKind(entries []*paimon.Entry, kind paimon.EntryKind) []*paimon.Entry {
	copies := make([]*paimon.Entry, len(entries))
	for i, e := range entries {
		copies[i] = new(*e)
		copies[i].Kind = kind
	}
	return copies
}

func storedRows(entries []*paimon.Entry) (rows int64) {
	for _, e := range entries {
		rows += e.File.Rows
	}
	return rows
}

// successor starts the snapshot after last, with all that it inherits.
func successor(last *paimon.Snapshot, schemaID int64) *paimon.Snapshot {
	if last == nil {
		last = new(paimon.Snapshot)
	}
	s := &paimon.Snapshot{
		UUID: uuid.NewString(), ID: last.ID + 1, SchemaID: schemaID,
		CommitUser: userPrefix + uuid.NewString(), CommitIdentifier: math.MaxInt64, CommitKind: paimon.CommitAppend,
		// Time travel searches by time, so a clock that steps back must not show.
		TimeMillis:    max(time.Now().UnixMilli(), last.TimeMillis),
		IndexManifest: last.IndexManifest, TotalRecordCount: last.TotalRecordCount,
		Watermark: last.Watermark, NextRowID: last.NextRowID,
	}
	if last.SchemaID == schemaID {
		s.Statistics = last.Statistics
	}
	return s
}

// trackRows gives new files their row ids and s's id as their sequence number,
// and returns the next row id. Blob files follow the file whose rows they share.
func trackRows(entries []*paimon.Entry, s *paimon.Snapshot) (next int64) {
	if s.NextRowID != nil {
		next = *s.NextRowID
	}
	var first int64
	covered := map[string]int64{} // by BLOB column: its rows since first
	for _, e := range entries {
		f := &e.File
		if f.FirstRowID != nil || slices.Contains(f.WriteColumns, paimon.RowIDField.Name) ||
			f.Source == nil || *f.Source != paimon.SourceAppend {
			continue // its rows have their ids
		}
		f.MinSequence, f.MaxSequence = s.ID, s.ID
		if strings.HasSuffix(f.Name, "."+blobExtension) {
			f.FirstRowID = new(first + covered[f.WriteColumns[0]])
			covered[f.WriteColumns[0]] += f.Rows
			continue
		}
		first, next = next, next+f.Rows
		f.FirstRowID = new(first)
		clear(covered)
	}
	return next
}

func writeManifests(ctx context.Context, t *paimon.Table, entries []*paimon.Entry) ([]*paimon.Manifest, error) {
	var manifests []*paimon.Manifest
	for part := range slices.Chunk(entries, maxManifestEntries) {
		m, err := t.WriteManifest(ctx, part)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, m)
	}
	return manifests, nil
}

// mergeManifests keeps a list of manifests short, and its entries in proportion
// to the live files.
func mergeManifests(ctx context.Context, t *paimon.Table, manifests []*paimon.Manifest) ([]*paimon.Manifest, error) {
	from, merge := mergeFrom(manifests), t.MergeEntries
	if isMostlyDead(manifests) {
		from, merge = 0, t.LiveFiles
	}
	entries, err := merge(ctx, manifests[from:])
	if err != nil {
		return nil, err
	}
	merged, err := writeManifests(ctx, t, entries)
	return append(manifests[:from:from], merged...), err
}

// isMostlyDead reports whether more entries cancel each other than do not. To
// rewrite all of them then costs a constant for each deletion.
func isMostlyDead(manifests []*paimon.Manifest) bool {
	var live, dead int64
	for _, m := range manifests {
		live, dead = live+m.Added-m.Deleted, dead+2*m.Deleted
	}
	return dead > max(live, toleratedDead)
}

// mergeFrom returns where the manifests to merge begin. It takes the newer half
// of mergeAt, and older ones while they are no larger than all that it has taken.
// So an entry is rewritten a logarithmic number of times, where Java's rule, to
// merge all small manifests, rewrites the table's history every few commits.
func mergeFrom(manifests []*paimon.Manifest) int {
	end := len(manifests)
	small := end
	for size := int64(0); small > 0 && size+manifests[small-1].Size <= mergeBytes; small-- {
		size += manifests[small-1].Size
	}
	if end-small < mergeAt {
		return end
	}
	from := end
	for taken := int64(0); from > small; from-- {
		entries := manifests[from-1].Added + manifests[from-1].Deleted
		if end-from >= mergeAt/2 && entries > taken {
			break
		}
		taken += entries
	}
	return from
}
