package paimon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sort"
	"strconv"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// Is tells snapshots apart by their lists: ids come back after a rollback, and not all
// writers give a UUID.
func (s *Snapshot) Is(other *Snapshot) bool {
	return s.ID == other.ID && s.BaseManifestList == other.BaseManifestList && s.DeltaManifestList == other.DeltaManifestList
}

// CheckHistoryChangeable refuses, by name, a feature under which tags, branches and
// snapshots cannot be made or deleted correctly.
func (t *Table) CheckHistoryChangeable() error {
	for _, key := range []string{"tag.callbacks", "metastore.tag-to-partition"} {
		if value := t.Options[key]; !IsBlank(value) {
			return t.wrap(fault.Unsupportedf("changing the history of a table with '%s' = '%s'", key, value))
		}
	}
	return cmp.Or(t.CheckReadable(), t.wrap(t.Schema.CheckIceberg()))
}

func (t *Table) earliestHintPath() string { return path.Join(t.branchDir(), "snapshot", "EARLIEST") }

// EarliestID returns the id of the oldest snapshot, or 0. It lists the snapshots only if
// the hint is wrong.
func (t *Table) EarliestID(ctx context.Context) (int64, error) {
	data, _ := storage.ReadFile(ctx, t.FS, t.earliestHintPath())
	id, _ := strconv.ParseInt(string(data), 10, 64)
	id = max(id, 1)
	if found, _ := t.FS.Exists(ctx, t.numberedPath("snapshot", id)); found {
		if older, err := t.FS.Exists(ctx, t.numberedPath("snapshot", id-1)); err == nil && !older {
			return id, nil
		}
	}
	ids, err := t.listNumbered(ctx, "snapshot")
	if err != nil || len(ids) == 0 {
		return 0, t.wrap(err)
	}
	return ids[0], nil
}

// RemoveSnapshots deletes the files of the snapshots from first to before end, oldest first.
func (t *Table) RemoveSnapshots(ctx context.Context, first, end int64) error {
	for id := first; id < end; id++ {
		if err := t.FS.Remove(ctx, t.numberedPath("snapshot", id)); err != nil {
			return t.wrap(err)
		}
	}
	return t.wrap(t.FS.Replace(ctx, t.earliestHintPath(), strconv.AppendInt(nil, end, 10)))
}

// Around returns the last snapshot that was committed by a time, and the first after it.
// Either may be nil.
func (t *Table) Around(ctx context.Context, millis int64) (by, after *Snapshot, err error) {
	ids, err := t.listNumbered(ctx, "snapshot")
	if err != nil {
		return nil, nil, t.wrap(err)
	}
	sort.Search(len(ids), func(i int) bool {
		s, failure := t.Snapshot(ctx, ids[i])
		if failure != nil {
			err = failure
		} else if s.TimeMillis <= millis {
			by = s
			return false
		}
		after = s
		return true
	})
	return by, after, err
}

// SnapshotOrTagged returns the snapshot with an id or, if it has expired, a tag's copy.
func (t *Table) SnapshotOrTagged(ctx context.Context, id int64) (*Snapshot, error) {
	s, missing := t.Snapshot(ctx, id)
	if fault.KindOf(missing) != fault.NotFound {
		return s, missing
	}
	tags, err := t.Tags(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(tags, func(tag *Tag) bool { return tag.ID == id }); i >= 0 {
		return &tags[i].Snapshot, nil
	}
	return nil, missing
}

// checkWhole makes sure that all of a snapshot's files are there. An expiry that was cut
// short leaves snapshots without them.
func (t *Table) checkWhole(ctx context.Context, s *Snapshot) error {
	manifests, err := t.Manifests(ctx, s)
	if err != nil {
		return err
	}
	live, err := t.LiveFiles(ctx, manifests)
	if err != nil {
		return err
	}
	for _, e := range live {
		f, _, err := t.OpenFile(ctx, e)
		if err != nil {
			return err
		}
		f.Close()
	}
	indexes, err := t.IndexFiles(ctx, s)
	for _, index := range indexes {
		if index.Global != nil {
			continue
		}
		f, _, err := t.openIndex(ctx, index)
		if err != nil {
			return err
		}
		f.Close()
	}
	return err
}

// Rollback makes target, one of t's snapshots or tags, the newest snapshot, and deletes the
// tags of later ones. As in Java, the schema stays, and the later files become orphans.
func (t *Table) Rollback(ctx context.Context, target *Snapshot) error {
	tags, err := t.Tags(ctx)
	if err == nil {
		err = t.checkWhole(ctx, target)
	}
	if err != nil {
		return err
	}
	if t.Keeper != nil {
		return t.rollBackKept(ctx, target, tags)
	}
	if err := t.rewind(ctx, target); err != nil {
		return t.wrap(err)
	}
	return t.removeTagsFrom(ctx, tags, target.ID+1)
}

// rewind deletes snapshots newest first, so that at every step, and after a crash, the table
// is as it once was. A target that is not in t's history replaces all of it.
func (t *Table) rewind(ctx context.Context, target *Snapshot) error {
	name := t.numberedPath("snapshot", target.ID)
	data, err := json.MarshalIndent(target, "", "  ")
	if err != nil {
		return err
	}
	stored, err := t.readSnapshot(ctx, target.ID)
	if errors.Is(err, fs.ErrNotExist) {
		err = t.FS.Publish(ctx, name, data)
	}
	if err != nil {
		return err
	}
	older, err := t.retractAfter(ctx, "snapshot", target.ID)
	firstUndone := target.ID
	if err == nil && stored != nil && !stored.Is(target) {
		stored, firstUndone, err = nil, 0, t.FS.Overwrite(ctx, name, data)
	}
	if err == nil {
		err = t.removeChangelogsFrom(ctx, firstUndone)
	}
	if err == nil && stored == nil && len(older) > 0 {
		err = t.RemoveSnapshots(ctx, older[0], target.ID)
	}
	if err != nil {
		return err
	}
	return t.FS.Replace(ctx, t.hintPath(), strconv.AppendInt(nil, target.ID, 10))
}

// retractAfter deletes the schemas or snapshots after an id, newest first, and those that
// another process adds meanwhile. It returns the ids that remain.
func (t *Table) retractAfter(ctx context.Context, kind string, last int64) ([]int64, error) {
	const rounds = 100
	for range rounds {
		ids, err := t.listNumbered(ctx, kind)
		if err != nil || len(ids) == 0 || ids[len(ids)-1] <= last {
			return ids, err
		}
		for i := len(ids) - 1; i >= 0 && ids[i] > last; i-- {
			if err := t.FS.Retract(ctx, t.numberedPath(kind, ids[i])); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return nil, fault.New(fault.Conflict, "another writer keeps committing; stop it and try again")
}
