package write

import (
	"bytes"
	"iter"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/vector"
)

// bucketID names a bucket of a partition.
type bucketID struct {
	partition string // a serialised row
	number    int32
}

// unplaced is the bucket in which rows wait for an index to give them theirs.
const unplaced = -1

// A routed row is one word: its partition's place in the batch, its bucket, and
// its own number.
const (
	routedRowBits    = 16
	routedBucketBits = 31
)

// router finds the bucket of each row. It groups a batch by bucket, so that the
// work per bucket is done once per batch.
type router struct {
	bucketer      *paimon.Bucketer
	keys          vector.Keys
	places        map[string]uint64 // of the batch's partitions
	items, spare  []uint64
	numbers, rows []int32
}

// split yields each bucket that has rows in b, with those rows in their order.
// b has at most vector.BatchRows rows.
func (r *router) split(t *target, b *vector.Batch) iter.Seq2[bucketID, []int32] {
	return func(yield func(bucketID, []int32) bool) {
		partitions := t.partition.of(b)
		r.items = numbered(r.items, b.Len)
		r.markPartitions(partitions)
		numbers := r.markBuckets(t, b)
		r.items, r.spare = sortItems(r.items, r.spare, routedRowBits)
		rows, from := vector.Resize(&r.rows, b.Len), 0
		for i, item := range r.items {
			rows[i] = int32(uint16(item))
			if i+1 < len(rows) && (item^r.items[i+1])>>routedRowBits == 0 {
				continue
			}
			partition := paimon.EncodeRow(t.partition.fields, partitions.Row(int(rows[i])))
			if !yield(bucketID{string(partition), numbers[rows[i]]}, rows[from:i+1]) {
				return
			}
			from = i + 1
		}
	}
}

func (r *router) markPartitions(partitions *vector.Batch) {
	if len(partitions.Columns) == 0 {
		return
	}
	if r.places == nil {
		r.places = map[string]uint64{}
	}
	clear(r.places)
	encodeKeys(&r.keys, partitions)
	var last []byte
	var place uint64
	for row := range r.items {
		if key := r.keys.At(row); !bytes.Equal(key, last) {
			var known bool
			if place, known = r.places[string(key)]; !known {
				place = uint64(len(r.places))
				r.places[string(key)] = place
			}
			last = key
		}
		r.items[row] |= place << (routedBucketBits + routedRowBits)
	}
}

func (r *router) markBuckets(t *target, b *vector.Batch) []int32 {
	numbers := vector.Resize(&r.numbers, b.Len)
	switch {
	case t.fixed():
		if r.bucketer == nil {
			r.bucketer = t.table.Schema.NewBucketer()
		}
		r.bucketer.Assign(t.bucketKey.of(b).Columns, t.table.Options.Buckets(), numbers)
		for row, number := range numbers {
			r.items[row] |= uint64(number) << routedRowBits
		}
	case t.keyed():
		vector.Fill(numbers, unplaced)
	default:
		clear(numbers)
	}
	return numbers
}
