package parquet

import (
	"sort"
	"sync"
)

// Strings and runs each say where the next begins, so a skip would touch half a page.
// Marks are places to start from instead. A page's first long skip makes them.
const (
	stringsPerMark = 32
	valuesPerMark  = 256 // at least, as a mark lies between runs
)

// marks belong to a page, which statements share.
type marks struct {
	strings     lazy[[]uint32] // offsets in PLAIN values
	defs, codes lazy[[]runMark]
}

// marksSize bounds the bytes of a page's marks.
func marksSize(values int) int { return values / 4 }

type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(build func() T) T {
	l.once.Do(func() { l.value = build() })
	return l.value
}

// runMark is the start of a run.
type runMark struct {
	offset uint32
	before uint32 // values
	set    uint32 // of those, if they have one bit
}

// leap skips as many of n values as marks allow, for a decoder that is at the start
// of at most count values. It returns how many, and how many of them were set.
func (d *rleDecoder) leap(known *lazy[[]runMark], count, n int) (skipped, set int) {
	if n < 2*valuesPerMark {
		return 0, 0
	}
	marks := known.get(func() []runMark { return markRuns(*d, count) })
	mark := marks[sort.Search(len(marks), func(i int) bool { return int(marks[i].before) > n })-1]
	d.data = d.data[mark.offset:]
	return int(mark.before), int(mark.set)
}

// markRuns stops at damage, which whoever reads that far will report.
func markRuns(d rleDecoder, count int) []runMark {
	marks, size := make([]runMark, 1, count/valuesPerMark+1), len(d.data)
	for before, set := 0, 0; d.next() == nil && before+d.left < count; {
		if before += d.left; d.width == 1 {
			more, _ := d.skipBools(d.left) // within one run it cannot fail
			set += more
		}
		d.left = 0
		if before-int(marks[len(marks)-1].before) >= valuesPerMark {
			marks = append(marks, runMark{uint32(size - len(d.data)), uint32(before), uint32(set)})
		}
	}
	return marks
}

// leapStrings returns a page's PLAIN strings after as many of n as marks allow, and how many.
func (p *page) leapStrings(n int) (rest []byte, skipped int) {
	if n < stringsPerMark {
		return p.values, 0
	}
	marks := p.marks.strings.get(p.markStrings)
	mark := min(n/stringsPerMark, len(marks)-1)
	return p.values[marks[mark]:], mark * stringsPerMark
}

func (p *page) markStrings() []uint32 {
	marks := make([]uint32, 0, p.count/stringsPerMark+1)
	var err error
	for i, rest := 0, p.values; i <= p.count && err == nil; i++ {
		if i%stringsPerMark == 0 {
			marks = append(marks, uint32(len(p.values)-len(rest)))
		}
		_, rest, err = cutSized(rest)
	}
	return marks
}
