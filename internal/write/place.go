package write

import (
	"context"
	"math"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/vector"
)

// A new key makes its bucket's whole hash index be written again. So, unless the
// table sets the size of its buckets, a statement adds keys only to an index of at
// most smallIndex keys, or indexGrowth times its own rows.
const (
	smallIndex  = 128 << 10
	indexGrowth = 1 << 10
)

// dynamic reports whether a key's bucket depends on what the table holds.
func (t *target) dynamic() bool { return t.keyed() && !t.fixed() }

// place hands the rows that wait in some buckets to their real ones, and returns
// the buckets that then have rows to flush. It needs the turn.
func (i *Insert) place(ctx context.Context, head *state, waiting []*bucket) ([]*bucket, error) {
	if !i.dynamic() {
		return waiting, nil
	}
	place := i.placeByHash
	if i.crosses {
		place = i.placeByKey
	}
	for _, b := range slices.Clone(waiting) {
		if b.id.number == unplaced {
			if err := place(ctx, head, b); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(i.buckets), func(b *bucket) bool { return b.chosen == nil }), nil
}

// placeAll gives every row of a commit its bucket, on top of head.
func (i *Insert) placeAll(ctx context.Context, head *state) error {
	whole := i.locations == nil
	if !whole {
		var err error
		if whole, err = i.checkLocations(ctx, head); err != nil {
			return err
		}
	}
	var rows *vector.Batch
	if waiting := i.known[bucketID{number: unplaced}]; i.crosses && whole && waiting != nil {
		rows = waiting.buffer
	}
	_, err := i.place(ctx, head, i.buckets)
	if rows != nil && err == nil && i.locations != nil {
		i.locations.all = rows
	}
	return err
}

// vacancies chooses the buckets of a partition's new keys.
type vacancies struct {
	sizes        map[int32]int64 // of the buckets in use
	full, roomy  int64           // a bucket takes keys until it is full, if it was roomy at first
	limit        int32
	current      int32
	room, filled int64 // of the current bucket
}

func newVacancies(options paimon.Options, sizes map[int32]int64) *vacancies {
	full, _ := options.DynamicBucketRows()
	return &vacancies{sizes: sizes, full: full, roomy: full, limit: options.MaxDynamicBuckets(), current: -1}
}

// take returns the bucket of one more key.
func (v *vacancies) take() int32 {
	if v.filled == v.room {
		v.advance()
	}
	v.filled++
	return v.current
}

// advance goes on to the lowest bucket that is roomy or unused, or else to the smallest.
func (v *vacancies) advance() {
	const overflowStep = 1 << 10
	if v.filled > 0 {
		v.sizes[v.current] += v.filled
	}
	least := int64(math.MaxInt64)
	for number := range v.limit {
		if size := v.sizes[number]; size < least {
			v.current, least = number, size
		}
		if least < v.roomy {
			break
		}
	}
	if v.filled, v.room = 0, v.full-least; v.room <= 0 {
		v.room = min(v.full, overflowStep)
	}
}
