package mergeread

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Side says which of two states of a table hold a file.
type Side uint8

// The sides.
const (
	Both Side = iota
	Before
	After
	Neither // the file only says which keys may have changed
)

// NamesChanges reports whether Diff looks at each of the file's keys.
func (f *File) NamesChanges() bool { return f.Side != Both && !f.IsPartial }

// The kinds of change, besides deleteKind.
const (
	insertKind = iota
	updateBeforeKind
	updateAfterKind
)

// Changes says what becomes of the rows that Diff finds.
type Changes struct {
	Fields []types.Field
	// Compared are those of Fields that must differ for a key to count as updated.
	// If there are none, each key with a new version does.
	Compared []types.Field
	// CountsLate makes an update, as Java's changelogs do, of a version that comes too late to win.
	CountsLate bool
	// Sink takes, in order of key, Fields and then each row's sequence number and
	// kind: +I, -D with the last row, or -U and then +U in the same batch.
	Sink vector.Sink
}

// Diff sends on what turns the rows of the section's files Before into those of its
// files After. A file that is on Both sides or IsPartial matters only for the keys of the
// others in its Place, so its Reader may leave out any other row. No file may be IsProbed.
func Diff(ctx context.Context, job Job, out Changes) error {
	d, err := newDiff(job, out)
	if err != nil {
		return err
	}
	if err := d.run(ctx, d.sendWindow); err != nil {
		return err
	}
	return d.flush()
}

func newDiff(job Job, out Changes) (*diff, error) {
	s, err := newStream(job, Output{Fields: out.Fields, Sink: out.Sink})
	if err != nil {
		return nil, err
	}
	d := &diff{stream: s, out: s.sorted, countsLate: out.CountsLate}
	for _, field := range out.Compared {
		d.compared = append(d.compared, indexOfField(out.Fields, field))
	}
	d.hasPlaces = slices.ContainsFunc(job.Section.Files, func(f File) bool { return f.Place != job.Section.Files[0].Place })
	d.values = vector.NewBatch(out.Compared)
	return d, nil
}

// diff resolves each key's versions twice, once for each side, in one merge.
type diff struct {
	*stream
	compared   []int // among Fields
	hasPlaces  bool
	countsLate bool

	sides   []Side  // per result
	keyEnds []int32 // where each key's results end
	before  []uint64
	after   []uint64

	// The changes of the window, as rows of the pool.
	rows          []int32
	kinds         []byte
	left, arrived []int32

	values   *vector.Batch
	encoded  vector.Keys
	updates  []int32
	out      *vector.Batch
	outBytes int64
}

func (d *diff) sendWindow() error {
	if !slices.ContainsFunc(d.active, func(c *cursor) bool { return c.file.NamesChanges() }) {
		return nil
	}
	if err := d.chooseSides(); err != nil || len(d.results) == 0 {
		return err
	}
	if err := d.fillPool(); err != nil {
		return err
	}
	d.pair()
	d.dropUnchanged()
	return d.send()
}

// chooseSides finds the results of each key that may have changed.
func (d *diff) chooseSides() error {
	d.forgetResults()
	d.sides, d.keyEnds = d.sides[:0], d.keyEnds[:0]
	if c := d.active[0]; len(d.active) == 1 {
		skipped := c.unfit
		if d.KeepRetractions {
			skipped = c.hidden
		}
		for row := c.at; row < c.to && c.file.Side != Neither; row++ {
			if len(skipped) == 0 || !skipped[row] {
				d.choose(record{c, row})
				d.sides, d.keyEnds = append(d.sides, c.file.Side), append(d.keyEnds, int32(len(d.results)))
			}
		}
		return nil
	}
	for i, rest := 0, d.superseded; i < len(d.items); {
		n := 0
		if len(rest) > 0 && int(rest[0]) == i {
			n = consecutive(rest)
		}
		if n > 0 || d.record(d.items[i]).file.NamesChanges() {
			if err := d.resolveKey(d.items[i : i+n+1]); err != nil {
				return err
			}
		}
		i, rest = i+n+1, rest[n:]
	}
	return nil
}

// resolveKey resolves each bucket alone: a tombstone in one says nothing of the
// row that has moved to another.
func (d *diff) resolveKey(items []uint64) error {
	place := func(item uint64) int { return d.record(item).file.Place }
	if d.hasPlaces {
		slices.SortStableFunc(items, func(x, y uint64) int { return cmp.Compare(place(x), place(y)) })
	}
	known := len(d.results)
	for len(items) > 0 {
		n := 1
		for n < len(items) && (!d.hasPlaces || place(items[n]) == place(items[0])) {
			n++
		}
		if err := d.resolvePlace(items[:n]); err != nil {
			return err
		}
		items = items[n:]
	}
	if len(d.results) > known {
		d.keyEnds = append(d.keyEnds, int32(len(d.results)))
	}
	return nil
}

func (d *diff) resolvePlace(items []uint64) error {
	before, after, isNamed := d.before[:0], d.after[:0], false
	for _, item := range items {
		file := d.record(item).file
		if file.Side == Both || file.Side == Before {
			before = append(before, item)
		}
		if file.Side == Both || file.Side == After {
			after = append(after, item)
		}
		isNamed = isNamed || file.NamesChanges()
	}
	if d.before, d.after = before, after; !isNamed {
		return nil
	}
	isUpdated := d.countsLate && d.engine != paimon.FirstRow && len(after) > len(before)
	before, err1 := d.deciding(before)
	after, err2 := d.deciding(after)
	if err := cmp.Or(err1, err2); err != nil || slices.Equal(before, after) && !isUpdated {
		return err
	}
	d.chooseSide(Before, before)
	d.chooseSide(After, after)
	return nil
}

// deciding returns those of a key's versions that its row is made from.
func (d *diff) deciding(items []uint64) ([]uint64, error) {
	switch {
	case len(items) < 2 || d.folding != nil:
		return items, nil
	case d.engine != paimon.FirstRow:
		return items[len(items)-1:], nil
	case slices.ContainsFunc(items, func(item uint64) bool { return d.record(item).isRetract() }):
		return nil, d.refuseRetract()
	}
	return items[:1], nil
}

func (d *diff) chooseSide(side Side, items []uint64) {
	switch {
	case len(items) > 1:
		d.chooseFolded(items)
	case len(items) == 1 && (d.KeepRetractions || !d.record(items[0]).isRetract()):
		d.choose(d.record(items[0]))
	default:
		return
	}
	d.sides = append(d.sides, side)
}

// pair turns each key's results into changes. A side has several rows of a key only
// where writers have put it in several buckets.
func (d *diff) pair() {
	d.rows, d.kinds = d.rows[:0], d.kinds[:0]
	stored, from := vector.Values[uint8](d.pool.Columns[len(d.Fields)+1]), int32(0)
	for _, to := range d.keyEnds {
		d.left, d.arrived = d.left[:0], d.arrived[:0]
		for i, r := range d.results[from:to] {
			switch row := d.starts[r.run+1] + r.row; {
			case stored[row]&1 == 1:
			case d.sides[int(from)+i] == Before:
				d.left = append(d.left, row)
			default:
				d.arrived = append(d.arrived, row)
			}
		}
		n := min(len(d.left), len(d.arrived))
		for _, row := range d.left[n:] {
			d.rows, d.kinds = append(d.rows, row), append(d.kinds, deleteKind)
		}
		for i := range n {
			d.rows, d.kinds = append(d.rows, d.left[i], d.arrived[i]), append(d.kinds, updateBeforeKind, updateAfterKind)
		}
		for _, row := range d.arrived[n:] {
			d.rows, d.kinds = append(d.rows, row), append(d.kinds, insertKind)
		}
		from = to
	}
}

// dropUnchanged removes the updates whose two rows are equal.
func (d *diff) dropUnchanged() {
	d.updates = d.updates[:0]
	for i, kind := range d.kinds {
		if kind == updateBeforeKind {
			d.updates = append(d.updates, d.rows[i], d.rows[i+1])
		}
	}
	if len(d.updates) == 0 || len(d.compared) == 0 {
		return
	}
	for i, column := range d.compared {
		d.values.Columns[i].Take(d.pool.Columns[column], d.updates)
	}
	d.encoded.Reset()
	d.encoded.Append(d.values.Columns, slices.Repeat([]vector.Order{vector.KeyOrder}, len(d.compared)))
	kept, update := 0, 0
	for i := 0; i < len(d.rows); i++ {
		if d.kinds[i] == updateBeforeKind {
			if update += 2; bytes.Equal(d.encoded.At(update-2), d.encoded.At(update-1)) {
				i++
				continue
			}
		}
		d.rows[kept], d.kinds[kept] = d.rows[i], d.kinds[i]
		kept++
	}
	d.rows, d.kinds = d.rows[:kept], d.kinds[:kept]
}

// send gathers changes into batches, as a window of a probed file may hold a single row.
func (d *diff) send() error {
	const batchBytes = 1 << 20
	for rows, kinds := d.rows, d.kinds; len(rows) > 0; {
		from, n := d.out.Len, min(len(rows), vector.BatchRows-1-d.out.Len)
		n += types.Bit(kinds[n-1] == updateBeforeKind)
		d.out.AppendRows(d.pool, rows[:n])
		copy(vector.Values[uint8](d.out.Columns[len(d.Fields)+1])[from:], kinds[:n])
		rows, kinds = rows[n:], kinds[n:]
		if d.outBytes += d.out.Size(from, d.out.Len); d.outBytes >= batchBytes || d.out.Len >= vector.BatchRows-1 {
			if err := d.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *diff) flush() error {
	if d.out.Len == 0 {
		return nil
	}
	defer d.out.Reset()
	d.outBytes = 0
	return d.Sink(d.out)
}
