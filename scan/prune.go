package scan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/evolve"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// pruner tests a predicate against what manifests say. Where statistics do not
// decode it keeps the files, and the error.
type pruner struct {
	partitionFields     []types.Field
	all                 *predicate.Predicate
	onPartition, onKeys *predicate.Predicate
	bucketer            *paimon.Bucketer
	bucketKeys          *vector.Batch     // the only ones that can match, or nil
	buckets             map[int32][]int32 // that those fall in, by the number of buckets
	readsIndexes        bool
	err                 error
}

func newPruner(s *Source, p *predicate.Predicate) *pruner {
	fields := s.partitionFields
	return &pruner{
		partitionFields: fields, all: p,
		onPartition: p.Only(fields), onKeys: p.Only(slices.Concat(fields, s.keyFields())),
		bucketer: s.schema.NewBucketer(), bucketKeys: combinations(p, s.schema.BucketFields()),
		buckets: map[int32][]int32{}, readsIndexes: s.table.Options.ReadsFileIndexes(),
	}
}

// combinations returns every row of fields that p allows, or nil if that is many.
func combinations(p *predicate.Predicate, fields []types.Field) *vector.Batch {
	const most = 1000
	rows := [][]types.Value{nil}
	for _, field := range fields {
		choices, ok := p.Choices(field.ID)
		if !ok || len(rows)*len(choices) > most || field.Type.IsFloating() { // 0.0 and -0.0 hash apart
			return nil
		}
		var longer [][]types.Value
		for _, row := range rows {
			for _, choice := range choices {
				longer = append(longer, append(slices.Clip(row), choice))
			}
		}
		rows = longer
	}
	if len(fields) == 0 {
		return nil
	}
	batch := vector.NewBatch(fields)
	for _, row := range rows {
		batch.AppendValues(row...)
	}
	return batch
}

func (p *pruner) keepsManifest(m *paimon.Manifest) bool {
	return p.onPartition.MayMatch(func(field types.Field) predicate.Stats {
		return p.decode(m.Name, m.PartitionStats, indexOfID(p.partitionFields, field.ID), len(p.partitionFields), field, -1)
	})
}

func (p *pruner) keepsPartition(values []types.Value) bool {
	return p.onPartition.MayMatch(func(field types.Field) predicate.Stats {
		return predicate.StatsOf(values[indexOfID(p.partitionFields, field.ID)])
	})
}

func (p *pruner) keepsBucket(file *entry) bool {
	if p.bucketKeys == nil || p.bucketer == nil || file.TotalBuckets <= 0 {
		return true
	}
	buckets, ok := p.buckets[file.TotalBuckets]
	if !ok {
		buckets = make([]int32, p.bucketKeys.Len)
		p.bucketer.Assign(p.bucketKeys.Columns, file.TotalBuckets, buckets)
		slices.Sort(buckets)
		p.buckets[file.TotalBuckets] = buckets
	}
	_, found := slices.BinarySearch(buckets, file.Bucket)
	return found
}

// keepsKeys reports whether a file may hold any version of a matching row.
func (p *pruner) keepsKeys(partition []types.Value, e *entry) bool {
	return p.onKeys.MayMatch(func(field types.Field) predicate.Stats { return p.stats(partition, field, []*entry{e}) }) &&
		p.indexKeeps(e, p.onKeys)
}

// keepsRows reports whether a row may match as it is stored. Each column is in the
// first of the files that has it.
func (p *pruner) keepsRows(partition []types.Value, files []*entry) bool {
	return p.all == nil || p.all.MayMatch(func(field types.Field) predicate.Stats { return p.stats(partition, field, files) }) &&
		p.indexKeeps(files[0], p.all)
}

// candidates returns the files of a whole bucket whose statistics may match. Where
// they are many it keeps each tested column's statistics, decoded, in the cache.
func (p *pruner) candidates(shared *cache.Cache, part *partition, bucket []*entry) (kept []*entry) {
	const manyFiles, statsSize = 16, 96
	if shared == nil || part.name == "" || p.all == nil || len(bucket) < manyFiles {
		return bucket
	}
	var ids []int
	var columns [][]predicate.Stats
	column := func(field types.Field) []predicate.Stats {
		if i := slices.Index(ids, field.ID); i >= 0 {
			return columns[i]
		}
		key := cache.Key{Kind: "statistics of " + field.Type.Name(), File: part.name, Part: int64(bucket[0].Bucket)<<32 | int64(field.ID)}
		stats, _ := cache.Load(shared, key, func() ([]predicate.Stats, int64, error) {
			stats := make([]predicate.Stats, len(bucket))
			for i := range bucket {
				stats[i] = p.stats(part.values, field, bucket[i:i+1])
			}
			return stats, statsSize * int64(len(stats)), p.err
		})
		ids, columns = append(ids, field.ID), append(columns, stats)
		return stats
	}
	for i, e := range bucket {
		if p.all.MayMatch(func(field types.Field) predicate.Stats { return column(field)[i] }) {
			kept = append(kept, e)
		}
	}
	return kept
}

func (p *pruner) stats(partition []types.Value, field types.Field, files []*entry) predicate.Stats {
	if i := indexOfID(p.partitionFields, field.ID); i >= 0 {
		return predicate.StatsOf(partition[i])
	}
	if lead := &files[0].File; indexOfID(trackingFields, field.ID) >= 0 {
		if _, isStored := files[0].field(field.ID); isStored || field.ID != paimon.RowIDField.ID || lead.FirstRowID == nil {
			return predicate.Stats{}
		}
		return predicate.Stats{Min: *lead.FirstRowID, Max: *lead.FirstRowID + lead.Rows - 1, NoNulls: true}
	}
	for _, e := range files {
		at := indexOfID(e.fields, field.ID)
		if at < 0 {
			continue
		}
		file, stored := &e.File, e.fields[at]
		switch key := indexOfID(e.keyFields, field.ID); {
		case e.isDedicated() || field.Type.HasBlob() || !keepsValues(stored.Type, field.Type):
			return predicate.Stats{}
		case key >= 0:
			return p.decode(file.Name, file.KeyStats, key, len(e.keyFields), stored, file.Rows)
		case file.ValueStatsColumns != nil:
			names := file.ValueStatsColumns
			return p.decode(file.Name, file.ValueStats, slices.Index(names, stored.Name), len(names), stored, file.Rows)
		}
		return p.decode(file.Name, file.ValueStats, at, len(e.fields), stored, file.Rows)
	}
	return predicate.StatsOf(nil)
}

// keepsValues reports whether a stored column's statistics hold for it as it is now.
func keepsValues(stored, now *types.Type) bool {
	return stored == now || stored.Equal(now) || evolve.Widens(stored, now)
}

// decode returns what statistics of count columns say about column i, if it is one.
func (p *pruner) decode(name string, stats paimon.Stats, i, count int, field types.Field, rows int64) predicate.Stats {
	if i < 0 {
		return predicate.Stats{}
	}
	column, err := stats.Column(i, count, field, rows)
	if err != nil {
		p.err = cmp.Or(p.err, fmt.Errorf("file %s: %w", name, err))
	}
	return column
}
