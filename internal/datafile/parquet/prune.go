package parquet

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Select returns, for each row group, the rows that its statistics and its page
// index do not rule out.
func (f *File) Select(p *predicate.Predicate) ([]datafile.Ranges, error) {
	selected := make([]datafile.Ranges, len(f.groups))
	for g := range f.groups {
		if !p.MayMatch(func(field types.Field) predicate.Stats { return f.chunkStats(g, field) }) {
			continue
		}
		all := datafile.Ranges{}.Add(datafile.Range{From: f.starts[g], To: f.starts[g+1]})
		var err error
		selected[g], err = datafile.Match(p, all, func(test *predicate.Predicate) (datafile.Ranges, error) {
			pages, err := f.pageStats(g, test.Field)
			if pages == nil {
				return all, err
			}
			var rows datafile.Ranges
			for _, page := range pages {
				if test.LeafMayMatch(page.stats) {
					rows = rows.Add(page.rows)
				}
			}
			return rows, nil
		})
		if err != nil {
			return nil, fmt.Errorf("page index: %w", err)
		}
	}
	return selected, nil
}

// statsColumn returns a column's node if its statistics can be used.
func (f *File) statsColumn(field types.Field) (*node, conversion) {
	n := f.root.byName[field.Name]
	if n == nil || n.rep > 0 {
		return nil, conversion{}
	}
	c, err := newConversion(n, field.Type)
	if err != nil {
		return nil, c
	}
	return n, c
}

// bound decodes a minimum or maximum; it is nil if that cannot be trusted.
func (c conversion) bound(n *node, stored []byte) types.Value {
	switch {
	case stored == nil || n.Type.V == format.Int96: // INT96 has no defined order
		return nil
	case c.width == 0:
		return string(stored)
	case len(stored) != c.width || n.Type.V == format.ByteArray:
		return nil
	}
	one := vector.New(c.to)
	if (&values{conversion: c, plain: slices.Grow(slices.Clip(stored), padding)}).readPlain(one, 1, nil, nil) != nil {
		return nil
	}
	return one.Value(0)
}

func (f *File) chunkStats(group int, field types.Field) predicate.Stats {
	n, c := f.statsColumn(field)
	if n == nil {
		return predicate.Stats{}
	}
	stats := &f.groups[group].Columns[n.leaf].MetaData.Statistics
	// An absent count of NULLs decodes as 0, so 0 proves nothing.
	return predicate.Stats{
		Min: c.bound(n, stats.MinValue), Max: c.bound(n, stats.MaxValue),
		NoNulls: n.def == 0, AllNull: stats.NullCount == f.groups[group].NumRows,
	}
}

// Bounds returns a column's least and greatest value in the row groups that say, or nil.
func (f *File) Bounds(field types.Field) (low, high types.Value) {
	for g := range f.groups {
		stats := f.chunkStats(g, field)
		if stats.Min == nil || stats.Max == nil {
			continue
		}
		if low == nil || types.Compare(stats.Min, low) < 0 {
			low = stats.Min
		}
		if high == nil || types.Compare(stats.Max, high) > 0 {
			high = stats.Max
		}
	}
	return low, high
}

type pageSummary struct {
	rows  datafile.Range
	stats predicate.Stats
}

// pageStats returns nil if the chunk has no page index.
func (f *File) pageStats(group int, field types.Field) ([]pageSummary, error) {
	n, c := f.statsColumn(field)
	if n == nil {
		return nil, nil
	}
	meta := &f.groups[group].Columns[n.leaf]
	if meta.ColumnIndexLength == 0 || meta.OffsetIndexLength == 0 {
		return nil, nil
	}
	key := cache.Key{Kind: "parquet column index", File: f.in.Path, Part: meta.ColumnIndexOffset}
	return cache.Load(f.in.Cache, key, func() ([]pageSummary, int64, error) {
		locations, err := f.pageLocations(meta)
		if err != nil {
			return nil, 0, err
		}
		var index format.ColumnIndex
		if err := readThrift(f.in, meta.ColumnIndexOffset, int64(meta.ColumnIndexLength), &index); err != nil {
			return nil, 0, err
		}
		count := len(locations)
		if count == 0 || len(index.NullPages) != count || len(index.MinValues) != count || len(index.MaxValues) != count {
			return nil, 0, fault.Corruptf("its two halves disagree")
		}
		pages, end := make([]pageSummary, count), f.starts[group+1]
		for i := count - 1; i >= 0; i-- {
			page := &pages[i]
			page.rows = datafile.Range{From: f.starts[group] + locations[i].FirstRowIndex, To: end}
			end = page.rows.From
			page.stats.NoNulls = len(index.NullCounts) == count && index.NullCounts[i] == 0
			if !index.NullPages[i] {
				page.stats.Min, page.stats.Max = c.bound(n, index.MinValues[i]), c.bound(n, index.MaxValues[i])
			} else {
				// Some writers mark a page so when they merely have no bounds for it.
				page.stats.AllNull = len(index.NullCounts) == count && index.NullCounts[i] == page.rows.To-page.rows.From
			}
		}
		return pages, int64(meta.ColumnIndexLength) + 128*int64(count), nil
	})
}

// pageLocations returns nil if the chunk has no index of its pages.
func (f *File) pageLocations(meta *format.ColumnChunk) ([]format.PageLocation, error) {
	if meta.OffsetIndexLength == 0 {
		return nil, nil
	}
	key := cache.Key{Kind: "parquet offset index", File: f.in.Path, Part: meta.OffsetIndexOffset}
	return cache.Load(f.in.Cache, key, func() ([]format.PageLocation, int64, error) {
		var index format.OffsetIndex
		if err := readThrift(f.in, meta.OffsetIndexOffset, int64(meta.OffsetIndexLength), &index); err != nil {
			return nil, 0, err
		}
		pages := index.PageLocations
		for i, page := range pages {
			if i == 0 && page.FirstRowIndex != 0 || i > 0 && page.FirstRowIndex < pages[i-1].FirstRowIndex {
				return nil, 0, fault.Corruptf("its pages are out of order")
			}
		}
		return pages, 24 * int64(len(pages)), nil
	})
}
