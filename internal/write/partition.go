package write

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

// DropPartitions removes, in one commit, the partitions that match any of specs, each of
// which is as Overwrite's static values. Unless lenient, each must match one.
func (w *Writer) DropPartitions(ctx context.Context, t *paimon.Table, specs []map[string]types.Value, lenient bool) error {
	if err := t.CheckWritable(); err != nil {
		return err
	}
	return w.commit(ctx, t, nil, func(_ context.Context, head *state, _ int) (change, error) {
		all, taken := change{kind: paimon.CommitOverwrite}, map[bucketID]bool{}
		for n, spec := range specs {
			var one change
			if err := (&scope{static: spec}).replace(t, head, &one); err != nil {
				return all, err
			}
			if one.isEmpty() && !lenient {
				return all, fault.New(fault.NotFound, "table %s: PARTITION number %d matches no partition", t, n+1)
			}
			buckets := slices.DeleteFunc(one.buckets(), func(id bucketID) bool { return taken[id] })
			for _, id := range buckets {
				taken[id] = true
				all.deleted = append(all.deleted, head.files(id)...)
				all.deletedIndexes = append(all.deletedIndexes, head.indexes(id)...)
			}
		}
		return all, nil
	})
}
