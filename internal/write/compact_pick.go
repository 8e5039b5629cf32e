package write

import (
	"cmp"
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
)

// pile is files that a compaction takes or leaves together: a sorted run of a key
// table, or the files that hold the same rows of an append table.
type pile struct {
	files      []*paimon.Entry
	size, rows int64
}

func newPile(files ...*paimon.Entry) pile {
	p := pile{files: files, rows: storedRows(files)}
	for _, e := range files {
		p.size += e.File.Size
	}
	return p
}

func (p pile) level() int32 { return p.files[0].File.Level }

func filesOf(piles []pile) (files []*paimon.Entry) {
	for _, p := range piles {
		files = append(files, p.files...)
	}
	return files
}

func sizeOf(piles []pile) (size, rows int64) {
	for _, p := range piles {
		size, rows = size+p.size, rows+p.rows
	}
	return size, rows
}

// sortedRuns lists a bucket's runs from the newest: each file of level 0, then
// each higher level.
func sortedRuns(files []*paimon.Entry) (runs []pile) {
	levels := groupBy(files, func(e *paimon.Entry) int32 { return e.File.Level })
	slices.SortStableFunc(levels[0], func(a, b *paimon.Entry) int { return cmp.Compare(a.File.MaxSequence, b.File.MaxSequence) })
	for _, e := range slices.Backward(levels[0]) {
		runs = append(runs, newPile(e))
	}
	delete(levels, 0)
	for _, level := range slices.Sorted(maps.Keys(levels)) {
		runs = append(runs, newPile(levels[level]...))
	}
	return runs
}

func countLevel0(runs []pile) (n int) {
	for n < len(runs) && runs[n].level() == 0 {
		n++
	}
	return n
}

// pickRuns returns how many of the newest runs universal compaction merges, or 0.
func pickRuns(runs []pile, o paimon.Compaction) int {
	if len(runs) < max(o.Trigger, 2) {
		return 0
	}
	last := len(runs) - 1
	if newer, _ := sizeOf(runs[:last]); newer*100 > o.MaxAmplification*runs[last].size {
		return len(runs)
	}
	if n := extendBySize(runs, 1, o); n > 1 {
		return n
	}
	if len(runs) > o.Trigger {
		return extendBySize(runs, len(runs)-o.Trigger+1, o)
	}
	return 0
}

// extendBySize adds to the first n runs those that are about no larger than all
// before them.
func extendBySize(runs []pile, n int, o paimon.Compaction) int {
	for size, _ := sizeOf(runs[:n]); n < len(runs) && runs[n].size*100 <= size*(100+o.SizeRatio); n++ {
		size += runs[n].size
	}
	return n
}

// completePick adds to the first n runs all of level 0, and level 1 if the result
// would have no other place.
//
// A level of r rows that grew by s at a time has cost r²/2s to write. Once that
// exceeds the rows of the next level, the next is taken too. Without this, small
// commits above a few large levels would rewrite an ever larger level 1.
func completePick(runs []pile, n int) int {
	if n = max(n, countLevel0(runs)); n < len(runs) && runs[n].level() == 1 {
		n++
	}
	for n > 1 && n < len(runs) && runs[n-1].level() > 0 {
		_, step := sizeOf(runs[:n-1])
		if rows := float64(runs[n-1].rows); rows*rows < 2*float64(step)*float64(runs[n].rows) {
			break
		}
		n++
	}
	return n
}

// pickSmallFiles returns the stretches of an append table's neighbouring piles
// that are worth joining. All the piles are small.
func pickSmallFiles(piles []pile, targetSize int64, minFiles int, full bool) (picks [][]pile) {
	from, size := 0, int64(0)
	for i, p := range piles {
		if size += p.size; size >= targetSize {
			picks, from, size = append(picks, piles[from:i+1]), i+1, 0
		}
	}
	if full && from < len(piles) {
		return append(picks, piles[from:])
	}
	return append(picks, pickTiers(piles[from:], minFiles)...)
}

// pickTiers takes a pile only with at least as many rows again, so that a row is
// rewritten a logarithmic number of times.
func pickTiers(piles []pile, minFiles int) [][]pile {
	if len(piles) < minFiles {
		return nil
	}
	largest := 0
	for i, p := range piles {
		if p.rows > piles[largest].rows {
			largest = i
		}
	}
	if _, rows := sizeOf(piles); 2*piles[largest].rows <= rows {
		return [][]pile{piles}
	}
	return append(pickTiers(piles[:largest], minFiles), pickTiers(piles[largest+1:], minFiles)...)
}
