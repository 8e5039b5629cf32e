package exec

import (
	"context"
	"math/bits"

	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// fewKeys are listed in a predicate, which can then prune buckets too.
	fewKeys = 128
	// bloomKeysPerWord gives each key 16 to 32 bits.
	bloomKeysPerWord = 4
	// A bitmap may have this many bits, or else as many words as there are keys.
	smallBitmap = 1 << 24
	// A filter that drops under a tenth of sampleRows lets restingRows pass untested.
	// It does not stop for good, since a table may be in the order of the key.
	sampleRows  = vector.BatchRows
	restingRows = 32 * sampleRows
)

// sieve is a set that holds the keys of a join's held rows, and perhaps others: an
// exact bitmap for integers that lie close, else a Bloom filter of one word per key.
type sieve struct {
	keys      *vector.Vector
	low, high int64 // of integers
	exact     bool
	size      int // of words
	words     []uint64
}

// newSieve sizes a sieve, for fill to allocate.
func newSieve(ctx context.Context, keys *vector.Vector) (s *sieve, err error) {
	s = &sieve{keys: keys, size: 1 << bits.Len(uint(keys.Len/bloomKeysPerWord))}
	if keys.Type.Layout().IsInt() {
		s.low, s.high, err = intBounds(ctx, keys)
		if span := uint64(s.high - s.low); span < max(smallBitmap, 64*uint64(keys.Len)) {
			s.exact, s.size = true, int(span/64)+2 // the last word stays empty
		}
	}
	return s, err
}

// density estimates the share of a scan's rows that pass.
func (s *sieve) density() float64 {
	if !s.exact {
		return 1
	}
	return float64(s.keys.Len) / float64(s.high-s.low+1)
}

func (s *sieve) fill(ctx context.Context) error {
	s.words = make([]uint64, s.size)
	f := sieveFilter{sieve: s}
	return inBatches(ctx, s.keys.Len, func(from, to int) error {
		part := s.keys.Slice(from, to)
		if s.exact {
			for i, n := range part.Int64s(&f.ints) {
				if offset := uint64(n - s.low); !part.IsNull(i) {
					s.words[offset/64] |= 1 << (offset % 64)
				}
			}
			return nil
		}
		for _, hash := range f.hasher.Hash([]*vector.Vector{part}) {
			word, mask := s.bloomBits(hash)
			*word |= mask
		}
		return nil
	})
}

func (s *sieve) bloomBits(hash uint64) (word *uint64, mask uint64) {
	mask = 1<<(hash>>8%64) | 1<<(hash>>14%64) | 1<<(hash>>20%64) | 1<<(hash>>26%64)
	return &s.words[hash>>32&uint64(len(s.words)-1)], mask
}

// predicate returns what the keys imply about a column that must be one of them.
func (s *sieve) predicate(field types.Field) *predicate.Predicate {
	t := field.Type
	if t.IsNested() || t.IsFloating() || t.Kind == types.Blob { // statistics leave out NaN
		return nil
	}
	low, high := s.low, s.high
	if t.Layout().IsInt() {
		greatest := int64(1)<<(8*t.Layout().Width()-1) - 1
		low, high = min(max(low, ^greatest), greatest), min(max(high, ^greatest), greatest)
	}
	var values []types.Value
	for i := 0; i < s.keys.Len && s.keys.Len <= fewKeys; i++ {
		value := s.keys.Value(i)
		if n, isInt := value.(int64); value != nil && (!isInt || low <= n && n <= high) {
			values = append(values, value)
		}
	}
	switch {
	case len(values) > 0:
		return predicate.Leaf(predicate.In, field, values...)
	case t.Layout().IsInt():
		return predicate.AllOf(predicate.Leaf(predicate.GreaterOrEqual, field, low),
			predicate.Leaf(predicate.LessOrEqual, field, high))
	}
	return nil
}

// sieveFilter is one worker's scan.Filter of a sieve.
type sieveFilter struct {
	*sieve
	column int

	tested, passed, resting int // rows
	hasher                  vector.Hasher
	ints                    []int64
	rows, all               []int32
}

func (f *sieveFilter) Columns() []int { return []int{f.column} }

func (f *sieveFilter) Select(b *vector.Batch) ([]int32, error) {
	if f.resting > 0 {
		f.resting -= b.Len
		return sequence(&f.all, b.Len), nil
	}
	rows := f.members(b.Columns[f.column])
	if f.tested, f.passed = f.tested+b.Len, f.passed+len(rows); f.tested >= sampleRows {
		f.resting = restingRows * types.Bit(10*f.passed > 9*f.tested)
		f.tested, f.passed = 0, 0
	}
	return rows, nil
}

// members lends the rows of v that may be among the keys. NULLs may pass.
func (f *sieveFilter) members(v *vector.Vector) []int32 {
	rows, n := vector.Resize(&f.rows, v.Len), 0
	switch {
	case !f.exact:
		for i, hash := range f.hasher.Hash([]*vector.Vector{v}) {
			word, mask := f.bloomBits(hash)
			rows[n] = int32(i)
			n += types.Bit(*word&mask == mask)
		}
	case v.Type.Layout() == types.Int32s:
		n = inBitmap(f.words, f.low, vector.Values[int32](v), rows)
	default:
		n = inBitmap(f.words, f.low, v.Int64s(&f.ints), rows)
	}
	return rows[:n]
}

func inBitmap[T int32 | int64](words []uint64, low int64, values []T, rows []int32) (n int) {
	last := uint64(len(words) - 1)
	for i, value := range values {
		offset := uint64(int64(value) - low)
		rows[n] = int32(i)
		n += int(words[least(offset/64, last)] >> (offset % 64) & 1)
	}
	return n
}
