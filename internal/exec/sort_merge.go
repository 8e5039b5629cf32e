package exec

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/vector"
)

// A stretch of a merge is small enough to be sorted within a core's cache.
const (
	stretchRows  = 4 * vector.BatchRows
	stretchBytes = 4 << 20
)

// runCursor walks a sorted run: one block in memory, or many on disk.
type runCursor struct {
	block *run
	at    int

	spilled *spill.Run
	next    int
	reader  spill.Reader
	keys    keyEncoder
}

// fill reports whether the run has rows left, and loads them if need be.
func (c *runCursor) fill() (_ bool, err error) {
	if c.at == c.block.rows.Len && c.spilled != nil && c.next < c.spilled.Len() {
		if c.block.rows, err = c.reader.Read(c.spilled, c.next); err != nil {
			return false, err
		}
		c.block.keys.Reset()
		c.at, c.next, err = 0, c.next+1, c.keys.encode(&c.block.keys, c.block.rows)
	}
	return c.at < c.block.rows.Len, err
}

// merge pushes the rows of sorted runs in order; among equal rows, those of an
// earlier run first. It cuts the runs into stretches of the result, which workers
// sort side by side: a radix sort beats a heap of many runs.
func (s *sorting) merge(ctx context.Context, workers int, cursors []*runCursor, sink vector.Sink) error {
	if len(cursors) == 1 && cursors[0].spilled == nil {
		return emit(ctx, cursors[0].block.rows, sink)
	}
	stretches, sorted := make([]*run, workers), make([]*vector.Batch, workers)
	for i := range stretches {
		stretches[i], sorted[i] = s.newRun(), vector.NewBatch(s.fields)
	}
	for len(cursors) > 0 {
		for _, stretch := range stretches {
			for stretch.reset(); len(cursors) > 0 && stretch.rows.Len < stretchRows/2 && stretch.size() < stretchBytes/2; {
				var err error
				if cursors, err = takeLeast(cursors, stretch); err != nil {
					return err
				}
			}
		}
		err := parallel.For(ctx, workers, workers, func(_, i int) error {
			sorted[i].Take(stretches[i].rows, stretches[i].keys.Sort())
			return nil
		})
		for i := 0; i < workers && err == nil; i++ {
			err = emit(ctx, sorted[i], sink)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeLeast moves to stretch some rows that precede all that it leaves, and returns
// the cursors that may have more.
func takeLeast(cursors []*runCursor, stretch *run) (_ []*runCursor, err error) {
	cursors = slices.DeleteFunc(cursors, func(c *runCursor) bool {
		more := err != nil
		if !more {
			more, err = c.fill()
		}
		return !more
	})
	if err != nil || len(cursors) == 0 {
		return nil, err
	}
	// Each run offers its share, and the offer that ends first bounds the others.
	offers, least := make([]int, len(cursors)), 0
	for i, c := range cursors {
		share := c.block.rows.Slice(c.at, min(c.block.rows.Len, c.at+stretchRows/len(cursors)+1))
		offers[i] = c.at + share.Cut(0, stretchBytes/int64(len(cursors)))
		if bytes.Compare(c.block.keys.At(offers[i]-1), cursors[least].block.keys.At(offers[least]-1)) < 0 {
			least = i
		}
	}
	bound := cursors[least].block.keys.At(offers[least] - 1)
	for i, c := range cursors {
		to := c.at + sort.Search(offers[i]-c.at, func(n int) bool {
			order := bytes.Compare(c.block.keys.At(c.at+n), bound)
			return order > 0 || order == 0 && i > least
		})
		stretch.rows.Append(c.block.rows.Slice(c.at, to))
		for ; c.at < to; c.at++ {
			stretch.keys.Add(c.block.keys.At(c.at))
		}
	}
	return cursors, nil
}
