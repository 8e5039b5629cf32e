package mergeread

import (
	"bytes"
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/flightd/flightd/internal/fair"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Job is a part of a section to merge.
type Job struct {
	*Rules
	Section *Section
	Open    Opener
	Keys    KeyRange
	// Predicate tests only key columns. For a key that fails it, the merge may give
	// any row or none.
	Predicate *predicate.Predicate
}

// Error is what the merge itself finds wrong, as opposed to a Reader or a sink.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// rowBits is enough for the number of a row in its block.
var rowBits = bits.Len(vector.BatchRows - 1)

// merge puts the records of a section's runs in order, a window at a time.
//
// A window is every buffered record up to the least last key of any block, so it
// holds all versions of each of its keys. Each record becomes one 64-bit item: the
// leading bits of what tells its key from the window's others, then its run,
// then its row. Runs of items are merged in pairs without branches, and only
// neighbours whose leading bits tie are looked at again: they are the versions of
// one key, or keys that those bits cannot tell apart.
type merge struct {
	Job
	predicate             *predicate.Predicate
	hasIntKey, hasTextKey bool
	cursors               []*cursor

	columns                    []types.Field // all that may be read, the leading key first
	keyColumns, orderColumns   []int
	kindColumn, sequenceColumn int

	// The window.
	active  []*cursor // from the oldest file to the newest
	items   []uint64  // in order of key, then of version
	refBits int       // the bits of an item that name its record
	// superseded lists the items that the next item is a newer version of.
	superseded []int32

	spare []uint64
	ends  []int
	ties  []int32
}

func newMerge(job Job) *merge {
	leading := job.KeyFields[0]
	isSimple := len(job.KeyFields) == 1 && leading.Type.NotNull
	m := &merge{
		Job: job, predicate: predicate.AllOf(job.Predicate, job.Keys.Predicate(leading)),
		hasIntKey:  isSimple && leading.Type.Layout().IsInt(),
		hasTextKey: isSimple && leading.Type.Layout() == types.Strings,
	}
	for _, field := range job.KeyFields {
		m.keyColumns = append(m.keyColumns, m.addColumn(field))
	}
	for _, field := range job.orderFields {
		m.orderColumns = append(m.orderColumns, m.addColumn(field))
	}
	m.kindColumn, m.sequenceColumn = m.addColumn(paimon.KindField), m.addColumn(paimon.SequenceField)
	for _, run := range job.Section.runs {
		m.cursors = append(m.cursors, &cursor{merge: m, pending: run})
	}
	return m
}

func (m *merge) addColumn(field types.Field) int {
	if i := indexOfField(m.columns, field); i >= 0 {
		return i
	}
	m.columns = append(m.columns, field)
	return len(m.columns) - 1
}

// run calls visit for each window.
func (m *merge) run(ctx context.Context, visit func() error) error {
	defer func() {
		for _, c := range m.cursors {
			c.close()
		}
	}()
	for {
		if err := cmp.Or(ctx.Err(), m.refill()); err != nil || len(m.cursors) == 0 {
			return err
		}
		m.chooseWindow()
		if err := m.orderWindow(); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
		rows := 0
		for _, c := range m.active {
			rows, c.at = rows+c.to-c.at, c.to
		}
		fair.Yield(rows)
	}
}

// refill gives every cursor a block with rows left, and drops those at their end.
func (m *merge) refill() (err error) {
	m.cursors = slices.DeleteFunc(m.cursors, func(c *cursor) bool {
		more := c.at < c.end || err != nil
		if !more {
			more, err = c.advance()
		}
		if !more {
			c.close()
		}
		return !more
	})
	return err
}

func (m *merge) chooseWindow() {
	var bound record
	for _, c := range m.cursors {
		if last := (record{c, c.end - 1}); !c.isLast && (bound.cursor == nil || compareKeys(last, bound) < 0) {
			bound = last
		}
	}
	m.active = m.active[:0]
	for _, c := range m.cursors {
		if c.to = c.end; bound.cursor != nil && bound.cursor != c {
			c.to = c.after(bound)
		}
		if c.at < c.to {
			m.active = append(m.active, c)
		}
	}
	slices.SortFunc(m.active, func(a, b *cursor) int {
		return cmp.Or(cmp.Compare(a.file.MaxSequence, b.file.MaxSequence), cmp.Compare(a.file.MinSequence, b.file.MinSequence))
	})
}

// record returns the record that an item stands for.
func (m *merge) record(item uint64) record {
	ref := int(item & (1<<m.refBits - 1))
	return record{m.active[ref>>rowBits], ref & (1<<rowBits - 1)}
}

func (m *merge) orderWindow() error {
	m.items, m.ends, m.superseded = m.items[:0], m.ends[:0], m.superseded[:0]
	if len(m.active) == 1 {
		return nil // keys are unique within a file
	}
	isExact, err := m.makeItems()
	if err != nil {
		return err
	}
	m.items, m.spare = mergeAll(m.items, vector.Resize(&m.spare, len(m.items)), m.ends)
	ties := findTies(&m.ties, m.items, m.refBits)

	// If the files' sequence ranges do not overlap, ties are in order of version already.
	byFile := true
	for i, c := range m.active[1:] {
		byFile = byFile && m.active[i].file.precedes(c.file)
	}
	if isExact && byFile && len(m.orderColumns) == 0 || len(ties) == 0 {
		m.superseded = append(m.superseded, ties...)
		return nil
	}
	for _, c := range m.active {
		if err := c.loadOrder(byFile); err != nil {
			return err
		}
	}
	m.settle(ties, isExact, byFile)
	return nil
}

// settle sorts each stretch of tied items by key and version, and finds the
// superseded ones.
func (m *merge) settle(ties []int32, isExact, byFile bool) {
	compare := func(x, y uint64) int {
		a, b := m.record(x), m.record(y)
		order := compareKeys(a, b)
		if order == 0 && len(m.orderColumns) > 0 {
			order = bytes.Compare(a.orderKeys.At(a.row), b.orderKeys.At(b.row))
		}
		if order == 0 && !byFile {
			order = cmp.Or(cmp.Compare(a.sequence(), b.sequence()), types.Bit(b.isRetract())-types.Bit(a.isRetract()))
		}
		return cmp.Or(order, cmp.Compare(x, y))
	}
	isVersion := func(i int32) bool { return compareKeys(m.record(m.items[i]), m.record(m.items[i+1])) == 0 }
	isOtherKey := func(i int32) bool { return !isVersion(i) }
	for len(ties) > 0 {
		stretch := ties[:consecutive(ties)]
		ties = ties[len(stretch):]
		isOneKey := isExact || !slices.ContainsFunc(stretch, isOtherKey)
		if !isOneKey || !byFile || len(m.orderColumns) > 0 {
			slices.SortFunc(m.items[stretch[0]:stretch[len(stretch)-1]+2], compare)
		}
		for _, i := range stretch {
			if isOneKey || isVersion(i) {
				m.superseded = append(m.superseded, i)
			}
		}
	}
}

// consecutive counts the leading numbers that each follow the one before.
func consecutive(numbers []int32) int {
	n := 1
	for n < len(numbers) && numbers[n] == numbers[n-1]+1 {
		n++
	}
	return n
}
