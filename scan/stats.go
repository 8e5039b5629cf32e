package scan

import (
	"context"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/paimon"
)

// Count says how many of something a plan reads, and how many it does not.
type Count struct{ Kept, Pruned int }

// Stats says what a plan prunes. Row groups are counted within the kept files.
type Stats struct {
	Manifests, Partitions, Buckets, Files, RowGroups Count
	// IndexedRows are the rows of the kept files whose indexes were asked.
	IndexedRows Count
}

// Stats reads all manifests and the kept files' footers.
func (p *Plan) Stats(ctx context.Context) (sum Stats, err error) {
	if p.source.plain != nil {
		return p.plainStats(ctx)
	}
	for _, branch := range p.branches() {
		s, err := branch.branchStats(ctx)
		if err != nil {
			return sum, err
		}
		sum = Stats{
			sum.Manifests.plus(s.Manifests), sum.Partitions.plus(s.Partitions), sum.Buckets.plus(s.Buckets),
			sum.Files.plus(s.Files), sum.RowGroups.plus(s.RowGroups), sum.IndexedRows.plus(s.IndexedRows),
		}
	}
	return sum, nil
}

func (c Count) plus(other Count) Count { return Count{c.Kept + other.Kept, c.Pruned + other.Pruned} }

// add counts row groups by whether any of their rows are read.
func (c *Count) add(groups []datafile.Ranges) {
	for _, group := range groups {
		if len(group) > 0 {
			c.Kept++
		} else {
			c.Pruned++
		}
	}
}

func (p *Plan) branchStats(ctx context.Context) (Stats, error) {
	stats := Stats{Manifests: p.manifests}
	var kept []*paimon.Entry
	pool := p.source.newPool(ctx)
	for _, s := range p.splits {
		for _, segment := range p.segments(ctx, s, pool) {
			test := p.request.Predicate
			if len(s.entries) > 1 && s.merged != nil { // every version of a matching key is merged
				test = test.Only(p.source.rules.KeyFields)
			}
			groups, err := segment.selectRows(test)
			if err == nil {
				err = segment.countIndexedRows(&stats.IndexedRows, test)
			}
			if err != nil {
				return stats, err
			}
			stats.RowGroups.add(groups)
		}
		for _, e := range s.entries {
			kept = append(kept, e.Entry)
		}
	}
	all, err := p.source.allFiles(ctx)
	count := func(name func(*paimon.Entry) any) Count {
		n := distinct(kept, name)
		return Count{n, max(distinct(all, name)-n, 0)}
	}
	stats.Partitions = count(func(e *paimon.Entry) any { return string(e.Partition) })
	stats.Buckets = count(func(e *paimon.Entry) any { return [2]any{string(e.Partition), e.Bucket} })
	stats.Files = Count{len(kept), max(len(all)-len(kept), 0)} // a diff also reads files that are gone
	return stats, err
}

// allFiles returns the files that the source reads if nothing is pruned.
func (s *Source) allFiles(ctx context.Context) ([]*paimon.Entry, error) {
	if s.readsWritten() {
		manifests, err := s.writtenManifests(ctx)
		if err != nil {
			return nil, err
		}
		return s.table.AddedFiles(ctx, manifests)
	}
	manifests, err := s.table.Manifests(ctx, s.snapshot)
	if err != nil {
		return nil, err
	}
	return s.table.LiveFiles(ctx, manifests)
}

func distinct(entries []*paimon.Entry, name func(*paimon.Entry) any) int {
	names := map[any]bool{}
	for _, e := range entries {
		names[name(e)] = true
	}
	return len(names)
}
