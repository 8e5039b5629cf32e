package parquet

import (
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/types"
)

// Search implements datafile.Searcher.
func (f *File) Search(field types.Field, stretches []datafile.Range, values []types.Value) ([]datafile.Range, error) {
	opened, err := f.Column(field)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if f.in.Want != nil && !f.isSearchCached(field, stretches) {
		f.in.Want(f.Spans(field, stretches))
	}
	s := search{column: opened.(*column)}
	for _, rows := range stretches {
		s.last = nil
		if err := s.bisect(rows, values, nil, nil); err != nil {
			return nil, err
		}
	}
	return s.found, nil
}

// search looks for all its values in one descent, so that it turns to each page
// only a few times, however many they are.
type search struct {
	column *column
	found  []datafile.Range
	last   types.Value // of the last range found
}

// bisect finds the values in rows, whose neighbours hold before and after, if known.
func (s *search) bisect(rows datafile.Range, values []types.Value, before, after types.Value) error {
	if len(values) == 0 || rows.From >= rows.To {
		return nil
	}
	if before != nil && after != nil && types.Compare(before, after) == 0 {
		s.add(rows, before)
		return nil
	}
	middle := rows.From + (rows.To-rows.From)/2
	value, err := s.column.valueAt(middle)
	if err != nil {
		return err
	}
	below, isSought := 0, false
	if value != nil {
		below, isSought = slices.BinarySearchFunc(values, value, types.Compare)
	}
	if err := s.bisect(datafile.Range{From: rows.From, To: middle}, values[:below+types.Bit(isSought)], before, value); err != nil {
		return err
	}
	if isSought {
		s.add(datafile.Range{From: middle, To: middle + 1}, value)
	}
	return s.bisect(datafile.Range{From: middle + 1, To: rows.To}, values[below:], value, after)
}

func (s *search) add(rows datafile.Range, value types.Value) {
	if s.last != nil && types.Compare(s.last, value) == 0 {
		s.found[len(s.found)-1].To = rows.To
	} else {
		s.found, s.last = append(s.found, rows), value
	}
}

// valueAt reads any one row, even an earlier one.
func (c *column) valueAt(row int64) (types.Value, error) {
	if end := c.row + int64(c.left); c.page != nil && row < end {
		// From a page's start, a skip takes the short cuts.
		if c.row = end - int64(c.page.count); row < c.row {
			c.rewind(row)
		} else if err := c.start(c.page); err != nil {
			return nil, c.explain(err)
		}
	}
	one, err := c.Read(row, 1, nil)
	if err != nil {
		return nil, err
	}
	return one.Value(0), nil
}

// rewind goes back to the start of the row group that holds a row.
func (c *column) rewind(row int64) {
	f := c.chunk.file
	if group := f.groupOf(row); group != c.chunk.group {
		c.chunk.open(group)
	}
	c.chunk.offset, c.row, c.left = c.chunk.start, f.starts[c.chunk.group], 0
}

// isSearchCached guesses whether earlier searches have cached pages, by the one that each starts
// at. A search needs so few of the others that fetching all that are not cached would be a waste.
func (f *File) isSearchCached(field types.Field, stretches []datafile.Range) bool {
	return !slices.ContainsFunc(stretches, func(rows datafile.Range) bool {
		middle := rows.From + (rows.To-rows.From)/2
		return len(f.Spans(field, datafile.Ranges{{From: middle, To: middle + 1}})) > 0
	})
}
