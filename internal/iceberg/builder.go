package iceberg

import (
	"context"
	"slices"
	"strconv"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

// builder writes the manifests of one snapshot.
type builder struct {
	*publisher
	outcome
	source  *paimon.Snapshot
	written []string
}

func (b *builder) write(ctx context.Context, name string, content []byte) (uri string, err error) {
	name = b.dir.file(name)
	b.written = append(b.written, name)
	return b.dir.fs.URI(name), storage.WriteFile(ctx, b.dir.fs, name, content)
}

// discard deletes the files of a snapshot that no version names.
func (b *builder) discard(ctx context.Context) {
	for _, name := range b.written {
		_ = b.dir.fs.Remove(ctx, name)
	}
}

// build makes the snapshot that follows parent, which may be nil, and moves m's next row id on.
func (b *builder) build(ctx context.Context, m *metadata, parent *snapshot) (_ *snapshot, err error) {
	s := &snapshot{SequenceNumber: b.source.ID, ID: b.source.ID, TimeMillis: b.source.TimeMillis, SchemaID: b.source.SchemaID}
	if b.partitions = map[string]bool{}; parent == nil {
		err = b.reconcile(ctx, nil, nil, true)
	} else {
		s.ParentID, err = parent.ID, b.extend(ctx, parent)
	}
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(m.Schemas, func(schema object) bool {
		return string(jsonText(schema["schema-id"])) == strconv.FormatInt(s.SchemaID, 10)
	}) {
		s.SchemaID = m.CurrentSchemaID
	}
	if m.NextRowID != nil {
		next := *m.NextRowID
		for _, manifest := range b.manifests {
			if manifest.Content == data && manifest.FirstRowID == nil {
				manifest.FirstRowID = new(next)
				next += manifest.AddedRows + manifest.ExistingRows
			}
		}
		s.FirstRowID, s.AddedRows, m.NextRowID = m.NextRowID, new(next-*m.NextRowID), &next
	}
	s.Summary = b.summary(b.source)
	s.ManifestList, err = b.writeList(ctx)
	return s, err
}

// extend reads only the commit's own entries if those are plain inserts.
func (b *builder) extend(ctx context.Context, parent *snapshot) error {
	base, err := b.dir.readList(ctx, parent)
	if err != nil {
		return err
	}
	delta, err := b.table.DeltaEntries(ctx, b.source)
	if err != nil {
		return err
	}
	sameVectors, err := b.keepsVectors(ctx)
	if err != nil {
		return err
	}
	b.totalBytes, _ = strconv.ParseInt(parent.Summary["total-files-size"], 10, 64)
	if b.source.CommitKind != paimon.CommitAppend || b.isCrowded(base) || !sameVectors ||
		slices.ContainsFunc(delta, func(e *paimon.Entry) bool { return e.Kind == paimon.Delete || b.isKeyed() && e.File.Level > 0 }) {
		return b.reconcile(ctx, base, delta, false)
	}
	if b.manifests = base; b.isKeyed() {
		return nil
	}
	entries := make([]*entry, len(delta))
	for i, e := range delta {
		name, err := b.inspect(ctx, e)
		if err == nil {
			entries[i], err = b.add(ctx, e, name)
		}
		if err != nil {
			return err
		}
		b.totalBytes += e.File.Size
	}
	return b.writeManifests(ctx, data, entries)
}

func (b *builder) keepsVectors(ctx context.Context) (bool, error) {
	if _, err := b.vectors(ctx, b.source); err != nil || !b.table.Options.DeletionVectors() {
		return true, err
	}
	previous, err := b.table.Snapshot(ctx, b.source.ID-1)
	return err == nil && previous.IndexManifest == b.source.IndexManifest, err
}

func (b *builder) add(ctx context.Context, e *paimon.Entry, name string) (*entry, error) {
	f, err := b.describe(ctx, e, name)
	b.added.add(&f)
	b.partitions[string(e.Partition)] = true
	return newEntry(b.source.ID, e.Partition, f), err
}

func (b *builder) isSmall(m *manifest) bool {
	return m.Content == data && m.Size < b.options.ManifestSize*2/3 && m.AddedFiles+m.ExistingFiles < maxEntries*2/3
}

// isCrowded is Java's rule for merging the small manifests, counting the one that is to come.
func (b *builder) isCrowded(manifests []*manifest) bool {
	count, size := 1, int64(0)
	for _, m := range manifests {
		if b.isSmall(m) {
			count, size = count+1, size+m.Size
		}
	}
	return count >= b.options.MinMerge && (count >= b.options.MaxMerge || size >= b.options.ManifestSize)
}

// reconcile compares what base lists with the snapshot's files, so it also mends a base that is wrong.
func (b *builder) reconcile(ctx context.Context, base []*manifest, delta []*paimon.Entry, afresh bool) error {
	base = slices.DeleteFunc(base, func(m *manifest) bool { return m.Content != data })
	listed, shown := make([][]*entry, len(base)), map[string]*entry{}
	for i, m := range base {
		var err error
		if listed[i], err = b.dir.readLive(ctx, m); err != nil {
			return err
		}
		for _, e := range listed[i] {
			e.Status = deleted // unless it is chosen
			if name, err := b.table.FS.Path(e.File.Path); err == nil {
				shown[name] = e
			}
		}
	}
	live, err := b.liveFiles(ctx, b.source)
	if err != nil {
		return err
	}
	isShown := func(e *paimon.Entry) bool { return shown[b.usualPath(e)] != nil }
	if afresh {
		isShown = nil
	}
	chosen := b.choose(live, isShown)
	fresh, uris, err := b.match(ctx, chosen, shown)
	if err != nil {
		return err
	}
	for _, e := range delta {
		if old := shown[b.usualPath(e)]; old != nil {
			old.partition = e.Partition
		}
	}
	var rewritten []*entry
	merges := b.isCrowded(base)
	for i, m := range base {
		switch changes := slices.ContainsFunc(listed[i], func(e *entry) bool { return e.Status == deleted }); {
		case changes || merges && b.isSmall(m):
			rewritten = append(rewritten, b.carryOver(listed[i])...)
		case len(listed[i]) > 0:
			b.manifests = append(b.manifests, m)
		}
	}
	if err := b.writeManifests(ctx, data, append(rewritten, fresh...)); err != nil {
		return err
	}
	return b.writeVectors(ctx, chosen, uris)
}

// match marks the shown files that stay. It returns entries for the rest of chosen, and the URIs of all.
func (b *builder) match(ctx context.Context, chosen []*paimon.Entry, shown map[string]*entry) (fresh []*entry, uris []string, err error) {
	b.totalBytes = 0
	for _, e := range chosen {
		name := b.usualPath(e)
		if shown[name] == nil {
			if name, err = b.inspect(ctx, e); err != nil {
				return nil, nil, err
			}
		}
		listed := shown[name]
		if listed != nil {
			listed.Status, listed.partition = existing, e.Partition
			_, err = b.schemaOf(ctx, e)
		} else {
			listed, err = b.add(ctx, e, name)
			fresh = append(fresh, listed)
		}
		if err != nil {
			return nil, nil, err
		}
		uris = append(uris, listed.File.Path)
		b.totalBytes += e.File.Size
	}
	return fresh, uris, nil
}

// carryOver returns the entries for a manifest that is written again. A deleted one is only
// a record, and is left out if the commit does not give its partition.
func (b *builder) carryOver(entries []*entry) []*entry {
	for _, e := range entries {
		if e.Status == deleted {
			e.SnapshotID = b.source.ID
			b.deleted.add(&e.File)
			b.partitions[string(e.partition)] = true
		}
	}
	return slices.DeleteFunc(entries, func(e *entry) bool { return e.Status == deleted && e.partition == nil })
}
