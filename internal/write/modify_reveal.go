package write

import (
	"context"
	"log/slog"
	"math"
	"path"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
)

// revealAtOnce is for a change that deletes files of a table which hides level 0. Readers
// would see the old rows go before a compaction shows the new ones, so the compaction
// becomes part of the change. So it does where a later one would log the rows of an overwrite
// or a rewrite as new.
func (i *Insert) revealAtOnce(ctx context.Context, head *state, c *change) error {
	isLogged := logsCompactions(i.table) && (i.terms.rewrites || i.terms.overwrite != nil) && i.table.CheckCompactable() == nil
	if !isLogged && (!hidesLevel0(i.table) || len(c.deleted) == 0) {
		return nil
	}
	if err := i.files.wait(); err != nil {
		return i.wrap(err)
	}
	target := newCompactionTarget(i.table)
	target.files = i.files
	ids, added, deleted := c.buckets(), groupBy(c.added, bucketOfEntry), groupBy(c.deleted, bucketOfEntry)
	goneIndexes := groupBy(c.deletedIndexes, identifyIndex)
	c.added, c.deleted = nil, slices.Clip(c.deleted)
	for _, id := range ids {
		indexes := slices.DeleteFunc(slices.Clone(head.indexes(id)), func(e *paimon.IndexEntry) bool {
			return goneIndexes[identifyIndex(e)] != nil
		})
		r := &rewrite{
			bucket: &bucket{target: target, id: id}, live: append(without(head.files(id), deleted[id]), added[id]...),
			vectors: newDeletions(id, indexes), policy: i.table.Options.Compaction(true),
			full: i.table.Options.LogsFullCompactions(), unlogged: true,
		}
		r.vectors.drop(deleted[id])
		var err error
		if len(r.pick(math.MaxInt32)) > 0 {
			err = i.writer.runRewrite(ctx, r)
		} else {
			r.addedIndexes, r.deletedIndexes, err = r.vectors.write(ctx, i.staged(), r.live)
		}
		if err != nil {
			return err
		}
		kept := append(without(added[id], r.deleted), r.added...)
		i.noteMerged(r.dir, added[id], kept)
		c.added, c.deleted = append(c.added, kept...), append(c.deleted, without(r.deleted, added[id])...)
		c.addedIndexes = append(c.addedIndexes, r.addedIndexes...)
		c.deletedIndexes = append(c.deletedIndexes, r.deletedIndexes...)
	}
	return nil
}

// staged returns the table, with the files that are written through it as the insert's.
func (i *Insert) staged() *paimon.Table {
	t := *i.table
	t.FS = i.files
	return &t
}

// noteMerged remembers which of the insert's files the commit does not name. Another
// attempt may need them, so they stay until it is over.
func (i *Insert) noteMerged(dir string, written, kept []*paimon.Entry) {
	if i.terms.merged == nil {
		i.terms.merged = map[string]bool{}
	}
	for _, e := range written {
		if dir == "" {
			break
		}
		merged := !slices.ContainsFunc(kept, func(k *paimon.Entry) bool { return k.File.Name == e.File.Name })
		for _, name := range append([]string{e.File.Name}, e.File.ExtraFiles...) {
			i.terms.merged[path.Join(dir, name)] = merged
		}
	}
}

func (i *Insert) removeMerged(ctx context.Context) {
	for name, merged := range i.terms.merged {
		if !merged {
			continue
		}
		if err := i.table.FS.Remove(context.WithoutCancel(ctx), name); err != nil {
			slog.Warn("an uncommitted file stays behind", "path", name, "error", err)
		}
	}
}
