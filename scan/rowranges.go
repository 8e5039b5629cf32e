package scan

import (
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// addRowRanges plans a partition under data evolution, where the files that cover
// the same row ids hold different columns, or different versions, of those rows.
func (p *Plan) addRowRanges(partition []types.Value, entries []*entry, prune *pruner) error {
	firstID := func(e *entry) int64 {
		if e.File.FirstRowID == nil {
			return -1
		}
		return *e.File.FirstRowID
	}
	slices.SortStableFunc(entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(firstID(a), firstID(b)), types.Bit(a.isDedicated())-types.Bit(b.isDedicated()))
	})
	for rest := entries; len(rest) > 0; {
		lead, n := rest[0], 1
		if lead.isDedicated() && p.source.changes != nil {
			return fault.Unsupportedf("reading a commit that wrote only BLOB or vector columns (file %s) as changes", lead.File.Name)
		}
		if lead.isDedicated() {
			return fault.Corruptf("no data file covers the rows of file %s", lead.File.Name)
		}
		for end := firstID(lead) + lead.File.Rows; firstID(lead) >= 0 && n < len(rest) && firstID(rest[n]) < end; n++ {
			e := rest[n]
			if firstID(e)+e.File.Rows > end || !e.isDedicated() && e.File.Rows != lead.File.Rows {
				return fault.Corruptf("the row ids of files %s and %s are misaligned", lead.File.Name, e.File.Name)
			}
		}
		group := rest[:n]
		slices.SortStableFunc(group, func(a, b *entry) int {
			return cmp.Or(types.Bit(a.isDedicated())-types.Bit(b.isDedicated()), cmp.Compare(b.File.MaxSequence, a.File.MaxSequence))
		})
		if prune.keepsRows(partition, group) {
			p.add(split{partition: partition, entries: group}, lead.File.Rows)
		}
		rest = rest[n:]
	}
	return nil
}
