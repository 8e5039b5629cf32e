package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// headSize is what is read first of a page, to find the length of its header.
const headSize = 2048

// Spans implements datafile.Locator.
func (f *File) Spans(field types.Field, rows datafile.Ranges) []datafile.Span {
	return f.nodeSpans(nil, f.root.byName[field.Name], field.Type, rows)
}

// nodeSpans adds the spans of a node's leaves. Its type is nil where all of them are read.
func (f *File) nodeSpans(spans []datafile.Span, n *node, t *types.Type, rows datafile.Ranges) []datafile.Span {
	switch {
	case n == nil:
	case len(n.children) == 0:
		c := chunk{file: f, node: n}
		for g := range f.groups {
			if inGroup := rows.Intersect(datafile.Ranges{{From: f.starts[g], To: f.starts[g+1]}}); len(inGroup) > 0 {
				c.open(g)
				spans = c.spans(spans, inGroup)
			}
		}
	case t != nil && t.Kind == types.Row && !t.IsVariant():
		for _, field := range t.Fields {
			spans = f.nodeSpans(spans, n.byName[field.Name], field.Type, rows)
		}
	default:
		for _, child := range n.children {
			spans = f.nodeSpans(spans, child, nil, rows)
		}
	}
	return spans
}

// spans adds the pages that hold some rows and are not cached, or the whole chunk if
// their places are not known.
func (c *chunk) spans(spans []datafile.Span, rows datafile.Ranges) []datafile.Span {
	f := c.file
	pages, _ := cache.Get[[]format.PageLocation](f.pages, c.placesKey())
	if c.meta.OffsetIndexLength > 0 && (f.pages != nil || rows.Rows() < f.groups[c.group].NumRows) {
		pages, _ = f.pageLocations(c.meta) // reading the column reports an error
	}
	if len(pages) == 0 {
		return append(spans, datafile.Span{From: c.start, To: c.end})
	}
	before, first := len(spans), f.starts[c.group]
	for i, at := range pages {
		end, endRow := c.end, f.starts[c.group+1]
		if i+1 < len(pages) {
			end, endRow = pages[i+1].Offset, first+pages[i+1].FirstRowIndex
		}
		for len(rows) > 0 && rows[0].To <= first+at.FirstRowIndex {
			rows = rows[1:]
		}
		if len(rows) == 0 || rows[0].From >= endRow {
			continue
		}
		if _, isCached := cache.Get[*page](f.pages, c.pageKey(at.Offset)); !isCached {
			spans = append(spans, datafile.Span{From: at.Offset, To: min(max(end, at.Offset+headSize), c.end)})
		}
	}
	if len(spans) > before && c.start < pages[0].Offset {
		if _, isCached := cache.Get[*vector.Vector](f.pages, c.dictionaryKey()); !isCached {
			spans = append(spans, datafile.Span{From: c.start, To: min(pages[0].Offset+headSize, c.end)})
		}
	}
	return spans
}

func (c *chunk) placesKey() cache.Key {
	return cache.Key{Kind: "parquet page places", File: c.file.in.Path, Part: c.start}
}

func (c *chunk) pageKey(offset int64) cache.Key {
	return cache.Key{Kind: "parquet page", File: c.file.in.Path, Part: offset}
}

func (c *chunk) dictionaryKey() cache.Key {
	return cache.Key{Kind: "parquet dictionary", File: c.file.in.Path, Part: c.start}
}
