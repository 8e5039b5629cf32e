package paimon

import (
	"context"
	"slices"
)

// MergeEntries returns entries that do what consecutive manifests do, without
// the files that they both add and delete.
func (t *Table) MergeEntries(ctx context.Context, manifests []*Manifest) ([]*Entry, error) {
	all, err := t.allEntries(ctx, manifests)
	if err != nil {
		return nil, err
	}
	var deletions []*Entry
	// A deletion of a file that an earlier manifest added must stay.
	seen := make(map[Identity]bool, len(all))
	for _, e := range all {
		id := e.Identity()
		if e.Kind == Delete && !seen[id] {
			deletions = append(deletions, e)
		}
		seen[id] = true
	}
	live, err := replay(all)
	return slices.Concat(deletions, live), t.wrap(err)
}
