package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

const (
	// catalogDir is the root of an Iceberg Hadoop catalog, in the warehouse.
	catalogDir  = "iceberg"
	metadataDir = "metadata"
	hintFile    = "version-hint.text"
)

// directory holds one table's Iceberg metadata.
type directory struct {
	fs  storage.FS
	dir string
}

func directoryOf(t *paimon.Table, inCatalog bool) (directory, error) {
	if !inCatalog {
		return directory{t.FS, path.Join(t.Dir, metadataDir)}, nil
	}
	database, ok := strings.CutSuffix(path.Dir(t.Dir), ".db")
	if !ok {
		return directory{}, paimon.ErrNoIcebergCatalog
	}
	return directory{t.FS, path.Join(path.Dir(database), catalogDir, path.Base(database), path.Base(t.Dir), metadataDir)}, nil
}

// file takes only the name from a URI, so that metadata cannot lead out of the directory.
func (d directory) file(uri string) string {
	name := path.Base(uri)
	if strings.Trim(name, "./") == "" {
		name = "unnamed"
	}
	return path.Join(d.dir, name)
}

func (d directory) versionFile(version int64) string {
	return d.file(fmt.Sprintf("v%d.metadata.json", version))
}

// hint returns 0 if there is none to read.
func (d directory) hint(ctx context.Context) int64 {
	text, _ := storage.ReadFile(ctx, d.fs, d.file(hintFile))
	version, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return version
}

// versions lists them in ascending order.
func (d directory) versions(ctx context.Context) (versions []int64, err error) {
	entries, err := d.fs.List(ctx, d.dir)
	for _, e := range entries {
		digits := strings.TrimSuffix(strings.TrimPrefix(e.Name, "v"), ".metadata.json")
		if version, err := strconv.ParseInt(digits, 10, 64); err == nil && d.versionFile(version) == d.file(e.Name) {
			versions = append(versions, version)
		}
	}
	slices.Sort(versions)
	return versions, err
}

// read returns nil for a version that is damaged.
func (d directory) read(ctx context.Context, version int64) (*metadata, error) {
	text, err := storage.ReadFile(ctx, d.fs, d.versionFile(version))
	if err != nil {
		return nil, err
	}
	var m metadata
	if json.Unmarshal(text, &m) != nil || slices.Contains(m.Snapshots, nil) {
		return nil, nil //nolint:nilerr // it is made again
	}
	return &m, nil
}

// retire deletes the files of the snapshots that old has and next has not.
func (d directory) retire(ctx context.Context, old, next *metadata) error {
	stays := map[string]bool{}
	for _, s := range next.Snapshots {
		stays[s.ManifestList] = true
	}
	goes := func(i int) bool { return i >= 0 && i < len(old.Snapshots) && !stays[old.Snapshots[i].ManifestList] }
	var gone, neighbours []*snapshot
	for i, s := range old.Snapshots {
		if goes(i) {
			gone = append(gone, s)
		} else if goes(i-1) || goes(i+1) {
			neighbours = append(neighbours, s)
		}
	}
	if gone == nil {
		return nil
	}
	used := map[string]bool{}
	for _, s := range append(neighbours, next.Snapshots[len(next.Snapshots)-1]) {
		if err := d.addFiles(ctx, used, s); err != nil {
			return err
		}
	}
	garbage := map[string]bool{}
	for _, s := range gone {
		if err := d.addFiles(ctx, garbage, s); err != nil && !isDamage(err) {
			return err
		}
	}
	for name := range garbage {
		if !used[name] {
			if err := d.fs.Remove(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// addFiles adds the paths of a snapshot's list, manifests and Puffin files.
func (d directory) addFiles(ctx context.Context, files map[string]bool, s *snapshot) error {
	files[d.file(s.ManifestList)] = true
	list, err := d.readList(ctx, s)
	for _, m := range list {
		seen := files[d.file(m.Path)]
		if files[d.file(m.Path)] = true; seen || m.Content != deletes {
			continue
		}
		vectors, failure := d.readLive(ctx, m)
		for _, v := range vectors {
			files[d.file(v.File.Path)] = true
		}
		err = errors.Join(err, failure)
	}
	return err
}

func isDamage(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || fault.KindOf(err) == fault.Corrupt
}

// describes reports whether m is about the table at t's place.
func (m *metadata) describes(t *paimon.Table) bool {
	dir, err := t.FS.Path(m.Location)
	return err == nil && dir == t.Dir
}

// withdraw deletes t's metadata from one of its two places, unless another table's lies there.
func withdraw(ctx context.Context, t *paimon.Table, inCatalog bool) error {
	d, err := directoryOf(t, inCatalog)
	if err != nil {
		return nil //nolint:nilerr // it cannot have been published there
	}
	versions, err := d.versions(ctx)
	if err != nil || len(versions) == 0 {
		return err
	}
	m, err := d.read(ctx, slices.Max(versions))
	if err != nil || m == nil || !m.describes(t) {
		return err
	}
	if inCatalog {
		return d.fs.RemoveDir(ctx, path.Dir(d.dir))
	}
	return d.fs.RemoveDir(ctx, d.dir)
}
