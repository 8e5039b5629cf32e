package write

import (
	"bytes"
	"iter"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// bucketID names a bucket of a partition.
type bucketID struct {
	partition string // a serialised row
	number    int32
}

// router finds the bucket of each row. It sorts a batch by bucket, so that the
// work per bucket is done once per batch.
type router struct {
	bucketer *paimon.Bucketer
	numbers  *vector.Vector
	keys     vector.Keys
}

// split yields each bucket that has rows in b, with those rows in their order.
func (r *router) split(t *target, b *vector.Batch) iter.Seq2[bucketID, []int32] {
	return func(yield func(bucketID, []int32) bool) {
		partitions, numbers := t.partition.of(b), r.assign(t, b)
		order := sortRows(&r.keys, &vector.Batch{Len: b.Len, Columns: append(partitions.Columns, r.numbers)})
		for len(order) > 0 {
			first, n := int(order[0]), 1
			for key := r.keys.At(first); n < len(order) && bytes.Equal(r.keys.At(int(order[n])), key); {
				n++
			}
			partition := paimon.EncodeRow(t.partition.fields, partitions.Row(first))
			if !yield(bucketID{string(partition), numbers[first]}, order[:n]) {
				return
			}
			order = order[n:]
		}
	}
}

func (r *router) assign(t *target, b *vector.Batch) []int32 {
	if r.numbers == nil {
		r.bucketer, r.numbers = t.table.Schema.NewBucketer(), vector.New(types.IntType)
	}
	r.numbers.Reset()
	numbers := vector.Extend[int32](r.numbers, b.Len)
	if t.fixed() {
		r.bucketer.Assign(t.bucketKey.of(b).Columns, t.table.Options.Buckets(), numbers)
	} else {
		clear(numbers)
	}
	return numbers
}
