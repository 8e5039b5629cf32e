package scan

import (
	"context"
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// mostSteps is the most snapshots that are read to spare a Diff the files that
// compactions have only rewritten.
const mostSteps = 256

// history is the files that hold every row, or every key, that a Diff can find.
type history struct{ files []*paimon.Entry }

// readHistory returns nil unless the snapshots between the two sides are there, and are
// all appends and compactions under one schema. The sides' own files must tell the rest.
func (s *Source) readHistory(ctx context.Context) (*history, error) {
	options := s.table.Options
	if options.ExpiresRecords() || options.Buckets() == paimon.PostponeBucket || s.table.System == paimon.ReadOptimized {
		return nil, nil // a compaction changes what is read
	}
	steps, err := s.steps(ctx)
	if steps == nil || err != nil {
		return nil, err
	}
	past, previous := &history{}, s.changes.Before
	for _, step := range steps {
		if step.CommitKind == paimon.CommitOverwrite || step.SchemaID != s.schema.ID {
			return nil, nil
		}
		delta, err := s.table.DeltaEntries(ctx, step)
		if err != nil {
			return nil, err
		}
		if step.CommitKind == paimon.CommitCompact {
			past.files = append(past.files, s.unsettledBy(delta)...)
		} else if isAppend, err := s.isAppend(ctx, previous, step, delta); !isAppend {
			return nil, err
		} else {
			past.files = append(past.files, slices.DeleteFunc(slices.Clone(delta), func(e *paimon.Entry) bool {
				return s.hides(&entry{Entry: e})
			})...)
		}
		previous = step
	}
	return past, nil
}

// steps returns the snapshots that lead from Before to After, or nil if they are not known.
func (s *Source) steps(ctx context.Context) (steps []*paimon.Snapshot, err error) {
	before, after := s.changes.Before, s.changes.After
	if before == nil || after == nil || after.ID <= before.ID || after.ID-before.ID > mostSteps {
		return nil, nil
	}
	for id := before.ID; id <= after.ID; id++ {
		step, err := s.table.Snapshot(ctx, id)
		switch isGone := fault.KindOf(err) == fault.NotFound; {
		case isGone && id == before.ID: // a tag outlives its snapshot
		case isGone:
			return nil, nil
		case err != nil:
			return nil, err
		case id == before.ID && !step.Is(before), id == after.ID && !step.Is(after): // a rollback reuses ids
			return nil, nil
		case id > before.ID:
			steps = append(steps, step)
		}
	}
	return steps, nil
}

// isAppend reports whether a commit leaves the stored rows that were there as they are.
func (s *Source) isAppend(ctx context.Context, previous, step *paimon.Snapshot, delta []*paimon.Entry) (bool, error) {
	alters := func(e *paimon.Entry) bool {
		first := e.File.FirstRowID
		return e.Kind != paimon.Add || s.dataEvolution && (first == nil || previous.NextRowID == nil || *first < *previous.NextRowID)
	}
	if slices.ContainsFunc(delta, alters) {
		return false, nil
	}
	if !s.table.Options.DeletionVectors() || previous.IndexManifest == step.IndexManifest {
		return true, nil
	}
	old, err := s.table.DeletionVectors(ctx, previous)
	if err != nil {
		return false, err
	}
	now, err := s.table.DeletionVectors(ctx, step)
	return err == nil && maps.EqualFunc(old, now, isSameVector), err
}

// unsettledBy returns the inputs of a compaction whose keys may have other rows after it: those
// that were hidden, and those that were folded apart from their keys' older versions.
func (s *Source) unsettledBy(delta []*paimon.Entry) (inputs []*paimon.Entry) {
	if s.rules == nil {
		return nil
	}
	isFull, moved := map[placeID]bool{}, map[paimon.FileID]bool{}
	for _, e := range delta {
		if e.Kind == paimon.Add {
			soFar, isKnown := isFull[placeOf(e)]
			isFull[placeOf(e)], moved[e.FileID()] = (soFar || !isKnown) && e.File.Level == s.table.Options.TopLevel(), true
		}
	}
	for _, e := range delta {
		foldsApart := s.rules.Folds() && s.lowestLevel == 0 && !isFull[placeOf(e)] && !moved[e.FileID()]
		if e.Kind != paimon.Add && (foldsApart || s.hides(&entry{Entry: e})) {
			inputs = append(inputs, e)
		}
	}
	return inputs
}
