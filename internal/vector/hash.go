package vector

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/flightd/flightd/internal/types"
)

// Hashes are seeded per process, so that no data set collides every time.
var (
	intSeed   = rand.Uint64()
	bytesSeed = maphash.MakeSeed()
)

// HashInt mixes the bits of n.
func HashInt(n uint64) uint64 {
	high, low := bits.Mul64(n^intSeed, 0x9e3779b97f4a7c15)
	return (high ^ low) * 0xd6e8feb86659fd93
}

// Hasher hashes rows for one worker. Rows that are not distinct in SQL hash
// alike, whatever the width of their integers.
type Hasher struct {
	hashes, column []uint64
	ints           []int64
	keys           Keys
	dict           *Vector
	dictHashes     []uint64
}

// Hash lends a hash for each row of columns, of which there is at least one.
func (h *Hasher) Hash(columns []*Vector) []uint64 {
	hashes := Resize(&h.hashes, columns[0].Len)
	h.hashColumn(hashes, columns[0])
	for _, v := range columns[1:] {
		h.hashColumn(Resize(&h.column, v.Len), v)
		for i, hash := range h.column {
			hashes[i] = HashInt(hashes[i]) + hash
		}
	}
	return hashes
}

func (h *Hasher) hashColumn(hashes []uint64, v *Vector) {
	switch layout := v.Type.Layout(); {
	case layout.IsInt():
		for i, n := range v.Int64s(&h.ints) {
			hashes[i] = HashInt(uint64(n))
		}
	case v.Dict != nil && (v.Dict == h.dict || v.Dict.Len <= v.Len):
		if v.Dict != h.dict {
			h.dict = v.Dict
			h.hashColumn(Resize(&h.dictHashes, v.Dict.Len), v.Dict)
		}
		Gather(hashes, h.dictHashes, Values[int32](v))
	case layout == types.Strings:
		for i := range hashes {
			hashes[i] = maphash.Bytes(bytesSeed, v.Bytes(i))
		}
	default:
		h.keys.Reset()
		h.keys.Append([]*Vector{v}, []Order{{}})
		for i := range hashes {
			hashes[i] = maphash.Bytes(bytesSeed, h.keys.At(i))
		}
	}
	for i, valid := range v.Valid {
		hashes[i] *= uint64(types.Bit(valid))
	}
}
