package paimon

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// PackExtension ends the name of a pack: a file with payloads of a key table's BLOBs. No
// manifest names it. Data files point into it, by descriptors that hold its full URI.
const PackExtension = "managed.blob"

func isPack(name string) bool { return strings.HasSuffix(name, "."+PackExtension) }

// IsPacked reports whether a column's payloads lie in packs.
func (s *Schema) IsPacked(f types.Field) bool {
	return len(s.PrimaryKeys) > 0 && s.BlobMode(f) == ManagedBlobs
}

// HasPacks reports whether any column IsPacked.
func (s *Schema) HasPacks() bool { return slices.ContainsFunc(s.Fields, s.IsPacked) }

// PackPath finds the pack that a stored descriptor means. Only the URI's end counts, from the
// partition on: so the table may have moved, and its data cannot point at another's files.
func (t *Table) PackPath(uri string) (string, error) {
	segments := strings.Split(uri, "/")
	partitions := len(t.Schema.PartitionKeys)
	if len(segments) >= partitions+2 {
		segments = segments[len(segments)-partitions-2:]
		isNoPartition := func(segment string) bool { return !strings.Contains(segment, "=") }
		name := path.Join(t.Dir, t.Options.value("data-file.path-directory"), path.Join(segments...))
		if !slices.ContainsFunc(segments[:partitions], isNoPartition) && strings.HasPrefix(segments[partitions], "bucket-") &&
			isPack(name) && strings.HasPrefix(name, t.Dir+"/") && !strings.Contains(name, "\x00") {
			return name, nil
		}
	}
	return "", fault.Corruptf("a BLOB's descriptor names no .%s file in a bucket's directory", PackExtension)
}

// PackURI is what to store for a pack of the table: in a draft, the URI that it is going to have.
func (t *Table) PackURI(name string) string {
	if t.Destination != "" {
		name = t.Destination + strings.TrimPrefix(name, t.Dir)
	}
	return t.FS.URI(name)
}

// CheckMovable refuses to move a table whose BLOBs other engines would then not find.
func (t *Table) CheckMovable(ctx context.Context) error {
	isBound, err := t.anyBranch(ctx, func(branch *Table) (bool, error) {
		// A table whose schemas are damaged can still be moved out of the way.
		if schemas, err := branch.Schemas(ctx); !slices.ContainsFunc(schemas, (*Schema).HasPacks) {
			if fault.KindOf(err) != fault.Internal {
				err = nil
			}
			return false, err
		}
		ids, err := branch.listNumbered(ctx, "snapshot")
		return len(ids) > 0, err
	})
	if isBound {
		err = fault.New(fault.Unsupported, "renaming a primary-key table with BLOBs is not supported, because its rows "+
			"hold the paths of their payloads and other engines would lose them; copy it with CREATE TABLE ... AS")
	}
	return t.wrap(err)
}

func (t *Table) anyBranch(ctx context.Context, test func(branch *Table) (bool, error)) (found bool, err error) {
	names, err := t.branchNames(ctx)
	names = append(names, "")
	for i := 0; i < len(names) && !found && err == nil; i++ {
		found, err = test(t.At(names[i]))
	}
	return found, err
}

// checkPacks holds Java's rules for a key table's BLOBs.
func (s *Schema) checkPacks() error {
	if !s.HasPacks() {
		return nil
	}
	o := s.Options
	switch {
	case o.MergeEngine() != Deduplicate && o.MergeEngine() != PartialUpdate && o.MergeEngine() != FirstRow:
		return fault.Invalidf("a primary-key table with BLOBs needs the merge engine deduplicate, partial-update or first-row")
	case o.value("changelog-producer") != "none":
		return fault.Invalidf("a primary-key table with BLOBs needs 'changelog-producer' = 'none'")
	}
	sequence, _ := o.SequenceFields()
	groups, _ := o.SequenceGroups()
	for _, f := range s.Fields {
		if !s.IsPacked(f) {
			continue
		}
		if slices.Contains(slices.Concat(s.PrimaryKeys, s.PartitionKeys, s.bucketKeys(), sequence), f.Name) {
			return fault.Invalidf("BLOB column %q cannot be a primary, partition or bucket key, or a 'sequence.field'", f.Name)
		}
		for _, g := range groups {
			if err := o.checkPackedInGroup(f.Name, g); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o Options) checkPackedInGroup(column string, g SequenceGroup) error {
	function, ignoreRetract := o.AggregateFunction(column), "fields."+column+".ignore-retract"
	switch {
	case slices.Contains(g.Order, column):
		return fault.Invalidf("BLOB column %q cannot order a sequence group", column)
	case slices.Contains(g.Columns, column) && function != "" && function != "last_value" &&
		!o.IgnoreDelete() && !o.isOn(ignoreRetract, false):
		return fault.Invalidf("a retraction keeps no payload, so %s on BLOB column %q needs '%s' = 'true'",
			function, column, ignoreRetract)
	}
	return nil
}
