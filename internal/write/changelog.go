package write

import (
	"context"
	"path"
	"slices"

	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// A changelog file is laid out as a key table's data file, but may hold a key many times.
// It is committed with the data files that it describes:
//
//   - input: with each flush, as the buffer's records before they are merged;
//   - lookup: with the compaction that takes records out of level 0;
//   - full-compaction: with the one that takes them to the top level.
//
// Streaming readers start from the files that are logged already, so no record may get
// to those levels without its changelog, except by an overwrite.

// newChangelog returns an output whose files become the bucket's changelog. Rows that bring
// no sequence number get that of the bucket's next data file.
func newChangelog(b *bucket) *output {
	o := newOutput(b)
	o.isChangelog, o.logSequence = true, b.sequence
	return o
}

// changelogStats encodes the statistics of a changelog file's values.
func (t *target) changelogStats(stats []parquet.ColumnStats) paimon.Stats {
	counts, length := t.table.Options.ChangelogStats()
	stats = slices.Clone(stats)
	for i := range stats {
		if length == 0 {
			stats[i].Min, stats[i].Max = nil, nil
		}
		if !counts {
			stats[i].Nulls = -1
		}
	}
	return manifestStats(t.values.fields, stats, length)
}

// writeRows writes some rows of b, in the given order.
func (o *output) writeRows(ctx context.Context, b *vector.Batch, rows []int32) error {
	if o.taken == nil {
		o.taken = vector.NewBatch(o.buffered)
	}
	o.taken.Take(b, rows)
	return o.write(ctx, o.taken)
}

// changelog lists the bucket's changelog files, in the order of their records.
func (b *bucket) changelog(totalBuckets, level int32) (entries []*paimon.Entry) {
	for _, f := range b.logged {
		f.Level = level
		entries = append(entries, &paimon.Entry{
			Partition: []byte(b.id.partition), Bucket: b.id.number, TotalBuckets: totalBuckets, File: f,
		})
	}
	return entries
}

// dropChangelog removes the bucket's changelog files, which must not be syncing.
func (b *bucket) dropChangelog() {
	for _, f := range b.logged {
		b.files.remove(path.Join(b.dir, f.Name))
	}
	b.logged = nil
}

func (i *Insert) changelog() (entries []*paimon.Entry) {
	for _, b := range i.buckets {
		entries = append(entries, b.changelog(i.table.Options.Buckets(), 0)...)
	}
	return entries
}

// logsCompactions reports whether a table's changelog is made by its compactions.
func logsCompactions(t *paimon.Table) bool {
	return len(t.Schema.PrimaryKeys) > 0 && (t.Options.LogsLookups() || t.Options.LogsFullCompactions())
}

// splitByLog divides some of the bucket's files into those whose records have been logged
// and those that wait for a compaction.
func (r *rewrite) splitByLog(files []*paimon.Entry) (logged, waiting []*paimon.Entry) {
	var lowest int32
	if r.table.Options.LogsLookups() {
		lowest = 1
	} else if r.table.Options.LogsFullCompactions() {
		lowest = r.topLevel()
	}
	for _, e := range files {
		if e.File.Level >= lowest {
			logged = append(logged, e)
		} else {
			waiting = append(waiting, e)
		}
	}
	return logged, waiting
}

// logMerge writes the changelog of the picked runs, which have gone to a level.
func (j *rewriteJob) logMerge(ctx context.Context, level int32) error {
	if j.unlogged || !logsCompactions(j.table) || j.table.Options.LogsFullCompactions() && level < j.topLevel() {
		return nil
	}
	logged, waiting := j.splitByLog(filesOf(slices.Concat(j.runs.picked, j.runs.older)))
	err := j.logChanges(ctx, logged, nil, waiting, j.table.Options.DeduplicatedFields(j.input))
	j.change.changelog = j.bucket.changelog(j.live[0].TotalBuckets, level)
	return err
}

// logChanges logs what happens to the bucket's rows if some files stay, some go and some come.
func (j *rewriteJob) logChanges(ctx context.Context, staying, going, coming []*paimon.Entry, compared []types.Field) error {
	out := newChangelog(j.bucket)
	defer out.release()
	changes := mergeread.Changes{Fields: j.input, Compared: compared, CountsLate: true}
	changes.Sink = func(b *vector.Batch) error {
		if err := out.write(ctx, b); err != nil || j.writing.Resize(out.held()) == nil {
			return err
		}
		return out.close() // a smaller file serves as well
	}
	if err := j.reader.Diff(ctx, staying, going, coming, changes); err != nil {
		return err
	}
	return out.close()
}

// logRewrite gives its changelog to a statement that replaces files by their changed rows. No
// record says what it changed, so that is found by comparing.
func (i *Insert) logRewrite(ctx context.Context, head *state, c *change) error {
	if err := i.files.wait(); err != nil {
		return i.wrap(err)
	}
	c.changelog = nil
	added, deleted := groupBy(c.added, bucketOfEntry), groupBy(c.deleted, bucketOfEntry)
	for _, id := range c.buckets() {
		b, err := i.bucketOf(id)
		if err != nil {
			return err
		}
		b.dropChangelog() // of its input, or of an earlier attempt
		j, err := i.writer.newRewriteJob(&rewrite{bucket: b, live: head.files(id), vectors: newDeletions(id, head.indexes(id))})
		if err != nil {
			return err
		}
		staying, waiting := j.splitByLog(without(j.live, deleted[id]))
		going, _ := j.splitByLog(deleted[id])
		compared := i.table.Options.DeduplicatedFields(i.input)
		if compared == nil {
			compared = i.input // or the rows that were only copied would count as updated
		}
		err = j.logChanges(ctx, staying, going, append(waiting, added[id]...), compared)
		if j.release(); err != nil {
			return err
		}
		var level int32
		if logsCompactions(i.table) {
			level = j.topLevel()
		}
		c.changelog = append(c.changelog, b.changelog(i.table.Options.Buckets(), level)...)
	}
	return nil
}
