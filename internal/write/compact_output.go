package write

import (
	"context"
	"fmt"
	"maps"

	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// newCompactionTarget says what the files of a compaction hold.
func newCompactionTarget(table *paimon.Table) *target {
	t := newTarget(table)
	switch {
	case table.Options.DataEvolution():
		// Blob files stay, and each must lie within the rows of one other file.
		unlimited := *table
		unlimited.Options = maps.Clone(table.Options)
		unlimited.Options["target-file-size"] = "1 tb"
		t.table, t.input, t.blobs = &unlimited, t.values.fields, columns{}
	case table.Options.RowTracking():
		t.input = append(t.input, paimon.RowIDField, paimon.SequenceField)
		for i := len(t.input) - 2; i < len(t.input); i++ {
			t.input[i].Type = t.input[i].Type.WithNotNull(false) // as Java stores them
		}
	default:
		return t
	}
	t.values, t.buffered, t.stored = t.find(t.input), t.input, t.input
	return t
}

// rewriteJob is a rewrite while it runs.
type rewriteJob struct {
	*rewrite
	reader           *scan.Rewriter
	reading, writing *memory.Reservation
}

func (w *Writer) newRewriteJob(r *rewrite) (j *rewriteJob, err error) {
	purpose := "compacting table " + r.table.String()
	j = &rewriteJob{rewrite: r, reading: w.budget.Reserve(purpose), writing: w.budget.Reserve(purpose)}
	applied := r.vectors.byFile
	if !r.table.Options.DeletionVectors() || r.table.Options.DataEvolution() {
		applied = nil
	}
	j.reader, err = scan.NewRewriter(r.table, []byte(r.id.partition), applied, j.reading)
	return j, err
}

func (j *rewriteJob) release() {
	j.reading.Release()
	j.writing.Release()
}

// replace writes the rows that fill sends, and returns the new files, which take
// the place of inputs.
func (j *rewriteJob) replace(ctx context.Context, inputs []*paimon.Entry, fill func(vector.Sink) error) ([]*paimon.Entry, error) {
	out, first := newOutput(j.bucket), len(j.written)
	defer out.release()
	err := fill(func(b *vector.Batch) error {
		// A retraction can fold to NULL, which a file could not hold.
		if err := checkNotNull(j.input, &vector.Batch{Len: b.Len, Columns: b.Columns[:len(j.input)]}, 1); err != nil {
			return fmt.Errorf("table %s: compacting %s: %w", j.table, j.dir, err)
		}
		if err := out.write(ctx, b); err != nil {
			return err
		}
		if err := j.writing.Resize(out.held()); err == nil || j.table.Options.DataEvolution() {
			return err
		}
		return out.close() // a smaller file serves as well
	})
	if err == nil {
		err = out.close()
	}
	if err != nil {
		return nil, err
	}
	outputs := make([]*paimon.Entry, len(j.written)-first)
	for i, file := range j.written[first:] {
		file.Source = new(paimon.SourceCompact)
		outputs[i] = &paimon.Entry{
			Partition: inputs[0].Partition, Bucket: j.id.number, TotalBuckets: inputs[0].TotalBuckets, File: file,
		}
	}
	j.deleted, j.added = append(j.deleted, inputs...), append(j.added, outputs...)
	j.vectors.drop(inputs)
	return outputs, nil
}
