package paimon

import (
	"math"
	"slices"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Bucketer places rows in fixed buckets as Java does. It reuses its buffers, so
// it belongs to one goroutine.
//
// The default function hashes a value's bits: 0.0 and -0.0, equal in SQL, may
// lie in different buckets, and so may two NaNs.
type Bucketer struct {
	assign func(b *Bucketer, columns []*vector.Vector, buckets int32, out []int32)
	rows   rowBlock
	ints   []int64
}

// NewBucketer returns nil if a row's bucket cannot be computed, because the
// table has no bucket key or flightd lacks its function for those types. Such a
// table is refused for writing and must not be pruned by bucket.
func (s *Schema) NewBucketer() *Bucketer {
	fields := s.BucketFields()
	if len(fields) == 0 {
		return nil
	}
	switch strings.ToLower(s.Options.value("bucket-function.type")) {
	case "default":
		return &Bucketer{assign: (*Bucketer).assignByMurmur}
	case "mod":
		if kind := fields[0].Type.Kind; len(fields) == 1 && (kind == types.Int || kind == types.BigInt) {
			return &Bucketer{assign: (*Bucketer).assignByModulus}
		}
	case "hive":
		if !slices.ContainsFunc(fields, func(f types.Field) bool { return f.Type.Kind == types.Decimal || f.Type.IsTimestamp() }) {
			return &Bucketer{assign: (*Bucketer).assignByHiveHash}
		}
	}
	return nil
}

// Assign sets out[i] to the bucket of row i. The columns are those of
// Schema.BucketFields, and buckets is positive.
func (b *Bucketer) Assign(keyColumns []*vector.Vector, buckets int32, out []int32) {
	out = out[:keyColumns[0].Len]
	if buckets == 1 {
		clear(out)
		return
	}
	b.assign(b, keyColumns, buckets, out)
}

func (b *Bucketer) assignByMurmur(columns []*vector.Vector, buckets int32, out []int32) {
	b.rows.hash(columns, vector.As[uint32](vector.AsBytes(out)))
	for i, hash := range out {
		out[i] = int32(uint32(max(hash, -hash)) % uint32(buckets))
	}
}

// hash sets out[i] to the hash code of row i as a BinaryRow.
func (r *rowBlock) hash(columns []*vector.Vector, out []uint32) {
	const seed = 42
	const blockRows = 256 // a block of usual keys stays in the first-level cache
	for from := 0; from < len(out); from += blockRows {
		to := min(from+blockRows, len(out))
		r.encode(columns, from, to)
		for i := range to - from {
			out[from+i] = murmur3.SeedSum32(seed, r.row(i))
		}
	}
}

func (b *Bucketer) assignByModulus(columns []*vector.Vector, buckets int32, out []int32) {
	for i, n := range columns[0].Int64s(&b.ints) {
		_, bucket := types.FloorDivMod(n, int64(buckets))
		out[i] = int32(bucket) * int32(types.Bit(!columns[0].IsNull(i)))
	}
}

func (b *Bucketer) assignByHiveHash(columns []*vector.Vector, buckets int32, out []int32) {
	clear(out)
	for _, v := range columns {
		isLong := v.Type.Layout().Width() == 8
		for i, word := range b.hiveWords(v) {
			if isLong {
				word ^= word >> 32
			}
			out[i] = 31*out[i] + int32(word)*int32(types.Bit(!v.IsNull(i)))
		}
	}
	for i, hash := range out {
		out[i] = (hash & math.MaxInt32) % buckets
	}
}

// hiveWords returns, per value, the int or long that Hive hashes in its place.
func (b *Bucketer) hiveWords(v *vector.Vector) []int64 {
	layout := v.Type.Layout()
	if layout.IsInt() {
		return v.Int64s(&b.ints)
	}
	words := vector.Resize(&b.ints, v.Len)
	clear(words) // both zeros hash as 0
	switch layout {
	case types.Bools:
		for i, flag := range vector.Values[bool](v) {
			words[i] = int64(types.Bit(flag))
		}
	case types.Float32s:
		for i, f := range vector.Values[float32](v) {
			if f != f {
				words[i] = 0x7fc00000 // Java's one NaN
			} else if f != 0 {
				words[i] = int64(math.Float32bits(f))
			}
		}
	case types.Float64s:
		for i, f := range vector.Values[float64](v) {
			if f != f {
				words[i] = 0x7ff8 << 48
			} else if f != 0 {
				words[i] = int64(math.Float64bits(f))
			}
		}
	default:
		for i := range words {
			for _, c := range v.Bytes(i) {
				words[i] = 31*words[i] + int64(int8(c))
			}
		}
	}
	return words
}
