package scan

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// addRowComparisons plans the Diff of an append table, whose rows are a multiset. A
// partition that has lost no row is read as any other.
func (p *Plan) addRowComparisons(ctx context.Context, places []*place, past *history, prune *pruner) error {
	if past != nil {
		return p.addHistory(ctx, past, prune)
	}
	var order []string
	partitions := map[string][]*place{}
	for _, pl := range places {
		pl.operands = slices.DeleteFunc(pl.operands, func(o *operand) bool { return !o.isChanged() })
		if partitions[pl.id.partition] == nil {
			order = append(order, pl.id.partition)
		}
		partitions[pl.id.partition] = append(partitions[pl.id.partition], pl)
	}
	isNotNew := func(o *operand) bool { return o.side == mergeread.Before || o.other != nil }
	for _, name := range order {
		group := partitions[name]
		if slices.ContainsFunc(group, func(pl *place) bool { return slices.ContainsFunc(pl.operands, isNotNew) }) {
			p.addComparison(group)
			continue
		}
		for _, pl := range group {
			for _, o := range pl.operands {
				p.add(split{partition: pl.partition, entries: o.entries}, o.estimate())
			}
		}
	}
	return nil
}

// addHistory plans the files that were appended, as they were before any compaction.
func (p *Plan) addHistory(ctx context.Context, past *history, prune *pruner) error {
	partitions, err := p.source.group(ctx, past.files)
	for _, part := range partitions {
		for i := 0; i < len(part.buckets) && prune.keepsPartition(part.values); i++ {
			if err := cmp.Or(p.addBucket(part, part.buckets[i], prune), prune.err); err != nil {
				return fmt.Errorf("table %s: %w", p.source.table, err)
			}
		}
	}
	return err
}

// compareRows sends on a partition's removed rows and then its added ones, less those
// that are both, as most rows of a rewritten file are.
func (r *reading) compareRows(ctx context.Context, c *comparison, w *worker) (tasks []task, err error) {
	var all []*selection
	for _, pl := range c.places {
		selections, err := r.selections(ctx, pl, pl.operands)
		if err != nil {
			return nil, err
		}
		all = append(all, selections...)
	}
	slices.SortStableFunc(all, func(a, b *selection) int { return cmp.Compare(a.side, b.side) })
	for _, s := range all {
		tasks = append(tasks, func(context.Context, *worker) ([]task, error) {
			live := &mergeread.Live{Rows: s.rows}
			deleted, err := s.deleted()
			if err != nil {
				return nil, err
			}
			live.Dropped.Include(deleted)
			return r.morsels(s.segment, live)
		})
	}
	if len(all) == 0 || all[0].side == all[len(all)-1].side {
		return tasks, nil
	}
	masks := budgetOf(ctx).Reserve("comparing two snapshots")
	defer masks.Release()
	if err := r.cancelEqualRows(ctx, all, masks); err != nil {
		return nil, err
	}
	return inTurn(tasks)(ctx, w)
}

// printFields are a row's fingerprint, which is 128 bits of hash under seeds of this
// read alone, and its locator, whose file is the number of a selection.
var printFields = []types.Field{{Type: types.BigIntType}, {Type: types.BigIntType}, {Type: types.BigIntType}}

// printBytes is the memory that a row's fingerprint takes, with its share of the map of counts.
const printBytes = 96

// canceller hides pairs of equal rows, one of each side.
type canceller struct {
	selections []*selection
	hidden     []*datafile.Mask // per selection
	room       *memory.Reservation
	most       int64 // bytes of room
	file       *spill.File
}

func (r *reading) cancelEqualRows(ctx context.Context, all []*selection, masks *memory.Reservation) error {
	budget := budgetOf(ctx)
	c := &canceller{selections: all, room: budget.Reserve("comparing two snapshots"), file: spill.DirOf(ctx).NewFile(printFields)}
	defer c.room.Release()
	defer c.file.Close()
	var rows int64
	for _, s := range all {
		stored, hidden := s.files[0].File.Rows, &datafile.Mask{}
		deleted, err := s.deleted()
		if err = cmp.Or(err, masks.Grow(stored/8)); err != nil {
			return err
		}
		hidden.Cover(datafile.Range{To: stored})
		hidden.Include(deleted)
		s.deleted = func() (*datafile.Mask, error) { return hidden, nil }
		c.hidden, rows = append(c.hidden, hidden), rows+s.rows.Rows()
	}
	c.most = (budget.Limit() - budget.Used()) / 4
	each := func(ctx context.Context, sink vector.Sink) error { return r.fingerprint(ctx, all, sink) }
	if !c.fits(rows) {
		return c.divide(ctx, each, 0)
	}
	prints := vector.NewBatch(printFields)
	if err := each(ctx, func(b *vector.Batch) error { prints.Append(b); return nil }); err != nil {
		return err
	}
	return c.cancel(ctx, func(_ context.Context, sink vector.Sink) error { return sink(prints) })
}

// located gives a segment's rows locators.
type located struct {
	*segment
	number int
}

func (s located) column(field types.Field) (datafile.Column, error) {
	if field.ID == LocatorField.ID {
		return &locatorColumn{first: int64(s.number) << positionBits, out: vector.New(field.Type)}, nil
	}
	return s.segment.column(field)
}

// fingerprint sends on printFields for the selections' rows. Rows with different ids are not equal.
func (r *reading) fingerprint(ctx context.Context, all []*selection, sink vector.Sink) error {
	fields := r.source.Fields()
	if r.source.table.Options.RowTracking() {
		fields = append(fields, paimon.RowIDField)
	}
	n, seeds, out := len(fields), [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, vector.NewBatch(printFields)
	fields, orders := append(fields, LocatorField), slices.Repeat([]vector.Order{vector.KeyOrder}, n)
	var encoded vector.Keys
	hash := func(b *vector.Batch) error {
		encoded.Reset()
		encoded.Append(b.Columns[:n], orders)
		out.Reset()
		for half, seed := range seeds {
			hashes := vector.Extend[uint64](out.Columns[half], b.Len)
			for row := range hashes {
				hashes[row] = maphash.Bytes(seed, encoded.At(row))
			}
		}
		out.Columns[2].Append(b.Columns[n])
		out.Len = b.Len
		return sink(out)
	}
	for number, s := range all {
		if err := s.read(ctx, located{s.segment, number}, fields, r.request.Predicate, hash); err != nil {
			return err
		}
	}
	return nil
}

// prints sends fingerprints to a sink.
type prints func(context.Context, vector.Sink) error

func (c *canceller) fits(rows int64) bool {
	return rows*printBytes <= c.most && c.room.Resize(rows*printBytes) == nil
}

// divide writes fingerprints to disk, in partitions that are cancelled alone.
func (c *canceller) divide(ctx context.Context, each prints, level int) error {
	partitions := c.file.NewPartitions(level)
	writer := partitions.NewPartitioner()
	if err := each(ctx, func(b *vector.Batch) error { return writer.Write(b, b.Columns[:2]) }); err != nil {
		return err
	}
	if err := writer.Flush(); err != nil {
		return err
	}
	var total int64
	for _, run := range partitions.Runs {
		total += run.Rows()
	}
	for _, run := range partitions.Runs {
		var err error
		// What no hash divides is copies of one row, which take one count.
		if run.Rows() <= vector.BatchRows || run.Rows() == total || level == spill.Levels-1 || c.fits(run.Rows()) {
			err = c.cancel(ctx, run.Each)
		} else {
			err = c.divide(ctx, run.Each, level+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cancel counts how many more copies of each row there are after than before, and
// then hides all but that many.
func (c *canceller) cancel(ctx context.Context, each prints) error {
	surplus := map[[2]uint64]int64{}
	visit := func(do func(row [2]uint64, sign int64, selection int, position int64)) error {
		return each(ctx, func(b *vector.Batch) error {
			high, low := vector.Values[uint64](b.Columns[0]), vector.Values[uint64](b.Columns[1])
			for i, locator := range vector.Values[int64](b.Columns[2]) {
				number, position := Locate(locator)
				do([2]uint64{high[i], low[i]}, 1-2*int64(types.Bit(c.selections[number].isRemoved)), number, position)
			}
			return nil
		})
	}
	if err := visit(func(row [2]uint64, sign int64, _ int, _ int64) { surplus[row] += sign }); err != nil {
		return err
	}
	return visit(func(row [2]uint64, sign int64, selection int, position int64) {
		if surplus[row]*sign > 0 {
			surplus[row] -= sign
		} else {
			c.hidden[selection].Drop(position)
		}
	})
}
