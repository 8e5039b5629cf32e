package write

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func conflictf(t *paimon.Table, format string, args ...any) error {
	return fault.New(fault.Conflict, "table %s: %s; nothing was written", t, fmt.Sprintf(format, args...))
}

// checkSchema makes sure that files written for t's schema are right under the newest.
func (s *state) checkSchema(ctx context.Context, t *paimon.Table) error {
	written, now := t.Schema, s.table.Schema
	var stored *paimon.Schema
	if written.ID <= now.ID {
		var err error
		if stored, err = s.table.SchemaByID(ctx, written.ID); err != nil {
			return err
		}
	}
	if s.table.Branch != t.Branch || stored != written && !reflect.DeepEqual(stored, written) {
		return conflictf(t, "it was recreated during the statement")
	}
	if written.ID == now.ID {
		return nil
	}
	if what := now.Invalidates(written); what != "" {
		return conflictf(t, "it was altered during the statement (%s)", what)
	}
	return s.table.CheckWritable()
}

// check refuses a change that does not fit the state.
func (s *state) check(t *paimon.Table, c *change) error {
	added, deleted := groupBy(c.added, bucketOfEntry), groupBy(c.deleted, bucketOfEntry)
	if err := s.checkBucketCounts(t, added, deleted); err != nil || c.isFresh() {
		return err
	}
	if c.kind == paimon.CommitCompact && slices.ContainsFunc(c.deleted, func(e *paimon.Entry) bool {
		return e.File.SchemaID > t.Schema.ID // its new columns would be lost
	}) {
		return conflictf(t, "it was altered during the compaction")
	}
	addedIndexes, deletedIndexes := groupBy(c.addedIndexes, bucketOfIndex), groupBy(c.deletedIndexes, bucketOfIndex)
	for _, id := range c.buckets() {
		part := change{
			added: added[id], deleted: deleted[id], addedIndexes: addedIndexes[id], deletedIndexes: deletedIndexes[id],
		}
		files, err := s.filesAfter(t, id, &part)
		if err == nil {
			err = checkLevels(t, files, part.added)
		}
		if err == nil {
			err = s.checkIndexes(t, id, &part, files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkBucketCounts keeps all the files of a partition to one number of buckets.
func (s *state) checkBucketCounts(t *paimon.Table, added, deleted map[bucketID][]*paimon.Entry) error {
	checked := map[string]int32{}
	for id, entries := range added {
		want := entries[0].TotalBuckets
		if want <= 0 || checked[id.partition] == want {
			continue
		}
		checked[id.partition] = want
		for number, b := range s.partitions[id.partition] {
			if b.count == want || b.count == 0 || len(deleted[bucketID{id.partition, number}]) >= len(b.files) {
				continue
			}
			dir, err := t.BucketDir([]byte(id.partition), id.number)
			if err != nil {
				return err
			}
			return fmt.Errorf("table %s: %w; INSERT OVERWRITE gives it the new number", t, fault.Unsupportedf(
				"writing %d buckets to %s, whose files were written with another 'bucket',", want, path.Dir(dir)))
		}
	}
	return nil
}

// filesAfter returns the files that a bucket holds after its part of a change.
func (s *state) filesAfter(t *paimon.Table, id bucketID, c *change) ([]*paimon.Entry, error) {
	live := identities(s.files(id))
	for _, e := range c.deleted {
		if !live[e.Identity()] {
			return nil, conflictf(t, "another commit removed %s first", e.File.Name)
		}
		delete(live, e.Identity())
	}
	for _, e := range c.added {
		if live[e.Identity()] {
			return nil, conflictf(t, "it holds %s already", e.File.Name)
		}
		live[e.Identity()] = true
	}
	return append(without(s.files(id), c.deleted), c.added...), nil
}

// checkLevels keeps the key ranges of a level above 0 apart, where files are added.
func checkLevels(t *paimon.Table, files, added []*paimon.Entry) error {
	fields, level := t.Schema.KeyFields(), func(e *paimon.Entry) int32 { return e.File.Level }
	if len(fields) == 0 {
		return nil
	}
	levels := groupBy(files, level)
	for n := range groupBy(added, level) {
		if n == 0 {
			continue
		}
		overlap, err := overlapping(fields, levels[n])
		if err != nil {
			return fmt.Errorf("table %s: %w", t, err)
		}
		if overlap {
			return conflictf(t, "another commit put files with the same keys at level %d", n)
		}
	}
	return nil
}

// overlapping reports whether the key ranges of any two files meet.
func overlapping(key []types.Field, files []*paimon.Entry) (bool, error) {
	bounds := vector.NewBatch(key) // rows 2i and 2i+1 are those of files[i]
	for _, e := range files {
		for _, bound := range [][]byte{e.File.MinKey, e.File.MaxKey} {
			values, err := paimon.DecodeRow(bound, key)
			if err != nil {
				return false, err
			}
			for c, value := range values {
				bounds.Columns[c].AppendValue(value)
			}
			bounds.Len++
		}
	}
	var keys vector.Keys
	keys.Append(bounds.Columns, slices.Repeat([]vector.Order{vector.KeyOrder}, len(key)))
	order := keys.Sort()
	for i := 0; i < len(order); i += 2 {
		if order[i]/2 != order[i+1]/2 || i > 0 && slices.Equal(keys.At(int(order[i-1])), keys.At(int(order[i]))) {
			return true, nil
		}
	}
	return false, nil
}

// checkIndexes holds a bucket's index files to the data files that it will have.
func (s *state) checkIndexes(t *paimon.Table, id bucketID, c *change, files []*paimon.Entry) error {
	after := slices.Clone(s.indexes(id))
	stale := map[string]bool{} // vectors that another writer left behind may be carried on
	for _, e := range c.deletedIndexes {
		at := slices.IndexFunc(after, func(live *paimon.IndexEntry) bool { return live.Name == e.Name })
		if at < 0 {
			return conflictf(t, "another commit replaced the index file %s first", e.Name)
		}
		after = slices.Delete(after, at, at+1)
	}
	for _, e := range c.addedIndexes {
		// Only a table without buckets may have several files of vectors.
		single := e.Type == paimon.HashIndex ||
			e.Type == paimon.DeletionVectorIndex && (len(t.Schema.PrimaryKeys) > 0 || t.Options.Buckets() > 0)
		if slices.ContainsFunc(after, func(live *paimon.IndexEntry) bool {
			return live.Name == e.Name || single && live.Type == e.Type
		}) {
			return conflictf(t, "another commit gave bucket %d an index of type %s first", id.number, e.Type)
		}
		after = append(after, e)
	}
	for _, e := range s.indexes(id) {
		for _, v := range e.DeletionVectors {
			stale[v.DataFile] = true
		}
	}
	for _, e := range s.files(id) {
		delete(stale, e.File.Name)
	}
	return checkVectors(t, after, files, stale)
}

// checkVectors allows a live file one deletion vector, and others none.
func checkVectors(t *paimon.Table, indexes []*paimon.IndexEntry, files []*paimon.Entry, stale map[string]bool) error {
	vectors := make(map[string]int, len(files))
	for _, e := range files {
		vectors[e.File.Name] = 0
	}
	for _, e := range indexes {
		for _, v := range e.DeletionVectors {
			switch n, live := vectors[v.DataFile]; {
			case stale[v.DataFile]:
			case !live || n > 0:
				return conflictf(t, "another commit changed %s or its deletion vector first", v.DataFile)
			default:
				vectors[v.DataFile]++
			}
		}
	}
	return nil
}
