package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"

	"github.com/flightd/flightd/internal/vector"
)

// fullDictionary is the size at which a chunk goes on without its dictionary.
const fullDictionary = 1 << 20

// dictionaryBuilder numbers the distinct values of a column chunk. It holds
// either strings or numbers of one width, which it tells apart by their bits.
type dictionaryBuilder struct {
	plain  []byte   // the values, as their page holds them
	hashes []uint64 // of each value; for numbers and short strings, equal hashes mean equal values
	starts []int32  // of each string in plain
	table  []int32  // open addressing by a hash's high bits: a code plus 1, or 0
	shift  int
}

var dictionarySeed = maphash.MakeSeed()

func (d *dictionaryBuilder) len() int { return len(d.hashes) }

// codeWidth is the bits that a code needs. Not all readers take a width of 0.
func (d *dictionaryBuilder) codeWidth() int { return bits.Len(uint(max(1, d.len()-1))) }

func (d *dictionaryBuilder) held() int64 {
	return int64(cap(d.plain) + 8*cap(d.hashes) + 4*cap(d.starts) + 4*cap(d.table))
}

func (d *dictionaryBuilder) reset() {
	d.plain, d.hashes, d.starts = d.plain[:0], d.hashes[:0], d.starts[:0]
	clear(d.table)
}

// staysSmall foresees, from the codes of the first page, whether all values of a chunk fill at most
// half a dictionary. Among n draws from m values, about n²/2m repeat. Repeats that lie close
// together do not count, since they show only that the rows are in some order.
func (d *dictionaryBuilder) staysSmall(codes []int32) bool {
	const near = 1024
	repeats, newest := 0, int32(0)
	for _, code := range codes {
		if newest = max(newest, code); code < newest-near {
			repeats++
		}
	}
	return int64(d.len())*int64(len(d.plain)) < int64(repeats)*fullDictionary
}

// reserve keeps the table at most half full, even with n more values.
func (d *dictionaryBuilder) reserve(n int) {
	if 2*(d.len()+n) <= len(d.table) {
		return
	}
	size := bits.Len(uint(2 * (d.len() + n)))
	d.table, d.shift = make([]int32, 1<<size), 64-size
	for code, hash := range d.hashes {
		at := hash >> d.shift
		for d.table[at] != 0 {
			at = (at + 1) & uint64(len(d.table)-1)
		}
		d.table[at] = int32(code + 1)
	}
}

// reserveStep is how many values are coded between checks of the table's room,
// so that a table for few distinct values stays small.
const reserveStep = 512

// numberMixer is odd, so multiplying by it is one to one, and is random, so no
// input collides in every process.
var numberMixer = maphash.String(dictionarySeed, "") | 1

func codeNumbers[T uint32 | uint64](d *dictionaryBuilder, values []T, codes []int32) {
	if n := len(values); n > 1 && bytes.Equal(vector.AsBytes(values[1:]), vector.AsBytes(values[:n-1])) {
		codeNumbers(d, values[:1], codes)
		vector.Fill(codes, codes[0])
		return
	}
	for i, value := range values {
		if i%reserveStep == 0 {
			d.reserve(min(reserveStep, len(values)))
		}
		hash := uint64(value) * numberMixer
		hash = (hash ^ hash>>32) * numberMixer
		at := hash >> (d.shift & 63)
		for d.table[at] != 0 && d.hashes[d.table[at]-1] != hash {
			at = (at + 1) & uint64(len(d.table)-1)
		}
		if d.table[at] == 0 {
			d.hashes = append(d.hashes, hash)
			d.plain = append(d.plain, vector.AsBytes(values[i:i+1])...)
			d.table[at] = int32(d.len())
		}
		codes[i] = d.table[at] - 1
	}
}

func (d *dictionaryBuilder) codeStrings(v *vector.Vector, codes []int32) {
	for i := range codes {
		if i%reserveStep == 0 {
			d.reserve(min(reserveStep, len(codes)))
		}
		value := v.Data[v.Offsets[i]:v.Offsets[i+1]]
		// A short string and its length fit in a word, whose hash is even and its own.
		var hash uint64
		isShort := len(value) < 8
		if isShort {
			word := vector.KeyWord(v.Data, int(v.Offsets[i])) &^ (math.MaxUint64 >> (8 * len(value) & 63))
			hash = (word>>4 | uint64(len(value))<<1) * numberMixer
			hash = (hash ^ hash>>32&^1) * numberMixer
		} else {
			hash = maphash.Bytes(dictionarySeed, value) | 1
		}
		at := hash >> (d.shift & 63)
		for d.table[at] != 0 && (d.hashes[d.table[at]-1] != hash || !isShort && !d.holds(d.table[at]-1, value)) {
			at = (at + 1) & uint64(len(d.table)-1)
		}
		if d.table[at] == 0 {
			d.hashes, d.starts = append(d.hashes, hash), append(d.starts, int32(len(d.plain)))
			d.plain = append(binary.LittleEndian.AppendUint32(d.plain, uint32(len(value))), value...)
			d.table[at] = int32(d.len())
		}
		codes[i] = d.table[at] - 1
	}
}

func (d *dictionaryBuilder) holds(code int32, value []byte) bool {
	stored := d.plain[d.starts[code]:]
	return bytes.Equal(stored[4:][:binary.LittleEndian.Uint32(stored)], value)
}
