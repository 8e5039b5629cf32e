package paimon

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"path"
	"slices"

	"github.com/flightd/flightd/internal/fault"
)

// Usage is the files that some snapshots of a table use. It goes by base names, which
// writers make unique, so no spelling of a directory can hide a file from it.
type Usage struct {
	table *Table
	names map[string]bool
	// The lists of changelogs. Those in names stand for all the files that they lead to; these do not.
	lists map[string]bool

	keyFiles   []*Entry // the data files of a key table
	knowsPacks bool
}

// NewUsage returns an empty Usage of t's files.
func (t *Table) NewUsage() *Usage {
	return &Usage{table: t, names: map[string]bool{}, lists: map[string]bool{}}
}

// Has reports whether the file at a path is used.
func (u *Usage) Has(file string) bool {
	return u.names[path.Base(file)] || u.lists[path.Base(file)] || isPack(file) && !u.knowsPacks
}

// AddOthers adds the tags of every branch, the leases, and the snapshots of other branches
// that can share a file with the table's own up to the id last. Branches agree on the ids of
// their common history, so a later snapshot has no such file that the one before it lacks.
func (u *Usage) AddOthers(ctx context.Context, last int64, leases []Lease) error {
	t := u.table
	names, err := t.branchNames(ctx)
	if err != nil {
		return t.wrap(err)
	}
	for _, name := range append(names, "") {
		branch := t.At(name)
		if err := u.addTags(ctx, branch); err != nil {
			return err
		}
		if name != t.Branch {
			if err := u.AddBranch(ctx, branch, last); err != nil {
				return err
			}
		}
	}
	for _, lease := range leases {
		// Another engine may have expired it, or the table may have been dropped and made again.
		if err := u.Add(ctx, lease.Snapshot); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (u *Usage) addTags(ctx context.Context, branch *Table) error {
	tags, err := branch.Tags(ctx)
	if err != nil {
		return err
	}
	for _, tag := range tags {
		if err := u.Add(ctx, &tag.Snapshot); err != nil {
			return err
		}
	}
	return nil
}

// AllSnapshots is the last id that leaves no snapshot out.
const AllSnapshots = math.MaxInt64

// AddBranch adds a branch's snapshots up to the id last, and the one after, and its changelogs.
func (u *Usage) AddBranch(ctx context.Context, branch *Table, last int64) error {
	ids, err := branch.listNumbered(ctx, "snapshot")
	if err != nil {
		return branch.wrap(err)
	}
	upTo, _ := slices.BinarySearch(ids, last)
	if err := u.AddSnapshots(ctx, branch, ids[:min(upTo+1, len(ids))]); err != nil {
		return err
	}
	return u.addChangelogs(ctx, branch) // second, as a snapshot becomes one before it goes
}

// AddSnapshots adds a branch's snapshots by their ids, which ascend.
func (u *Usage) AddSnapshots(ctx context.Context, branch *Table, ids []int64) error {
	var before []*Manifest
	for _, id := range ids {
		s, err := branch.readSnapshot(ctx, id)
		if err != nil {
			return branch.wrap(err)
		}
		if before, err = u.addAfter(ctx, s, before); err != nil {
			return err
		}
	}
	return nil
}

// Add adds one snapshot. It fails if any of its manifests cannot be read.
func (u *Usage) Add(ctx context.Context, s *Snapshot) error {
	if u.names[s.BaseManifestList] && u.names[s.DeltaManifestList] && (s.IndexManifest == "" || u.names[s.IndexManifest]) {
		return nil
	}
	_, err := u.addAfter(ctx, s, nil)
	return err
}

// addAfter adds s, given the manifests of a snapshot that has been added, and returns s's.
func (u *Usage) addAfter(ctx context.Context, s *Snapshot, before []*Manifest) ([]*Manifest, error) {
	t := u.table
	manifests, err := t.Manifests(ctx, s)
	if err != nil {
		return nil, err
	}
	fresh := manifests
	if n := len(before); n <= len(manifests) &&
		slices.EqualFunc(before, manifests[:n], func(a, b *Manifest) bool { return a.Name == b.Name }) {
		fresh = manifests[n:]
	}
	if err := u.addManifests(ctx, fresh); err != nil {
		return nil, err
	}
	if !u.names[s.IndexManifest] {
		indexes, err := t.IndexFiles(ctx, s)
		if err != nil {
			return nil, err
		}
		for _, index := range indexes {
			u.addNames(index.Name, path.Base(index.ExternalPath))
		}
	}
	changelog, err := t.ChangelogManifests(ctx, s)
	if err == nil {
		err = u.addManifests(ctx, changelog)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // Java expires a changelog in spite of a tag
		return nil, err
	}
	u.addNames(s.BaseManifestList, s.DeltaManifestList, s.ChangelogManifestList, s.IndexManifest, s.Statistics)
	return manifests, nil
}

func (u *Usage) addManifests(ctx context.Context, manifests []*Manifest) error {
	live, err := u.table.LiveFiles(ctx, manifests)
	for _, m := range manifests {
		u.addNames(m.Name)
	}
	for _, e := range live {
		u.addFile(e)
	}
	return err
}

func (u *Usage) addFile(e *Entry) {
	if len(u.table.Schema.PrimaryKeys) > 0 && !u.names[e.File.Name] {
		u.keyFiles = append(u.keyFiles, e)
	}
	u.addNames(e.File.Name, path.Base(e.File.ExternalPath))
	u.addNames(e.File.ExtraFiles...)
}

func (u *Usage) addNames(names ...string) {
	for _, name := range names {
		u.names[name] = true
	}
}

// unlessCorrupt passes over what is missing or damaged.
func unlessCorrupt(err error) error {
	if fault.KindOf(err) == fault.Corrupt {
		return nil
	}
	return err
}
