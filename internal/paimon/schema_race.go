package paimon

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/types"
)

// shapingOptions begin the names of the options that decide where a row goes,
// what it means, or what must be written with it.
var shapingOptions = []string{
	"aggregation.", "blob-descriptor-field", "blob-field", "blob-view-field", "bucket", "changelog-producer",
	"cross-partition-upsert.", "data-evolution.enabled", "data-file.path-directory", "data-file.thin-mode",
	"deletion-vectors.", "dynamic-bucket.", "fields.", "first-row.", "force-lookup", "ignore-delete",
	"ignore-update-before", "index-file-in-data-file-dir", "merge-engine", "num-levels", "partial-update.",
	"partition.default-name", "partition.legacy-name", "row-tracking.enabled", "rowkind.field", "sequence.",
}

// Invalidates says what makes files that were written for an older schema of the
// table wrong or misplaced under s. It returns "" if they may still be committed.
func (s *Schema) Invalidates(older *Schema) string {
	same := func(a, b types.Field) bool { return a.ID == b.ID && a.Name == b.Name && a.Type.Equal(b.Type) }
	for _, keys := range []func(*Schema) []types.Field{(*Schema).PartitionFields, (*Schema).KeyFields, (*Schema).BucketFields} {
		if !slices.EqualFunc(keys(s), keys(older), same) {
			return "a key changed"
		}
	}
	for _, key := range slices.Concat(s.Options.keys(), older.Options.keys()) {
		shapes := slices.ContainsFunc(shapingOptions, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		if shapes && s.Options[key] != older.Options[key] {
			return fmt.Sprintf("option %q changed", key)
		}
	}
	if name := newlyRequired(s.Fields, older.Fields, true); name != "" {
		return fmt.Sprintf("%q became NOT NULL", name)
	}
	return ""
}

// newlyRequired names a field that is NOT NULL but was not. The parts of arrays
// and maps have no ids, and are matched by position.
func newlyRequired(fields, older []types.Field, byID bool) string {
	for i, f := range fields {
		if byID {
			i = slices.IndexFunc(older, func(old types.Field) bool { return old.ID == f.ID })
		}
		existed := i >= 0 && i < len(older)
		if f.Type.NotNull && (!existed || !older[i].Type.NotNull) {
			return f.Name
		}
		if existed && newlyRequired(f.Type.Fields, older[i].Type.Fields, f.Type.Kind == types.Row) != "" {
			return f.Name
		}
	}
	return ""
}
