package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
)

// What a catalog tells other engines of a table, and takes from them.

// Origin returns an id that survives a rename and changes when the table is made again, and
// when it was made. Both follow from its first schema, so they need no writing.
func (t *Table) Origin(ctx context.Context) (id string, createdMillis int64, err error) {
	main := t.At("")
	first, err := main.readSchema(ctx, 0)
	if errors.Is(err, fs.ErrNotExist) {
		var all []*Schema
		if all, err = main.Schemas(ctx); len(all) > 0 {
			first = all[0]
		} else if err == nil {
			return "", 0, fault.New(fault.NotFound, "table %s not found", t)
		}
	}
	if err != nil {
		return "", 0, t.wrap(err)
	}
	facts := fmt.Appendf(nil, "%d %s", first.TimeMillis, first.StoredFields)
	return uuid.NewSHA1(uuid.Nil, facts).String(), first.TimeMillis, nil
}

// SnapshotIDs returns the ids of the branch's snapshots, ascending.
func (t *Table) SnapshotIDs(ctx context.Context) ([]int64, error) {
	ids, err := t.listNumbered(ctx, "snapshot")
	return ids, t.wrap(err)
}

// StoredSnapshot returns a snapshot with Verbatim set, or fails with fault.NotFound.
func (t *Table) StoredSnapshot(ctx context.Context, id int64) (*Snapshot, error) {
	return t.readVerbatim(ctx, t.numberedPath("snapshot", id), fmt.Sprint("snapshot ", id))
}

// StoredTag is StoredSnapshot for a tag that was read.
func (t *Table) StoredTag(ctx context.Context, tag *Tag) (*Snapshot, error) {
	return t.readVerbatim(ctx, t.tagPath(tag.Name), fmt.Sprintf("tag %q", tag.Name))
}

func (t *Table) readVerbatim(ctx context.Context, name, what string) (*Snapshot, error) {
	data, err := t.readReferenced(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.New(fault.NotFound, "%s not found", what)
	}
	if err != nil {
		return nil, t.wrap(err)
	}
	s := &Snapshot{Verbatim: data}
	if err := json.Unmarshal(data, s); err != nil {
		return nil, t.wrap(damaged(name, err))
	}
	return s, nil
}

// ParseProposal reads a snapshot that another engine wants published. It refuses one that
// engines could not read, would read differently, or would follow out of the table.
func ParseProposal(data []byte) (*Snapshot, error) {
	s, err := parseProposal(data)
	if err != nil {
		return nil, fault.Invalidf("the snapshot is refused: %w", err)
	}
	return s, nil
}

func parseProposal(data []byte) (s *Snapshot, err error) {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(data, &keys); err != nil {
		return nil, err
	}
	for _, key := range []string{
		"id", "schemaId", "baseManifestList", "deltaManifestList", "commitUser", "commitIdentifier", "commitKind", "timeMillis",
	} {
		if value := keys[key]; value == nil || string(value) == "null" {
			return nil, fmt.Errorf("it lacks %q", key)
		}
	}
	seen := map[string]bool{}
	for key := range keys { // Go ignores the case of a key, and Java does not
		folded := strings.ToUpper(strings.ToLower(key))
		if seen[folded] {
			return nil, fmt.Errorf("it has the key %q in two spellings", key)
		}
		seen[folded] = true
	}
	s = new(Snapshot)
	if s.Verbatim, err = json.MarshalIndent(keys, "", "  "); err != nil { // each key once
		return nil, err
	}
	if err := errors.Join(json.Unmarshal(s.Verbatim, s), s.check()); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{CommitAppend, CommitCompact, CommitOverwrite, "ANALYZE"}, s.CommitKind) {
		return nil, fmt.Errorf("%q is no kind of commit", s.CommitKind)
	}
	for _, name := range []string{s.BaseManifestList, s.DeltaManifestList, s.ChangelogManifestList, s.IndexManifest, s.Statistics} {
		// Hadoop takes the text before a colon for a scheme.
		if name != "" && (checkFileName(name) != nil || strings.Contains(name, ":") || len(name) > MaxNameLength) {
			return nil, fmt.Errorf("%q is not the name of a file of the table", name)
		}
	}
	return s, nil
}

// CheckProposal makes sure that the schema and the manifest lists that s names are there.
func (t *Table) CheckProposal(ctx context.Context, s *Snapshot) error {
	_, err := t.SchemaByID(ctx, s.SchemaID)
	if err == nil {
		_, err = t.Manifests(ctx, s)
	}
	if fault.KindOf(err) == fault.Corrupt {
		return fault.Invalidf("the snapshot is refused: %w", err)
	}
	if fault.KindOf(err) == fault.Unsupported { // only flightd cannot read them
		return nil
	}
	return err
}

// FileTotals sums up data files.
type FileTotals struct{ Rows, Bytes, Files, LastCreated int64 }

// Count adds an entry's file, or takes it away.
func (sum *FileTotals) Count(e *Entry) {
	if e.Kind == Delete {
		sum.add(FileTotals{-e.File.Rows, -e.File.Size, -1, 0})
		return
	}
	sum.add(FileTotals{e.File.Rows, e.File.Size, 1, 0})
	if created := e.File.CreationTime; created != nil {
		sum.LastCreated = max(sum.LastCreated, *created)
	}
}

func (sum *FileTotals) add(more FileTotals) {
	*sum = FileTotals{sum.Rows + more.Rows, sum.Bytes + more.Bytes, sum.Files + more.Files, max(sum.LastCreated, more.LastCreated)}
}

// Totals sums up a snapshot's files. It reads only the manifests that it has not summed before.
func (t *Table) Totals(ctx context.Context, s *Snapshot) (sum FileTotals, err error) {
	manifests, err := t.Manifests(ctx, s)
	for _, m := range manifests {
		key := cache.Key{Kind: "manifest totals", File: t.manifestPath(m.Name), Part: m.Size}
		part, err := cache.Load(t.Cache, key, func() (part FileTotals, size int64, err error) {
			entries, err := t.Entries(ctx, m)
			for _, e := range entries {
				part.Count(e)
			}
			return part, 32, err
		})
		if err != nil {
			return sum, err
		}
		sum.add(part)
	}
	return sum, err
}

// PartitionSummary describes a partition that has files.
type PartitionSummary struct {
	Name         string            // k=v/k=v, as Java spells its directory
	Spec         map[string]string // the same values, not escaped
	TotalBuckets int32
	FileTotals
}

// PartitionSummaries describes the partitions of the newest snapshot, by name.
func (t *Table) PartitionSummaries(ctx context.Context) ([]*PartitionSummary, error) {
	latest, err := t.LatestSnapshot(ctx)
	if err != nil || len(t.Schema.PartitionKeys) == 0 {
		return nil, err
	}
	manifests, err := t.Manifests(ctx, latest)
	if err != nil {
		return nil, err
	}
	live, err := t.LiveFiles(ctx, manifests)
	found := map[string]*PartitionSummary{}
	for _, e := range live {
		p := found[string(e.Partition)]
		if p == nil {
			values, err := t.PartitionValues(e.Partition)
			if err != nil {
				return nil, t.wrap(err)
			}
			p = &PartitionSummary{Name: strings.Join(t.partitionSegments(values, t.spellings()[0]), "/"), Spec: t.PartitionSpec(values)}
			found[string(e.Partition)] = p
		}
		p.TotalBuckets = e.TotalBuckets
		p.Count(e)
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *PartitionSummary) int { return strings.Compare(a.Name, b.Name) }), err
}
