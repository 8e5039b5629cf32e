package vector

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/flightd/flightd/internal/types"
)

// Order says how one column sorts. The zero value is SQL's default.
type Order struct {
	Descending bool
	NullsFirst bool
	SignedZero bool // -0.0 sorts before 0.0, where SQL holds them equal
}

// KeyOrder is the order of Paimon's primary keys.
var KeyOrder = Order{NullsFirst: true, SignedZero: true}

// Keys holds a byte string per row that compares as the row does. Sorting,
// grouping and merging all use it, so each has one loop for all types.
type Keys struct {
	data   []byte
	ends   []int
	cursor []int // where each row of the batch being added goes on
	ints   []int64
}

// Len is the number of keys.
func (k *Keys) Len() int { return len(k.ends) }

// Size is the number of bytes held.
func (k *Keys) Size() int64 { return int64(len(k.data) + 8*len(k.ends)) }

// Reset removes all keys and keeps the buffers.
func (k *Keys) Reset() { k.data, k.ends = k.data[:0], k.ends[:0] }

// At returns key i.
func (k *Keys) At(i int) []byte {
	if i == 0 {
		return k.data[:k.ends[0]]
	}
	return k.data[k.ends[i-1]:k.ends[i]]
}

// Add adds a key that was encoded before.
func (k *Keys) Add(key []byte) {
	copy(Grow(&k.data, len(key)), key)
	k.ends = append(k.ends, len(k.data))
}

// Append encodes each row of columns, of which there is at least one, with an
// order per column. No key is a prefix of another.
func (k *Keys) Append(columns []*Vector, orders []Order) {
	cursor := Resize(&k.cursor, columns[0].Len)
	clear(cursor)
	for _, column := range columns {
		addKeySizes(cursor, column)
	}
	ends := Grow(&k.ends, len(cursor))
	end := len(k.data)
	for i, size := range cursor {
		cursor[i] = end
		end += size
		ends[i] = end
	}
	Grow(&k.data, end-len(k.data))
	for c, column := range columns {
		k.put(column, orders[c])
	}
}

func addKeySizes(sizes []int, v *Vector) {
	if width := v.Type.Layout().Width(); width > 0 {
		for i := range sizes {
			sizes[i] += 1 + width
		}
		return
	}
	for i := range sizes {
		sizes[i] += keySize(v, i)
	}
}

func keySize(v *Vector, i int) int {
	layout := v.Type.Layout()
	if layout.Width() > 0 || v.IsNull(i) {
		return 1 + layout.Width()
	}
	if layout == types.Strings {
		value := v.Bytes(i)
		return 3 + len(value) + bytes.Count(value, []byte{0})
	}
	size, from, to := 1, i, i+1
	if layout == types.Lists {
		size, from, to = 2, int(v.Offsets[i]), int(v.Offsets[i+1])
	}
	for _, child := range v.Children {
		for j := from; j < to; j++ {
			size += keySize(child, j)
		}
	}
	return size
}

// The first byte of a value's key.
const (
	endOfList = iota
	nullFirst
	present
	nullLast
)

// put writes one column at each row's cursor.
func (k *Keys) put(v *Vector, order Order) {
	if layout := v.Type.Layout(); layout.IsInt() && layout.Width() >= 4 && !v.HasNulls() && !order.Descending {
		k.putInts(v.Int64s(&k.ints), layout.Width())
		return
	}
	for i, at := range k.cursor {
		key := appendKey(k.data[at:at], v, i, order)
		if order.Descending {
			for j := 1; j < len(key); j++ {
				key[j] = ^key[j]
			}
		}
		k.cursor[i] = at + len(key)
	}
}

// putInts is put for the commonest keys.
func (k *Keys) putInts(values []int64, width int) {
	for i, at := range k.cursor {
		k.data[at] = present
		if width == 8 {
			binary.BigEndian.PutUint64(k.data[at+1:], uint64(values[i])^1<<63)
		} else {
			binary.BigEndian.PutUint32(k.data[at+1:], uint32(values[i])^1<<31)
		}
		k.cursor[i] = at + 1 + width
	}
}

func appendKey(key []byte, v *Vector, i int, order Order) []byte {
	layout := v.Type.Layout()
	if v.IsNull(i) {
		key = append(key, nullLast-(nullLast-nullFirst)*byte(types.Bit(order.NullsFirst)))
		clear(Grow(&key, layout.Width()))
		return key
	}
	key = append(key, present)
	switch layout {
	case types.Bools:
		return append(key, v.Data[i])
	case types.Int8s:
		return append(key, v.Data[i]^1<<7)
	case types.Int16s:
		return binary.BigEndian.AppendUint16(key, As[uint16](v.Data)[i]^1<<15)
	case types.Int32s:
		return binary.BigEndian.AppendUint32(key, As[uint32](v.Data)[i]^1<<31)
	case types.Int64s:
		return binary.BigEndian.AppendUint64(key, As[uint64](v.Data)[i]^1<<63)
	case types.Float32s:
		bits := math.Float32bits(float32(canonicalFloat(float64(As[float32](v.Data)[i]), order)))
		return binary.BigEndian.AppendUint32(key, bits^(uint32(int32(bits)>>31)|1<<31))
	case types.Float64s:
		bits := math.Float64bits(canonicalFloat(As[float64](v.Data)[i], order))
		return binary.BigEndian.AppendUint64(key, bits^(uint64(int64(bits)>>63)|1<<63))
	case types.Int128s:
		value := types.Int128ToBigEndian(As[types.Int128](v.Data)[i])
		value[0] ^= 1 << 7
		if v.Type.Kind == types.Interval { // only its length counts
			clear(value[8:])
		}
		return append(key, value[:]...)
	case types.Strings:
		return appendStringKey(key, v.Bytes(i))
	}
	inner := Order{SignedZero: order.SignedZero}
	if layout == types.Structs {
		for _, child := range v.Children {
			key = appendKey(key, child, i, inner)
		}
		return key
	}
	for j := int(v.Offsets[i]); j < int(v.Offsets[i+1]); j++ {
		for _, child := range v.Children {
			key = appendKey(key, child, j, inner)
		}
	}
	return append(key, endOfList)
}

func canonicalFloat(f float64, order Order) float64 {
	switch {
	case math.IsNaN(f):
		return math.NaN()
	case f == 0 && !order.SignedZero:
		return 0
	}
	return f
}

// appendStringKey ends a string with 00 00, and spells a zero inside it 00 FF.
func appendStringKey(key, value []byte) []byte {
	for {
		zero := bytes.IndexByte(value, 0)
		if zero < 0 {
			return append(append(key, value...), 0, 0)
		}
		key = append(append(key, value[:zero]...), 0, 0xff)
		value = value[zero+1:]
	}
}

// KeyWord returns the eight bytes of key at offset as a number that sorts as
// they do, padded with zeros.
func KeyWord(key []byte, offset int) uint64 {
	if offset+8 <= len(key) {
		return binary.BigEndian.Uint64(key[offset:])
	}
	if last := len(key) - 8; last >= 0 {
		return binary.BigEndian.Uint64(key[last:]) << (8 * uint(offset-last))
	}
	var word [8]byte
	copy(word[:], key[min(offset, len(key)):])
	return binary.BigEndian.Uint64(word[:])
}

type sortItem struct {
	word uint64
	row  int32
}

// Sort returns the numbers of all keys in ascending order of key. Equal keys
// keep their order.
func (k *Keys) Sort() []int32 {
	items := make([]sortItem, k.Len())
	for i := range items {
		items[i].row = int32(i)
	}
	k.sortFrom(items, make([]sortItem, len(items)), 0)
	rows := make([]int32, len(items))
	for i, item := range items {
		rows[i] = item.row
	}
	return rows
}

// sortFrom sorts items whose keys agree before offset: by radix on the next
// word, then each run of equal words on the one after.
func (k *Keys) sortFrom(items, scratch []sortItem, offset int) {
	const fewItems, deepestRadix = 48, 256
	if len(items) <= fewItems || offset > deepestRadix {
		slices.SortFunc(items, func(a, b sortItem) int {
			return cmp.Or(bytes.Compare(k.At(int(a.row)), k.At(int(b.row))), cmp.Compare(a.row, b.row))
		})
		return
	}
	if offset >= len(k.At(int(items[0].row))) {
		return // no key is a prefix of another, so all are equal
	}
	for i := range items {
		items[i].word = KeyWord(k.At(int(items[i].row)), offset)
	}
	radixSort(items, scratch[:len(items)])
	var to int
	for from := 0; from < len(items); from = to {
		for to = from + 1; to < len(items) && items[to].word == items[from].word; to++ {
		}
		if to-from > 1 {
			k.sortFrom(items[from:to], scratch, offset+8)
		}
	}
}

// radixSort is a stable sort by word that passes over the bytes all words share.
func radixSort(items, scratch []sortItem) {
	var differing uint64
	sorted := true
	for i := 1; i < len(items); i++ {
		differing |= items[i].word ^ items[0].word
		sorted = sorted && items[i-1].word <= items[i].word
	}
	if sorted {
		return
	}
	src, dst := items, scratch
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var starts [256]int
		for i := range src {
			starts[byte(src[i].word>>shift)]++
		}
		total := 0
		for digit, count := range starts {
			starts[digit] = total
			total += count
		}
		for _, item := range src {
			digit := byte(item.word >> shift)
			dst[starts[digit]] = item
			starts[digit]++
		}
		src, dst = dst, src
	}
	if &src[0] != &items[0] {
		copy(items, src)
	}
}
