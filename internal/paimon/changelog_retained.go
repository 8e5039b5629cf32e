package paimon

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/flightd/flightd/internal/fault"
)

// A changelog that outlives its snapshot is that snapshot's file, moved to
// changelog/changelog-<id>. What stays with it is its changelog files or, in a table that
// writes none, its manifests and the data files that it appended.

// ChangelogIDs returns the ids of the changelogs that have outlived their snapshots, ascending.
func (t *Table) ChangelogIDs(ctx context.Context) ([]int64, error) {
	ids, err := t.listNumbered(ctx, "changelog")
	return ids, t.wrap(err)
}

// readRetained reads a snapshot, or else what is left of it as a changelog.
func (t *Table) readRetained(ctx context.Context, id int64) (*Snapshot, error) {
	s, err := t.readSnapshot(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return t.readSnapshotFile(ctx, "changelog", id)
	}
	return s, err
}

// SnapshotOrChangelog is Snapshot for a reader of one commit's changes: of an expired
// snapshot that it returns, nothing else can be read.
func (t *Table) SnapshotOrChangelog(ctx context.Context, id int64) (*Snapshot, error) {
	s, err := t.readRetained(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return t.Snapshot(ctx, id)
	}
	return s, t.wrap(err)
}

func (t *Table) changelogHint(name string) string { return path.Join(t.branchDir(), "changelog", name) }

// KeepChangelogs copies the snapshots from first to before end, which are about to expire.
func (t *Table) KeepChangelogs(ctx context.Context, first, end int64) error {
	for id := first; id < end; id++ {
		data, err := t.readReferenced(ctx, t.numberedPath("snapshot", id))
		if err == nil {
			err = t.FS.Overwrite(ctx, t.numberedPath("changelog", id), data)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // or another process has moved it
			return t.wrap(err)
		}
	}
	return t.wrap(t.FS.Replace(ctx, t.changelogHint("LATEST"), strconv.AppendInt(nil, end-1, 10)))
}

// RemoveChangelogs deletes the files of some changelogs in the order given, and has the
// hints name those that are left.
func (t *Table) RemoveChangelogs(ctx context.Context, ids, left []int64) error {
	for _, id := range ids {
		if err := t.FS.Remove(ctx, t.numberedPath("changelog", id)); err != nil {
			return t.wrap(err)
		}
	}
	earliest, latest := t.changelogHint("EARLIEST"), t.changelogHint("LATEST")
	if len(left) == 0 {
		return t.wrap(errors.Join(t.FS.Remove(ctx, earliest), t.FS.Remove(ctx, latest)))
	}
	return t.wrap(errors.Join(t.FS.Replace(ctx, earliest, strconv.AppendInt(nil, left[0], 10)),
		t.FS.Replace(ctx, latest, strconv.AppendInt(nil, left[len(left)-1], 10))))
}

// removeChangelogsFrom deletes the changelogs from an id on, newest first. Their files become orphans.
func (t *Table) removeChangelogsFrom(ctx context.Context, first int64) error {
	ids, err := t.ChangelogIDs(ctx)
	at, _ := slices.BinarySearch(ids, first)
	if err != nil || at == len(ids) {
		return err
	}
	slices.Reverse(ids[at:])
	return t.RemoveChangelogs(ctx, ids[at:], ids[:at])
}

func isAppended(e *Entry) bool { return e.File.Source == nil || *e.File.Source == SourceAppend }

// AddExpired is AddMetadata for a snapshot whose changelog stays.
func (g *Garbage) AddExpired(ctx context.Context, s *Snapshot) error {
	if !g.table.Options.producesChangelog() {
		return g.addAttachments(ctx, s)
	}
	bare := *s
	bare.ChangelogManifestList = ""
	return g.AddMetadata(ctx, &bare)
}

// AddRewritten is AddDeleted where changelogs stay: it leaves the files that serve as one.
func (g *Garbage) AddRewritten(ctx context.Context, s *Snapshot) error {
	produces := g.table.Options.producesChangelog()
	return g.addDeleted(ctx, s, func(e *Entry) bool { return produces || !isAppended(e) })
}

func (o Options) producesChangelog() bool { return o.value("changelog-producer") != "none" }

// addChangelogs adds a branch's changelogs.
func (u *Usage) addChangelogs(ctx context.Context, branch *Table) error {
	ids, err := branch.ChangelogIDs(ctx)
	for _, id := range ids {
		if err == nil {
			err = u.AddChangelog(ctx, branch, id)
		}
	}
	return err
}

// AddChangelog adds what is left of an expired snapshot, as far as it is still there.
func (u *Usage) AddChangelog(ctx context.Context, branch *Table, id int64) error {
	t := u.table
	s, err := branch.readSnapshotFile(ctx, "changelog", id)
	if err != nil {
		return branch.wrap(unlessMissing(err))
	}
	u.lists[s.BaseManifestList], u.lists[s.DeltaManifestList], u.lists[s.ChangelogManifestList] = true, true, true
	changelog, err := t.ChangelogManifests(ctx, s)
	if err == nil {
		err = u.addManifests(ctx, changelog)
	}
	if unlessMissing(err) != nil {
		return err
	}
	manifests, err := t.Manifests(ctx, s)
	if err != nil {
		return unlessMissing(err)
	}
	for _, m := range manifests {
		u.addNames(m.Name)
	}
	delta, err := t.DeltaEntries(ctx, s)
	for _, e := range delta {
		if isAppended(e) {
			u.addFile(e)
		}
	}
	return unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || fault.KindOf(err) == fault.NotFound {
		return nil
	}
	return err
}
