package paimon

import (
	"context"
	"errors"
	"path"
	"strings"
	"syscall"
	"time"
)

// Garbage is files of a table that go unless a snapshot still uses them. Its methods pass
// over metadata that is missing or damaged: an earlier attempt has deleted it, or else its
// files are left for the cleanup of orphans.
type Garbage struct {
	table  *Table
	stages [stageCount]map[string]bool // paths
}

// Files go before those that name them, so that an attempt that is cut short can be repeated.
const (
	dataStage = iota
	manifestStage
	listStage
	stageCount
)

// NewGarbage returns an empty Garbage of t's files.
func (t *Table) NewGarbage() *Garbage {
	return &Garbage{t, [stageCount]map[string]bool{{}, {}, {}}}
}

// add takes a file only if it is inside the table.
func (g *Garbage) add(stage int, dir, name string) {
	file := path.Join(dir, name)
	if checkFileName(name) == nil && strings.HasPrefix(file, g.table.Dir+"/") {
		g.stages[stage][file] = true
	}
}

// addEntry takes a file and its sidecars, wherever a writer may have put them.
func (g *Garbage) addEntry(e *Entry) {
	t := g.table
	var dirs []string
	if e.File.ExternalPath != "" {
		if file, err := t.FS.Path(e.File.ExternalPath); err == nil {
			dirs = append(dirs, path.Dir(file))
		}
	} else if values, err := t.PartitionValues(e.Partition); err == nil {
		for _, s := range t.spellings() {
			if dir, ok := t.bucketDir(t.partitionSegments(values, s), e.Bucket); ok {
				dirs = append(dirs, dir)
			}
		}
	}
	for _, dir := range dirs {
		g.add(dataStage, dir, e.File.Name)
		for _, name := range e.File.ExtraFiles {
			g.add(dataStage, dir, name)
		}
	}
}

// AddDeleted takes the data files that a snapshot's commit deleted.
func (g *Garbage) AddDeleted(ctx context.Context, s *Snapshot) error {
	return g.addDeleted(ctx, s, func(*Entry) bool { return true })
}

func (g *Garbage) addDeleted(ctx context.Context, s *Snapshot, wanted func(*Entry) bool) error {
	delta, err := g.table.readList(ctx, s.DeltaManifestList, s.DeltaManifestListSize, 0)
	for _, m := range delta {
		if m.Deleted == 0 {
			continue
		}
		entries, err := g.table.Entries(ctx, m)
		if unlessCorrupt(err) != nil {
			return err
		}
		for _, e := range entries {
			if e.Kind == Delete && wanted(e) {
				g.addEntry(e)
			}
		}
	}
	return g.table.wrap(unlessCorrupt(err))
}

// AddLive takes all of a snapshot's data files.
func (g *Garbage) AddLive(ctx context.Context, s *Snapshot) error {
	manifests, err := g.table.Manifests(ctx, s)
	return errors.Join(unlessCorrupt(err), g.addLive(ctx, manifests))
}

func (g *Garbage) addLive(ctx context.Context, manifests []*Manifest) error {
	live, err := g.table.LiveFiles(ctx, manifests)
	for _, e := range live {
		g.addEntry(e)
	}
	return unlessCorrupt(err)
}

// AddMetadata takes all of a snapshot's files but its data files and its own.
func (g *Garbage) AddMetadata(ctx context.Context, s *Snapshot) error {
	t, dir := g.table, g.table.manifestPath("")
	manifests, listErr := t.Manifests(ctx, s)
	changelog, changelogErr := t.ChangelogManifests(ctx, s)
	err := errors.Join(unlessCorrupt(listErr), unlessCorrupt(changelogErr), g.addLive(ctx, changelog), g.addAttachments(ctx, s))
	for _, m := range append(manifests, changelog...) {
		g.add(manifestStage, dir, m.Name)
	}
	for _, name := range []string{s.BaseManifestList, s.DeltaManifestList, s.ChangelogManifestList} {
		g.add(listStage, dir, name)
	}
	return err
}

// addAttachments takes a snapshot's indexes and statistics.
func (g *Garbage) addAttachments(ctx context.Context, s *Snapshot) error {
	err := g.addIndexes(ctx, s)
	g.add(listStage, g.table.manifestPath(""), s.IndexManifest)
	g.add(manifestStage, path.Join(g.table.Dir, "statistics"), s.Statistics)
	return err
}

func (g *Garbage) addIndexes(ctx context.Context, s *Snapshot) error {
	t := g.table
	if g.stages[listStage][t.manifestPath(s.IndexManifest)] {
		return nil
	}
	indexes, err := t.IndexFiles(ctx, s)
	for _, index := range indexes {
		g.add(dataStage, path.Join(t.Dir, "index"), index.Name)
		if index.ExternalPath != "" || t.Options.isTrue("index-file-in-data-file-dir") {
			file := DataFile{Name: index.Name, ExternalPath: index.ExternalPath}
			g.addEntry(&Entry{Partition: index.Partition, Bucket: index.Bucket, File: file})
		}
	}
	return unlessCorrupt(err)
}

// AddOlder takes all that lies where Paimon keeps data, manifests, indexes and statistics, and
// temporary files, if last changed before a time. It follows no link.
func (g *Garbage) AddOlder(ctx context.Context, limit time.Time) error {
	return g.table.wrap(g.addOlder(ctx, g.table.Dir, limit))
}

func (g *Garbage) addOlder(ctx context.Context, dir string, limit time.Time) error {
	t := g.table
	entries, err := t.FS.List(ctx, dir)
	holdsFiles := t.holdsNamedFiles(dir)
	for _, e := range entries {
		name := path.Join(dir, e.Name)
		switch isTemporary := strings.HasPrefix(e.Name, ".") && strings.HasSuffix(e.Name, ".tmp"); {
		case e.IsLink:
		case e.IsDir:
			if err := g.addOlder(ctx, name, limit); err != nil {
				return err
			}
		case holdsFiles || isTemporary:
			if modified, err := t.FS.Modified(ctx, name); err == nil && modified.Before(limit) {
				g.add(dataStage, dir, e.Name)
			}
		}
	}
	return err
}

// holdsNamedFiles reports whether every file in a directory must be named by a snapshot.
func (t *Table) holdsNamedFiles(dir string) bool {
	switch strings.TrimPrefix(dir, t.Dir+"/") {
	case "manifest", "index", "statistics":
		return true
	}
	inside, ok := strings.CutPrefix(dir, path.Join(t.Dir, t.Options.value("data-file.path-directory"))+"/")
	if !ok || !strings.HasPrefix(path.Base(dir), "bucket-") {
		return false
	}
	if len(t.Schema.PartitionKeys) == 0 {
		return !strings.Contains(inside, "/")
	}
	first, _, _ := strings.Cut(inside, "/")
	return strings.Contains(first, "=")
}

// HasPacks reports whether any of the files is a pack, which Spare leaves in only after Usage.AddPacks.
func (g *Garbage) HasPacks() bool {
	for file := range g.stages[dataStage] {
		if isPack(file) {
			return true
		}
	}
	return false
}

// Spare takes out the files that are used, and returns how many paths remain.
func (g *Garbage) Spare(used *Usage) (left int) {
	for _, files := range g.stages {
		for file := range files {
			if used.Has(file) {
				delete(files, file)
			}
		}
		left += len(files)
	}
	return left
}

// Remove deletes the files.
func (g *Garbage) Remove(ctx context.Context) error {
	for _, files := range g.stages {
		for file := range files {
			err := ctx.Err()
			if err == nil {
				err = g.table.FS.Remove(ctx, file)
			}
			if err != nil && !errors.Is(err, syscall.ENAMETOOLONG) { // a spelling that no writer can have used
				return g.table.wrap(err)
			}
		}
	}
	return nil
}
