package paimon

import (
	"bytes"
	"context"
	_ "embed" // the Avro schemas
	"errors"
	"fmt"
	"path"
	"slices"
	"unsafe"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile/orc"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/storage"
)

// The records of the three kinds of file in manifest/.
type (
	listRecord struct {
		Version int32 `avro:"_VERSION"`
		Manifest
	}
	entryRecord struct {
		Version int32 `avro:"_VERSION"`
		Entry
	}
	indexRecord struct {
		Version int32 `avro:"_VERSION"`
		IndexEntry
	}
)

const (
	manifestVersion      = 2 // of lists too
	indexManifestVersion = 1
)

var (
	//go:embed avro/manifest_list.avsc
	listSchema string
	//go:embed avro/manifest.avsc
	entrySchema string
	//go:embed avro/index_manifest.avsc
	indexSchema string

	listFormat  = newAvroFormat[listRecord](listSchema)
	entryFormat = newAvroFormat[entryRecord](entrySchema)
	indexFormat = newAvroFormat[indexRecord](indexSchema)
)

func checkVersion(version, known int32) error {
	if version != known {
		return fault.Unsupportedf("manifest version %d", version)
	}
	return nil
}

func (r *listRecord) unwrap() (*Manifest, error) {
	return &r.Manifest, checkVersion(r.Version, manifestVersion)
}

func (r *entryRecord) unwrap() (*Entry, error) {
	if err := checkVersion(r.Version, manifestVersion); err != nil {
		return nil, err
	}
	if r.Kind != Add && r.Kind != Delete || r.File.Rows < 0 || r.File.Size < 0 || r.File.Level < 0 {
		return nil, fmt.Errorf("the entry for %q has an impossible kind, size, row count or level", r.File.Name)
	}
	return &r.Entry, nil
}

func (r *indexRecord) unwrap() (*IndexEntry, error) {
	if r.Kind != Add || slices.Contains(r.DeletionVectors, nil) {
		return nil, fmt.Errorf("the entry for %q is a deletion or holds a null range", r.Name)
	}
	return &r.IndexEntry, checkVersion(r.Version, indexManifestVersion)
}

// decodeRecords is the one place that tells the formats of manifests apart.
func decodeRecords[R any](format *avroFormat[R], data []byte) (records []*R, held int64, err error) {
	if bytes.HasPrefix(data, []byte(orc.Magic)) {
		return decodeORC[R](data, format.schema())
	}
	return format.decode(data)
}

func (t *Table) manifestPath(name string) string { return path.Join(t.Dir, "manifest", name) }

// readManifestFile returns the bytes of a file in manifest/. A size of 0 is unknown.
func (t *Table) readManifestFile(ctx context.Context, name string, size int64) ([]byte, error) {
	data, err := t.readReferenced(storage.AsImmutable(ctx, size), t.manifestPath(name))
	if err == nil && size != 0 {
		err = checkSize(t.manifestPath(name), int64(len(data)), size)
	}
	return data, err
}

// readRecords reads a file in manifest/, through the cache.
func readRecords[R, T any](ctx context.Context, t *Table, format *avroFormat[R], unwrap func(*R) (*T, error),
	kind, name string, size int64) ([]*T, error) {
	if err := checkFileName(name); err != nil {
		return nil, err
	}
	return cache.Load(t.Cache, cache.Key{Kind: kind, File: t.manifestPath(name), Part: size}, func() ([]*T, int64, error) {
		data, err := t.readManifestFile(ctx, name, size)
		if err != nil {
			return nil, 0, err
		}
		records, held, err := decodeRecords(format, data)
		items := make([]*T, len(records))
		for i := 0; i < len(records) && err == nil; i++ {
			items[i], err = unwrap(records[i])
		}
		if err != nil {
			return nil, 0, damaged(t.manifestPath(name), err)
		}
		// The decoded null counts and lists take about as much again as the bytes.
		return items, 2*held + int64(len(records))*int64(unsafe.Sizeof(*new(R))), nil
	})
}

// Manifests returns a snapshot's manifests in the order to replay them: the
// base, then the delta. A nil snapshot has none. The slice is the caller's.
func (t *Table) Manifests(ctx context.Context, s *Snapshot) ([]*Manifest, error) {
	if s == nil {
		return nil, nil
	}
	var base, delta []*Manifest
	err := t.Together(func() (err error) {
		base, err = t.readList(ctx, s.BaseManifestList, s.BaseManifestListSize, s.TotalRecordCount-s.DeltaRecordCount)
		return err
	}, func() (err error) {
		delta, err = t.readList(ctx, s.DeltaManifestList, s.DeltaManifestListSize, s.DeltaRecordCount)
		return err
	})
	if err != nil {
		return nil, t.wrap(err)
	}
	return slices.Concat(base, delta), nil
}

// DeltaEntries returns the deletions and additions that a snapshot made.
func (t *Table) DeltaEntries(ctx context.Context, s *Snapshot) ([]*Entry, error) {
	delta, err := t.DeltaManifests(ctx, s)
	if err != nil {
		return nil, err
	}
	return t.MergeEntries(ctx, delta)
}

// DeltaManifests returns the manifests of the deletions and additions that a snapshot made.
func (t *Table) DeltaManifests(ctx context.Context, s *Snapshot) ([]*Manifest, error) {
	list, err := t.readList(ctx, s.DeltaManifestList, s.DeltaManifestListSize, s.DeltaRecordCount)
	return list, t.wrap(err)
}

// ManifestsOfEach returns what read gives for each snapshot, in order.
func (t *Table) ManifestsOfEach(ctx context.Context, snapshots []*Snapshot,
	read func(context.Context, *Snapshot) ([]*Manifest, error)) ([]*Manifest, error) {
	lists, err := parallel.Map(ctx, t.concurrentReads(), snapshots, read)
	return slices.Concat(lists...), err
}

// AddedFiles returns the files that manifests add, in order, whether or not they were deleted later.
func (t *Table) AddedFiles(ctx context.Context, manifests []*Manifest) ([]*Entry, error) {
	all, err := t.allEntries(ctx, manifests)
	return slices.DeleteFunc(all, func(e *Entry) bool { return e.Kind != Add }), err
}

// ChangelogManifests returns the manifests of a snapshot's changelog, if it has one.
func (t *Table) ChangelogManifests(ctx context.Context, s *Snapshot) ([]*Manifest, error) {
	if s == nil || s.ChangelogManifestList == "" {
		return nil, nil
	}
	list, err := t.readList(ctx, s.ChangelogManifestList, s.ChangelogManifestListSize, 0)
	return list, t.wrap(err)
}

func (t *Table) readList(ctx context.Context, name string, size, rows int64) ([]*Manifest, error) {
	list, err := readRecords(ctx, t, listFormat, (*listRecord).unwrap, "manifest list", name, size)
	// A file cut after its header is valid Avro, and pypaimon records no size.
	if err == nil && size == 0 && len(list) == 0 && rows > 0 {
		return nil, damaged(t.manifestPath(name), fmt.Errorf("it is empty, but %d rows were committed", rows))
	}
	return list, err
}

// Entries returns all of a manifest's entries, deletions included.
func (t *Table) Entries(ctx context.Context, m *Manifest) ([]*Entry, error) {
	entries, err := readRecords(ctx, t, entryFormat, (*entryRecord).unwrap, manifestKind, m.Name, m.Size)
	if err != nil {
		return nil, t.wrap(err)
	}
	if err := m.checkCounts(countKinds(entries)); err != nil {
		return nil, t.wrap(damaged(t.manifestPath(m.Name), err))
	}
	return entries, nil
}

// manifestKind is what the cache calls a manifest's entries.
const manifestKind = "manifest"

func (m *Manifest) checkCounts(added, deleted int64) error {
	if added != m.Added || deleted != m.Deleted {
		return fmt.Errorf("it adds %d files and deletes %d, but %d and %d were committed", added, deleted, m.Added, m.Deleted)
	}
	return nil
}

func countKinds(entries []*Entry) (added, deleted int64) {
	for _, e := range entries {
		if e.Kind == Add {
			added++
		}
	}
	return added, int64(len(entries)) - added
}

// LiveFiles replays manifests and returns the files that remain, in the order
// they were added. A caller that left out manifests by their bounds must apply
// the same test to the files, since it may have left out their deletions. The
// slice is the caller's.
func (t *Table) LiveFiles(ctx context.Context, manifests []*Manifest) ([]*Entry, error) {
	all, err := t.allEntries(ctx, manifests)
	if err != nil {
		return nil, err
	}
	live, err := replay(all)
	return live, t.wrap(err)
}

// allEntries reads several manifests at once, and returns their entries in order.
func (t *Table) allEntries(ctx context.Context, manifests []*Manifest) ([]*Entry, error) {
	lists, err := parallel.Map(ctx, t.concurrentReads(), manifests, t.Entries)
	return slices.Concat(lists...), err
}

// replay cancels additions against later deletions, in place.
func replay(entries []*Entry) ([]*Entry, error) {
	// Nearly every live file has a name of its own, and a map of names is far smaller than one of identities.
	byName, namesakes := make(map[string]int, len(entries)), map[Identity]int{}
	for i, e := range entries {
		at, isLive := byName[e.File.Name]
		isNameFree := !isLive || entries[at] == nil
		if isLive = !isNameFree && entries[at].Identity() == e.Identity(); !isLive && len(namesakes) > 0 {
			at, isLive = namesakes[e.Identity()]
			isLive = isLive && entries[at] != nil
		}
		switch {
		case e.Kind == Add && isLive:
			return nil, damaged("the manifest history", errors.New("it adds "+e.File.Name+" twice"))
		case e.Kind == Add && isNameFree:
			byName[e.File.Name] = i
		case e.Kind == Add:
			namesakes[e.Identity()] = i
		case isLive:
			entries[at] = nil
		}
	}
	return slices.DeleteFunc(entries, func(e *Entry) bool { return e == nil || e.Kind == Delete }), nil
}

// IndexFiles returns a snapshot's live index files. A nil snapshot has none.
func (t *Table) IndexFiles(ctx context.Context, s *Snapshot) ([]*IndexEntry, error) {
	if s == nil || s.IndexManifest == "" {
		return nil, nil
	}
	entries, err := readRecords(ctx, t, indexFormat, (*indexRecord).unwrap, "index manifest", s.IndexManifest, 0)
	return entries, t.wrap(err)
}
