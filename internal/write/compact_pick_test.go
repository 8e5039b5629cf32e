package write

import (
	"math"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/paimon"
)

// pileOf is a file of 1 kB and 20 bytes a row.
func pileOf(level int32, rows int64) pile {
	return newPile(&paimon.Entry{File: paimon.DataFile{Level: level, Rows: rows, Size: 1000 + 20*rows}})
}

func TestPickFollowsUniversalCompaction(t *testing.T) {
	policy := paimon.Options{}.Compaction(true)
	for name, c := range map[string]struct {
		sizes []int64
		want  int
	}{
		"too few":       {[]int64{1, 1, 1, 1}, 0},
		"amplification": {[]int64{1, 10, 100, 1000, 500}, 5},
		"ratio":         {[]int64{100, 101, 200, 1000, 10_000}, 3},
		"no rule":       {[]int64{1, 10, 100, 1000, 10_000}, 0},
		"count":         {[]int64{1, 10, 100, 105, 1000, 10_000, 100_000}, 4},
	} {
		var runs []pile
		for _, size := range c.sizes {
			runs = append(runs, pile{size: size})
		}
		if got := pickRuns(runs, policy); got != c.want {
			t.Errorf("%s: it takes %d runs, want %d", name, got, c.want)
		}
	}
}

const oneRowCommits = 100_000

func TestOneRowCommitsRewriteLittleOfAKeyTable(t *testing.T) {
	policy := paimon.Options{}.Compaction(true)
	for name, runs := range map[string][]pile{
		"empty": nil, "large levels": {pileOf(2, 4e6), pileOf(3, 6e6), pileOf(4, 12e6), pileOf(5, 25e6)},
	} {
		var written int64
		for range oneRowCommits {
			runs = slices.Insert(runs, 0, pileOf(0, 1))
			if n := pickRuns(runs, policy); n > 0 {
				n = completePick(runs, n)
				level := int32(5)
				if n < len(runs) {
					level = runs[n].level() - 1
				}
				_, rows := sizeOf(runs[:n])
				runs, written = slices.Replace(runs, 0, n, pileOf(level, rows)), written+rows
			}
			if len(runs) > policy.Trigger {
				t.Fatalf("%s: %d runs stay", name, len(runs))
			}
		}
		// Rewriting one growing run would cost 50,000 rows a commit.
		if t.Log(name, written/oneRowCommits); written/oneRowCommits > 1000 {
			t.Errorf("%s: a commit costs %d rows", name, written/oneRowCommits)
		}
	}
}

func TestOneRowCommitsRewriteLittleOfAnAppendTable(t *testing.T) {
	var piles []pile
	var written int64
	for range oneRowCommits {
		piles = append(piles, pileOf(0, 1))
		for _, join := range slices.Backward(pickSmallFiles(piles, math.MaxInt64, 5, false)) {
			_, rows := sizeOf(join)
			at := slices.IndexFunc(piles, func(p pile) bool { return p.files[0] == join[0].files[0] })
			piles, written = slices.Replace(piles, at, at+len(join), pileOf(0, rows)), written+rows
		}
		if len(piles) > 20 {
			t.Fatalf("%d files stay", len(piles))
		}
	}
	if t.Log(written / oneRowCommits); float64(written) > oneRowCommits*math.Log2(oneRowCommits) {
		t.Errorf("a commit costs %d rows", written/oneRowCommits)
	}
}
