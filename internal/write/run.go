package write

import (
	"bytes"
	"context"
	"math/bits"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// writeRun writes some rows of b, or all if rows is nil, as a sorted run: one
// record per key, merged by the table's engine. All of b it may reorder.
func (o *output) writeRun(ctx context.Context, b *vector.Batch, rows []int32) error {
	combiner, err := o.rules.NewCombiner()
	if err != nil {
		return err
	}
	order, isLast := sortByKey(o.key.of(b), rows)
	if rows == nil && b.Size(0, b.Len) > cachedBytes && !slices.IsSorted(order) {
		reorder(b, order)
	}
	step := rowsPerPiece(b.Size(0, b.Len) / int64(max(1, b.Len)))
	var log *output
	if o.logsInput {
		log = newChangelog(o.bucket)
		defer log.release()
	}
	var ends []int32
	for from := 0; from < len(order); {
		ends = ends[:0]
		to := from
		for to < len(order) && (to-from < step || !isLast[to-1]) {
			if to++; isLast[to-1] {
				ends = append(ends, int32(to-from))
			}
		}
		piece, err := o.combine(combiner, b, order[from:to], ends)
		if err == nil {
			err = o.write(ctx, piece)
		}
		if err == nil && log != nil {
			err = log.writeRows(ctx, b, order[from:to]) // combine has put each key's versions in order
		}
		if err != nil {
			return err
		}
		from = to
	}
	if log != nil {
		return log.close()
	}
	return nil
}

// cachedBytes is about the most rows that stay in a core's cache.
const cachedBytes = 2 << 20

// reorder puts all rows of b in the given order, which it then makes ascend. Picking
// rows out of one column at a time misses the cache far less than out of all in turn.
func reorder(b *vector.Batch, order []int32) {
	var flat vector.Vector // its buffers serve all columns without children
	for _, column := range b.Columns {
		spare := &flat
		if flat.Type = column.Type; len(column.Children) > 0 {
			spare = vector.New(column.Type)
		}
		vector.Resize(&spare.Data, len(column.Data))
		vector.Resize(&spare.Offsets, len(column.Offsets))
		spare.Reset()
		for rows := range slices.Chunk(order, vector.BatchRows) {
			spare.AppendRows(column, rows)
		}
		column.Reset()
		column.Append(spare)
	}
	for i := range order {
		order[i] = int32(i)
	}
}

// combine merges versions, and makes sure that the result can be stored.
func (t *target) combine(c *mergeread.Combiner, b *vector.Batch, order, ends []int32) (*vector.Batch, error) {
	merged, err := c.Combine(b, order, ends)
	if err != nil || !t.rules.Folds() {
		return merged, err
	}
	for i, f := range t.input {
		if f.Type.NotNull && slices.Contains(merged.Columns[i].Valid, false) {
			return nil, fault.Invalidf("merging the rows of a key makes column %q NULL, which it cannot be", f.Name)
		}
	}
	return merged, nil
}

func rowsPerPiece(rowSize int64) int {
	return int(min(vector.BatchRows, 1+pieceBytes/(1+rowSize)))
}

// sortByKey orders some rows of keys, or all if rows is nil, as Paimon orders
// keys. Equal ones keep their order, and isLast marks the last of them.
func sortByKey(keys *vector.Batch, rows []int32) (order []int32, isLast []bool) {
	if rows != nil {
		all := keys
		keys = &vector.Batch{Len: len(rows)}
		for _, column := range all.Columns {
			chosen := vector.New(column.Type)
			chosen.AppendRows(column, rows)
			keys.Columns = append(keys.Columns, chosen)
		}
	}
	isLast = make([]bool, keys.Len)
	if order = sortIntegers(keys, isLast); order == nil {
		var encoded vector.Keys
		encodeKeys(&encoded, keys)
		order = encoded.Sort()
		for i, row := range order {
			isLast[i] = i+1 == len(order) || !bytes.Equal(encoded.At(int(row)), encoded.At(int(order[i+1])))
		}
	}
	if rows != nil {
		vector.Gather(order, rows, order)
	}
	return order, isLast
}

// encodeKeys makes keys those of the rows of b, which has at least one column.
func encodeKeys(keys *vector.Keys, b *vector.Batch) {
	keys.Reset()
	keys.Append(b.Columns, slices.Repeat([]vector.Order{vector.KeyOrder}, len(b.Columns)))
}

// sortIntegers is sortByKey for integers whose ranges fit in one word together
// with a row's number. For other keys it returns nil.
func sortIntegers(keys *vector.Batch, isLast []bool) []int32 {
	isOther := func(v *vector.Vector) bool { return !v.Type.Layout().IsInt() || slices.Contains(v.Valid, false) }
	if keys.Len == 0 || slices.ContainsFunc(keys.Columns, isOther) {
		return nil
	}
	items, rowBits := numbered(nil, keys.Len), bits.Len(uint(keys.Len))
	used := rowBits
	var widened []int64
	for _, column := range slices.Backward(keys.Columns) {
		values := column.Int64s(&widened)
		low, shift := slices.Min(values), used
		if used += bits.Len64(uint64(slices.Max(values) - low)); used > 64 {
			return nil
		}
		for i, value := range values {
			items[i] |= uint64(value-low) << shift
		}
	}
	items, _ = sortItems(items, nil, rowBits)
	order := make([]int32, len(items))
	for i, item := range items {
		order[i] = int32(item & (1<<rowBits - 1))
		isLast[i] = i+1 == len(items) || (item^items[i+1])>>rowBits != 0
	}
	return order
}

// numbered returns the numbers below n, in buffer if they fit.
func numbered(buffer []uint64, n int) []uint64 {
	items := vector.Resize(&buffer, n)
	for i := range items {
		items[i] = uint64(i)
	}
	return items
}

// sortItems sorts words whose lowest rowBits ascend already. It may use spare, and
// returns the result and the other buffer.
func sortItems(items, spare []uint64, rowBits int) (sorted, other []uint64) {
	const fewItems, digitBits = 256, 11
	if len(items) < fewItems {
		slices.Sort(items)
	}
	if slices.IsSorted(items) {
		return items, spare
	}
	var differing uint64
	for _, item := range items {
		differing |= item ^ items[0]
	}
	spare = vector.Resize(&spare, len(items))
	for shift := rowBits; differing>>shift != 0; shift += digitBits {
		shift += bits.TrailingZeros64(differing >> shift)
		var starts [1 << digitBits]int32
		for _, item := range items {
			starts[item>>(shift&63)%(1<<digitBits)]++
		}
		var total int32
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, item := range items {
			start := &starts[item>>(shift&63)%(1<<digitBits)]
			spare[*start] = item
			*start++
		}
		items, spare = spare, items
	}
	return items, spare
}

// foldsWithOthers reports whether merging the insert's buffered rows with those of
// other statements gives the rows that separate commits would.
func (i *Insert) foldsWithOthers() bool {
	if !i.keyed() || !i.rules.Folds() {
		return true
	}
	return i.rules.FoldsInParts() && !slices.ContainsFunc(i.buckets, func(b *bucket) bool {
		return b.buffer != nil && countRetractions(kindsOf(b.buffer)) > 0
	})
}
