package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/restclient"
)

// Commit implements paimon.Keeper. The request can be repeated, since a catalog gives out each
// snapshot id once. So "no" may be the answer to a repeat, and only the snapshot can tell.
func (k *keeper) Commit(ctx context.Context, t *paimon.Table, base, s *paimon.Snapshot, delta []*paimon.Entry) (err error) {
	body := rest.Commit{TableID: k.idOf(t.Branch, "")}
	if base != nil && base.UUID != "" {
		body.BaseSnapshotUUID = &base.UUID
	}
	if body.Snapshot, err = json.Marshal(s); err != nil {
		return err
	}
	if body.Statistics, err = partitionStatistics(t, delta); err != nil {
		return err
	}
	var reply rest.Committed
	var holder *paimon.Snapshot // of s's id, once it is known
	look := func() (_ bool, err error) {
		holder, err = k.snapshot(ctx, t, s.ID)
		return holder != nil, err
	}
	unanswered, err := k.store.client.Change(ctx, restclient.Change{
		Path: tablePath(k.on(t.Branch), "commit"), Body: body, Reply: &reply, Made: look,
	})
	if err != nil || reply.Success {
		return err
	}
	if holder == nil {
		_, err = look()
	}
	switch {
	case holder != nil && holder.Is(s):
		return nil
	case holder != nil, err == nil && !unanswered:
		return fs.ErrExist
	case err == nil:
		err = fault.New(fault.Conflict, "the table was rolled back meanwhile")
	}
	return fmt.Errorf("%w: %w", paimon.ErrUnsure, err)
}

// snapshot returns the one with an id, or nil if the table has not come so far.
func (k *keeper) snapshot(ctx context.Context, t *paimon.Table, id int64) (*paimon.Snapshot, error) {
	switch latest, err := k.Latest(ctx, t); {
	case err != nil || latest == nil || latest.ID < id:
		return nil, err
	case latest.ID == id:
		return latest, nil
	}
	return t.Snapshot(ctx, id)
}

// partitionStatistics sums what a delta adds to each partition, less what it deletes.
func partitionStatistics(t *paimon.Table, delta []*paimon.Entry) ([]rest.PartitionStatistics, error) {
	all, places := []rest.PartitionStatistics{}, map[string]int{}
	for _, e := range delta {
		i, ok := places[string(e.Partition)]
		if !ok {
			values, err := t.PartitionValues(e.Partition)
			if err != nil {
				return nil, err
			}
			i, places[string(e.Partition)] = len(all), len(all)
			all = append(all, rest.PartitionStatistics{Spec: t.PartitionSpec(values)})
		}
		p, sign := &all[i], int64(1)
		if e.Kind == paimon.Delete {
			sign = -1
		}
		p.RecordCount += sign * e.File.Rows
		p.FileSizeInBytes += sign * e.File.Size
		p.FileCount += sign
		p.TotalBuckets = int(e.TotalBuckets)
		if e.File.CreationTime != nil {
			p.LastFileCreationTime = max(p.LastFileCreationTime, *e.File.CreationTime)
		}
	}
	return all, nil
}
