package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
)

// The kinds of commit.
const (
	CommitAppend    = "APPEND"    // only adds files
	CommitCompact   = "COMPACT"   // leaves the rows as they are
	CommitOverwrite = "OVERWRITE" // removes rows, and may add some
)

const snapshotVersion = 3

// Snapshot is a table's state after one commit. A size of 0 is not recorded.
type Snapshot struct {
	Version                   int               `json:"version"`
	UUID                      string            `json:"uuid,omitempty"`
	ID                        int64             `json:"id"`
	SchemaID                  int64             `json:"schemaId"`
	BaseManifestList          string            `json:"baseManifestList"`
	BaseManifestListSize      int64             `json:"baseManifestListSize,omitempty"`
	DeltaManifestList         string            `json:"deltaManifestList"`
	DeltaManifestListSize     int64             `json:"deltaManifestListSize,omitempty"`
	ChangelogManifestList     string            `json:"changelogManifestList,omitempty"`
	ChangelogManifestListSize int64             `json:"changelogManifestListSize,omitempty"`
	IndexManifest             string            `json:"indexManifest,omitempty"`
	CommitUser                string            `json:"commitUser"`
	CommitIdentifier          int64             `json:"commitIdentifier"`
	CommitKind                string            `json:"commitKind"`
	TimeMillis                int64             `json:"timeMillis"`
	TotalRecordCount          int64             `json:"totalRecordCount"` // stored rows, before any merge
	DeltaRecordCount          int64             `json:"deltaRecordCount"`
	ChangelogRecordCount      *int64            `json:"changelogRecordCount,omitempty"`
	Watermark                 *int64            `json:"watermark,omitempty"`
	Statistics                string            `json:"statistics,omitempty"`
	Properties                map[string]string `json:"properties,omitempty"`
	NextRowID                 *int64            `json:"nextRowId,omitempty"`
	Operation                 string            `json:"operation,omitempty"`
	WriterVersion             string            `json:"writerVersion,omitempty"`
	// Verbatim, if set, is the whole snapshot as another engine spelled it, and is what is published.
	Verbatim json.RawMessage `json:"-"`
}

// LatestSnapshot returns the newest snapshot, or nil if nothing was committed.
func (t *Table) LatestSnapshot(ctx context.Context) (*Snapshot, error) {
	v, err := t.leased(ctx, func() (v Version, err error) {
		v.Snapshot, err = t.findLatest(ctx)
		return v, err
	})
	return v.Snapshot, err
}

func (t *Table) findLatest(ctx context.Context) (*Snapshot, error) {
	if t.Keeper != nil {
		return t.keptLatest(ctx)
	}
	const attempts = 3 // a rollback or an expiry can delete the one that was just listed
	if s, err := t.hintedSnapshot(ctx); !errors.Is(err, fs.ErrNotExist) {
		return s, t.wrap(err)
	}
	for attempt := 1; ; attempt++ {
		ids, err := t.listNumbered(ctx, "snapshot")
		if err != nil || len(ids) == 0 {
			return nil, t.wrap(err)
		}
		if s, err := t.readSnapshot(ctx, slices.Max(ids)); !errors.Is(err, fs.ErrNotExist) || attempt == attempts {
			return s, t.wrap(err)
		}
	}
}

func (t *Table) hintPath() string { return path.Join(t.branchDir(), "snapshot", "LATEST") }

// Snapshot returns the snapshot with the given id, or fault.NotFound.
func (t *Table) Snapshot(ctx context.Context, id int64) (*Snapshot, error) {
	s, err := t.readSnapshot(ctx, id)
	if !errors.Is(err, fs.ErrNotExist) {
		return s, t.wrap(err)
	}
	kept := "; it has no snapshots"
	if ids, _ := t.listNumbered(ctx, "snapshot"); len(ids) > 0 {
		kept = fmt.Sprintf("; it has snapshots %d to %d", slices.Min(ids), slices.Max(ids))
	}
	return nil, fault.New(fault.NotFound, "table %s: snapshot %d not found%s", t, id, kept)
}

// Snapshots returns all of the branch's snapshots, oldest first.
func (t *Table) Snapshots(ctx context.Context) ([]*Snapshot, error) {
	return readNumbered(ctx, t, "snapshot", t.readSnapshot)
}

func (t *Table) readSnapshot(ctx context.Context, id int64) (*Snapshot, error) {
	return t.readSnapshotFile(ctx, "snapshot", id)
}

// readSnapshotFile reads a snapshot, or a changelog that has outlived one.
func (t *Table) readSnapshotFile(ctx context.Context, kind string, id int64) (*Snapshot, error) {
	name := t.numberedPath(kind, id)
	data, err := t.readReferenced(ctx, name)
	if err != nil {
		return nil, err
	}
	s, err := cache.Load(t.Cache, cache.Key{Kind: "snapshot", File: string(data)}, func() (s Snapshot, size int64, err error) {
		if err = json.Unmarshal(data, &s); err == nil {
			err = s.check()
		}
		return s, int64(len(data)), err
	})
	if err != nil {
		return nil, damaged(name, err)
	}
	if s.ID != id {
		return nil, damaged(name, fmt.Errorf("it holds snapshot %d", s.ID))
	}
	s.Properties = maps.Clone(s.Properties) // the caller may change its copy
	return &s, nil
}

func (s *Snapshot) check() error {
	switch {
	case s.Version > snapshotVersion:
		return fault.Unsupportedf("snapshot version %d", s.Version)
	case s.BaseManifestList == "" || s.DeltaManifestList == "":
		return errors.New("it names no manifest lists")
	}
	return nil
}

// PublishSnapshot commits s, and sets its Version. It fails with fs.ErrExist if
// another writer took the id. After any other error the commit may stand.
func (t *Table) PublishSnapshot(ctx context.Context, s *Snapshot) error {
	s.Version = snapshotVersion
	data, err := json.MarshalIndent(s, "", "  ")
	if s.Verbatim != nil {
		data = s.Verbatim
	}
	if err == nil {
		err = t.publish(ctx, t.numberedPath("snapshot", s.ID), data)
	}
	if err != nil {
		return t.wrap(err)
	}
	// The commit stands: readers notice a stale hint and list the directory.
	if err := t.FS.Replace(context.WithoutCancel(ctx), t.hintPath(), strconv.AppendInt(nil, s.ID, 10)); err != nil {
		slog.Warn("cannot update the LATEST hint", "table", t.String(), "error", err)
	}
	return nil
}

// SyncSnapshots makes a snapshot durable whose publication failed although it
// can be read. It writes the hint durably, which syncs their common directory.
func (t *Table) SyncSnapshots(ctx context.Context, latest int64) error {
	return t.wrap(t.FS.Overwrite(ctx, t.hintPath(), strconv.AppendInt(nil, latest, 10)))
}

// IDOf returns the id of s, or 0 for nil, which stands for a table with no commit.
func IDOf(s *Snapshot) int64 {
	if s == nil {
		return 0
	}
	return s.ID
}
