package types

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Value is one value. Its Go type follows from the layout of its data type:
//
//	NULL               nil
//	Bools              bool
//	Int8s to Int64s    int64 (a decimal unscaled, a timestamp in ticks)
//	Float32s, Float64s float64
//	Int128s            Int128
//	Strings            string
//	ARRAY, ROW         []Value
//	MAP, MULTISET      []Value, each a []Value of key and value
type Value = any

// Int128 is the unscaled value of a wide decimal.
type Int128 = decimal128.Num

// Compare orders two non-null scalars of one layout as SQL does: the two zeros
// are equal, and NaN equals itself and exceeds all else.
func Compare(a, b Value) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case string:
		return strings.Compare(a, b.(string))
	case float64:
		// cmp.Compare puts NaN first, so compare the negations in reverse.
		return cmp.Compare(-b.(float64), -a)
	case Int128:
		return a.Cmp(b.(Int128))
	case bool:
		return cmp.Compare(Bit(a), Bit(b.(bool)))
	}
	panic(fmt.Sprintf("cannot compare values of %T", a))
}

// Bit is 1 for true and 0 for false. It compiles to no branch.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Int128FromBigEndian reads a two's complement number, and reports whether it
// fits.
func Int128FromBigEndian(b []byte) (Int128, bool) {
	var sign byte
	if len(b) > 0 && b[0] >= 0x80 {
		sign = 0xff
	}
	for len(b) > 16 {
		if b[0] != sign || (b[1]^sign) >= 0x80 {
			return Int128{}, false
		}
		b = b[1:]
	}
	var full [16]byte
	for i := range 16 - len(b) {
		full[i] = sign
	}
	copy(full[16-len(b):], b)
	return decimal128.New(int64(binary.BigEndian.Uint64(full[:])), binary.BigEndian.Uint64(full[8:])), true
}

// Int128ToBigEndian gives all 16 bytes of n's two's complement.
func Int128ToBigEndian(n Int128) (b [16]byte) {
	binary.BigEndian.PutUint64(b[:], uint64(n.HighBits()))
	binary.BigEndian.PutUint64(b[8:], n.LowBits())
	return b
}

// FloorDivMod divides by a positive d, rounding down, as times before 1970 need.
func FloorDivMod(n, d int64) (quotient, remainder int64) {
	quotient, remainder = n/d, n%d
	if remainder < 0 {
		return quotient - 1, remainder + d
	}
	return quotient, remainder
}
