package scan

import (
	"context"
	"fmt"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// LogFields returns the columns of $audit_log or $binlog, whichever t is, given those of its rows.
func LogFields(t *paimon.Table, columns []types.Field) ([]types.Field, error) {
	fields := []types.Field{RowKindField}
	if t.Options.ShowsSequence() {
		if len(t.Schema.PrimaryKeys) == 0 || t.Options.SnapshotOrdering() {
			return nil, fmt.Errorf("table %s: %w", t, fault.Unsupportedf(
				"'table-read.sequence-number.enabled' without a primary key, or with 'sequence.snapshot-ordering',"))
		}
		fields = append(fields, paimon.SequenceField)
	}
	for _, f := range columns {
		if t.System == paimon.Binlog {
			f.Type = types.ArrayOf(f.Type.WithNotNull(false))
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// makesRecords reports whether a merge must yield each key's record with its kind, even
// that of a deleted key.
func (s *Source) makesRecords() bool { return s.readsFileDiff() || s.changes == nil && s.table.IsLog() }

// records sends on the records of a section, for a source that makesRecords.
func (r *reading) records(ctx context.Context, job mergeread.Job, sink vector.Sink) error {
	if r.source.readsFileDiff() {
		return r.supplant(ctx, job, sink)
	}
	fields, records := r.recordSink(nil, sink)
	return mergeread.Stream(ctx, job, mergeread.Output{Fields: fields, Sink: records, KeepRetractions: true})
}
