package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// addKeyComparisons plans the Diff of a key table: a split for each changed bucket, or
// for all those between which a key may have moved.
func (p *Plan) addKeyComparisons(ctx context.Context, places []*place, past *history) (err error) {
	s := p.source
	if past != nil {
		if places, err = s.witness(ctx, places, past); err != nil {
			return err
		}
	}
	var groups [][]*place
	numbers := map[string]int{}
	for _, pl := range places {
		s.dropUniqueFiles(pl)
		name := s.partitionOfKey(pl)
		if _, ok := numbers[name]; !ok {
			numbers[name], groups = len(groups), append(groups, nil)
		}
		groups[numbers[name]] = append(groups[numbers[name]], pl)
	}
	for _, group := range groups {
		if s.keysMayMove(group, past) {
			p.addComparison(group)
			continue
		}
		for i := range group {
			p.addComparison(group[i : i+1])
		}
	}
	return nil
}

// witness gives places the files of their history, and leaves out those that have none.
func (s *Source) witness(ctx context.Context, places []*place, past *history) ([]*place, error) {
	witnesses, layouts := map[placeID][]*operand{}, layouts{source: s}
	for _, file := range past.files {
		l, err := layouts.of(ctx, &file.File)
		if err != nil {
			return nil, err
		}
		witnesses[placeOf(file)] = append(witnesses[placeOf(file)], &operand{entries: []*entry{{file, l}}, side: mergeread.Neither})
	}
	places = slices.DeleteFunc(places, func(pl *place) bool { return witnesses[pl.id] == nil })
	for _, pl := range places {
		if changedRows(witnesses[pl.id]) < changedRows(pl.operands) {
			pl.witnesses = witnesses[pl.id]
		}
	}
	return places, nil
}

// dropUniqueFiles leaves out the rows on both sides where no other file can hold their keys.
func (s *Source) dropUniqueFiles(pl *place) {
	needsMerge := func(o *operand) bool { return o.entries[0].File.Level == 0 || !o.entries[0].hasOnlyAdds() }
	if s.hasUniqueLevels && !slices.ContainsFunc(pl.operands, needsMerge) {
		pl.operands = slices.DeleteFunc(pl.operands, func(o *operand) bool { return !o.isChanged() })
	}
}

// partitionOfKey spells the partition columns that are part of the primary key.
func (s *Source) partitionOfKey(pl *place) string {
	if !s.schema.CrossesPartitions() {
		return pl.id.partition
	}
	var keys vector.Keys
	name := ""
	for i, field := range s.partitionFields {
		if slices.Contains(s.schema.PrimaryKeys, field.Name) {
			keys.Append([]*vector.Vector{vector.Of(field.Type, pl.partition[i])}, []vector.Order{vector.KeyOrder})
			name += string(keys.At(keys.Len() - 1))
		}
	}
	return name
}

// keysMayMove reports whether a key can be in one of the places before, and in another after.
func (s *Source) keysMayMove(group []*place, past *history) bool {
	buckets := group[0].operands[0].entries[0].TotalBuckets
	return s.schema.CrossesPartitions() || slices.ContainsFunc(group, func(pl *place) bool {
		isRescaled := slices.ContainsFunc(pl.operands, func(o *operand) bool { return o.entries[0].TotalBuckets != buckets })
		// An overwrite assigns dynamic buckets anew.
		return isRescaled || s.table.Options.Buckets() <= 0 && past == nil && pl.hasLostRows()
	})
}

// compareKeys finds the rows that may hold changed keys, and returns the tasks that merge them.
func (r *reading) compareKeys(ctx context.Context, c *comparison) (tasks []task, err error) {
	var all []*selection
	var entries []*entry
	for number, pl := range c.places {
		selections, err := r.probe(ctx, pl)
		if err != nil {
			return nil, err
		}
		for _, s := range selections {
			s.place, all, entries = number, append(all, s), append(entries, s.files[0].entry)
		}
	}
	files, err := r.source.mergeFiles(entries)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", r.source.table, err)
	}
	for i, s := range all {
		files[i].Side, files[i].Place, files[i].IsPartial = s.side, s.place, s.isPartial
	}
	for _, section := range mergeread.Sections(r.source.rules.KeyFields, files) {
		if slices.ContainsFunc(section.Files, func(f mergeread.File) bool { return f.NamesChanges() }) {
			tasks = append(tasks, func(context.Context, *worker) ([]task, error) { return r.sectionTasks(section, all, c.rows) })
		}
	}
	return tasks, nil
}

// sectionTasks cuts a section with many changes into ranges of keys.
func (r *reading) sectionTasks(section *mergeread.Section, all []*selection, changed int64) (tasks []task, err error) {
	rules := r.source.rules
	job := mergeread.Job{Rules: rules, Section: section, Predicate: r.request.Predicate.Only(rules.KeyFields)}
	selections, segments, rows := make([]*selection, len(section.Files)), make([]*segment, len(section.Files)), int64(0)
	for i, f := range section.Files {
		selections[i], segments[i], rows = all[f.ID], all[f.ID].segment, rows+all[f.ID].rows.Rows()
	}
	job.Keys.Min, job.Keys.Max = job.Predicate.Bounds(rules.KeyFields[0].ID)
	cuts, err := cutKeys(segments, rules.KeyFields[0], job.Predicate, (min(rows, changed)+r.share/2)/r.share)
	for _, keys := range job.Keys.Split(cuts) {
		job := job
		job.Keys = keys
		tasks = append(tasks, func(ctx context.Context, w *worker) ([]task, error) {
			return nil, r.source.explain(r.mergeSides(ctx, job, selections, w))
		})
	}
	return tasks, err
}

// mergeSides shares a fixed number of bytes among the blocks of all runs.
func (r *reading) mergeSides(ctx context.Context, job mergeread.Job, selections []*selection, w *worker) error {
	budget := budgetOf(ctx)
	blocks := &mergeMemory{reserved: budget.Reserve("comparing two snapshots")}
	defer blocks.reserved.Release()
	blockBytes := min(mergeBlockBytes, min(16*mergeBlockBytes, budget.Limit()/32)/int64(job.Section.Runs()))
	job.Open = func(file int, fields []types.Field, p *predicate.Predicate) (mergeread.Reader, error) {
		groups, err := selections[file].groups(p)
		if err != nil {
			return nil, err
		}
		reader, err := selections[file].openRows(fields, groups)
		if err != nil {
			return nil, err
		}
		return blocks.hold(reader, blockBytes)
	}
	return mergeread.Diff(ctx, job, r.changesOf(job.Section, w.take))
}
