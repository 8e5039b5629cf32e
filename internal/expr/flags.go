package expr

import (
	"bytes"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// combine sets dst[i] to (dst[i] != notDst) && (src[i] != notSrc), negated if
// notResult is set. It takes eight flags at a time.
func combine(dst, src []bool, notDst, notSrc, notResult bool) {
	const ones = 0x0101010101010101
	flipDst, flipSrc := ones*uint64(types.Bit(notDst)), ones*uint64(types.Bit(notSrc))
	flipResult := ones * uint64(types.Bit(notResult))
	words := vector.As[uint64](vector.AsBytes(dst))
	for i, word := range vector.As[uint64](vector.AsBytes(src[:len(dst)])) {
		words[i] = (words[i]^flipDst)&(word^flipSrc) ^ flipResult
	}
	for i := 8 * len(words); i < len(dst); i++ {
		dst[i] = (dst[i] != notDst && src[i] != notSrc) != notResult
	}
}

func and(dst, src []bool)    { combine(dst, src, false, false, false) }
func andNot(dst, src []bool) { combine(dst, src, false, true, false) }
func or(dst, src []bool)     { combine(dst, src, true, true, true) }
func invert(flags []bool)    { combine(flags, flags, false, false, true) }

func countTrue(flags []bool) int { return bytes.Count(vector.AsBytes(flags), []byte{1}) }

// allTrue makes *buffer n true flags.
func allTrue(buffer *[]bool, n int) []bool {
	vector.Fill(vector.Resize(buffer, n), true)
	return *buffer
}

// markValid sets flags to whether each row of v, which may be a constant, is not NULL.
func markValid(flags []bool, v *vector.Vector) {
	if v.HasNulls() && v.Len == len(flags) {
		copy(flags, v.Valid)
	} else {
		vector.Fill(flags, !v.IsNull(0))
	}
}

// markEqual sets flags to whether each row of a BOOLEAN vector, which may be a
// constant, is the given value and not NULL.
func markEqual(flags []bool, v *vector.Vector, value bool) {
	values := vector.Values[bool](v)
	if v.Len != len(flags) {
		vector.Fill(flags, !v.IsNull(0) && values[0] == value)
		return
	}
	markValid(flags, v)
	combine(flags, values, false, !value, false)
}
