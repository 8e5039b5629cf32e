package exec

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// noKey is the word of a row that can have no match.
const noKey = math.MaxUint64

// keyCoding turns the keys of a row into one word. Integers become the digits of a
// number that identifies them, if that fits; all other keys are hashed.
type keyCoding struct {
	nullsMatch []bool // by key
	hashed     bool
	digits     []digit // by key
	size       uint64  // every word of digits is below it
}

// digit gives the count integers from first on the codes from 0, and NULL the next.
type digit struct {
	first       int64
	count, base uint64
}

// newKeyCoding fits a coding to the keys of the held rows.
func newKeyCoding(ctx context.Context, keys []*vector.Vector, nullsMatch []bool) (keyCoding, error) {
	c := keyCoding{nullsMatch: nullsMatch, size: 1}
	for k, v := range keys {
		if c.hashed = !v.Type.Layout().IsInt(); c.hashed {
			break
		}
		low, high, err := intBounds(ctx, v)
		if err != nil {
			return c, err
		}
		d := digit{first: low, count: uint64(high-low) + 1}
		d.base = d.count + uint64(types.Bit(nullsMatch[k]))
		carry, size := bits.Mul64(c.size, d.base)
		if c.hashed = carry != 0 || d.count == 0 || d.base == 0; c.hashed {
			break
		}
		c.digits, c.size = append(c.digits, d), size
	}
	return c, nil
}

// intBounds returns the least and the greatest integer, or zeros if all are NULL.
func intBounds(ctx context.Context, v *vector.Vector) (low, high int64, err error) {
	low, high = math.MaxInt64, math.MinInt64
	var scratch []int64
	err = inBatches(ctx, v.Len, func(from, to int) error {
		part, lowest, highest := v.Slice(from, to), low, high
		for row, n := range part.Int64s(&scratch) {
			if !part.IsNull(row) {
				lowest, highest = min(lowest, n), max(highest, n)
			}
		}
		low, high = lowest, highest
		return nil
	})
	if low > high {
		return 0, 0, err
	}
	return low, high, err
}

// keyCoder holds one worker's buffers for a keyCoding.
type keyCoder struct {
	hasher vector.Hasher
	codes  []uint64
	ints   []int64
}

// encode sets the word of each row of keys.
func (k *keyCoder) encode(c *keyCoding, keys []*vector.Vector, words []uint64) {
	switch {
	case len(keys) == 0:
		clear(words)
	case c.hashed:
		for i, hash := range k.hasher.Hash(keys) {
			words[i] = hash >> 1
		}
		for i, v := range keys {
			if !c.nullsMatch[i] {
				setNulls(words, v, noKey)
			}
		}
	default:
		k.encodeDigit(c.digits[0], keys[0], words)
		for i, v := range keys[1:] {
			d := c.digits[1+i]
			k.encodeDigit(d, v, vector.Resize(&k.codes, len(words)))
			for row, code := range k.codes {
				word := words[row]*d.base + code
				if max(words[row], code) == noKey {
					word = noKey
				}
				words[row] = word
			}
		}
	}
}

func (k *keyCoder) encodeDigit(d digit, v *vector.Vector, codes []uint64) {
	if v.Type.Layout() == types.Int32s {
		encodeInts(d, vector.Values[int32](v), codes)
	} else {
		encodeInts(d, v.Int64s(&k.ints), codes)
	}
	if d.base > d.count {
		setNulls(codes, v, d.count)
	} else {
		setNulls(codes, v, noKey)
	}
}

func encodeInts[T int32 | int64](d digit, values []T, codes []uint64) {
	codes = codes[:len(values)]
	for i, value := range values {
		code := uint64(int64(value) - d.first)
		codes[i] = code | -uint64(types.Bit(code >= d.count))
	}
}

func setNulls(words []uint64, v *vector.Vector, word uint64) {
	for i, valid := range v.Valid {
		if !valid {
			words[i] = word
		}
	}
}

// sameRow reports whether row i of a is not distinct from row j of b.
func sameRow(a []*vector.Vector, i int, b []*vector.Vector, j int) bool {
	for c, v := range a {
		if !sameValue(v, i, b[c], j) {
			return false
		}
	}
	return true
}

func sameValue(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	if a.IsNull(i) || b.IsNull(j) {
		return a.IsNull(i) == b.IsNull(j)
	}
	switch layout := a.Type.Layout(); layout {
	case types.Strings:
		return bytes.Equal(a.Bytes(i), b.Bytes(j))
	case types.Float32s:
		return cmp.Compare(vector.Values[float32](a)[i], vector.Values[float32](b)[j]) == 0
	case types.Float64s:
		return cmp.Compare(vector.Values[float64](a)[i], vector.Values[float64](b)[j]) == 0
	case types.Structs:
		return sameRow(a.Children, i, b.Children, j)
	case types.Lists:
		n := a.Offsets[i+1] - a.Offsets[i]
		same := n == b.Offsets[j+1]-b.Offsets[j]
		for e := int64(0); same && e < n; e++ {
			same = sameRow(a.Children, int(a.Offsets[i]+e), b.Children, int(b.Offsets[j]+e))
		}
		return same
	default:
		if a.Type.Kind == types.Interval { // only its length counts
			return vector.Values[types.Int128](a)[i].HighBits() == vector.Values[types.Int128](b)[j].HighBits()
		}
		w := layout.Width()
		return bytes.Equal(a.Data[i*w:(i+1)*w], b.Data[j*w:(j+1)*w])
	}
}

// hasNull reports whether any of the columns is NULL in a row.
func hasNull(columns []*vector.Vector, row int) bool {
	return slices.ContainsFunc(columns, func(v *vector.Vector) bool { return v.IsNull(row) })
}
