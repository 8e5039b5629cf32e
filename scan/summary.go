package scan

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Narrowed returns the plan of the rows that may also satisfy extra.
func (p *Plan) Narrowed(ctx context.Context, extra *predicate.Predicate) (*Plan, error) {
	if p.binlog != nil { // its arrays have no statistics
		return p, nil
	}
	request := p.request
	request.Predicate = predicate.AllOf(request.Predicate, extra)
	return p.source.Plan(ctx, request)
}

// StoredRows is the number of rows in all of the snapshot's files.
func (s *Source) StoredRows() int64 {
	if s.readsWritten() {
		return s.changes.writtenRows()
	}
	if s.snapshot == nil {
		return 0
	}
	return s.snapshot.TotalRecordCount
}

// Bounds estimates a column's least and greatest value from some of the plan's
// files. They are nil if neither manifests say nor, of a few local files, their footers.
func (p *Plan) Bounds(ctx context.Context, field types.Field) (low, high types.Value) {
	const sample, fewFiles = 64, 32
	if p.binlog != nil {
		return nil, nil
	}
	prune := newPruner(p.source, nil)
	for i := 0; i < len(p.splits); i += 1 + len(p.splits)/sample {
		s := p.splits[i]
		for e := range slices.Chunk(s.entries, 1) {
			stats := prune.stats(s.partition, field, e)
			if stats.Min == nil && len(p.splits)*len(s.entries) <= fewFiles && p.source.newPool(ctx) == nil {
				stats.Min, stats.Max = newFile(ctx, p.source.table, e[0], nil).bounds(field)
			}
			if stats.Min == nil || stats.Max == nil {
				continue
			}
			if low == nil || types.Compare(stats.Min, low) < 0 {
				low = stats.Min
			}
			if high == nil || types.Compare(stats.Max, high) > 0 {
				high = stats.Max
			}
		}
	}
	return low, high
}

// bounds are those in a Parquet footer. An error is left for the scan to meet.
func (f *file) bounds(field types.Field) (low, high types.Value) {
	stored, ok := f.field(field.ID)
	if !ok || !stored.Type.Equal(field.Type) {
		return nil, nil
	}
	f.use()
	defer f.release()
	r, err := f.reader()
	if footer, ok := r.(*parquet.File); ok && err == nil {
		return footer.Bounds(stored)
	}
	return nil, nil
}

// IsPartition reports whether a column is a partition key.
func (s *Source) IsPartition(field types.Field) bool {
	return indexOfID(s.partitionFields, field.ID) >= 0
}

// Summary describes the plan's rows from manifests alone, in groups: each gets a
// row of its partition columns, the least and the greatest value of each bounded
// column, and its number of rows. It returns nil unless all of that is exact.
func (p *Plan) Summary(partitions, bounded []types.Field) *vector.Batch {
	if p.companion != nil || p.source.plain != nil || p.source.changes != nil || p.binlog != nil {
		return nil
	}
	fields := slices.Concat(partitions, bounded, bounded, []types.Field{{Type: types.BigIntType}})
	rows, prune := vector.NewBatch(fields), newPruner(p.source, nil)
	row := make([]types.Value, len(fields))
	for _, s := range p.splits {
		count, exact := p.rowsOf(s)
		if !exact {
			return nil
		}
		for i, field := range partitions {
			row[i] = s.partition[indexOfID(p.source.partitionFields, field.ID)]
		}
		for i, field := range bounded {
			stats := prune.stats(s.partition, field, s.entries)
			if !hasExactBounds(field.Type) || count < s.entries[0].File.Rows || !stats.AllNull && (stats.Min == nil || stats.Max == nil) {
				return nil
			}
			if stats.AllNull {
				stats.Min, stats.Max = nil, nil
			}
			row[len(partitions)+i], row[len(partitions)+len(bounded)+i] = stats.Min, stats.Max
		}
		if row[len(row)-1] = count; count > 0 {
			rows.AppendValues(row...)
		}
	}
	return rows
}

// hasExactBounds leaves out text, which is cut short; floats, whose NaN is left
// out; and timestamps, which some writers round.
func hasExactBounds(t *types.Type) bool {
	return t.IsInteger() || t.Kind == types.Date || t.Kind == types.Decimal || t.Kind == types.Boolean
}

// rowsOf is the number of live rows in a split, if manifests say.
func (p *Plan) rowsOf(s split) (n int64, exact bool) {
	switch v := p.deletion(s.entries...); {
	case s.merged != nil || v != nil && v.Cardinality == nil:
		return 0, false
	case v != nil:
		return s.entries[0].File.Rows - *v.Cardinality, true
	}
	return s.entries[0].File.Rows, true
}
