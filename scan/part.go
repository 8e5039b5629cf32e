package scan

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// Part returns part i of n of the plan. The parts' rows are disjoint, and together the
// plan's. The stored rows of all splits are laid end to end and cut evenly, so the cut
// depends on the files alone. A file is cut by position, and a section by key.
func (p *Plan) Part(i, n int) *Plan {
	total := p.Rows()
	from, to := total*int64(i)/int64(n), total*int64(i+1)/int64(n)
	if p.source.keepsOrder() {
		return p.wholeBuckets(from, to)
	}
	part := p.stretch(from, to)
	if p.companion != nil {
		part.companion = p.companion.stretch(from-p.rows, to-p.rows)
	}
	return part
}

// stretch returns the plan of one branch's stored rows [from, to).
func (p *Plan) stretch(from, to int64) *Plan {
	part := *p
	part.splits, part.rows, part.companion = nil, 0, nil
	for _, s := range p.sortedSplits() {
		rows := s.storedRows()
		window := datafile.Range{From: max(from, 0), To: min(to, rows)}
		from, to = from-rows, to-rows
		switch {
		case window.From >= window.To:
		case window.To-window.From == rows:
			part.add(s, rows)
		case s.compared == nil && (s.merged == nil || !p.source.table.Options.IsClustered()):
			s.window = &window
			part.add(s, window.To-window.From)
		case window.From == 0: // a comparison, or keys in no order, so it goes whole
			part.add(s, rows)
		}
	}
	return &part
}

func (p *Plan) sortedSplits() []split {
	return slices.SortedFunc(slices.Values(p.splits), func(x, y split) int {
		a, b := x.entries[0], y.entries[0]
		return cmp.Or(bytes.Compare(a.Partition, b.Partition), cmp.Compare(a.Bucket, b.Bucket),
			cmp.Compare(a.File.MinSequence, b.File.MinSequence), strings.Compare(a.File.Name, b.File.Name))
	})
}

func (s split) storedRows() (rows int64) {
	if s.compared != nil {
		return s.compared.rows
	}
	if s.merged == nil {
		return s.entries[0].File.Rows
	}
	for _, e := range s.entries {
		rows += e.File.Rows
	}
	return rows
}

// IdentifyCut writes all that Part depends on.
func (p *Plan) IdentifyCut(w io.Writer) {
	for _, branch := range p.branches() {
		for _, s := range branch.sortedSplits() {
			fmt.Fprintln(w, s.entries[0].File.Name, len(s.entries), s.merged != nil)
			if s.compared != nil {
				fmt.Fprintln(w, s.compared.rows)
			}
		}
	}
}

// Bytes is the size of the plan's files, but for those of columns that it does not read.
func (p *Plan) Bytes() (size int64) {
	readsBlobs := slices.ContainsFunc(p.request.Columns, func(f types.Field) bool { return f.Type.HasBlob() })
	for _, branch := range p.branches() {
		for _, s := range branch.splits {
			for _, e := range s.entries {
				if readsBlobs || !e.isBlob() {
					size += e.File.Size
				}
			}
		}
	}
	return size
}

// IsLookup reports whether the plan lists the primary keys that it reads.
func (p *Plan) IsLookup() bool {
	keys := p.source.keyFields()
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key types.Field) bool {
		_, listed := p.request.Predicate.Choices(key.ID)
		return !listed
	})
}

// windowKeys narrows keys to the window of a section: from the key at its start to
// before the key at its end, both taken in proportion from the largest file.
func (s split) windowKeys(keys mergeread.KeyRange, segments []*segment, leading types.Field) (
	_ mergeread.KeyRange, hasKeys bool, err error,
) {
	largest, rows := largestOf(segments), s.storedRows()
	keyAt := func(position int64) (types.Value, error) {
		column, err := largest.column(leading)
		if err != nil {
			return nil, err
		}
		defer column.Close()
		last := largest.files[0].File.Rows - 1
		one, err := column.Read(int64(float64(position)/float64(rows)*float64(last)), 1, nil)
		if err != nil {
			return nil, err
		}
		return one.Value(0), nil
	}
	if s.window.From > 0 {
		first, err := keyAt(s.window.From)
		if err != nil {
			return keys, false, err
		}
		if first != nil && (keys.Min == nil || types.Compare(first, keys.Min) > 0) {
			keys.Min = first
		}
	}
	if s.window.To < rows {
		end, err := keyAt(s.window.To)
		if err != nil || end == nil { // no key is below NULL
			return keys, false, err
		}
		if keys.Max == nil || types.Compare(end, keys.Max) <= 0 {
			keys.Max, keys.ExcludeMax = end, true
		}
	}
	return keys, keys.Min == nil || keys.Max == nil || types.Compare(keys.Min, keys.Max) < 1-types.Bit(keys.ExcludeMax), nil
}

// Identity is a line that tells the source from the same table at any other time, and
// from any other table of its name.
func (s *Source) Identity() string {
	if s.plain != nil {
		return fmt.Sprintln(s.plain.Name, types.RowOf(s.plain.Fields...))
	}
	snapshot := cmp.Or(s.snapshot, &paimon.Snapshot{})
	return fmt.Sprintln(s.table.PortableName(), s.table.Schema.ID, s.table.Schema.TimeMillis, s.schema.ID, s.schema.TimeMillis,
		snapshot.BaseManifestList, snapshot.DeltaManifestList, snapshot.IndexManifest, s.changes.identity())
}
