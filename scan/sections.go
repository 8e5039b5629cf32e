package scan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// merged is a section whose files cannot each be read alone.
type merged struct {
	section *mergeread.Section // its files are the split's entries, in order
	folds   bool               // its rows are made by the merge, not picked from its files
	// mayMatch says per file whether a row can match. The others only hide rows.
	mayMatch []bool
}

// hasOnlyAdds reports whether a file is known to hold no retraction.
func (e *entry) hasOnlyAdds() bool { return e.File.DeleteRows != nil && *e.File.DeleteRows == 0 }

// addKeyedFiles plans a bucket of a primary-key table.
func (p *Plan) addKeyedFiles(partition []types.Value, bucket []*entry, prune *pruner) error {
	s := p.source
	entries := slices.DeleteFunc(slices.Clone(bucket), func(e *entry) bool {
		return s.hides(e) || !prune.keepsKeys(partition, e)
	})
	needsMerge := func(e *entry) bool {
		return !e.hasOnlyAdds() || len(entries) > 1 && (e.File.Level == 0 || !s.hasUniqueLevels)
	}
	if !slices.ContainsFunc(entries, needsMerge) {
		p.addFiles(partition, entries, prune)
		return nil
	}
	if s.table.Options.IsClustered() {
		return p.addClustered(partition, entries, prune)
	}
	files, err := s.mergeFiles(entries)
	if err != nil {
		return err
	}
	for _, section := range mergeread.Sections(s.rules.KeyFields, files) {
		p.addSection(partition, section, entries, prune)
	}
	return nil
}

// mergeFiles describes entries to the merge, numbered by their position.
func (s *Source) mergeFiles(entries []*entry) ([]mergeread.File, error) {
	files := make([]mergeread.File, len(entries))
	for i, e := range entries {
		first, err1 := paimon.DecodeRow(e.File.MinKey, e.keyFields)
		last, err2 := paimon.DecodeRow(e.File.MaxKey, e.keyFields)
		if err := cmp.Or(err1, err2); err != nil {
			return nil, fmt.Errorf("key range of file %s: %w", e.File.Name, err)
		}
		for k, field := range e.keyFields {
			last[k] = paimon.UpperBound(field.Type, last[k])
		}
		files[i] = mergeread.File{
			ID: i, Name: e.File.Name, Rows: e.File.Rows, MinKey: first, MaxKey: last,
			MinSequence: e.File.MinSequence, MaxSequence: e.File.MaxSequence, Level: e.File.Level,
		}
		if source := e.File.Source; source != nil && *source == paimon.SourceAppend && s.table.Options.SnapshotOrdering() {
			files[i].HasOneSequence, files[i].MaxSequence = true, e.File.MinSequence
		}
	}
	return files, nil
}

// addClustered plans files that are not sorted by key. Above level 0 a key is live in
// only one of them, so each is a section of its own, which drops its retractions.
func (p *Plan) addClustered(partition []types.Value, entries []*entry, prune *pruner) error {
	noBound := make([]types.Value, len(p.source.rules.KeyFields))
	for i, e := range entries {
		if e.File.Level == 0 && len(entries) > 1 {
			return fault.Unsupportedf("merging files that are not sorted by key ('pk-clustering-override')")
		}
		file := mergeread.File{ID: i, Name: e.File.Name, Rows: e.File.Rows, MinKey: noBound, MaxKey: noBound}
		p.addSection(partition, mergeread.Sections(nil, []mergeread.File{file})[0], entries, prune)
	}
	return nil
}

func (p *Plan) addSection(partition []types.Value, section *mergeread.Section, entries []*entry, prune *pruner) {
	s := split{partition: partition, merged: &merged{section: section, folds: section.Overlaps() && p.source.rules.Folds()}}
	s.folds = s.folds || p.source.makesRecords()
	var rows int64
	for _, f := range section.Files {
		// A folded row may match though none of its versions does.
		s.mayMatch = append(s.mayMatch, s.folds || prune.keepsRows(partition, entries[f.ID:f.ID+1]))
		s.entries, rows = append(s.entries, entries[f.ID]), rows+f.Rows
	}
	if !slices.Contains(s.mayMatch, true) {
		return
	}
	if len(s.entries) == 1 && s.entries[0].hasOnlyAdds() && section.Files[0].Side != mergeread.Before {
		s.merged = nil
	}
	p.add(s, rows)
}
