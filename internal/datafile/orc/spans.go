package orc

import (
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/types"
)

// Spans implements datafile.Locator. It gives a column's whole streams in each stripe that has
// any of the rows, but for those whose first chunk is cached.
func (f *File) Spans(field types.Field, rows datafile.Ranges) (spans []datafile.Span) {
	n := f.nodes[0].byName[field.Name]
	var numbers []int
	var footers []datafile.Span
	for i, info := range f.stripes {
		if n != nil && len(rows.Intersect(datafile.Ranges{info.rows})) > 0 {
			numbers, footers = append(numbers, i), append(footers, info.footer.inFile())
		}
	}
	if f.chunks == nil {
		f.in.Expect(footers)
	}
	for _, i := range numbers {
		s, err := f.stripe(i)
		if err != nil { // reading the column reports it
			break
		}
		spans = f.streamSpans(spans, s, n)
	}
	return spans
}

func (f *File) streamSpans(spans []datafile.Span, s *stripe, n *node) []datafile.Span {
	for _, place := range s.columns[n.id].streams[:streamRowIndex] {
		if _, isCached := cache.Get[cachedChunk](f.chunks, f.chunkKey(place.offset)); place.length > 0 && !isCached {
			spans = append(spans, place.inFile())
		}
	}
	for _, child := range n.children {
		spans = f.streamSpans(spans, s, child)
	}
	return spans
}

func (s span) inFile() datafile.Span { return datafile.Span{From: s.offset, To: s.end()} }

func (f *File) chunkKey(offset int64) cache.Key {
	return cache.Key{Kind: "orc chunk", File: f.in.Path, Part: offset}
}
