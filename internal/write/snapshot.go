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
)

// draft is a snapshot whose files are written, but which is not published.
type draft struct {
	head
	added []*paimon.Entry
}

// writeDraft writes, through t, the manifests of the snapshot that follows h.
func (i *Insert) writeDraft(ctx context.Context, t *paimon.Table, h head) (d draft, err error) {
	s := successor(h.snapshot, t.Schema.ID)
	d.snapshot, d.added = s, i.entries()
	if t.Options.RowTracking() {
		s.NextRowID = new(trackRows(d.added, s))
	}
	for _, e := range d.added {
		s.DeltaRecordCount += e.File.Rows
	}
	s.TotalRecordCount += s.DeltaRecordCount
	delta, err := writeManifests(ctx, t, d.added)
	if err != nil {
		return d, err
	}
	if s.DeltaManifestList, s.DeltaManifestListSize, err = t.WriteManifestList(ctx, delta); err != nil {
		return d, err
	}
	base, err := mergeNewest(ctx, t, h.manifests)
	if err != nil {
		return d, err
	}
	s.BaseManifestList, s.BaseManifestListSize, err = t.WriteManifestList(ctx, base)
	d.manifests = slices.Concat(base, delta)
	return d, err
}

// successor starts the snapshot after last, with all that it inherits.
func successor(last *paimon.Snapshot, schemaID int64) *paimon.Snapshot {
	if last == nil {
		last = new(paimon.Snapshot)
	}
	s := &paimon.Snapshot{
		UUID: uuid.NewString(), ID: last.ID + 1, SchemaID: schemaID,
		CommitUser: uuid.NewString(), CommitIdentifier: math.MaxInt64, CommitKind: paimon.CommitAppend,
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

// entries adds the written files. Those of an append table get their sequence
// numbers here, one per row, which orders them within a bucket.
func (i *Insert) entries() []*paimon.Entry {
	var entries []*paimon.Entry
	for _, b := range i.buckets {
		partition, next := []byte(b.id.partition), b.sequence
		for _, f := range b.written {
			if !i.keyed() {
				f.MinSequence, f.MaxSequence = next, next+f.Rows-1
				next += f.Rows
			}
			entries = append(entries, &paimon.Entry{
				Partition: partition, Bucket: b.id.number, TotalBuckets: i.table.Options.Buckets(), File: f,
			})
		}
	}
	return entries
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

// mergeNewest keeps a list of manifests short.
func mergeNewest(ctx context.Context, t *paimon.Table, manifests []*paimon.Manifest) ([]*paimon.Manifest, error) {
	from := mergeFrom(manifests)
	entries, err := t.MergeEntries(ctx, manifests[from:])
	if err != nil || len(entries) == 0 {
		return manifests[:from], err
	}
	merged, err := t.WriteManifest(ctx, entries)
	return append(manifests[:from:from], merged), err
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
