package scan

import (
	"context"
	"math"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/vector"
)

// ReadPlaced streams a key table's rows at a snapshot, and says in which bucket each
// batch lies. It sees the rows of level 0 even where queries do not.
func ReadPlaced(ctx context.Context, t *paimon.Table, snapshot *paimon.Snapshot, request Request,
	sink func(partition []byte, bucket int32, b *vector.Batch) error) error {
	s := &Source{table: t, schema: t.Schema, snapshot: snapshot, partitionFields: t.Schema.PartitionFields()}
	if err := s.adoptKeyOptions(); err != nil {
		return err
	}
	s.hasUniqueLevels, s.lowestLevel, s.highestLevel = false, 0, math.MaxInt32
	p, err := s.planBranch(ctx, request, nil)
	if err != nil {
		return err
	}
	for i, one := range p.splits {
		part, e := *p, one.entries[0]
		part.splits = p.splits[i : i+1]
		err := part.Read(ctx, 1, func() ([]Filter, vector.Sink) {
			return nil, func(b *vector.Batch) error { return sink(e.Partition, e.Bucket, b) }
		})
		if err != nil {
			return err
		}
	}
	return nil
}
