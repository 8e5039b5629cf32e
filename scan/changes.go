package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// ChangeMode says where the rows of [Changes] come from.
type ChangeMode int

// The modes. Delta and Changelog read files as they were written: nothing is merged,
// and no deletion vector applies.
const (
	Delta     ChangeMode = iota // the data files that the snapshots added
	Changelog                   // the snapshots' changelog files
	Diff                        // exactly what differs between the rows of two snapshots
	// FileDiff is Java's diff, which compares only the files that the two snapshots do not
	// share. See [mergeread.Supplant]. Of an append table it reads the new files.
	FileDiff
)

func (m ChangeMode) String() string { return [...]string{"delta", "changelog", "diff", "file diff"}[m] }

// Changes names what happened to a table between two snapshots.
type Changes struct {
	Mode ChangeMode
	// Snapshots are those whose files Delta and Changelog read, oldest first. The caller
	// leaves out those that do not count, such as compactions for Delta.
	Snapshots []*paimon.Snapshot
	// Before and After are what Diff compares. Nil is the empty table. In every mode,
	// After is the source's snapshot.
	Before, After *paimon.Snapshot
	// OnlyAdds leaves out the -U and -D rows. It does not go with Diff.
	OnlyAdds bool
}

// OpenChanges returns a source whose rows are changes, read under a schema of the table.
// Its Fields are the table's, and a request may also name [RowKindField]. The changes of
// a key reach one worker, in the order in which they were made.
func OpenChanges(t *paimon.Table, schema *paimon.Schema, changes Changes) (*Source, error) {
	if t.Options.HoldsPlainFiles() {
		return nil, fmt.Errorf("table %s: %w", t, fault.Unsupportedf("reading the changes of a table that has no snapshots"))
	}
	if err := t.CheckReadable(); err != nil {
		return nil, err
	}
	s, err := newSource(t, paimon.Version{Schema: schema, Snapshot: changes.After})
	s.changes = &changes
	return s, err
}

// Changes returns what the source reads, or nil if that is the rows of one snapshot.
func (s *Source) Changes() *Changes { return s.changes }

func (c *Changes) String() string {
	if c.Mode >= Diff {
		return fmt.Sprintf("%s of snapshots %d and %d", c.Mode, paimon.IDOf(c.Before), paimon.IDOf(c.After))
	}
	if len(c.Snapshots) == 0 {
		return c.Mode.String() + " of no snapshot"
	}
	return fmt.Sprintf("%s of snapshots %d to %d", c.Mode, c.Snapshots[0].ID, c.Snapshots[len(c.Snapshots)-1].ID)
}

// writtenRows is the number of rows that the snapshots say are in the files that are read.
func (c *Changes) writtenRows() (rows int64) {
	for _, s := range c.Snapshots {
		if c.Mode == Delta {
			rows += max(s.DeltaRecordCount, 0)
		} else if s.ChangelogRecordCount != nil {
			rows += *s.ChangelogRecordCount
		}
	}
	return rows
}

// identity tells the changes from any others of the table.
func (c *Changes) identity() string {
	if c == nil {
		return ""
	}
	words := []string{c.Mode.String()}
	for _, s := range append(slices.Clip(c.Snapshots), c.Before) {
		if s != nil {
			words = append(words, s.BaseManifestList, s.DeltaManifestList, s.ChangelogManifestList, s.IndexManifest)
		}
	}
	return fmt.Sprint(words)
}

func (s *Source) planChanges(ctx context.Context, request Request) (*Plan, error) {
	if s.changes.Mode == Diff {
		return s.planDiff(ctx, request)
	}
	if s.changes.Mode == FileDiff {
		return s.planFileDiff(ctx, request)
	}
	return s.planWritten(ctx, request)
}

// writtenManifests returns the manifests of the files that Delta or Changelog reads.
func (s *Source) writtenManifests(ctx context.Context) ([]*paimon.Manifest, error) {
	read := s.table.DeltaManifests
	if s.changes.Mode == Changelog {
		read = s.table.ChangelogManifests
	}
	return s.table.ManifestsOfEach(ctx, s.changes.Snapshots, read)
}

// planWritten plans files that are each read alone, in the order of their commits.
func (s *Source) planWritten(ctx context.Context, request Request) (*Plan, error) {
	manifests, err := s.writtenManifests(ctx)
	if err != nil {
		return nil, err
	}
	prune := newPruner(s, request.Predicate)
	kept := slices.DeleteFunc(slices.Clone(manifests), func(m *paimon.Manifest) bool { return !prune.keepsManifest(m) })
	p := &Plan{source: s, request: request, manifests: Count{len(kept), len(manifests) - len(kept)}}
	files, err := s.table.AddedFiles(ctx, kept)
	if err != nil {
		return nil, err
	}
	partitions, err := s.group(ctx, files)
	if err != nil {
		return nil, err
	}
	for _, part := range partitions {
		for _, bucket := range part.buckets {
			switch {
			case !prune.keepsPartition(part.values) || bucket[0].Bucket == paimon.PostponeBucket:
			case s.dataEvolution:
				err = p.addRowRanges(part.values, bucket, prune)
			default: // the number of buckets may have changed on the way
				p.addFiles(part.values, slices.DeleteFunc(bucket, func(e *entry) bool { return !prune.keepsBucket(e) }), prune)
			}
			if err := cmp.Or(err, prune.err); err != nil {
				return nil, fmt.Errorf("table %s: %w", s.table, err)
			}
		}
	}
	return p, nil
}

// readsWritten reports whether the source reads files as they were written.
func (s *Source) readsWritten() bool { return s.changes != nil && s.changes.Mode < Diff }

// keepsOrder reports whether the splits of a bucket must be read one after the other.
func (s *Source) keepsOrder() bool { return s.readsWritten() && s.rules != nil }

// bucketRuns cuts splits where the bucket changes.
func bucketRuns(splits []split) (runs [][]split) {
	for len(splits) > 0 {
		first := splits[0].entries[0]
		n := slices.IndexFunc(splits, func(s split) bool {
			return s.entries[0].Bucket != first.Bucket || string(s.entries[0].Partition) != string(first.Partition)
		})
		if n < 0 {
			n = len(splits)
		}
		runs, splits = append(runs, splits[:n]), splits[n:]
	}
	return runs
}

// byBucket joins the tasks of the plan's splits into one for each bucket.
func (p *Plan) byBucket(tasks []task) (joined []task) {
	for _, run := range bucketRuns(p.splits) {
		joined, tasks = append(joined, inTurn(tasks[:len(run)])), tasks[len(run):]
	}
	return joined
}

// inTurn returns a task that does tasks, and all that they lead to, in order.
func inTurn(tasks []task) task {
	return func(ctx context.Context, w *worker) ([]task, error) {
		return nil, runTasks(ctx, []*worker{w}, slices.Clone(tasks)) // the queue grows in place
	}
}

// wholeBuckets returns the plan of the buckets that begin in the stored rows [from, to).
func (p *Plan) wholeBuckets(from, to int64) *Plan {
	part, position := *p, int64(0)
	part.splits, part.rows = nil, 0
	for _, run := range bucketRuns(p.splits) {
		isTaken := from <= position && position < to
		for _, s := range run {
			if position += s.storedRows(); isTaken {
				part.add(s, s.storedRows())
			}
		}
	}
	return &part
}
