package scan

import (
	"cmp"
	"fmt"
	"slices"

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
	err                 error
}

func newPruner(s *Source, p *predicate.Predicate) *pruner {
	fields := s.partitionFields
	return &pruner{
		partitionFields: fields, all: p,
		onPartition: p.Only(fields), onKeys: p.Only(slices.Concat(fields, s.rules.KeyFields)),
		bucketer: s.schema.NewBucketer(), bucketKeys: combinations(p, s.schema.BucketFields()),
		buckets: map[int32][]int32{},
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
		return p.decode(m.Name, m.PartitionStats, p.partitionFields, -1, field)
	})
}

func (p *pruner) keepsPartition(values []types.Value) bool {
	return p.onPartition.MayMatch(func(field types.Field) predicate.Stats {
		return predicate.StatsOf(values[indexOfID(p.partitionFields, field.ID)])
	})
}

func (p *pruner) keepsBucket(file *paimon.Entry) bool {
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
	return p.onKeys.MayMatch(func(field types.Field) predicate.Stats { return p.stats(partition, field, e) })
}

// keepsRows reports whether a row may match as it is stored. Each column is in the
// first of the files that has it.
func (p *pruner) keepsRows(partition []types.Value, files ...*entry) bool {
	return p.all.MayMatch(func(field types.Field) predicate.Stats { return p.stats(partition, field, files...) })
}

func (p *pruner) stats(partition []types.Value, field types.Field, files ...*entry) predicate.Stats {
	if i := indexOfID(p.partitionFields, field.ID); i >= 0 {
		return predicate.StatsOf(partition[i])
	}
	for _, e := range files {
		file := &e.File
		switch _, ok := e.field(field.ID); {
		case !ok:
			continue
		case e.isDedicated() || field.Type.Find(types.Blob) != nil:
			return predicate.Stats{}
		case indexOfID(e.keyFields, field.ID) >= 0:
			return p.decode(file.Name, file.KeyStats, e.keyFields, file.Rows, field)
		case file.ValueStatsColumns != nil:
			return p.decode(file.Name, file.ValueStats, fieldsNamed(e.fields, file.ValueStatsColumns), file.Rows, field)
		}
		return p.decode(file.Name, file.ValueStats, e.fields, file.Rows, field)
	}
	return predicate.StatsOf(nil)
}

// decode returns what statistics of the given fields say about one column.
func (p *pruner) decode(name string, stats paimon.Stats, fields []types.Field, rows int64, field types.Field) predicate.Stats {
	i := indexOfID(fields, field.ID)
	if i < 0 || !fields[i].Type.Equal(field.Type) {
		return predicate.Stats{}
	}
	columns, err := stats.Decode(fields, rows)
	if err != nil {
		p.err = cmp.Or(p.err, fmt.Errorf("statistics of file %s: %w", name, err))
		return predicate.Stats{}
	}
	return columns[i]
}
